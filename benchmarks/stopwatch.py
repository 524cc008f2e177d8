"""Times the calls to a function that the product makes."""

import time
from collections.abc import Callable, MutableMapping
from typing import Any
from unittest import mock


def timed(owner: Any, name: str, spent: MutableMapping[str, float], part_of: Callable[[Any], str]) -> Any:
    """While this patch is on, each call adds its seconds to the part of `spent` that its first argument decides."""
    original = getattr(owner, name)

    def call(first: Any, *arguments: Any) -> Any:
        started = time.perf_counter()
        result = original(first, *arguments)
        spent[part_of(first)] += time.perf_counter() - started
        return result

    return mock.patch.object(owner, name, call)
