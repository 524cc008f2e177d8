import numpy as np
import pytest

from game.errors import BadStepError, UnusableGameError
from game.sources.atari import AtariGame
from game.sources.lookup import find_env
from game.state import GameState


def atari(name, **options):
    return AtariGame(find_env(name, {}).atari, options, frame_size=42, frames=4)


@pytest.mark.parametrize(
    ("name", "protocol", "repeatable"),
    [("PongNoFrameskip-v4", "no sticky actions", True), ("ALE/Pong-v5", "sticky actions 0.25", False)],
)
def test_the_id_decides_on_sticky_actions(name, protocol, repeatable):
    game = atari(name)
    assert game.protocol == protocol
    # Games that start alike and get the same actions stay alike, unless some actions stick.
    emulators = game.emulators(3, noop_max=0)
    emulators.reset(seed=1)
    for action in [2, 0, 3, 0] * 10:
        stacks, *_ = emulators.step(np.full(3, action))
    assert (stacks == stacks[0]).all() == repeatable


def test_a_random_frame_skip_is_refused_with_the_ids_that_work():
    with pytest.raises(UnusableGameError, match=r"PongNoFrameskip-v4 .* ALE/Pong-v5"):
        atari("Pong-v4")


def test_a_score_is_raw_and_spans_all_lives():
    state = GameState(atari("SpaceInvadersNoFrameskip-v4"), 1, seed=0)
    random, steps = np.random.default_rng(0), []
    while not (endings := state.take_endings()):
        steps.append(state.step(random.integers(6, size=(1, 1))))
    assert sum(step.lost_life[0] for step in steps[:-1]) >= 2
    assert max(step.rewards[0] for step in steps) >= 5
    assert (endings[0].score, endings[0].length) == (sum(step.rewards[0] for step in steps), len(steps))


def test_a_time_limit_truncates_and_keeps_the_last_frames():
    state = GameState(atari("PongNoFrameskip-v4", max_num_frames_per_episode=200), 1, seed=0)
    before, step = None, state.step(np.zeros((1, 1), int))
    while not step.truncated[0]:
        before, step = step, state.step(np.zeros((1, 1), int))
    assert not step.terminated[0]
    assert (step.final_observation["image0"][..., :3] == before.observation["image0"][..., 1:]).all()
    assert not step.observation["image0"][..., :3].any()


def test_the_single_environment_shows_exactly_the_frames_of_training():
    game = atari("ALE/Breakout-v5")
    state, env = GameState(game, 1, seed=5), game.make_env(render=True)
    observation, _ = env.reset(seed=5)
    for action in np.random.default_rng(0).integers(4, size=100):
        assert (game.interface.encode(observation)["image0"] == state.observation["image0"][0]).all()
        state.step(np.array([[action]]))
        observation, *_ = env.step(action)
    assert env.render().shape == (210, 160, 3)


def test_the_picture_is_of_the_game_that_the_agent_sees():
    env = atari("ALE/Pong-v5").make_env(render=True)
    env.reset(seed=3)
    seen, drawn = [], []
    for action in np.random.default_rng(0).integers(2, 4, size=200):
        stack, *_ = env.step(action)
        seen.append(stack[-1, 7:38, 36:38].sum(axis=1).argmax() * 5)
        drawn.append(np.convolve(env.render()[35:190, 141, 1], np.ones(8), "same").argmax())
    assert np.std(drawn) > 20
    assert np.abs(np.subtract(seen, drawn))[20:].mean() < 8


@pytest.mark.parametrize("action", [6, -1, np.nan])
def test_an_action_that_would_hang_the_emulator_never_reaches_it(action):
    with pytest.raises(BadStepError, match="from 0 to 5"):
        GameState(atari("PongNoFrameskip-v4"), 1, seed=np.int64(2**40)).step(np.array([[action]]))


def frames_of(game, seed, action=0, steps=30):
    env = game.make_env(False)
    env.reset(seed=seed)
    return np.array([env.step(action)[0] for _ in range(steps)])


@pytest.mark.parametrize("slow", [{}, {"mode": 0}])
def test_the_no_ops_and_the_first_fire_can_be_turned_off(slow):
    def differs(name, **options):
        game = atari(name, repeat_action_probability=0, **options, **slow)
        return (frames_of(game, 1) != frames_of(game, 2)).any()

    assert differs("ALE/Pong-v5") and not differs("ALE/Pong-v5", noop_max=0)
    served, waiting = (
        frames_of(atari("ALE/Breakout-v5", use_fire_reset=fire, **slow), 1)[4:] for fire in (True, False)
    )
    assert np.ptp(served, axis=0).any() and not np.ptp(waiting, axis=0).any()


def test_mode_and_difficulty_change_the_game_and_wrong_ones_are_listed():
    plain = frames_of(atari("ALE/Breakout-v5", mode=0), 1)
    assert (plain != frames_of(atari("ALE/Breakout-v5", difficulty=1), 1)).any()
    assert (frames_of(atari("ALE/Freeway-v5", mode=0), 1) != frames_of(atari("ALE/Freeway-v5", mode=3), 1)).any()
    with pytest.raises(UnusableGameError, match=r"pong has the modes \[0, 1\]"):
        atari("ALE/Pong-v5", mode=7)


@pytest.mark.parametrize("options", [{"obs_type": "ram"}, {"continuous": True}, {"continuous": True, "mode": 1}])
def test_training_and_playing_see_the_same_with_ram_or_a_joystick(options):
    game = atari("ALE/Pong-v5", max_num_frames_per_episode=200, **options)
    source, env, actions = game.open(1, 5), game.make_env(False), game.interface.actions
    sample = np.array([[1, 0.5, -1]] if "continuous" in options else [[2]], actions.sample_dtype)
    seen, played = source.observe(), env.reset(seed=5)[0]
    while True:
        np.testing.assert_equal({name: part[0] for name, part in seen.items()}, game.interface.encode(played))
        step, (played, _, _, truncated, _) = source.step(sample), env.step(actions.decode(sample[0]))
        seen = step.observation
        if truncated:
            break
    np.testing.assert_equal({n: part[0] for n, part in step.final_observation.items()}, game.interface.encode(played))
    assert played.shape == ((512,) if "obs_type" in options else (4, 42, 42))


def test_emulators_in_several_threads_play_the_same_steps():
    def frames(threads):
        game = AtariGame(find_env("ALE/Breakout-v5", {}).atari, {}, frame_size=42, frames=4, threads=threads)
        state, random = GameState(game, 3, seed=0), np.random.default_rng(0)
        seen = [state.step(random.integers(4, size=(3, 1))).observation["image0"] for _ in range(300)]
        assert state.take_endings()
        return seen

    np.testing.assert_array_equal(frames(1), frames(3))
