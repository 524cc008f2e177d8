"""ONNX Runtime, LiteRT and Chromium give what the agent gives, over whole episodes."""

import json
from functools import partial
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
import toys
from ai_edge_litert.interpreter import Interpreter
from gymnasium import spaces
from parts import FIXTURES, decide

from a3c import load_agent
from a3c.export import onnx_rules

pytestmark = pytest.mark.usefixtures("without_xla")
EYES = spaces.Dict(
    eye=spaces.Box(0, 255, (3, 34, 37), np.uint8),
    gear=spaces.Discrete(3, start=2),
    speed=spaces.Box(0, 9, (2,)),
    tiles=spaces.Box(0, 1, (4, 5, 2)),
)
AGENTS = {
    "masked-lstm": (partial(toys.Walk, "several"), {"action_mask": True, "lstm": True, "lstm_sees_action": True}),
    "dict-stacked": (
        lambda: toys.Match(EYES, [EYES.sample()] * 2, spaces.Discrete(5)),  # a move for each column of the tiles
        {"frame_stack": 2, "board_filters": 3},
    ),
    "continuous": (partial(toys.Walk, "continuous"), {"activation": "silu"}),
}


def shaken(trainer):
    """Its agent, with weights that make its choices differ."""
    random = np.random.default_rng(0)
    for name, variable in trainer.global_network.trainable.items():
        variable.assign_add(name.startswith("heads/") * random.normal(0, 0.3, variable.shape).astype(np.float32))
    return trainer.agent


def episode_for(agent):
    env, random = agent.make_env(render=False), np.random.default_rng(0)
    env.observation_space.seed(0)
    masks = [[True, *(random.random(3) < 0.5), True] if agent.config.action_mask else None for _ in range(12)]
    return [(env.observation_space.sample(), mask) for mask in masks]


def run_python(run, episode):
    state = np.zeros((1, json.loads(Path("out/assets.extra/agent.json").read_text())["state_size"]), np.float32)
    for observation, mask in episode:
        named = (
            {f"observation_{k}": x for k, x in observation.items()}
            if isinstance(observation, dict)
            else {"observation": observation}
        )
        inputs = {name: np.array([x]) for name, x in (named | ({"action_mask": mask} if mask else {})).items()}
        answer = run(inputs | ({"state": state} if state.size else {}))
        state = answer.get("state", answer.get("next_state", state))
        yield {name: output[0] for name, output in answer.items()}


def in_onnx(episode):
    onnx.checker.check_model(model := onnx.load("out/model.onnx"), full_check=True)
    assert [opset.version <= 17 for opset in model.opset_import] == [True]
    session = onnxruntime.InferenceSession("out/model.onnx")
    names = [output.name for output in session.get_outputs()]
    return run_python(lambda inputs: dict(zip(names, session.run(names, inputs), strict=True)), episode)


def in_litert(episode):
    run = Interpreter("out/model.tflite").get_signature_runner()
    return run_python(lambda inputs: run(**inputs), episode)


def in_page(page, episode):
    code = """async (text) => {
      const agent = new A3CAgent({ greedy: true }), answers = [];
      for (const [observation, mask] of JSON.parse(text)) {
        answers.push({ action: await agent.act(observation, 0, mask), ...agent });
      }
      return answers;
    }"""
    return page.evaluate(code, json.dumps(episode, default=lambda array: array.tolist()))


def assert_alike(agent, episode, answers):
    agent.reset()
    for (observation, mask), answer in zip(episode, answers, strict=True):
        decision = decide(agent, observation, mask)
        np.testing.assert_allclose(answer["action"], decision.action, atol=1e-4)
        assert answer["value"] == pytest.approx(decision.value, abs=1e-4, rel=1e-4)
        if (rows := decision.shown().get("probabilities")) is not None:
            np.testing.assert_allclose(answer["probabilities"], rows.ravel()[: len(answer["probabilities"])], atol=1e-4)


@pytest.mark.parametrize("name", AGENTS)
def test_each_runtime_answers_as_the_agent_does(name, make_trainer, browser, site, program):
    program("npm")
    env, settings = AGENTS[name]
    agent = shaken(make_trainer(env, normalize_rewards=False, **settings))
    episode, page = episode_for(agent), browser.new_page()
    agent.export("out", "tflite")
    assert_alike(agent, episode, in_litert(episode))
    agent.export("out", "web")
    assert_alike(agent, episode, in_onnx(episode))
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.goto(f"{site}/out/")
    page.wait_for_function("answer.textContent.includes('action')")
    assert_alike(agent, episode, in_page(page, episode))
    assert [url for url in asked if not url.startswith(site)] == []


@pytest.mark.parametrize("name", ["dqn", "sac", "cem", "a3c-repeat", "a3c-sequence", "feudal"])
def test_other_algorithms_become_onnx(name, command):
    command("export --format onnx", FIXTURES / name, "out")
    agent = load_agent(FIXTURES / name)
    shape = agent.make_env().observation_space.shape
    episode = [(row, None) for row in np.random.default_rng(0).normal(size=(9, *shape)).astype(np.float32)]
    assert_alike(agent, episode, in_onnx(episode))


def test_the_shipped_pong_agent_becomes_onnx(command):
    command("export pretrained out --format onnx")
    agent = load_agent("pretrained")
    env = agent.make_env(render=False)
    env.reset(seed=0)
    episode = [(env.step(t % 6)[0], None) for t in range(40)]
    assert_alike(agent, episode, in_onnx(episode))


def test_what_cannot_be_exported_or_comes_out_wrong_is_refused_and_nothing_is_written(command, monkeypatch):
    assert "this nec agent cannot be exported as onnx" in command(
        "export --format onnx", FIXTURES / "nec", "out", status=2
    )
    monkeypatch.setitem(onnx_rules.RULES, "Relu", onnx_rules.RULES["Abs"])
    assert "where the agent gives" in command("export --format onnx", FIXTURES / "a3c", "out", status=2)
    assert list(Path("out").iterdir()) == []
