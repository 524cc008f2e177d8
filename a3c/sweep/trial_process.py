"""One trial, as `train` in a process of its own: it can fail in any way, and does not share the GIL."""

import contextlib
import os
import subprocess
import sys
from pathlib import Path

from trainer.system.supervisor import STALLED


class TrialProcess:
    def __init__(self, config: Path, output: Path) -> None:
        self._output, self._read = output, 0
        # It finds what this process finds. In a session of its own, Ctrl-C reaches it once, through `stop`.
        command = [sys.executable, "-P", "-m", "a3c.cli.trial", "train", "--config", str(config)]
        variables = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
        with output.open("wb") as file:
            self._process = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=file, stderr=file, env=variables, start_new_session=True
            )

    def status(self) -> int | None:
        """None while it runs."""
        if (status := self._process.poll()) is not None:
            self.stop()
        return status

    def stop(self) -> None:
        """It saves and ends. The same happens if this process is killed."""
        assert self._process.stdin
        self._process.stdin.close()

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()

    def stalls(self) -> list[str]:
        """Its new warnings of a thread that makes no step."""
        with contextlib.suppress(OSError), self._output.open("rb") as file:
            file.seek(self._read)
            text, self._read = file.read().decode(errors="replace"), file.tell()
            return [line.removeprefix("warning: ") for line in text.splitlines() if STALLED in line]
        return []

    def cause(self) -> str:
        """Of a failure."""
        status = self._process.returncode
        if status <= 0:
            return f"it was killed by signal {-status}" if status else "it was stopped before its end"
        lines = self._output.read_bytes()[-8192:].decode(errors="replace").strip().splitlines()
        ours = [line.removeprefix("error: ") for line in lines if line.startswith("error: ")]
        return (ours or lines or [f"it ended with status {status}"])[-1].partition(". Progress is saved")[0]
