"""Translates a traced graph into ONNX, op by op. Every shape is known, which keeps each rule short."""

import inspect
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
import tensorflow as tf
from onnx import helper, numpy_helper

from a3c.export.checking import Answer, UnexportableError
from a3c.export.onnx_rules import RANDOM, RULES
from a3c.export.policy import ExportedPolicy

OPSET, _IR_VERSION = 15, 8  # Unity's runtime reads up to this opset


def write_onnx(policy: ExportedPolicy, folder: Path, *, greedy: bool = True, file: str = "model.onnx") -> Answer:
    content = Translation(policy.one_row(greedy)).model().SerializeToString()
    (folder / file).write_bytes(content)
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
    names = [output.name for output in session.get_outputs()]
    return lambda x: dict(zip((name.removeprefix("next_") for name in names), session.run(names, x), strict=True))


class Translation:
    """A tensor becomes an array if it is the same for every input, and else the name of an ONNX value."""

    def __init__(self, function: Any) -> None:
        self._function = function
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []
        self._inputs = function.structured_input_signature[1]
        variables = {id(variable.handle): variable for variable in function.variables}
        self._done: dict[str, Any] = {
            inner.name: np.asarray(variables.get(id(outer), outer).numpy()) for outer, inner in function.graph.captures
        }
        self._done |= {tensor.name: name for name, tensor in zip(sorted(self._inputs), function.inputs, strict=False)}

    def model(self) -> onnx.ModelProto:
        outputs = self._function.structured_outputs
        needed = _leading_to(self._function.outputs)
        for op in self._function.graph.get_operations():
            if op in needed and op.type != "Placeholder":
                self._translate(op)
        # ONNX cannot give an input's name to an output too.
        names = {name: f"next_{name}" if name in self._inputs else name for name in outputs}
        for name, tensor in zip(sorted(outputs), self._function.outputs, strict=True):
            self._nodes.append(helper.make_node("Identity", [self._name(self._done[tensor.name])], [names[name]]))
        inputs, results = (
            [helper.make_tensor_value_info(name, self.element(x), x.shape.as_list()) for name, x in side.items()]
            for side in (self._inputs, {names[name]: x for name, x in outputs.items()})
        )
        graph = helper.make_graph(self._nodes, "agent", inputs, results, self._constants)
        opsets = [helper.make_opsetid("", OPSET)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION, producer_name="a3c")

    def node(self, kind: str, *inputs: Any, **attributes: Any) -> str:
        """Adds one. Its inputs are names, or anything that makes an array."""
        name = f"{kind}_{len(self._nodes)}"
        self._nodes.append(helper.make_node(kind, [self._name(x) for x in inputs], [name], **attributes))
        return name

    @staticmethod
    def element(tensor: Any) -> int:
        return helper.np_dtype_to_tensor_dtype(np.dtype(tensor.dtype.as_numpy_dtype))

    @staticmethod
    def run(op: tf.Operation, inputs: Sequence[Any]) -> list[np.ndarray]:
        """The op's outputs for these arrays."""
        function, given = getattr(tf.raw_ops, op.type), [tf.constant(x) for x in inputs]
        names, arguments = list(inspect.signature(function).parameters), {}
        for name, declared in zip(names, op.op_def.input_arg, strict=False):
            count = op.get_attr(declared.number_attr) if declared.number_attr else 1
            arguments[name], given = given[:count] if declared.number_attr else given[0], given[count:]
        arguments |= {name: op.get_attr(name) for name in names if name in op.node_def.attr}
        return [x.numpy() for x in tf.nest.flatten(function(**arguments))]

    def _translate(self, op: tf.Operation) -> None:
        inputs = [self._done[tensor.name] for tensor in op.inputs]
        if op.type == "Const":
            results = [tf.make_ndarray(op.get_attr("value"))]
        elif op.type in ("Identity", "IdentityN", "ReadVariableOp", "StopGradient", "EnsureShape"):
            results = inputs
        elif op.type not in RANDOM and not any(isinstance(x, str) for x in inputs):
            results = self.run(op, inputs)
        elif op.type in RULES:
            results = tf.nest.flatten(RULES[op.type](self, op, *inputs))
        else:
            raise UnexportableError(f"it uses TensorFlow's {op.type}, for which there is no translation")
        self._done |= {tensor.name: result for tensor, result in zip(op.outputs, results, strict=True)}

    def _name(self, value: Any) -> str:
        if isinstance(value, str):
            return value
        self._constants.append(numpy_helper.from_array(np.asarray(value), f"constant_{len(self._constants)}"))
        return self._constants[-1].name


def _leading_to(tensors: Sequence[tf.Tensor]) -> set[tf.Operation]:
    found, waiting = set(), [tensor.op for tensor in tensors]
    while waiting:
        if (op := waiting.pop()) not in found:
            found.add(op)
            waiting += [tensor.op for tensor in op.inputs]
    return found
