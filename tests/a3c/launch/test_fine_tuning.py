"""A new run from another's weights."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import toys
from gymnasium import spaces
from parts import FIXTURES

from a3c import Trainer
from a3c.launch.checkpoint_lookup import find_snapshot
from a3c.launch.naming import default_name
from trainer.storage.checkpoint_file import read_checkpoint, section

SMALL = {"threads": 1, "envs_per_thread": 2, "steps": 100, "xla": False}


def arrays(path, part):
    return section(read_checkpoint(path).arrays, part)


def source(name):
    return next((FIXTURES / name).glob("step-*"))


@pytest.mark.parametrize("name", ["lstm-continuous", "nec"])
def test_it_takes_the_game_the_network_and_the_weights_and_nothing_else(name):
    trainer = Trainer(init_from=FIXTURES / name, t_max=4, **SMALL)
    first = trainer.save()
    for part in "network", "stores":
        np.testing.assert_equal(arrays(first, part), arrays(source(name), part))
    old = arrays(source(name), "optimizer")
    assert any((array != old[key]).any() for key, array in arrays(first, "optimizer").items())
    assert (trainer.global_t, trainer.config.hidden_size) == (0, 8)


def test_the_same_command_resumes_even_without_the_source_which_stays_as_it_was(command, rows):
    shutil.copytree(FIXTURES / "a3c", "checkpoints/CartPole-v1-a3c")
    before = {path: path.read_bytes() for path in Path("checkpoints").glob("*/*")}
    line = "train --env CartPole-v1 --init-from CartPole-v1-a3c --threads 1 --xla false --steps"
    assert "starting from the weights of" in command(line, 500)
    assert {path: path.read_bytes() for path in before} == before
    shutil.rmtree("checkpoints/CartPole-v1-a3c")
    assert "resuming from step 512" in command(line, 1000)
    assert int(rows("CartPole-v1-from-CartPole-v1-a3c")[-1]["step"]) > 512


def test_the_shipped_agent_gives_breakout_all_but_its_policy_head(caplog):
    now = arrays(Trainer("BreakoutNoFrameskip-v4", init_from="pretrained", **SMALL).save(), "network")
    old = find_snapshot("pretrained", Path(), best=False).network
    differing = {name for name in old if not np.array_equal(old[name], now[name]) and not name.endswith("batches")}
    assert differing == {"heads/policy/kernel", "heads/policy/bias"}
    assert now["moments/image0/batches"] == 100 < old["moments/image0/batches"]
    assert "begin anew: heads/policy" in caplog.text


@pytest.mark.parametrize(("again", "counted"), [({"b": 2, "a": 1}, 500), ({"a": 1, "b": 3}, 100)])
def test_the_statistics_keep_their_weight_on_the_same_game(again, counted):
    def game(**_):
        return toys.Walk()

    first = Trainer(game, env_kwargs={"a": 1, "b": 2}, name="first", **SMALL)
    count = next(name for name in first.global_network.variables if name.endswith("/batches"))
    first.global_network.variables[count].assign(500)
    second = Trainer(game, env_kwargs=again, init_from=first.save(), name="second", **SMALL)
    assert second.global_network.variables[count].numpy() == counted


def test_a_head_of_the_same_size_for_other_actions_begins_anew(caplog):
    def amounts():
        return toys.Match(spaces.Box(-1, 1, (4,)), np.eye(4, dtype="float32"), spaces.Box(-1, 1, (1,)))

    Trainer(amounts, init_from=FIXTURES / "a3c", **SMALL)
    assert "begin anew: heads/policy\n" in caplog.text


def test_another_algorithm_gets_the_policys_encoder_and_a_target_that_copies_it():
    now = arrays(Trainer(init_from=FIXTURES / "a3c", algorithm="dqn", **SMALL).save(), "network")
    np.testing.assert_equal(section(now, "shared"), arrays(source("a3c"), "network/policy"))
    np.testing.assert_equal(section(now, "target"), {n: a for n, a in now.items() if not n.startswith("target/")})


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"init_from": "nowhere"}, "init_from: there is no checkpoint at nowhere"),
        ({"hidden_size": 9}, "hidden_size was 8, now 9"),
        ({"lstm": True}, "lstm was false, now true"),
        ({"env": "Acrobot-v1"}, "the observation space was"),
        ({"name": "a3c"}, "it began from new weights"),
    ],
)
def test_what_does_not_fit_is_refused(settings, cause):
    shutil.copytree(FIXTURES / "a3c", "checkpoints/a3c")
    with pytest.raises(ValueError, match=cause):
        Trainer(**{"init_from": "a3c"} | SMALL | settings)


def test_a_resume_that_leaves_out_what_was_inherited_is_refused():
    Trainer(init_from=FIXTURES / "q", name="run", **SMALL).train()
    with pytest.raises(ValueError, match="algorithm was q, now a3c"):
        Trainer("CartPole-v1", name="run", **SMALL)


def test_a_runs_name_and_its_folder_give_the_same_new_name():
    assert default_name({"init_from": "checkpoints/a b/"}) == default_name({"init_from": "a b"}) == "from-a-b"
    assert default_name({"init_from": "a/best.safetensors", "env": "X-v0", "seed": 0}) == "X-v0-from-a-best-seed0"
