"""A log that people open, save and hold while a run goes on."""

import contextlib
import csv
import io
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from trainer.errors import RunInputError
from trainer.storage.csv_log import CsvLog
from trainer.storage.curve import read_curve

COLUMNS = "step", "seconds", "score"
PATH = Path("episodes.csv")
ROWS = [(10, 0.5, -1.25), (20, 1.5, 3.0), (30, 2.5, 1e-7)]


def logged():
    header, *rows = csv.reader(PATH.read_text().splitlines())
    assert tuple(header) == COLUMNS
    return [(int(step), float(seconds), float(score)) for step, seconds, score in rows]


def saved_again(rows, end="\n", last=True, mark="", delimiter=",", point=".", order=(0, 1, 2), title=False):
    """As a spreadsheet would. Column 3 is one that the user has added."""
    table = [[*COLUMNS, "my note"], *([*(str(x).replace(".", point) for x in row), "é; ok, good"] for row in rows)]
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator=end).writerows(
        [["My run"], []] * title + [[row[place] for place in order] for row in table]
    )
    return (mark + (text.getvalue() if last else text.getvalue().removesuffix(end))).encode()


@contextlib.contextmanager
def held(monkeypatch):
    """As on Windows, where a spreadsheet's file can be read, but neither written nor replaced."""
    real_open, real_replace = Path.open, Path.replace

    def refuse(path):
        if Path(path).name == PATH.name:
            raise PermissionError(13, "Permission denied")

    with monkeypatch.context() as patch:
        patch.setattr(
            Path, "open", lambda p, mode="r", *a, **k: ("r" not in mode and refuse(p)) or real_open(p, mode, *a, **k)
        )
        patch.setattr(Path, "replace", lambda p, target: refuse(target) or real_replace(p, target))
        yield


forms = st.fixed_dictionaries(
    {
        "end": st.sampled_from(["\n", "\r\n", "\r"]),
        "last": st.booleans(),
        "mark": st.sampled_from(["", "\ufeff"]),
        "delimiter": st.sampled_from(",;\t"),
        "point": st.sampled_from(".,"),
        "order": st.permutations([0, 1, 2]) | st.permutations([0, 1, 2, 3]),
        "title": st.booleans(),
    }
)
numbers = st.floats(allow_nan=False, allow_infinity=False)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(scores=st.lists(numbers, max_size=6), step=st.integers(0, 70), form=forms)
def test_a_log_that_was_saved_again_reads_alike_and_resumes_with_every_row(tmp_path_factory, scores, step, form):
    with contextlib.chdir(tmp_path_factory.mktemp("log")):
        rows = [(10 * n, n / 4, score) for n, score in enumerate(scores, 1)]
        PATH.write_bytes(content := saved_again(rows, **form))
        assert read_curve(Path()).scores.tolist() == scores
        CsvLog(PATH, COLUMNS, step).append([(100, 9.0, 9.0)])
        assert logged() == [row for row in rows if row[0] <= step] + [(100, 9, 9)]
        if b"my note" in content:
            assert Path("episodes.edited-1.csv").read_bytes() == content


@pytest.mark.parametrize("cut", range(1, 13))
def test_a_kill_anywhere_in_a_row_costs_only_that_row(cut, caplog):
    CsvLog(PATH, COLUMNS, 0).append(ROWS)
    PATH.write_bytes(PATH.read_bytes()[:-cut])
    CsvLog(PATH, COLUMNS, 20).append([(25, 2.0, 2.0)])
    assert logged() == [*ROWS[:2], (25, 2, 2)]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"step;seconds;score\n1.000;1;2\n", "without thousands separators"),
        (b"step;seconds;score\n5;1.5;1,234\n", "ambiguous"),
        (b"step,seconds,score\n5,1,5,2,5\n", "line 2: expected 3 cells, got 5"),
        (b"step|seconds|score\n5|1|2\n", "commas, semicolons or tabs"),
        (b"step,score\n5,1\n", "no column seconds"),
        (b"step,seconds,score\n5,1,2\ntotal,1,2\n", "line 3"),
        ("step,seconds,score\n5,1,2\n".encode("utf-16"), "UTF-8"),
    ],
)
def test_a_log_that_cannot_be_read_is_named_and_set_aside_whole(content, cause, caplog):
    PATH.write_bytes(content)
    with pytest.raises(RunInputError, match=cause):
        read_curve(Path())
    CsvLog(PATH, COLUMNS, 0).append(ROWS)
    assert logged() == ROWS
    assert Path("episodes.edited-1.csv").read_bytes() == content
    assert "episodes.edited-1.csv" in caplog.text and cause in caplog.text


def test_a_log_that_is_saved_again_during_a_run_stays_one_table():
    log = CsvLog(PATH, COLUMNS, 0)
    log.append(ROWS[:2])
    PATH.write_bytes(saved_again(ROWS[:2], delimiter=";", order=(2, 3, 0, 1), last=False))
    log.append(ROWS[2:])
    assert logged() == ROWS


def test_rows_wait_while_the_file_is_held_and_are_written_later(monkeypatch, caplog):
    log = CsvLog(PATH, COLUMNS, 0)
    log.append(ROWS[:1])
    with held(monkeypatch):
        log.append(ROWS[1:2])
        log.append(ROWS[2:])
        assert logged() == ROWS[:1]
        assert np.array(read_curve(Path())).T.tolist() == [list(row) for row in ROWS]
    log.catch_up()
    assert logged() == ROWS
    assert len(caplog.messages) == 1
    assert [path.name for path in Path().iterdir()] == [PATH.name]


def test_rows_that_waited_outlast_the_process_and_abandoned_ones_do_not(monkeypatch):
    CsvLog(PATH, COLUMNS, 0).append(ROWS)
    with held(monkeypatch):
        CsvLog(PATH, COLUMNS, 10).append([(15, 1.0, 1.0), (35, 1.0, 1.0), (45, 1.0, 1.0)])
    CsvLog(PATH, COLUMNS, 40)
    assert logged() == [ROWS[0], (15, 1, 1), (35, 1, 1)]
