"""From keywords, a file and a preset to the settings of a run."""

import dataclasses
import pickle
from pathlib import Path

import numpy as np
import pytest
import toys
import yaml
from gymnasium import spaces
from parts import FIXTURES

from a3c import A3CTrainer, Config
from a3c.algorithms import ALGORITHMS, Entry
from a3c.algorithms.a3c import A3C
from a3c.launch import resolving
from a3c.launch.full_config import SETTINGS
from a3c.launch.games import pulled_name
from a3c.launch.run_spec import make_run_spec, settle
from a3c.launch.snapshot import Snapshot
from a3c.remote.run_metadata import pack_metadata, unpack_metadata
from a3c.settings.checking import check_settings
from a3c.settings.errors import ConfigError
from a3c.settings.files import read_settings


@pytest.mark.parametrize("name", ["../x", "a/b", "a\\b", "..", ".hidden", "", "a\nb", "x" * 300, "pretrained"])
def test_a_run_name_must_be_a_plain_folder_name(name):
    with pytest.raises(ConfigError, match="name must"):
        A3CTrainer("CartPole-v1", name=name)
    assert not list(Path().iterdir())


def test_a_log_uniform_keyword_beats_the_files_rate(make_trainer):
    Path("c.yaml").write_text("learning_rate: 0.5")
    assert make_trainer(config="c.yaml", learning_rate_position=0).config.initial_learning_rate == pytest.approx(1e-4)


def test_keywords_beat_the_file_and_the_file_beats_the_preset():
    Path("c.yaml").write_text("env: Acrobot-v1\nt_max: 3\ngamma: 0.5\nxla: false\npreset: paper\nthreads: 1")
    config = A3CTrainer(config="c.yaml", gamma=0.25).config
    assert (config.env, config.gamma, config.t_max, config.clip_norm) == ("Acrobot-v1", 0.25, 3, 40)


def resolve(env="CartPole-v1", **settings):
    return make_run_spec(env, check_settings(settings, SETTINGS), fresh=False).config


def test_the_paper_preset_is_the_papers():
    config = resolve("PongNoFrameskip-v4", preset="paper")
    assert (config.frame_size, config.encoder, config.threads, config.envs_per_thread) == (84, "nips", 16, 1)
    assert (config.t_max, config.loss_reduction, config.entropy_beta, config.replays) == (5, "sum", 0.01, 0)
    assert (config.rmsprop_decay, config.rmsprop_epsilon, config.rmsprop_initial) == (0.99, 0.1, 1)
    assert (config.clip_norm, config.clip_each_tensor) == (40, True)
    assert config.initial_learning_rate == pytest.approx(7e-4, rel=1e-3)


def test_what_is_a3cs_own_is_not_inherited():
    own, inherited = resolve("ALE/Pong-v5"), resolve("ALE/Pong-v5", algorithm="n-step-q")
    assert own.orthogonal_rate > 0 and own.hold_after > 0
    assert (inherited.orthogonal_rate, inherited.hold_after, inherited.gamma) == (0, 0, own.gamma)


def test_held_noise_turns_off_orthogonal_updates_unless_they_are_asked_for():
    car = "MountainCarContinuous-v0"
    assert resolve(car, hold_noise=0).orthogonal_rate == resolve(car).orthogonal_rate > 0
    assert resolve(car, hold_noise=1000).orthogonal_rate == 0
    assert resolve(car, hold_noise=1000, orthogonal_rate=1).orthogonal_rate == 1


def test_a_game_that_calls_us_gets_no_default_that_it_would_be_refused():
    assert resolving.resolve({"env": pulled_name()}, "image", ALGORITHMS["a3c"]).hold_after == 0


@pytest.mark.parametrize("cores", [1, 3])
def test_threads_follow_the_cores(monkeypatch, cores):
    monkeypatch.setattr("a3c.launch.sizing.usable_cores", lambda: cores)
    assert resolve().threads == resolve("ALE/Pong-v5").threads - 1 == cores


def test_large_frames_get_a_shorter_replay_window():
    space = spaces.Box(0, 255, (400, 600, 3), np.uint8)
    assert resolve(lambda: toys.Match(space, None), threads=2).replay_window == 2**30 // (32 * 9 * 400 * 600 * 3)


def test_minutes_alone_replace_the_presets_steps():
    assert resolve(minutes=1).steps is None
    assert resolve(minutes=1, steps=5).steps == 5
    assert resolve(target_score=1).steps > 0


def test_log_uniform_settings_replace_the_presets_rate():
    assert resolve(learning_rate_position=1).initial_learning_rate == pytest.approx(1e-2)


