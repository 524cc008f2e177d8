"""Games of several players: what a seat sees, the league, and matches that are learned, scored and shown."""

import json

import numpy as np
import pytest
import toys
from parts import ROOT, build_run, frames

from a3c import A3CTrainer, evaluate, load_agent
from a3c.acting.league import League
from a3c.launch.run_spec import settle
from game.sources.seats import Seat
from trainer.storage.checkpoint_file import read_checkpoint

pytestmark = pytest.mark.usefixtures("agents_without_xla")
QUICK = {"threads": 1, "seed": 0, "xla": False, "hidden_size": 16, "t_max": 4, "learning_rate": 5e-3}


def test_a_step_lasts_to_the_players_own_next_turn_and_the_loser_sees_its_loss():
    seat = Seat(toys.nim())
    seat.others = lambda turn: min(turn.observation, 2) - 1  # takes all that it may
    assert seat.reset(seed=0)[0] == 7
    assert [seat.step(action)[:3] for action in (1, 0)] == [(3, 0, False), (0, -1, True)]
    assert seat.outcome == 0
    assert seat.reset()[0] == 5  # in the other seat
    assert [seat.step(action)[:3] for action in (0, 1)] == [(2, 0, False), (0, 1, True)]
    assert seat.outcome == 1


@pytest.mark.parametrize(
    ("env", "opponents", "masked"),
    [
        ("classic/tictactoe-v3", "pool", True),
        ("pettingzoo.classic.connect_four_v3:env", "pool", True),
        ("pettingzoo.classic.rps_v2:parallel_env", "pool", False),
        (toys.meeting, "team", False),
    ],
)
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_the_kind_of_game_and_its_masks_are_found(env, opponents, masked):
    config = settle(env, {}).config
    assert (config.opponents, config.action_mask) == (opponents, masked)


@pytest.mark.parametrize(
    ("env", "settings", "message"),
    [
        (toys.nim, {"env_kwargs": {"unlike": True}}, r"a has Discrete\(8\) and b has Discrete\(9\)"),
        (toys.nim, {"ray": "local"}, "takes no ray"),
        ("CartPole-v1", {"opponents": "pool"}, "is for a PettingZoo game"),
    ],
)
def test_what_cannot_work_is_refused(env, settings, message):
    with pytest.raises(ValueError, match=message):
        A3CTrainer(env, **settings)


def test_the_pool_stays_bounded_and_spread_and_ratings_follow_elo():
    league = League(4, 10)
    for step in range(0, 1001, 5):
        league.add(step, {"w": np.array([step])})
    steps = [0, *(member.step for member in league.past)]
    assert len(steps) == 5 and steps[-1] == 1000 and max(np.diff(steps)) <= 500
    for outcome in [1, 1, 1, 0] * 2000:
        league.rate(100, outcome)
    assert league.rating == pytest.approx(100 + 400 * np.log10(3), abs=2)
    again = League(4, 10)
    again.restore(league.state())
    np.testing.assert_equal(again.state(), league.state())


def test_match_keeps_its_opponent_while_new_matches_get_newer_ones(monkeypatch):
    monkeypatch.setattr("a3c.acting.opponents._RANDOM_SHARE", 0)
    monkeypatch.setattr("a3c.acting.opponents._CURRENT_SHARE", 1)
    run = build_run(toys.nim, envs_per_thread=2, hidden_size=4, board_filters=0)
    opponents, bias = run._spec.game.opponents(0), run.server.network.variables["heads/policy/bias"]
    turn = 0, run.model.blank_observation()
    turn[1]["mask"][:] = True

    def play_moves():
        """Returns the set of (action in match 0, action in match 1)."""
        return {tuple(opponents.act({0: turn, 1: turn})[:, 0].tolist()) for _ in range(100)}

    bias.assign([50, 0])
    opponents.begin(0)
    opponents.begin(1)
    bias.assign([0, 50])
    assert play_moves() == {(0, 0)}
    opponents.begin(1)
    assert play_moves() == {(0, 1)}
    bias.assign([50, 0])
    opponents.begin(1)  # match 0 still needs the other network
    assert play_moves() == {(0, 1)}
    bias.assign([0, 50])
    opponents.begin(0)
    assert play_moves() == {(1, 1)}


def test_nim_is_learned_against_a_pool_that_is_saved_and_scored_against_random_play(command, rows):
    updates, settings = [], QUICK | {"name": "nim", "pool_size": 3, "pool_every": 1000}
    result = A3CTrainer(toys.nim, steps=10_000, on_update=updates.append, **settings).train()
    assert np.mean([float(row["score"]) for row in rows("nim")[-200:]]) > 0.6  # against itself it would be 0
    assert updates[-1].metrics["rating"] > 100
    stored = read_checkpoint(result.checkpoint).arrays
    assert len({name.split("/")[2] for name in stored if name.startswith("stores/league/")} - {"rating"}) == 3
    np.testing.assert_equal(read_checkpoint(A3CTrainer(toys.nim, steps=20_000, **settings).save()).arrays, stored)

    line = f"evaluate nim --env {ROOT}/tests/toys.py:nim --greedy --episodes 100 --seed 0 --opponent"
    assert 50 <= int(command(line, "nim").partition(" wins")[0].split()[-1]) < 65  # the first player always wins
    agent = load_agent("nim", env=toys.nim)
    scored = evaluate(agent, episodes=100, greedy=True, seed=0, opponent="random")
    assert scored.scores[::2] == [1] * 50 and scored.wins + scored.losses == 100 and scored.wins > 85


def test_a_team_learns_to_agree():
    trainer = A3CTrainer(toys.meeting, steps=5000, lstm=True, lstm_size=4, **QUICK)
    assert trainer.train().mean_score > 3.5  # random play has 4/3
    result = evaluate(trainer.agent, episodes=100, seed=0)
    assert result.mean > 3.5 and result.wins is None


def test_the_commands_take_one_of_pettingzoos_games(a3c, command):
    command("train --env classic/tictactoe-v3 --name t --steps 600 --threads 2 --xla false --eval-every 300")
    command("display t --video a.gif --opponent t")
    assert 3 <= len(frames("a.gif")) <= 5
    result = json.loads(a3c("evaluate t --opponent random --json").stdout)
    assert [result[name] for name in ("wins", "draws", "losses")] == [result["scores"].count(x) for x in (1, 0, -1)]
