"""Weights, trajectories and gradients as messages. A message is checked in full before anything uses it."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from a3c.acting.model import Model
from a3c.acting.rollout_builder import blank_rollout
from a3c.acting.trajectory_actor import RolloutMessage
from a3c.acting.update_info import RolloutStats, UpdateInfo
from a3c.acting.weights import Weights
from game.state import EpisodeResult
from trainer.compute.variables import read_variables
from trainer.progress import ProgressSnapshot
from trainer.rollout import Rollout
from trainer.transport.frame_packing import pack_frames, unpack_frames
from trainer.transport.messages import BadMessageError, Message, check_arrays, pack, unpack

_SLACK_BYTES = 2**20
_ENDING_BYTES = 4096  # with its info
_LARGEST = 1e15  # of a reward or an observation. Their squares are summed in float32
_LARGEST_SCORE = 1e300  # scores are summed too
_PLAIN = [name for name in Rollout._fields if name not in ("observations", "extras", "initial_state")]


class Wire:
    def __init__(self, model: Model, run: str = "") -> None:
        """`run` marks the messages of one learner, where others' could arrive too."""
        config, network = model.config, model.factory.build()
        self._policy, self._run = model.algorithm.policy, run
        self._steps, self._columns = config.t_max * config.envs_per_thread, config.envs_per_thread
        self._weights = read_variables(network.variables)
        self._moments = list(network.moments)
        self._gradients = len(network.get_vars())
        self._blank = blank_rollout(model, network)
        self._rollout = _flat(self._blank)
        # A game may stack frames itself, as channels.
        self._depths = {
            f"observations/{name}": config.frame_stack if config.frame_stack > 1 else part.shape[-1]
            for name, part in model.interface.parts.items()
            if part.kind == "image"
        }
        slack = _SLACK_BYTES + config.accumulate * self._steps * _ENDING_BYTES
        self._weights_limit, self._rollout_limit = (
            slack + 2 * sum(array.nbytes for array in arrays.values()) for arrays in (self._weights, self._rollout)
        )
        self._packed = -1, b""

    def pack_weights(self, weights: Weights) -> bytes:
        version, message = self._packed
        if version != weights.version:
            header = {"run": self._run, "version": weights.version, **weights.progress._asdict()}
            message = pack(header, weights.values, compress=False)
            self._packed = weights.version, message
        return message

    def unpack_weights(self, message: bytes) -> Weights:
        header, arrays = self._unpack(message, self._weights_limit)
        check_arrays(arrays, self._weights)
        progress = ProgressSnapshot(_whole(header.get("step")), _finite(header.get("fraction")))
        return Weights(_whole(header.get("version")), arrays, progress)

    def pack_played(self, played: RolloutMessage) -> bytes:
        arrays = _flat(played.rollout)
        for name, depth in self._depths.items():
            arrays[name], arrays[f"{name}/sent"] = pack_frames(arrays[name], depth)
        header = {"run": self._run, "version": played.version, "tally": _stats_to_json(played.stats)}
        return pack(header, arrays, compress=bool(self._depths))

    def unpack_played(self, message: bytes) -> RolloutMessage:
        header, arrays = self._unpack(message, self._rollout_limit)
        for name, depth in self._depths.items():
            if not arrays.keys() >= {name, f"{name}/sent"}:
                raise BadMessageError("it has no frames")
            arrays[name] = unpack_frames(arrays[name], arrays.pop(f"{name}/sent"), self._rollout[name].shape, depth)
        check_arrays(arrays, self._rollout)
        for name, array in arrays.items():
            if array.dtype.kind == "f" and name != "policies" and np.abs(array).max() > _LARGEST:
                raise BadMessageError(f"its {name} holds a number beyond {_LARGEST:g}")
        rollout = Rollout(
            observations={name: arrays[f"observations/{name}"] for name in self._blank.observations},
            extras={name: arrays[f"extras/{name}"] for name in self._blank.extras},
            initial_state=tuple(arrays[f"state/{index}"] for index in range(len(self._blank.initial_state))),
            **{name: arrays[name] for name in _PLAIN},
        )
        if not self._policy.valid(rollout.policies, rollout.actions):
            raise BadMessageError("its actions cannot have come from its policy")
        stats = _stats_from_json(header.get("tally"), self._steps, self._columns)
        return RolloutMessage(rollout, stats, _whole(header.get("version")))

    def pack_gradients(self, gradients: Sequence[Any], norm: Any, info: UpdateInfo) -> bytes:
        arrays = {f"gradients/{index}": gradient for index, gradient in enumerate(gradients)} | {"norm": norm}
        arrays |= {f"moments/{name}": np.stack(pair) for name, pair in info.moments.items()}
        metrics = info.metrics | (info.stats.metrics if info.stats else {})
        arrays |= {f"metrics/{name}": value for name, value in metrics.items()}
        return pack({"run": self._run, "tally": info.stats and _stats_to_json(info.stats)}, arrays, compress=False)

    def unpack_gradients(self, message: bytes) -> tuple[list[np.ndarray], np.ndarray, UpdateInfo]:
        """Only a run's own workers can send these. NaN is passed on, for the update to refuse and explain."""
        header, arrays = self._unpack(message, self._weights_limit)
        moments = {name: (arrays[f"moments/{name}"][0], arrays[f"moments/{name}"][1]) for name in self._moments}
        metrics = {name.removeprefix("metrics/"): arrays[name] for name in arrays if name.startswith("metrics/")}
        stats = header["tally"] and _stats_from_json(header["tally"], header["tally"]["steps"], self._columns)
        gradients = [arrays[f"gradients/{index}"] for index in range(self._gradients)]
        return gradients, arrays["norm"], UpdateInfo(moments, metrics, stats)

    def _unpack(self, message: bytes, limit: int) -> Message:
        unpacked = unpack(message, limit)
        if unpacked.header.get("run") != self._run:
            raise BadMessageError("it is from another run")
        return unpacked


