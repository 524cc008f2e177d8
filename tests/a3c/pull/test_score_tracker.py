"""No one session ends a run, or outruns what reads its episodes."""

import threading
import time

import pytest
from gymnasium import spaces

from a3c import Trainer
from a3c.pull.score_tracker import SessionScoreTracker

SMALL = {"observation_space": spaces.Discrete(1), "action_space": spaces.Discrete(2), "xla": False, "name": "run"}


def play(session, *scores):
    for score in scores:
        session.process(0)
        session.process(0, score, True)


@pytest.mark.parametrize(
    ("episodes", "vouched"),
    [
        ([(0, 1), (0, 3), (0, 1e9)], 2),
        ([(0, 1), (0, 3), (0, 5)] + [(1, 1e9)] * 30, 2),
        ([(session, 7) for session in range(30)], 7),
        ([(0, None)] + [(1, 1e9)] * 30, -1e300),
    ],
)
def test_the_best_session_and_the_best_episode_are_left_out(episodes, vouched):
    score_tracker = SessionScoreTracker()
    for session, score in episodes:
        score_tracker.heard(session, score)
    assert score_tracker.vouched_score() == vouched


def test_a_session_that_has_left_is_forgotten(monkeypatch):
    score_tracker = SessionScoreTracker()
    for now, session, score in (0, 0, 1), (0, 0, 1), (61, 1, 9), (61, 1, 9):
        monkeypatch.setattr("a3c.pull.score_tracker.awake_seconds", lambda now=now: now)
        score_tracker.heard(session, score)
    assert score_tracker.vouched_score() == 9


def test_wild_rewards_end_neither_a_run_nor_its_resume_and_true_ones_do(wait_for):
    trainer = Trainer(**SMALL, target_score=10)
    with trainer.session() as honest, trainer.session() as wild:
        play(honest, *[1] * 20)
        play(wild, *[1e9] * 25)
        wait_for(lambda: trainer.global_t == 45)
        play(honest, 1)
        wait_for(lambda: trainer.global_t == 46)
        assert honest.learning
    trainer = Trainer(**SMALL, target_score=10)
    with trainer.session() as honest:
        assert honest.learning
        wait_for(lambda: play(honest, 11) or not honest.learning)
    assert trainer.global_t > 46 + 20  # twenty have confirmed it


def test_a_slow_reader_holds_the_sessions_back_and_loses_no_episode(monkeypatch, wait_for, rows):
    def flood():
        with trainer.session() as session:
            for _ in range(2000):
                play(session, 1)
                played.append(1)

    monkeypatch.setattr("a3c.pull.session_collector._MOST_ENDINGS", 50)
    release, played = threading.Event(), []
    trainer = Trainer(**SMALL, on_episode=lambda episode: release.wait() and None)
    (player := threading.Thread(target=flood)).start()
    try:
        wait_for(lambda: (count := len(played)) and not time.sleep(0.5) and count == len(played))
        assert len(played) < 1000
    finally:
        release.set()
        player.join()
    assert len(rows("run")) == 2000
