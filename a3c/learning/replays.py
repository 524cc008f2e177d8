"""One thread's updates from steps that were played before."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from a3c.acting.model import Model
from a3c.acting.update_info import merge_metrics
from a3c.algorithms.samplers import Feed, Recent, Sampler
from a3c.learning.compiled_calls import CompiledCalls
from trainer.rollout import Rollout
from trainer.system.supervisor import Heartbeat


class Replays:
    def __init__(self, model: Model, calls: CompiledCalls, thread: int, random: np.random.Generator) -> None:
        self._model, self._calls = model, calls

        def feed(sampler: Sampler) -> Feed:
            if calls.resident and isinstance(sampler, Recent):
                return sampler.feed(thread, random, calls.resident.mix)
            return sampler.feed(thread, random)

        self._feeds = {update.data: feed(update.data) for update in model.replays}

    def add(self, rollout: Rollout) -> None:
        for feed in self._feeds.values():
            feed.add(rollout)

    def accumulate_each(self, heartbeat: Heartbeat) -> Iterator[dict[str, Any]]:
        """Accumulates the gradients of one update after another, and yields its metrics. The caller applies them."""
        for update, accumulate in zip(self._model.replays, self._calls.replays, strict=True):
            for _ in range(update.repeats):
                if not heartbeat.beat():
                    return
                batches = (self._feeds[update.data].draw() for _ in range(self._model.config.accumulate))
                if results := [accumulate(batch) for batch in batches if batch is not None]:
                    yield merge_metrics(results)[0]
