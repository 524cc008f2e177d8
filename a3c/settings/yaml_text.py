"""YAML 1.2, to nodes and values and back. Only plain data is ever built."""

import io
import logging
import re
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode
from ruamel.yaml.representer import SafeRepresenter

from a3c.settings.errors import ConfigError

log = logging.getLogger("a3c")

NULL, _TEXT, _TUPLE = (f"tag:yaml.org,2002:{kind}" for kind in ("null", "str", "python/tuple"))
_MAX_NODES = 20_000  # with aliases expanded
_LOOKALIKES = {0xA0: " ", 0x200B: None, 0xFEFF: None, 0x201C: '"', 0x201D: '"', 0x2212: "-"}
_OLD_TRUTHS = ("yes", "no", "on", "off")
# Numbers in YAML 1.2 that are text in YAML 1.1, and that version 1 of our files therefore has without quotes.
_ONCE_TEXT = re.compile(r"[-+]?(0[\d_]*[89][\d_]*|0o.*|_.*|\._.*|\.[\d_]*[eE]\d+|[\d_]+\.\d*_[\d_]*[eE]\d+)|[-+]\.\d.*")


class _Constructor(SafeConstructor):
    pass


class _Representer(SafeRepresenter):
    """What it writes means the same in YAML 1.1, which many programs read."""

    def text(self, value: str) -> Node:
        quoted = re.match(r"[-+.\d]", value) or value.lower() in _OLD_TRUTHS
        return self.represent_scalar(_TEXT, value, "'" if quoted else None)

    def number(self, value: float) -> Node:
        return self.represent_scalar("tag:yaml.org,2002:float", re.sub(r"^(-?\d+)e", r"\1.0e", repr(value)))


_Constructor.add_constructor("tag:yaml.org,2002:timestamp", lambda _, node: node.value)
_Constructor.add_constructor(_TUPLE, lambda constructor, node: tuple(constructor.construct_sequence(node, deep=True)))
_Representer.add_representer(str, _Representer.text)
_Representer.add_representer(float, _Representer.number)
_Representer.add_representer(tuple, lambda representer, value: representer.represent_sequence(_TUPLE, value))


def parse_value(text: str) -> Any:
    """One YAML value of any type."""
    node = compose(text)
    return None if node is None else construct(node)


def format_settings(settings: dict[str, Any]) -> str:
    text = io.StringIO()
    _yaml().dump(settings, text)
    return text.getvalue()


def compose(text: str) -> Node | None:
    try:
        try:
            return _yaml().compose(text.translate({0xA0: " "}) if ":\xa0" in text else text)
        except YAMLError:
            # Editors and web pages leave tabs and look-alike characters, which YAML does not take.
            return _yaml().compose(text.translate(_LOOKALIKES).expandtabs(4))
    except MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise ConfigError(f"line {line}: not valid YAML: {error.problem}") from error
    except (YAMLError, RecursionError) as error:
        raise ConfigError(f"not valid YAML: {str(error).splitlines()[0]}") from error


def construct(root: Node, *, written_by_us: bool = False) -> Any:
    nodes = [root]
    for node in nodes:
        if isinstance(node, MappingNode):
            keys = [(key.tag, key.value) for key, _ in node.value if isinstance(key, ScalarNode)]
            if len(set(keys)) < len(keys):
                raise ConfigError(f"{max(keys, key=keys.count)[1]} is given twice")
            nodes += [member for pair in node.value for member in pair]
        elif isinstance(node, SequenceNode):
            nodes += node.value
        elif written_by_us and _ONCE_TEXT.fullmatch(node.value):
            node.tag = _TEXT
        if len(nodes) > _MAX_NODES:
            raise ConfigError(f"the value has more than {_MAX_NODES:,} parts")
    names = {id(key) for node in nodes if isinstance(node, MappingNode) for key, _ in node.value}
    for node in nodes:
        if (
            isinstance(node, ScalarNode)
            and not node.style
            and node.value.lower() in _OLD_TRUTHS
            and id(node) not in names
        ):
            log.warning("%s is read as text here; write true or false for a truth value, or else quote it", node.value)
    try:
        return _yaml().constructor.construct_document(root)
    except (YAMLError, ValueError, LookupError, TypeError) as error:
        raise ConfigError(f"not a plain value: {str(error).strip().splitlines()[0]}") from error


def _yaml() -> YAML:
    yaml = YAML(typ="safe", pure=True)
    yaml.Constructor, yaml.Representer, yaml.default_flow_style, yaml.width = _Constructor, _Representer, False, 2**30
    yaml.sort_base_mapping_type_on_output = False  # type: ignore[assignment]
    return yaml
