from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import toys
from parts import game_state

from game.errors import UnusableGameError
from game.sources.lookup import find_env, registered_id


@pytest.mark.parametrize("processes", [False, True])
def test_a_reused_observation_array_corrupts_nothing(processes):
    state = game_state(toys.Counter, length=3, processes=processes)
    steps = [state.step(np.zeros((2, 1), np.int32)) for _ in range(3)]
    state.close()
    assert [step.observation["vector"][0, 0] for step in steps] == pytest.approx([0.1, 0.2, 0])
    assert steps[2].final_observation["vector"][:, 0] == pytest.approx([0.3, 0.3])
    assert [(end.moves, end.score, end.length, end.info["coins"]) for end in state.take_endings()] == [
        (5, 3, 3, 3),
        (6, 3, 3, 3),
    ]


def test_termination_beats_truncation():
    state = game_state(lambda: gym.wrappers.TimeLimit(toys.Constant(length=1, terminate=True), 1))
    step = state.step(np.zeros((2, 1), np.int32))
    assert step.terminated.all()
    assert not step.truncated.any()


def test_one_environment_handed_out_twice_is_refused():
    env = toys.Constant()
    with pytest.raises(UnusableGameError, match="a new environment on each call"):
        game_state(lambda: env)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("pong", "PongNoFrameskip-v4"),
        ("Pnog", "PongNoFrameskip-v4"),
        ("PongDeterministic-v4", "PongNoFrameskip-v4"),
        ("space_invaders", "ALE/SpaceInvaders-v5"),
        ("cartpole", "CartPole-v1"),
        ("LunarLander-v2", "LunarLander-v3"),
    ],
)
def test_a_mistyped_game_gets_the_right_id(typed, meant):
    with pytest.raises(UnusableGameError, match=f"did you mean .*{meant}"):
        find_env(typed, {})


def test_a_module_registers_its_own_id(monkeypatch):
    Path("registers.py").write_text("import gymnasium\ngymnasium.register('Own-v0', 'toys:Constant')")
    monkeypatch.syspath_prepend(".")
    assert registered_id("registers:Own-v0") is None
    assert find_env("registers:Own-v0", {"length": 9}).factory(False).unwrapped.length == 9


def test_a_neighbour_that_our_package_hides_is_named():
    Path("game.py").write_text("class Snake: ...")
    Path("snake.py").write_text("from game import Snake")
    with pytest.raises(UnusableGameError, match=r"game\.py has the name of one of a3c's packages"):
        find_env("snake.py:Env", {})


@pytest.mark.parametrize(("modes", "mode"), [(["human"], None), (["human", "rgb_array"], "rgb_array")])
def test_a_game_is_asked_for_pictures_only_if_it_has_them(modes, mode):
    class Template(toys.Constant):
        def __init__(self, render_mode=None):
            assert render_mode is None or render_mode in modes
            self.metadata, self.render_mode = {"render_modes": modes}, render_mode

    class Modeless(Template):
        def __init__(self):
            super().__init__()

    assert [find_env(env, {}).factory(True).render_mode for env in (Template, Modeless)] == [mode, mode]


def test_a_file_may_be_called_game():
    Path("game.py").write_text("from toys import Constant as Mine")
    assert isinstance(find_env("game.py:Mine", {}).factory(False), toys.Constant)


@pytest.mark.parametrize(
    ("env", "options", "message"),
    [
        ("nowhere.py:Env", {}, "there is no file"),
        (f"{toys.__file__}:Konstant", {}, "did you mean Constant"),
        (toys.__file__, {}, "name the class or function too"),
        ("nowhere:Env-v0", {}, "cannot import 'nowhere'"),
        ("CartPole-v1", {"wheels": 3}, "wheels"),
        (toys.Constant, {"wheels": 3}, "wheels"),
        ("FrozenLake-v1", {"map_name": "5x5"}, "failed with env_kwargs .*5x5"),
        (toys.Constant(), {"length": 1}, "this one is made already"),
        (object(), {}, "a function that returns a new environment"),
        (lambda: 3, {}, "must return a gymnasium.Env"),
    ],
)
def test_an_environment_that_cannot_be_made_says_why(env, options, message):
    with pytest.raises(UnusableGameError, match=message):
        find_env(env, options).factory(False)
