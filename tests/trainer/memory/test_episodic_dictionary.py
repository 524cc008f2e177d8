import numpy as np

from trainer.memory.episodic_dictionary import EpisodicDictionary


def filled(capacity, *numbers):
    dictionary = EpisodicDictionary(capacity, 1)
    for number in numbers:
        dictionary.write(number, np.float32([number]), number, 0.25)
    return dictionary


def test_a_lookup_finds_the_nearest_and_pads_what_is_missing():
    keys, queries = np.random.default_rng(0).normal(size=(2, 60, 5)).astype(np.float32)
    dictionary = EpisodicDictionary(100, 5)
    for state, key in enumerate(keys):
        dictionary.write(state, key, state, 1)
    expected = [sorted(np.argsort(np.linalg.norm(keys - query, axis=1))[:4]) for query in queries]
    assert np.sort(dictionary.nearest(queries, 4).values).tolist() == expected
    assert filled(9, 1, 2).nearest(np.float32([[0]]), 3).present.tolist() == [[1, 1, 0]]


def test_a_known_state_is_updated_in_place():
    dictionary = filled(9, 4)
    dictionary.write(4, np.float32([5]), 8, 0.25)
    assert (dictionary.state()["keys"].tolist(), dictionary.state()["values"].tolist()) == ([[5]], [5])


def test_the_entry_longest_unused_is_evicted():
    dictionary = filled(3, 10, 20, 30)
    for used, new, left in (10, 40, {10, 30, 40}), (30, 50, {30, 40, 50}):
        dictionary.nearest(np.float32([[used]]), 1)
        dictionary.write(new, np.float32([new]), new, 1)
        assert set(dictionary.state()["states"]) == left
    smaller = filled(2)
    smaller.restore(dictionary.state())
    assert set(smaller.state()["states"]) == {30, 50}


def test_a_shared_entry_takes_the_mean_of_its_steps():
    dictionary = filled(3, 10, 20)
    steps = np.float32([[1, 2], [3, 4]])
    dictionary.descend(np.array([[0, 1], [1, 0]]), steps[..., None], -steps)
    assert (dictionary.state()["keys"].tolist(), dictionary.state()["values"].tolist()) == (
        [[7.5], [17.5]],
        [12.5, 22.5],
    )
