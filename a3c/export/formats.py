"""Writes an agent in one of the formats, and checks the result. docs/export.md describes them."""

import importlib
import json
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from a3c.export.folder import DESCRIPTION, staged
from a3c.settings.errors import ConfigError
from game.space_json import space_to_json
from trainer.compute.lazy import tf
from trainer.system.extras import require_extra

if TYPE_CHECKING:
    from a3c.acting.policy_runner import PolicyRunner
    from a3c.export.policy import ExportedPolicy

FORMAT_VERSION = 1


class Format(NamedTuple):
    module: str
    writer: str  # (policy, folder) -> a function that runs what it wrote
    extras: tuple[str, ...] = ()


FORMATS = {
    "savedmodel": Format("saved_model", "write_saved_model"),
    "onnx": Format("onnx_model", "write_onnx", ("onnx", "onnxruntime")),
    "tflite": Format("saved_model", "write_tflite", ("ai_edge_litert",)),
    "web": Format("web", "write_web", ("onnx", "onnxruntime")),
}


def find_format(name: str) -> Format:
    if name not in FORMATS:
        raise ConfigError(f"format must be one of {', '.join(FORMATS)}, got {name!r}")
    for package in FORMATS[name].extras:
        require_extra(package)
    return FORMATS[name]


def export(runner: PolicyRunner, step: int, folder: Path, name: str) -> None:
    from a3c.export.checking import UnexportableError, check_against  # these import TensorFlow
    from a3c.export.policy import ExportedPolicy

    module, writer, _ = find_format(name)
    write = getattr(importlib.import_module(f"a3c.export.{module}"), writer)
    with staged(folder) as stage, tf.device(runner.model.factory.device):
        policy = ExportedPolicy(runner.model, runner.network, portable=name != "savedmodel")
        try:
            check_against(runner, policy, write(policy, stage))
        except UnexportableError as error:
            algorithm = runner.model.config.algorithm
            raise ConfigError(f"this {algorithm} agent cannot be exported as {name}: {error}") from error
        (stage / DESCRIPTION).parent.mkdir(exist_ok=True)
        description = _description(runner, policy) | {"format": name, "step": step}
        (stage / DESCRIPTION).write_text(json.dumps(description, indent=1, default=str))


def _description(runner: PolicyRunner, policy: ExportedPolicy) -> dict[str, Any]:
    config, interface = runner.model.config, runner.model.interface
    return {
        "format_version": FORMAT_VERSION,
        **{name: getattr(config, name) for name in ("env", "env_kwargs", "wrappers", "algorithm")},
        "observation_space": space_to_json(interface.observation_space),
        "action_space": space_to_json(interface.action_space),
        "observations": policy.codec.paths,
        "actions": policy.codec.action_paths,
        "mask_size": 0 if interface.open_mask is None else interface.open_mask.size,
        "state_size": policy.state_size,
    }
