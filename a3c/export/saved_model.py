"""Writes a SavedModel, and the LiteRT model that TensorFlow's converter makes of one."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from a3c.export.checking import Answer, UnexportableError
from a3c.export.policy import ExportedPolicy
from trainer.errors import StorageError
from trainer.system.output import quiet_start

SIGNATURE = "serving_default"


def write_saved_model(policy: ExportedPolicy, folder: Path) -> Answer:
    _save(policy, folder, {SIGNATURE: policy.signature(greedy=True), "sample": policy.signature(greedy=False)})
    model = tf.saved_model.load(str(folder))
    return lambda inputs: model.signatures[SIGNATURE](**{name: tf.constant(x) for name, x in inputs.items()})


def write_tflite(policy: ExportedPolicy, folder: Path) -> Answer:
    from ai_edge_litert.interpreter import Interpreter

    with tempfile.TemporaryDirectory() as scratch, quiet_start():
        _save(policy, Path(scratch), {SIGNATURE: policy.one_row(greedy=True)})
        try:
            content = tf.lite.TFLiteConverter.from_saved_model(scratch).convert()
        except Exception as error:  # the converter's own class is not public
            raise UnexportableError(f"TensorFlow's converter refuses it: {str(error)[-300:]}") from error
        (folder / "model.tflite").write_bytes(content)
        run = Interpreter(model_content=content).get_signature_runner(SIGNATURE)
    return lambda inputs: run(**{name: np.ascontiguousarray(x) for name, x in inputs.items()})


def _save(policy: ExportedPolicy, folder: Path, signatures: dict[str, Any]) -> None:
    module = tf.Module()
    module.weights = list({id(v): v for signature in signatures.values() for v in signature.variables}.values())
    module.state_size = tf.Variable(policy.state_size, trainable=False)
    try:
        tf.saved_model.save(module, str(folder), signatures)
    except tf.errors.OpError as error:
        raise StorageError(f"cannot write the model: {error.message}") from error
