"""Compares an export with its agent."""

import functools
import json
import operator
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from parts import decide


def assert_acts_alike(agent, folder, episode):
    """`episode` holds each step's observation and mask. Sampled actions have only to be allowed."""
    model, described = tf.saved_model.load(folder), json.loads(Path(folder, "assets.extra/agent.json").read_text())
    act, sample = model.signatures["serving_default"], model.signatures["sample"]
    specs, state = act.structured_input_signature[1], np.zeros(described["state_size"])
    agent.reset()
    for observation, mask in episode:
        own = {
            n: functools.reduce(operator.getitem, path, observation) for n, path in described["observations"].items()
        }
        own |= {"state": state, "action_mask": mask}
        inputs = {name: tf.constant(np.asarray([own[name]], spec.dtype.as_numpy_dtype)) for name, spec in specs.items()}
        answer = {name: tensor.numpy()[0] for name, tensor in act(**inputs).items()}
        decision, state = decide(agent, observation, mask), answer.get("state")
        np.testing.assert_allclose(answer["action"], decision.action, atol=1e-4)
        assert answer["value"] == pytest.approx(decision.value, rel=1e-3, abs=1e-4)
        drawn = sample(**inputs)["action"].numpy()[0]
        assert agent.runner.model.interface.action_space.contains(drawn)
        assert mask is None or mask[np.ravel(drawn)[0]]
