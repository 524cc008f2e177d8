"""How much memory this process could still take."""

import proclimits
import psutil

_RESERVE = 2**30  # for TensorFlow, the networks and the games, which are loaded later


def free_bytes() -> int:
    """What the machine has available, or what a container's limit leaves if that is less, short of a reserve."""
    free = psutil.virtual_memory().available
    if budget := proclimits.get_memory_budget():
        free = min(free, budget.available)
    return max(free - _RESERVE, free // 2)
