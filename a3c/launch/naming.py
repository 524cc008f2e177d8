"""The name of a run that was given none."""

import re
import secrets
import time
from pathlib import Path
from typing import Any

from a3c.settings.config import DEFAULT_ENV, Config
from game.sources.lookup import identity
from trainer.storage.checkpoint_file import SUFFIX


def default_name(settings: dict[str, Any]) -> str:
    """The same settings give the same name, so that a command resumes. It never needs `init_from` to be read."""
    source, seed = settings.get("init_from"), settings.get("seed")
    env = settings.get("env", "" if source else DEFAULT_ENV)
    words = [
        env and (_short(env) or "env"),
        _short(settings.get("algorithm", "" if source else Config.algorithm)),
        source and f"from-{source_name(source).encode()[-60:].decode(errors='ignore')}",
        seed is not None and f"seed{seed}",
    ]
    return "-".join(word for word in words if word)


def unique_name(settings: dict[str, Any]) -> str:
    return f"{default_name(settings)}-{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}"


def source_name(source: str) -> str:
    """The same for a run's name and for its folder."""
    path = Path(source)
    return _plain(f"{path.parent.name}-{path.stem}" if path.suffix == SUFFIX else path.name) or "run"


def _short(name: str) -> str:
    return _plain(identity(name).replace(".py:", "-"))[:40]


def _plain(text: str) -> str:
    return re.sub(r"[^\w.-]+", "-", text).strip("-.")
