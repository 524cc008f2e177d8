"""What follows from a game having several players."""

from typing import Any

from a3c.settings.errors import ConfigError
from game.sources.probing import UNUSED_MASK, Probe


def with_players(given: dict[str, Any], seen: Probe | None, *, redis: bool) -> tuple[dict[str, Any], Probe | None]:
    """Such a game's masks are used without being asked for, and `opponents` is no longer auto."""
    chosen = given.get("opponents", "auto")
    if seen is None or seen.competitive is None:
        if chosen != "auto":
            raise ConfigError("opponents is for a PettingZoo game of several players")
        return given, seen
    for name, used in ("ray", given.get("ray")), ("redis", redis), ("env_processes", given.get("env_processes")):
        if used:
            raise ConfigError(f"a game of several players needs its opponents in this process, so it takes no {name}")
    given = given | {"opponents": ("pool" if seen.competitive else "team") if chosen == "auto" else chosen}
    if UNUSED_MASK in seen.notes and "action_mask" not in given:
        return given | {"action_mask": True}, seen._replace(notes=[note for note in seen.notes if note != UNUSED_MASK])
    return given, seen
