"""The reward for new observations."""

import numpy as np
import pytest
import toys
from gymnasium import spaces
from parts import SMALL, build_run

from a3c import Trainer
from benchmarks.algorithms.mazes import LONG, Maze

pytestmark = pytest.mark.usefixtures("agents_without_xla")


@pytest.mark.parametrize(
    "settings", [{"lstm": True}, {"algorithm": "impala"}, {"algorithm": "dqn", "memory_start": 50}]
)
def test_the_bonus_is_learned_from_and_left_out_of_the_scores(settings):
    seen = {"episodes": [], "updates": []}
    callbacks = {"on_episode": seen["episodes"].append, "on_update": seen["updates"].append}
    options = {
        "env_kwargs": {"reward": 0.0},
        "bonus": "cts",
        "bonus_beta": 10,
        "normalize_rewards": False,
        "steps": 1500,
        "threads": 2,
    }
    trainer = Trainer(toys.Constant, **SMALL | options | callbacks | settings)
    trainer.train()
    assert {episode.score for episode in seen["episodes"]} == {0}
    assert seen["updates"][0].metrics["bonus"] > 3 * seen["updates"][-1].metrics["bonus"] > 0
    assert trainer.agent.value(np.zeros(2)) > 1  # it starts near 0, and the game pays nothing


def test_the_bonus_finds_a_goal_that_plain_a3c_does_not():
    def finds(bonus, steps):
        options = {"env_kwargs": {"plan": LONG, "limit": 150}, "on_episode": lambda episode: episode.score > 0}
        result = Trainer(Maze, bonus=bonus, steps=steps, threads=1, seed=1, **options).train()
        return result.steps if result.stopped_by == "request" else None

    assert (steps := finds("cts", 80_000))
    assert not finds("none", steps)


def test_the_bonus_sees_the_latest_frame_small_and_in_eight_levels():
    space = spaces.Box(0, 255, (84, 50, 3), np.uint8)
    novelty = build_run(lambda: toys.Match(space, [space.low] * 2), bonus="cts", frame_stack=2).server.buffers.novelty
    stack = np.full((1, 84, 50, 6), 255, np.uint8)
    stack[0, 42:, :, 3:] = [0, 90, 30]
    assert novelty.levels({"image0": stack}).tolist() == [[[7] * 42] * 21 + [[1] * 42] * 21]


def test_the_bonus_sees_each_number_within_its_own_bounds():
    novelty = build_run("CartPole-v1", bonus="cts").server.buffers.novelty
    assert novelty.levels({"vector": np.float32([[0.1, 0.1, 0.4, -50]])}).tolist() == [[[4, 4, 7, 0]]]
