"""The TensorFlow calls of an actor thread: act, accumulate and apply."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from a3c.acting.model import Model
from a3c.acting.resident import ResidentRollouts
from a3c.acting.rollout_builder import blank_rollout
from a3c.acting.update_info import NORM
from a3c.acting.weights import compile_load_progress
from a3c.algorithms.protocol import Loss
from a3c.learning.applying import all_finite, clipped_sums, drained, step_global
from a3c.networks.network import Network
from a3c.networks.normalisation import Moments
from a3c.returns import masked_moments
from trainer.compute.accum_trainer import AccumTrainer
from trainer.compute.compiled import Compiled
from trainer.compute.optimizers import SharedOptimizer
from trainer.progress import ProgressSnapshot
from trainer.rollout import Rollout

_WORTH_FUSING = 250_000  # weights. With fewer, what XLA saves on updates hardly repays its compiling


class CompiledCalls(NamedTuple):
    """One thread's local network and accumulators, and the calls that work on them."""

    network: Network
    accum_trainer: AccumTrainer
    act: Compiled
    # (fresh rollout) -> metrics, moments. Beside the global network, the metrics hold the NORM of the sums so far.
    accumulate: Compiled
    # Beside the global network: (moments, learning rate, learn, measure, *directions) -> nothing.
    # In another process: () -> the clipped gradients and their norm, to be sent.
    apply: Compiled
    apply_fresh: Compiled  # the same, but without the optimizer where fresh rollouts are only measured
    replays: tuple[Compiled, ...]  # like `accumulate`, for a batch of each of the model's replays
    compute_directions: Compiled | None = None  # () -> Muon's directions for the accumulated gradients
    resident: ResidentRollouts | None = None
    load_progress: Compiled | None = None  # (step and fraction) -> nothing, if a loss reads them

    def clone(self, network: Network) -> CompiledCalls:
        """The same calls for another thread's network."""
        accum_trainer = AccumTrainer(network.get_vars())
        old = [*self.network.variables.values(), self.network.progress, *self.accum_trainer.get_accum_grad_list()]
        new = [*network.variables.values(), network.progress, *accum_trainer.get_accum_grad_list()]
        each = self.act, self.accumulate, self.apply, self.apply_fresh
        act, accumulate, apply, apply_fresh = (call.bind_variables(old, new) for call in each)
        replays = tuple(call.bind_variables(old, new) for call in self.replays)
        compute_directions, load_progress = (
            call and call.bind_variables(old, new) for call in (self.compute_directions, self.load_progress)
        )
        return CompiledCalls(
            network,
            accum_trainer,
            act,
            accumulate,
            apply,
            apply_fresh,
            replays,
            compute_directions,
            self.resident,
            load_progress,
        )

    def set_progress(self, progress: ProgressSnapshot) -> None:
        if self.load_progress:
            self.load_progress(np.array(progress, np.float32))

    def directions(self) -> tuple[tf.Tensor, ...]:
        return self.compute_directions() if self.compute_directions else ()

    def sync(self) -> None:
        """Takes the global weights and empties the accumulators. Hold the optimizer's lock."""
        self.apply(*_blank_update(self.network), *self.directions())


def ready_calls(
    model: Model,
    global_network: Network,
    optimizer: SharedOptimizer,
    threads: int,
    *,
    plays: bool = True,
    meanwhile: Callable[[], object] = int,
) -> list[CompiledCalls]:
    """Compiled and synced, for threads in the global network's process. A learner never `plays`.

    `meanwhile` runs while the calls compile, which needs no GIL.
    """
    local = model.factory.build()
    accum_trainer = AccumTrainer(local.get_vars())
    if model.factory.spec.target_every:
        local.target = global_network.target

    def compute_directions() -> list[tf.Tensor]:
        return optimizer.directions(clipped_sums(model, accum_trainer)[0])

    def apply(*arguments: Any) -> tuple[()]:
        step_global(global_network, optimizer, *drained(model, accum_trainer), *arguments)
        local.sync_from(global_network)
        return ()

    def merge(*arguments: Any) -> tuple[()]:
        step_global(global_network, None, [], tf.zeros(()), *arguments)
        local.sync_from(global_network)
        return ()

    directions_call = _compile_update(model, local, compute_directions) if optimizer.own_rules else None
    directions = [np.zeros(spec.shape, np.float32) for spec in directions_call.outputs] if directions_call else []
    blank = *_blank_update(local), *directions
    specs = tf.nest.map_structure(lambda value: tf.TensorSpec(value.shape, value.dtype), blank)
    applying = _compile_update(model, local, apply, *specs, fused=bool(directions_call))  # for less time under the lock
    merging = applying if model.fresh else _compile_update(model, local, merge, *specs)
    trials = [partial(call, *blank) for call in {applying, merging}] + ([directions_call] if directions_call else [])
    first = _trace(model, local, accum_trainer, applying, merging, trials, plays=plays, with_norm=True)
    _run_once(trials, meanwhile)
    calls = _for_threads(model, first._replace(compute_directions=directions_call), threads)
    for own in calls:
        own.sync()
    return calls


