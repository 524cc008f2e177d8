"""What would not fit in memory is refused before anything is built."""

import pytest
import toys
from gymnasium import spaces

from a3c.launch.run_spec import settle
from a3c.presets import load_preset
from a3c.settings.errors import ConfigError


@pytest.mark.parametrize(
    ("features", "actions", "settings", "message"),
    [
        (
            60_000,
            2,
            {"hidden_size": 4096},
            r"with hidden_size 4,096, networks of 525,\d+,\d+ weights would take \d+.\d GB",
        ),
        (2, 60_000, {"hidden_size": 4096, "replays": 0}, "hidden_size 4,096.*shrink the action space"),
        (2, 2, {"lstm": True, "lstm_size": 4096}, "with lstm_size 4,096"),
        (2, 60_000, {"envs_per_thread": 512}, r"rollouts would take \d+.\d GiB.*envs_per_thread.*the action space"),
    ],
)
def test_the_size_and_the_setting_to_lower_are_named(monkeypatch, features, actions, settings, message):
    monkeypatch.setattr("a3c.settings.memory.free_bytes", lambda: 4 * 10**9)
    with pytest.raises(ConfigError, match=message):
        settle(
            lambda: toys.Match(spaces.Box(0, 1, (features,)), (), spaces.Discrete(actions)), settings | {"threads": 2}
        )


@pytest.mark.parametrize("settings", [{"lstm": True}, {"algorithm": "feudal", "t_max": 29, "replays": 0}])
def test_the_count_is_that_of_the_real_network(settings):
    from a3c.acting.model import make_model

    config, _, game, *_ = settle("CartPole-v1", settings)
    factory = make_model(config, game.interface, "/device:CPU:0").factory
    assert factory.count_weights() == {name: x.numpy().size for name, x in factory.build().variables.items()}


@pytest.mark.parametrize(("cores", "threads", "emulating"), [(2, 3, 1), (16, 6, 3), (64, 6, 11)])
def test_a_large_machine_gives_its_spare_cores_to_the_emulators(cores, threads, emulating, monkeypatch):
    monkeypatch.setattr("a3c.launch.sizing.usable_cores", lambda: cores)
    settled, asked = settle("ALE/Pong-v5", {}), []
    monkeypatch.setattr("game.sources.atari.AtariVectorEnv", lambda *_, num_threads, **__: asked.append(num_threads))
    settled.game.emulators(16)
    assert (settled.config.threads, asked) == (threads, [emulating])


def test_the_large_preset_differs_from_the_default_only_in_what_it_sees_and_for_how_long():
    default, large = (load_preset("a3c", name) for name in ("atari", "large"))
    assert large == default | {"steps": 10_000_000, "frame_size": 84, "encoder": "residual"}