def _flat(rollout: Rollout) -> dict[str, np.ndarray]:
    arrays = {name: getattr(rollout, name) for name in _PLAIN}
    arrays |= {f"observations/{name}": part for name, part in rollout.observations.items()}
    arrays |= {f"extras/{name}": part for name, part in rollout.extras.items()}
    return arrays | {f"state/{index}": part for index, part in enumerate(rollout.initial_state)}


def _stats_to_json(stats: RolloutStats) -> dict[str, Any]:
    endings = [dataclasses.asdict(ending) for _, ending in stats.endings]
    for ending in endings:  # a game may use the largest float to say "none"
        del ending["column"]  # its moves tell that
        ending["info"] = {name: value for name, value in ending["info"].items() if abs(value) < _LARGEST_SCORE}
    return {"thread": stats.thread, "steps": stats.steps, "endings": endings}


def _stats_from_json(saved: Any, steps: int, columns: int) -> RolloutStats:
    try:
        thread = _whole(saved["thread"])
        endings = [
            EpisodeResult(
                _whole(end["moves"]),
                _finite(end["score"]),
                _whole(end["length"]),
                _finite(end["seconds"]),
                {name.encode().decode(): _finite(value) for name, value in end["info"].items()},
                (end["moves"] - 1) % columns,
            )
            for end in saved["endings"]
        ]
    except (KeyError, TypeError, AttributeError, UnicodeError) as error:
        raise BadMessageError("its list of episodes is malformed") from error
    moves = [0, *(ending.moves for ending in endings), steps + 1]
    if moves != sorted(set(moves)):
        raise BadMessageError("its episodes do not end within its steps, in order")
    players = [(thread, column) for column in range(columns)]
    return RolloutStats(thread, steps, [(thread, ending) for ending in endings], players=players)


def _whole(value: Any) -> int:
    if type(value) is not int or not 0 <= value < 2**63:
        raise BadMessageError("one of its counts is not a whole number")
    return value


def _finite(value: Any) -> float:
    if type(value) is not float or not abs(value) < _LARGEST_SCORE:
        raise BadMessageError("one of its numbers is not finite")
    return value
