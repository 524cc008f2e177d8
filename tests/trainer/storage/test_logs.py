from pathlib import Path

from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator

from trainer.progress import Episode
from trainer.storage.run_log import RunLog


def log_episodes(start, steps):
    folder = Path("logs/run")
    folder.mkdir(parents=True, exist_ok=True)
    log = RunLog(folder, start, 0.0, log_info=False)
    for step in steps:
        log.add(Episode(step, 1.0, 0, step / 10, 5, 0.5, {}))
    log.flush()
    log.close()


def test_a_resume_drops_what_was_logged_after_its_checkpoint(rows, events):
    log_episodes(0, [10, 20, 30, 40])
    log_episodes(20, [25, 35])
    assert [row["step"] for row in rows("run")] == ["10", "20", "25", "35"]
    assert [(event.step, event.value) for event in events("run").Scalars("reward")] == [
        (10, 1),
        (20, 2),
        (25, 2.5),
        (35, 3.5),
    ]


def test_a_resume_drops_a_record_that_a_kill_cut_short(rows, events):
    log_episodes(0, [10, 20])
    for path in Path("logs/run").iterdir():
        path.write_bytes(path.read_bytes()[:-3])
    log_episodes(50, [60])
    assert [row["step"] for row in rows("run")] == ["10", "60"]
    assert [event.step for event in events("run").Scalars("reward")] == [10, 60]


def test_a_running_tensorboard_forgets_the_steps_that_a_resume_abandons():
    log_episodes(0, [10, 20, 30, 40])
    board = EventAccumulator("logs/run").Reload()
    assert [event.step for event in board.Tensors("reward")] == [10, 20, 30, 40]
    log_episodes(20, [25])
    assert [event.step for event in board.Reload().Tensors("reward")] == [10, 20, 25]


def test_a_log_folder_that_is_gone_for_a_while_loses_nothing(rows, events, caplog):
    Path("logs/run").mkdir(parents=True)
    log = RunLog(Path("logs/run"), 0, 0.0, log_info=False)
    Path("logs/run").rename("away")
    for step in 10, 20:
        log.add(Episode(step, 1.0, 0, 1.0, 5, 0.5, {}))
        log.flush()
    Path("away").rename("logs/run")
    log.flush()
    assert [row["step"] for row in rows("run")] == ["10", "20"]
    assert [event.step for event in events("run").Scalars("reward")] == [10, 20]
    assert len(caplog.messages) == 2  # one for the table, and one for the events
