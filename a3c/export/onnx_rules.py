"""For each TensorFlow op that a policy uses, the ONNX nodes that do the same. A rule gets the op and its inputs."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from a3c.export.checking import UnexportableError

Graph = Any  # a Translation
_TO_CHANNELS_FIRST, _TO_CHANNELS_LAST = (0, 3, 1, 2), (0, 2, 3, 1)
_RENAMED = {
    **{name: name for name in ("Abs", "Equal", "Exp", "Greater", "Less", "Log", "LogSoftmax", "Mul", "Neg", "Relu")},
    **{name: name for name in ("Round", "Sigmoid", "Sign", "Softmax", "Softplus", "Sqrt", "Sub", "Tanh", "Elu")},
    **{"AddV2": "Add", "BiasAdd": "Add", "RealDiv": "Div", "Maximum": "Max", "Minimum": "Min"},
    **{"GreaterEqual": "GreaterOrEqual", "LessEqual": "LessOrEqual"},
    **{"LogicalAnd": "And", "LogicalOr": "Or", "LogicalNot": "Not"},
}
RANDOM = {"RandomUniform": "RandomUniform", "RandomStandardNormal": "RandomNormal"}


def _renamed(kind: str, graph: Graph, op: Any, *inputs: Any) -> str:
    return graph.node(kind, *inputs)


def _reshaped(graph: Graph, x: Any, like: Any) -> str:
    return graph.node("Reshape", x, np.array(like.shape.as_list(), np.int64))


def _rearranged(source: int, graph: Graph, op: Any, *inputs: Any) -> list[str]:
    """For an op that only picks and moves the entries of one input. Running it on their positions shows how."""
    shape = op.inputs[source].shape
    positions = np.arange(shape.num_elements()).reshape(shape)
    flat, results = graph.node("Reshape", inputs[source], [-1]), []
    moved = graph.run(op, [*inputs[:source], positions, *inputs[source + 1 :]])
    for picks, output in zip(moved, op.outputs, strict=True):
        picks = np.ravel(picks)
        if picks.size and (np.diff(picks) == 1).all():
            results.append(_reshaped(graph, graph.node("Slice", flat, picks[:1], picks[-1:] + 1), output))
        else:
            results.append(graph.node("Gather", flat, picks.reshape(output.shape).astype(np.int32)))
    return results


def _reduced(kind: str, graph: Graph, op: Any, x: str, axes: np.ndarray) -> str:
    listed, keep = np.ravel(axes).tolist(), int(op.get_attr("keep_dims"))
    if kind == "ReduceSum":
        return graph.node(kind, x, listed, keepdims=keep)
    return graph.node(kind, x, axes=listed, keepdims=keep)


def _windowed(kind: str, graph: Graph, op: Any, x: str, *kernel: np.ndarray) -> str:
    named = {"strides": "strides"} | ({"dilations": "dilations"} if kernel else {"kernel_shape": "ksize"})
    attributes = {name: op.get_attr(theirs)[1:3] for name, theirs in named.items()}
    padding = {b"SAME": "SAME_UPPER", b"VALID": "VALID"}.get(op.get_attr("padding"))
    if padding is None or op.get_attr("data_format") != b"NHWC":
        raise UnexportableError(f"its {op.type} has a layout or a padding for which there is no translation")
    attributes = {name: value for name, value in attributes.items() if name != "dilations" or value != [1, 1]}
    x = graph.node("Transpose", x, perm=_TO_CHANNELS_FIRST)
    x = graph.node(kind, x, *(one.transpose(3, 2, 0, 1) for one in kernel), auto_pad=padding, **attributes)
    return graph.node("Transpose", x, perm=_TO_CHANNELS_LAST)


def _matmul(graph: Graph, op: Any, a: Any, b: Any) -> str:
    return graph.node("Gemm", a, b, transA=int(op.get_attr("transpose_a")), transB=int(op.get_attr("transpose_b")))


def _cast(graph: Graph, op: Any, x: str) -> str:
    return graph.node("Cast", x, to=graph.element(op.outputs[0]))


def _one_hot(graph: Graph, op: Any, x: str, depth: np.ndarray, on: np.ndarray, off: np.ndarray) -> str:
    options = np.arange(int(depth), dtype=op.inputs[0].dtype.as_numpy_dtype)
    return graph.node("Where", graph.node("Equal", graph.node("Unsqueeze", x, [-1]), options), on, off)


def _where(graph: Graph, op: Any, condition: Any, a: Any, b: Any) -> str:
    if op.outputs[0].dtype.is_bool:  # ONNX Runtime has no Where for these
        return graph.node("Or", graph.node("And", condition, a), graph.node("And", graph.node("Not", condition), b))
    return graph.node("Where", condition, a, b)


def _pack(graph: Graph, op: Any, *parts: Any) -> str:
    axis = op.get_attr("axis")
    return graph.node("Concat", *(graph.node("Unsqueeze", part, [axis]) for part in parts), axis=axis)


RULES: dict[str, Callable[..., Any]] = {
    **{name: partial(_renamed, kind) for name, kind in _RENAMED.items()},
    **dict.fromkeys(("Reshape", "ExpandDims", "Squeeze"), lambda g, op, x, *_: _reshaped(g, x, op.outputs[0])),
    **dict.fromkeys(("StridedSlice", "SplitV", "Unpack", "Tile", "Roll"), partial(_rearranged, 0)),
    **{name: partial(_reduced, f"Reduce{name}") for name in ("Sum", "Mean", "Max", "Min")},
    **{name: lambda g, op, shape: g.node(RANDOM[op.type], shape=shape.tolist()) for name in RANDOM},
    "Split": partial(_rearranged, 1),
    "Conv2D": partial(_windowed, "Conv"),
    "MaxPool": partial(_windowed, "MaxPool"),
    "AvgPool": partial(_windowed, "AveragePool"),
    "MatMul": _matmul,
    "Cast": _cast,
    "OneHot": _one_hot,
    "Pack": _pack,
    "SelectV2": _where,
    "ArgMax": lambda g, op, x, axis: _cast(g, op, g.node("ArgMax", x, axis=int(axis), keepdims=0)),
    "ConcatV2": lambda g, op, *inputs: g.node("Concat", *inputs[:-1], axis=int(inputs[-1])),
    "GatherV2": lambda g, op, x, picks, axis: g.node("Gather", x, picks, axis=int(axis)),
    "Transpose": lambda g, op, x, order: g.node("Transpose", x, perm=order.tolist()),
    "Pad": lambda g, op, x, widths: g.node("Pad", x, widths.T.ravel().astype(np.int64)),
    "LeakyRelu": lambda g, op, x: g.node("LeakyRelu", x, alpha=op.get_attr("alpha")),
    "NotEqual": lambda g, op, a, b: g.node("Not", g.node("Equal", a, b)),
    "Square": lambda g, op, x: g.node("Mul", x, x),
    "SquaredDifference": lambda g, op, a, b: g.node("Mul", *[g.node("Sub", a, b)] * 2),
    "Rsqrt": lambda g, op, x: g.node("Reciprocal", g.node("Sqrt", x)),
    "Log1p": lambda g, op, x: g.node("Log", g.node("Add", x, np.float32(1))),
    "ZerosLike": lambda g, op, x: [np.zeros(op.outputs[0].shape, op.outputs[0].dtype.as_numpy_dtype)],
}
