"""Scores in the order in which episodes began, and the confirming of a target."""

import numpy as np
import pytest

from trainer import episode_order
from trainer.episode_order import EpisodeReorderBuffer
from trainer.progress import Progress
from trainer.target_score import TargetScoreMonitor


def scores(due):
    return [score for _, score in due]


def test_a_short_episode_waits_for_the_long_one_that_began_before_it():
    order = EpisodeReorderBuffer()
    assert scores(order.report("ab", [("b", 1), ("b", 2)])) == []
    assert scores(order.report("ab", [("a", 3), ("a", 4)])) == [3, 1, 2]
    assert scores(order.report("b", [("b", 5)])) == [5, 4]


def test_nobody_waits_for_a_player_that_has_left_or_fallen_silent(monkeypatch):
    monkeypatch.setattr(episode_order, "awake_seconds", iter(range(1000)).__next__)
    order = EpisodeReorderBuffer()
    assert scores(order.report("abc", [("c", 1)], gone="a")) == []
    waited = [scores(order.report("c", [])) for _ in range(100)]
    assert waited == [[]] * 99 + [[1]]


def play(target_monitor, progress, steps, episode, count=32):
    """`episode()` gives the length and the score of each new one. Yields after each step."""
    playing = [list(episode()) for _ in range(count)]
    for _ in range(steps):
        endings = []
        for player, own in enumerate(playing):
            own[0] -= 1
            if not own[0]:
                endings.append((player, own[1]))
                own[:] = episode()
        progress.add(count, [score for _, score in endings])
        target_monitor.report(range(count), endings)
        yield


def test_quick_wins_fill_the_last_20_to_end_but_not_the_score():
    random, progress = np.random.default_rng(0), Progress()
    target_monitor, plain, fair = TargetScoreMonitor(progress, 0.95), [], []
    for _ in play(target_monitor, progress, 5000, lambda: (5, 1.0) if random.random() < 0.5 else (200, 0.0)):
        assert not target_monitor.paused
        plain.append(progress.mean_score or 0)
        fair += [progress.trusted_score] * progress.has_full_window
    assert max(plain) == 1
    assert np.mean(fair) == pytest.approx(0.5, abs=0.05)


def test_a_target_counts_only_once_episodes_begun_in_the_pause_meet_it():
    progress, pauses = Progress(), []
    target_monitor = TargetScoreMonitor(progress, 10)

    def episode():
        """The weights at the first pause are poor."""
        return 10, 0.0 if target_monitor.paused and len(pauses) == 1 else 11.0 + target_monitor.paused

    paused = False
    for _ in play(target_monitor, progress, 1000, episode, count=5):
        if target_monitor.paused != paused:
            pauses.append(progress.step)
        paused = target_monitor.paused
        if progress.reached(10):
            break
    # Five players end 20 episodes in 200 steps. Those under way do not count, and the second try needs 30.
    assert pauses == [200, 450, 700]
    assert (progress.step, progress.mean_score) == (700 + 50 + 300, 12)
    assert Progress(progress.state()).reached(12) and not Progress(progress.state()).reached(12.5)


def test_a_run_that_the_first_release_stopped_at_its_target_has_still_reached_it():
    saved = {"step": 9, "episodes": 30, "mean_score": 5.0, "recent_scores": [5.0] * 20}
    assert Progress(saved).reached(5) and not Progress(saved | {"recent_scores": [5.0]}).reached(5)
