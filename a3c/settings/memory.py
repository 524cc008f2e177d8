"""Refuses a setting that would take more memory than is free."""

from a3c.settings.config import Config
from a3c.settings.errors import ConfigError
from trainer.system.free_memory import free_bytes


def require_memory(needed: int, what: str, config: Config, setting: str, advice: str) -> None:
    if needed > (free := free_bytes()):
        raise ConfigError(
            f"with {setting} {getattr(config, setting):,}, {what} would take {needed / 1e9:,.1f} GB of memory, "
            f"and {free / 1e9:,.1f} GB are free; {advice}"
        )
