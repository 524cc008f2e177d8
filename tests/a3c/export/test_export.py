"""The SavedModel. test_combinations.py exports every algorithm."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
import toys
from exports import assert_acts_alike
from gymnasium import spaces
from parts import FIXTURES

from a3c import Trainer, load_agent


def test_a_process_with_only_tensorflow_gets_the_same_actions(command):
    command("export", FIXTURES / "lstm-continuous", "my agent%s")
    seen = json.loads((FIXTURES / "lstm-continuous" / "answers.json").read_text())
    code = f"""
import sys
sys.modules.update(dict.fromkeys(["a3c", "game", "trainer", "gymnasium", "safetensors"]))
import tensorflow as tf
model = tf.saved_model.load("my agent%s")
state = tf.zeros([1, model.state_size])
for observation in {seen["observations"]}:
    answer = model.signatures["serving_default"](observation=tf.constant([observation]), state=state)
    state = answer["state"]
    print(float(answer["value"][0]), float(answer["action"][0, 0]))
"""
    printed = subprocess.check_output([sys.executable, "-c", code], text=True).splitlines()
    expected = [[value, *action] for value, action in seen["answers"]]
    np.testing.assert_allclose(np.loadtxt(printed), expected, rtol=1e-3, atol=1e-4)


def test_nested_observations_stacks_and_whole_amounts(make_trainer):
    members = {
        "Eye 1": spaces.Box(0, 255, (3, 8, 9), np.uint8),
        "eye_1": spaces.Box(0, 1, (2, 8, 9, 3)),
        "more": spaces.Tuple([spaces.Discrete(3, start=-1), spaces.MultiDiscrete([[2, 4]]), spaces.MultiBinary(2)]),
        "speed": spaces.Box(100, 200, (2,), np.float64),
    }
    space, actions = spaces.Dict(members, seed=0), spaces.Box(-500, 900, (2, 1), np.int32)
    cues = [space.sample(), space.sample()]
    trainer = make_trainer(lambda: toys.Match(space, cues, actions), frame_stack=3, steps=64)
    trainer.train()
    trainer.agent.export("out")
    assert_acts_alike(trainer.agent, "out", [(space.sample(), None) for _ in range(5)])


def test_a_keras_encoder_is_inside(make_trainer):
    import keras

    agent = make_trainer(encoder=keras.Sequential([keras.layers.Lambda(lambda x: x * x), keras.layers.Dense(4)])).agent
    agent.export("out")
    assert_acts_alike(agent, "out", [(row, None) for row in np.eye(4)])


def test_episodic_control_is_exported_before_it_has_any_entry():
    agent = Trainer("CartPole-v1", algorithm="nec", threads=1).agent
    agent.export("out")
    assert_acts_alike(agent, "out", [(np.zeros(4), None)])


def test_each_row_and_each_call_is_sampled_by_its_probabilities_and_a_nan_is_refused():
    load_agent(FIXTURES / "a3c").export("out")
    model = tf.saved_model.load("out")
    first, second = (model.signatures["sample"](observation=tf.fill([3000, 4], 0.3)) for _ in range(2))
    chance = float(first["probabilities"][0, 1])
    # A loaded model cannot be seeded. Each tolerance is over 5 standard errors.
    assert np.mean(first["action"]) == pytest.approx(chance, abs=0.05)
    assert np.mean(first["action"] != second["action"]) == pytest.approx(2 * chance * (1 - chance), abs=0.05)
    assert set(first["action"].numpy()) == {0, 1} and 0.1 < chance < 0.9
    with pytest.raises(tf.errors.InvalidArgumentError, match="observation holds NaN"):
        model.signatures["serving_default"](observation=tf.fill([1, 4], np.nan))


def test_only_an_earlier_export_is_replaced(command):
    Path("mine").mkdir()
    Path("mine/notes.txt").write_text("keep")
    assert "holds other files" in command("export pretrained mine", status=2)
    assert "is a file" in command("export pretrained mine/notes.txt", status=2)
    for name in "q", "cem":
        command("export", FIXTURES / name, "out")
        Path("out/notes.txt").touch()
    assert json.loads(Path("out/assets.extra/agent.json").read_text())["algorithm"] == "cem"
    assert_acts_alike(load_agent(FIXTURES / "cem"), "out", [(row, None) for row in np.eye(4)])
    assert Path("mine/notes.txt").read_text() == "keep" and Path("out/notes.txt").exists()
