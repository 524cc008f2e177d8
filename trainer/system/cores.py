"""How many cores this process may use."""

import math
import os

import proclimits


def usable_cores() -> int:
    """The machine's cores, less what an affinity mask or a container's quota takes away."""
    cores = os.process_cpu_count() or 1
    return min(cores, math.ceil(proclimits.get_cpu_limit() or cores))
