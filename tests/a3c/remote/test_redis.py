"""A learner and actor processes, on a real Redis server."""

import json
import signal
import threading
from pathlib import Path

import pytest
import redis

from a3c import Trainer, load_agent
from a3c.remote.redis_actor import RedisActor
from trainer.compute.device_selection import choose_device
from trainer.transport.messages import pack

SECRET = "open-s3same"


def test_two_actors_reach_475_on_cartpole_and_the_password_is_kept_nowhere(a3c, start_redis, rows):
    url = start_redis("--requirepass", SECRET).url.replace("//", f"//:{SECRET}@")
    actors = [a3c.start(f"actor --redis {url} --threads 1") for _ in range(2)]
    goal = "--env CartPole-v1 --target-score 475 --steps 1e6"
    learner = a3c(f"learner --redis {url} {goal} --name run --seed 1 --json")
    assert json.loads(learner.stdout)["stopped_by"] == "target_score"
    printed = [learner.stderr, *(a3c.finish(actor).stderr for actor in actors)]
    assert all("has ended" in text for text in printed[1:])
    assert {row["thread"] for row in rows("run")} == {"0", "1"}
    kept = [path.read_bytes() for path in Path().glob("*/run/*")]
    assert kept
    assert not any(SECRET.encode() in content for content in [*kept, *map(str.encode, printed)])


def test_the_run_outlives_an_actor_then_redis_then_its_learner(a3c, start_redis, rows, wait_for):
    server = start_redis()
    learn = f"learner --redis {server.url} --algorithm impala --env toys.py:Recall --name run --xla false --json"
    act = f"actor --redis {server.url} --name run --env toys.py:Recall --threads 1"
    learner = a3c.start_logged(f"{learn} --steps 1e9 --checkpoint-seconds 0.5")
    doomed, survivor = a3c.start(act), a3c.start(act)

    def newest():
        return max(int(path.stem.removeprefix("step-")) for path in Path("checkpoints/run").glob("step-*.safetensors"))

    def goes_on():
        step = newest()
        wait_for(lambda: newest() > step + 5000)

    wait_for(lambda: len({row["thread"] for row in rows("run")}) >= 2)
    doomed.kill()
    goes_on()
    server.close()
    wait_for(lambda: "lost Redis" in Path("stderr").read_text())
    server.start()
    goes_on()
    learner.kill()
    learner.wait()
    saved = newest()
    resumed = a3c(f"{learn} --steps {saved + 3000}")
    assert f"resuming from step {saved:,}" in resumed.stderr
    assert json.loads(resumed.stdout)["steps"] == load_agent("run").step >= saved + 3000
    assert "has ended" in a3c.finish(survivor).stderr
    steps = [int(row["step"]) for row in rows("run")]
    assert steps == sorted(set(steps))


@pytest.fixture
def learning(start_redis, wait_for):
    """Starts a learner in this process, and gives it with its server's address."""
    started = []

    def start(env="CartPole-v1", **settings):
        url = start_redis().url
        trainer = Trainer(env, redis=url, name="run", xla=False, **settings)
        started.append((trainer, threading.Thread(target=trainer.train)))
        started[-1][1].start()
        wait_for(lambda: redis.from_url(url).exists("a3c:run:learner"))
        return trainer, url

    yield start
    for trainer, thread in started:
        trainer.stop()
        thread.join()


def test_bad_messages_are_dropped_and_counted_and_the_run_goes_on(learning, wait_for, caplog):
    updates = []
    _, url = learning(steps=2000, on_update=updates.append)
    client = redis.from_url(url)
    client.rpush("a3c:run:trajectories", b"junk", bytes(2**23), pack({"run": "other"}, {}, compress=False))
    wait_for(lambda: client.llen("a3c:run:trajectories") == 0)
    RedisActor(url, {"name": "run", "threads": 1}, choose_device).run()
    assert updates[-1].step >= 2000
    assert updates[-1].metrics["redis/dropped"] == 3
    assert "not an a3c message" in caplog.text and "over the limit" in caplog.text
    assert client.keys() == [b"a3c:run:ended"]


def test_an_actor_runs_no_code_that_redis_names(learning, a3c):
    _, url = learning("toys.py:Recall")
    assert "pass --env" in a3c(f"actor --redis {url}", status=2).stderr
    assert "not toys.py:Masked" in a3c(f"actor --redis {url} --env toys.py:Masked", status=2).stderr


def test_an_actor_that_waits_names_the_runs_and_ends_on_request(learning, a3c, wait_for):
    _, url = learning()
    actor = a3c.start(f"actor --redis {url} --name rnu")
    assert "waiting for the learner of 'rnu'; this Redis has 'run'" in actor.stderr.readline()
    actor.send_signal(signal.SIGTERM)
    a3c.finish(actor)


def test_an_encoder_that_no_actor_could_rebuild_is_refused(start_redis):
    import keras

    with pytest.raises(ValueError, match="an actor cannot rebuild this encoder"):
        Trainer("CartPole-v1", redis=start_redis().url, encoder=keras.layers.Lambda(lambda x: x))


def test_a_misplaced_address_is_not_echoed(a3c):
    refusal = a3c(f"train redis://:{SECRET}@127.0.0.1", status=2).stderr
    assert "unexpected argument" in refusal and SECRET not in refusal
