"""A `serve` process, and a browser to play against it."""

import contextlib
import functools
import http.server
import json
import re
import shutil
import signal
import subprocess
import sys
import threading
import time
import urllib.request
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from playwright.sync_api import Browser, sync_playwright

from benchmarks.commands import ROOT

_OFFLINE = "--disable-gpu --disable-quic --disable-background-networking --disable-component-update --disable-sync"


class Server:
    """`python run.py serve FLAGS` on a free port. What it prints goes to serve.log in `folder`."""

    def __init__(self, flags: str, folder: Path) -> None:
        self._log = folder / "serve.log"
        with self._log.open("w") as log:
            command = [sys.executable, str(ROOT / "run.py"), "serve", "--port", "0", *flags.split()]
            self.process = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)
        while not (found := re.search(r"http://\S+/", self.output)):
            if self.process.poll() is not None:
                raise subprocess.SubprocessError(self.output)
            time.sleep(0.05)
        self.url = found[0].rstrip("/")

    @property
    def output(self) -> str:
        return self._log.read_text()

    def status(self) -> dict[str, Any]:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"{self.url}/v1/status") as response:
            return json.load(response)

    def close(self) -> int:
        """As with Ctrl-C. Returns the exit status."""
        self.process.send_signal(signal.SIGINT)
        try:
            return self.process.wait(60)
        finally:
            self.process.kill()


@contextlib.contextmanager
def chromium() -> Iterator[Browser]:
    path = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if path is None:
        raise FileNotFoundError("this needs Chromium on the PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=_OFFLINE.split())
        try:
            yield browser
        finally:
            browser.close()


@contextlib.contextmanager
def static_site(folder: Path) -> Iterator[str]:
    """Serves the folder's files, and gives their address."""
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
