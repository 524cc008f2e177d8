from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from trainer.transport.trajectory_queue import TrajectoryQueue


def filled(capacity, count):
    queue = TrajectoryQueue(capacity)
    for item in range(count):
        queue.append(item)
    return queue


def test_batches_leave_in_order():
    queue = filled(5, 5)
    assert (queue.take(2), queue.size(), queue.take(3), queue.size()) == ([0, 1], 3, [2, 3, 4], 0)


def test_a_full_queue_holds_the_actor_until_a_batch_is_taken():
    queue = filled(2, 2)
    with ThreadPoolExecutor() as pool:
        late = pool.submit(queue.append, 2)
        assert wait([late], 0.2).not_done and queue.size() == 2
        assert queue.take(1) == [0]
        assert late.result(30) is True
    assert queue.take(2) == [1, 2]


def test_closing_wakes_actors_and_the_learner():
    full, short = filled(1, 1), filled(3, 1)
    with ThreadPoolExecutor(3) as pool:
        waiting = [pool.submit(full.append, 1), pool.submit(full.append, 2), pool.submit(short.take, 2)]
        assert not wait(waiting, 0.2).done
        full.close()
        short.close()
        assert [call.result(30) for call in waiting] == [False, False, None]


def test_many_actors_lose_and_repeat_nothing():
    queue = TrajectoryQueue(7)
    with ThreadPoolExecutor(6) as pool:
        for actor in range(6):
            pool.submit(lambda actor: [queue.append((actor, number)) for number in range(200)], actor)
        taken = [item for _ in range(240) for item in queue.take(5)]
    for actor in range(6):
        assert [number for owner, number in taken if owner == actor] == list(range(200))


def test_a_batch_that_could_never_fit_is_refused():
    with pytest.raises(ValueError, match="never hold a batch of 3"):
        TrajectoryQueue(2).take(3)
