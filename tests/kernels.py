"""Looks up the ops of traced graphs in TensorFlow's registry of kernels."""

import functools

from tensorflow.python.framework import kernels


@functools.cache
def _on_gpu(kind):
    return [
        kernel
        for kernel in kernels.get_registered_kernels_for_op(kind).kernel
        if kernel.device_type in ("GPU", "DEFAULT")
    ]


def _fits(kernel, op):
    return all(
        op.node_def.attr[rule.name].type in rule.allowed_values.list.type
        for rule in kernel.constraint
        if op.node_def.attr[rule.name].type
    )


def without_gpu_kernel(graph):
    """Each such op, with its types."""
    return {
        (op.type, *(tensor.dtype.name for tensor in op.inputs[:1]))
        for op in graph.get_operations()
        if not any(_fits(kernel, op) for kernel in _on_gpu(op.type))
    }
