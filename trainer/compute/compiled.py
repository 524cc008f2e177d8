"""TensorFlow functions that are traced once and then called at little cost."""

import copy
import functools
import logging
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from trainer.compute.devices import is_host
from trainer.compute.packing import Packing

log = logging.getLogger("a3c")


class Compiled:
    """`function`, traced for arguments shaped like `examples`, which are nests of arrays or TensorSpecs.

    A call to a `tf.function` spends longer matching its arguments than a small network spends computing,
    and holds the GIL meanwhile. This hands the traced graph straight to the runtime, as TensorFlow's own ops
    do, so it cannot retrace either.

    It returns tensors, which stay on the device, but arrays in those places of its result that `fetch` names.
    Off the host, the arguments whose examples are arrays cross in one copy, and so do the fetched results.
    """

    def __init__(
        self, function: Callable[..., Any], *examples: Any, device: str, xla: bool, fetch: Collection[int] = ()
    ) -> None:
        flat_examples = tf.nest.flatten(examples)
        specs = [tf.TensorSpec(example.shape, example.dtype) for example in flat_examples]
        self._sent = [not is_host(device) and isinstance(one, np.ndarray | np.generic) for one in flat_examples]
        sent, specs = _split(specs, self._sent)
        self._upload = Packing(sent) if sent else None
        self._download: Packing | None = None
        specs += [self._upload.spec] if self._upload else []

        def flat_function(*given: tf.Tensor) -> list[tf.Tensor]:
            with tf.device(device):
                unpacked = self._upload.unpack_tensors(given[-1]) if self._upload else []
                flat = _merged(unpacked, given, self._sent)
                return self._flat_results(function(*tf.nest.pack_sequence_as(examples, flat)), fetch, device)

        flat_function.__name__ = function.__name__.strip("_<>")
        self.concrete = tf.function(flat_function, jit_compile=xla, autograph=False).get_concrete_function(*specs)
        # The actor threads already fill the cores. Handing each op to a pool as well only adds waiting.
        # Off the host, that executor blocks a thread of the pool until another sends the arguments, and can deadlock.
        alone = not xla and is_host(device)
        self._call = _way_to_call()(self.concrete, device, "SINGLE_THREADED_EXECUTOR" if alone else "")
        self._dtypes = [spec.dtype.as_numpy_dtype for spec in specs]
        self._captured = list(self.concrete.captured_inputs)

    def __call__(self, *arguments: Any) -> Any:
        """An argument that the function only passes on may still share its memory with the result."""
        flat = _flattened(arguments, [])
        if self._upload:
            sent, flat = _split(flat, self._sent)
            flat.append(self._upload.pack(sent))
        results = self._call(flat, self._dtypes, self._captured) or []
        # Not `.numpy()`, which lets go of the GIL: with other threads about, getting it back takes far longer.
        if self._download:
            results = _merged(self._download.unpack(np.array(results[-1])), results[:-1], self._fetched)
        elif any(self._fetched):
            results = [np.array(one) if fetched else one for one, fetched in zip(results, self._fetched, strict=True)]
        return _nested_like(self.outputs, iter(results))

    def _flat_results(self, results: Any, fetch: Collection[int], device: str) -> list[tf.Tensor]:
        results = tf.nest.map_structure(tf.convert_to_tensor, results)
        self.outputs = tf.nest.map_structure(tf.TensorSpec.from_tensor, results)
        flat = tf.nest.flatten(results)
        places = enumerate(results) if fetch else [(0, results)]
        self._fetched = [place in fetch for place, part in places for _ in tf.nest.flatten(part)]
        fetched, kept = _split(flat, self._fetched)
        if is_host(device) or not fetched:
            return flat
        self._download = Packing([tf.TensorSpec.from_tensor(tensor) for tensor in fetched])
        return [*kept, self._download.pack_tensors(fetched)]

    def bind_variables(self, old: Sequence[tf.Variable], new: Sequence[tf.Variable]) -> Compiled:
        """The same graph working on `new` wherever this one works on `old`.

        Tracing and compiling take about a second; this way they are paid once, not once for each thread.
        """
        handles = {id(before.handle): after.handle for before, after in zip(old, new, strict=True)}
        clone = copy.copy(self)
        clone._captured = [handles.get(id(captured), captured) for captured in self._captured]
        return clone


class PublicCall:
    """Runs a traced graph on its inputs, then the tensors that it has captured."""

    def __init__(self, concrete: Any, device: str, executor: str) -> None:
        self._concrete, self._device, self._types = concrete, device, [output.dtype for output in concrete.outputs]

    def __call__(self, values: Sequence[Any], dtypes: Sequence[Any], captured: list[tf.Tensor]) -> list[tf.Tensor]:
        pairs = zip(values, dtypes, strict=True)
        inputs = [value if tf.is_tensor(value) else tf.constant(np.asarray(value, dtype)) for value, dtype in pairs]
        with tf.device(self._device):
            return tf.raw_ops.StatefulPartitionedCall(args=inputs + captured, Tout=self._types, f=self._concrete) or []


@functools.cache
def _way_to_call() -> Any:
    try:
        from trainer.compute.direct_call import DirectCall

        trial = tf.function(tf.negative, autograph=False).get_concrete_function(tf.TensorSpec(()))
        DirectCall(trial, "/device:CPU:0", "SINGLE_THREADED_EXECUTOR")([1], [np.float32], [])
    except (ImportError, AttributeError, TypeError, KeyError) as error:
        log.warning("this TensorFlow lacks the quick way to call it (%s), so training is slower", error)
        return PublicCall
    return DirectCall


def _split(values: Sequence[Any], chosen: Sequence[bool]) -> tuple[list[Any], list[Any]]:
    pairs = list(zip(values, chosen, strict=True))
    return [value for value, mark in pairs if mark], [value for value, mark in pairs if not mark]


def _merged(first: Sequence[Any], rest: Sequence[Any], chosen: Sequence[bool]) -> list[Any]:
    """The reverse of `_split`."""
    sources = iter(rest), iter(first)
    return [next(sources[mark]) for mark in chosen]


def _flattened(nest: Any, leaves: list[Any]) -> list[Any]:
    """`tf.nest.flatten` for dicts, tuples and lists, in a fraction of its time."""
    for member in [nest[key] for key in sorted(nest)] if isinstance(nest, dict) else nest:
        if isinstance(member, (dict, tuple, list)):
            _flattened(member, leaves)
        else:
            leaves.append(member)
    return leaves


def _nested_like(template: Any, leaves: Iterator[Any]) -> Any:
    """`tf.nest.pack_sequence_as` for dicts and tuples, in a fraction of its time."""
    if isinstance(template, dict):
        return {key: _nested_like(template[key], leaves) for key in sorted(template)}
    if isinstance(template, (tuple, list)):
        return tuple([_nested_like(member, leaves) for member in template])
    return next(leaves)
