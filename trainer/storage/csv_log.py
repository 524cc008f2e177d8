"""A CSV file that grows with a run, and can be taken back to a checkpoint's step."""

import csv
import io
import itertools
import logging
import math
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from trainer.errors import RunInputError, StorageError
from trainer.storage.csv_table import is_cut_short, read_rows, with_plain_numbers
from trainer.system.atomic import write_atomically, writing

log = logging.getLogger("a3c")

_MOST_UNWRITTEN = 2**26  # bytes


def waiting_path(path: Path) -> Path:
    """Where rows wait while the file itself cannot be written."""
    return path.with_suffix(".waiting.csv")


class CsvLog:
    """The first column is the step. The file is made with its first rows, or by appending none."""

    def __init__(self, path: Path, columns: Sequence[str], step: int) -> None:
        """Rows after `step` are dropped, since their training was lost."""
        self._path, self._columns, self._header = path, columns, csv_text([columns]).encode()
        self._waiting = waiting_path(path)
        self._unwritten = b""
        self._left_as: tuple[int, int] | None = None  # the file's size and time after our last write
        self._last_step: float = step
        self._warned = self._behind = False
        if self._waiting.exists():
            with writing(self._waiting):
                lines = self._lines(self._waiting, step)
                write_atomically(self._waiting, b"".join([self._header, *lines]))
            self._last_step = _step_of(lines[0]) - 1 if lines else step
        if path.exists() or self._waiting.exists():
            self.append([])

    def append(self, rows: Iterable[Sequence[object]]) -> None:
        """Rows that cannot be written now are kept for `catch_up`."""
        self._unwritten += csv_text(rows).encode()
        try:
            self._write()
            self._unwritten, self._behind = b"", False
        except OSError as error:
            self._behind, self._left_as = True, None
            if not self._warned:
                self._warned = True
                log.warning(
                    "cannot write %s (%s); its rows wait in %s until it can be written",
                    *(self._path, error.strerror or error.__cause__, self._waiting.name),
                )
            self._put_by()

    def catch_up(self) -> None:
        if self._behind:
            self.append([])

    def _write(self) -> None:
        with self._path.open("ab") as file:
            if self._left_as == self._stamp():
                file.write(self._unwritten)
                self._unwritten = b""
        if self._left_as is None or self._unwritten:
            self._rewrite()
        self._left_as = self._stamp()

    def _stamp(self) -> tuple[int, int]:
        status = self._path.stat()
        return status.st_size, status.st_mtime_ns

    def _rewrite(self) -> None:
        """At the start, after a failure, and when another program has changed the file."""
        later = self._lines(self._waiting, math.inf) if self._waiting.exists() else []
        later += self._unwritten.splitlines(keepends=True)
        repeated = set(later)  # a write may have failed halfway
        earlier = [line for line in self._lines(self._path, self._last_step) if line not in repeated]
        write_atomically(self._path, b"".join([self._header, *earlier, *later]), timeout_seconds=0)
        self._last_step = math.inf
        self._waiting.unlink(missing_ok=True)

    def _put_by(self) -> None:
        try:
            with self._waiting.open("ab", buffering=0) as file:
                text = (b"" if file.tell() else self._header) + self._unwritten
                self._unwritten = text[file.write(text) :]
        except OSError as error:
            if len(self._unwritten) > _MOST_UNWRITTEN:
                raise StorageError(f"cannot write {self._path}: {error.strerror}") from error

    def _lines(self, path: Path, last_step: float) -> list[bytes]:
        """Its rows up to that step, as we write them. A file in any other form is also kept whole."""
        content = path.read_bytes()
        header, *lines = content.splitlines(keepends=True) or [self._header]
        if lines and not lines[-1].endswith(b"\n"):
            last = lines.pop()
            cut = is_cut_short(last.decode(errors="replace").split(","), len(self._columns))
            lines += [] if cut else [last + b"\n"]
        cells = (rb"[^\r\n]*" if name == "name" else rb"[-+.\de]+" for name in self._columns[1:])
        ours = re.compile(b",".join([rb"\d+", *cells]) + rb"\n")
        if header != self._header or not all(map(ours.fullmatch, lines)):
            lines = self._converted(path, content)
        return [line for line in lines if _step_of(line) <= last_step]

    def _converted(self, path: Path, content: bytes) -> list[bytes]:
        names = (path.with_suffix(f".edited-{number}.csv") for number in itertools.count(1))
        aside = next(name for name in names if not name.exists() or name.read_bytes() == content)
        try:
            rows = with_plain_numbers(path, read_rows(path, content, self._columns), self._columns)
            outcome = "its rows go on in our own form"
        except RunInputError as error:
            rows, outcome = [], f"a new file begins, as it cannot be read ({error})"
        if not aside.exists():
            write_atomically(aside, content)
            log.warning("another program has changed %s, so it is kept whole as %s; %s", path, aside.name, outcome)
        return sorted(_csv(row.cells for row in rows).encode().splitlines(keepends=True), key=_step_of)


def _step_of(line: bytes) -> int:
    return int(line.partition(b",")[0])


def _csv(rows: Iterable[Sequence[object]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue()


def csv_text(rows: Iterable[Sequence[object]]) -> str:
    return _csv([_as_text(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)


def _as_text(cell: str) -> str:
    """Keeps a cell on one line, and keeps a spreadsheet from running it as a formula."""
    cell = " ".join(cell.split())
    return f"'{cell}" if cell.startswith(("=", "+", "-", "@")) else cell
