"""The learning rate, and the budget that it anneals over."""

import math
from collections.abc import Callable
from dataclasses import dataclass

# From the share of the budget that is spent to the share of the rate that is left.
SCHEDULES: dict[str, Callable[[float], float]] = {
    "linear": lambda spent: 1 - spent,
    "cosine": lambda spent: (1 + math.cos(math.pi * spent)) / 2,
    "constant": lambda spent: 1.0,
}


def ramp(step: int, length: int) -> float:
    """From 0 to 1 over the first `length` steps."""
    return step / length if step < length else 1.0


def inverse_root(step: int, start: int | None) -> float:
    """1 until `start`, and then half as much each time that the steps grow fourfold."""
    return 1.0 if start is None or step <= start else math.sqrt(start / step)


def log_uniform(low: float, high: float, rate: float) -> float:
    """The point `rate` of the way from `low` to `high` on a logarithmic scale."""
    if low <= 0 or high <= 0:
        raise ValueError(f"low and high must be above 0, got {low} and {high}")
    return math.exp((1 - rate) * math.log(low) + rate * math.log(high))


@dataclass(frozen=True)
class Budget:
    """When a run ends. `steps` counts the whole run and `seconds` this call; at least one is given."""

    steps: int | None
    seconds: float | None
    earlier_seconds: float = 0.0

    def spent(self, step: int, seconds: float) -> float:
        """From 0 to 1: of the steps, or of the time where only that is given."""
        if self.steps is not None:
            return min(1.0, step / self.steps)
        assert self.seconds is not None
        return min(1.0, (self.earlier_seconds + seconds) / (self.earlier_seconds + self.seconds))