def ready_sending_calls(model: Model, threads: int) -> list[CompiledCalls]:
    """Compiled, for threads that send their gradients to another process."""
    local = model.factory.build()
    accum_trainer = AccumTrainer(local.get_vars())
    drain = _compile_update(model, local, lambda: drained(model, accum_trainer))
    trials: list[Any] = []
    first = _trace(model, local, accum_trainer, drain, drain, trials, plays=True, with_norm=False)
    _run_once(trials)
    drain()  # compiles it, and empties what the trial calls accumulated
    return _for_threads(model, first, threads)


def compile_apply_sent(model: Model, global_network: Network, optimizer: SharedOptimizer) -> Compiled:
    """(another process's gradients, their norm, moments, learning rate, learn, measure) -> the norm, or NaN."""
    examples = global_network.get_vars(), np.float32(0), *_blank_update(global_network)
    return _compile_update(
        model, global_network, lambda *given: step_global(global_network, optimizer, *given), *examples
    )


def _trace(
    model: Model,
    local: Network,
    accum_trainer: AccumTrainer,
    apply: Compiled,
    apply_fresh: Compiled,
    trials: list[Any],
    *,
    plays: bool,
    with_norm: bool,
) -> CompiledCalls:
    """Adds a first run of each new call to `trials`."""
    rollout, xla = blank_rollout(model, local), model.use_xla(despite_convolutions=False)
    device, resident = model.factory.device, None
    if plays and model.keeps_rollouts_resident:
        resident = ResidentRollouts(rollout, device, mixes=bool(model.replays), xla=xla)
        trials.append(partial(resident.warm_up, rollout))
    traced: dict[Any, Compiled] = {}

    def accumulating(loss_of: Callable[[Network, Any], Loss] | None, blank: Any) -> Compiled:
        def accumulate(batch: Any) -> Any:
            loss = Loss(None, {})
            if loss_of:
                with tf.GradientTape() as tape:
                    loss = loss_of(local, batch)
                accum_trainer.accumulate_gradients(tape, loss.total)
            moments = _measured(local, batch, loss) if blank is rollout else {}
            metrics = {name: tf.cast(value, tf.float32) for name, value in loss.metrics.items()}
            if with_norm:
                norm = tf.linalg.global_norm(accum_trainer.get_accum_grad_list()) if loss_of else tf.zeros(())
                metrics[NORM] = tf.where(all_finite(norm, moments), norm, np.nan)
            return metrics, moments

        # An update on recent rollouts has the loss and the shapes of the fresh one, and shares its call.
        if (key := (loss_of, str(tf.nest.map_structure(np.shape, blank)))) not in traced:
            traced[key] = Compiled(accumulate, resident.spec if resident else blank, device=device, xla=xla, fetch=[0])
            if xla or blank is rollout:
                trials.append(partial(traced[key], blank))
        return traced[key]

    accumulate = accumulating(model.fresh.loss if model.fresh else None, rollout)
    replays = tuple(accumulating(one.loss, one.data.blank(rollout, model.interface)) for one in model.replays)
    act = model.compile_act(local, model.config.envs_per_thread, seen=bool(resident))
    trials.append(partial(act, *model.blank_inputs(local, model.config.envs_per_thread)))
    load_progress = None
    if any(variable is local.progress for call in traced.values() for variable in call.concrete.variables):
        load_progress = compile_load_progress(local, device)
    return CompiledCalls(
        local, accum_trainer, act, accumulate, apply, apply_fresh, replays, None, resident, load_progress
    )


def _run_once(trials: list[Any], meanwhile: Callable[[], object] = int) -> None:
    """Each call compiles when it first runs, and no thread should wait for that while it trains."""
    with ThreadPoolExecutor() as pool:
        futures = [pool.submit(trial) for trial in trials]
        meanwhile()
        for future in futures:
            future.result()


def _for_threads(model: Model, first: CompiledCalls, threads: int) -> list[CompiledCalls]:
    return [first, *(first.clone(model.factory.build()) for _ in range(1, threads))]


def _measured(network: Network, rollout: Rollout, loss: Loss) -> dict[str, Moments]:
    """For each running statistic. One that nothing measures stays as it is."""
    found = network.measure(rollout.observations) | {"return": masked_moments(rollout.past_returns, rollout.counted)}
    found |= loss.moments or {}
    return {name: found.get(name) or (own.mean + 0, own.variance + 0) for name, own in network.moments.items()}


def _blank_update(network: Network) -> tuple[Any, ...]:
    """Arguments for `apply` that change nothing."""
    moments = {name: (np.zeros(running.mean.shape, np.float32),) * 2 for name, running in network.moments.items()}
    return moments, np.float32(0), np.False_, np.False_


def _compile_update(
    model: Model, network: Network, function: Callable[..., Any], *examples: Any, fused: bool = False
) -> Compiled:
    large = sum(variable.shape.num_elements() for variable in network.get_vars()) > _WORTH_FUSING
    return Compiled(
        function, *examples, device=model.factory.device, xla=model.use_xla(despite_convolutions=large or fused)
    )