@pytest.mark.parametrize(
    ("env", "settings", "message"),
    [
        ("CartPole-v1", {"preset": "papre"}, "did you mean paper"),
        ("CartPole-v1", {"threads": 200, "envs_per_thread": 200}, "at most 4096"),
        ("CartPole-v1", {"action_mask": True}, "has no .action_mask."),
        ("CartPole-v1", {"clip_rewards": True}, "Atari only"),
        ("ALE/Pong-v5", {"t_max": 1000, "envs_per_thread": 1000}, "GiB, over the limit"),
        ("ALE/Pong-v5", {"env_kwargs": {"frameskip": 1}}, "may hold"),
        (toys.Constant, {"env_kwargs": {"reward": object()}}, "may hold only text"),
    ],
)
def test_settings_that_cannot_work_are_refused(env, settings, message):
    with pytest.raises(ValueError, match=message):
        resolve(env, **settings)


def test_config_has_every_released_setting_as_a_flat_field():
    released = yaml.safe_load((FIXTURES / "nec" / "config.yaml").read_text())
    config = Config(**released)
    assert dataclasses.asdict(config).items() >= released.items()
    assert (config.key_size, Config.key_size, Config().gae_lambda) == (4, 32, 1.0)
    assert pickle.loads(pickle.dumps(config)) == config
    assert type(resolve(algorithm="dqn")) is Config


def test_an_unknown_algorithm_is_refused_with_the_nearest():
    with pytest.raises(ConfigError, match=r"or my_file.py:Name, got 'dqm'; did you mean dqn"):
        resolve(algorithm="dqm")


def test_a3c_trainer_refuses_another_algorithm():
    Path("c.yaml").write_text("algorithm: impala")
    for settings in {"algorithm": "dqn"}, {"config": "c.yaml"}:
        with pytest.raises(ValueError, match=r"A3CTrainer trains only a3c; for (dqn|impala), use Trainer"):
            A3CTrainer("CartPole-v1", **settings)
    assert A3CTrainer("CartPole-v1", algorithm="A3C", xla=False).config.algorithm == "a3c"


def test_nec_warns_that_it_does_not_scale_rewards(caplog):
    resolve(algorithm="nec", normalize_rewards=True)
    assert caplog.messages == ["normalize_rewards does nothing for nec"]


def test_the_spaces_amend_a_preset_and_a_released_config_file_repeats_its_run():
    assert resolve("Taxi-v4").log_barrier > resolve().log_barrier == 0
    assert resolve("Taxi-v4", algorithm="impala").log_barrier > resolve(algorithm="impala").log_barrier == 0
    assert resolve("Pendulum-v1").deviation and resolve().deviation is None
    stored = read_settings(FIXTURES / "lstm-continuous" / "config.yaml", SETTINGS)
    again = resolve(**stored | {"name": "other"})
    later = {name: setting.default for name, setting in SETTINGS.items() if setting.about.later}
    assert {name: getattr(again, name) for name in later} == later


@pytest.mark.parametrize("env", ["CartPole-v1", "Pendulum-v1", "Taxi-v4", "ALE/Pong-v5"])
def test_redis_run_has_the_settings_of_a_local_run(env):
    overrides = {"name": "run", "seed": 0}
    config, _, game, origin, *_ = settle(env, overrides, redis=True)
    assert config == settle(env, overrides).config
    spaces = game.interface.observation_space, game.interface.action_space
    assert (
        unpack_metadata(pack_metadata(Snapshot(config, [], origin, *spaces, False, None, {}, {}, {}))).config == config
    )


@pytest.mark.parametrize("env", ["CartPole-v1", "Pendulum-v1", "Taxi-v4", "ALE/Pong-v5"])
def test_subclass_has_the_settings_of_its_parent(env, monkeypatch):
    Path("custom.py").write_text("from a3c.algorithms.a3c import A3C\nclass Custom(A3C): pass\n")
    monkeypatch.setitem(ALGORITHMS, "registered", Entry(type("Registered", (A3C,), {}), "gradients", "a3c"))
    expected = vars(resolve(env, name="run", seed=0))
    for algorithm in "custom.py:Custom", "registered":
        assert vars(resolve(env, algorithm=algorithm, name="run", seed=0)) == expected | {"algorithm": algorithm}


def test_impala_has_the_continuous_variant():
    impala, a3c = (vars(resolve("Pendulum-v1", algorithm=name, name="run", seed=0)) for name in ("impala", "a3c"))
    assert impala == a3c | {"algorithm": "impala", "lstm_sees_action": True}
