"""The manual is whole. test_release.py runs its programs."""

import inspect
import re

from parts import ROOT

import a3c
from a3c import Config
from a3c.algorithms import ALGORITHMS
from a3c.launch.full_config import SETTINGS, uses
from a3c.presets import load_preset


def format_cell(value):
    return "" if value in (None, {}, []) else f"{value:_}" if type(value) is int else str(value).lower()


def get_variant_rows():
    vector, variants = (
        load_preset("a3c", "vector"),
        [load_preset("a3c", "vector", None, [v]) for v in ("tabular", "continuous", "versus")],
    )
    for name, setting in SETTINGS.items():
        base = vector.get(name, setting.default)
        cells = [format_cell(preset[name]) if preset.get(name, base) != base else "" for preset in variants]
        if any(cells):
            yield f"| `{name}` | {format_cell(base)} | {' | '.join(cells)} |"


def setting_rows():
    presets = [load_preset("a3c", name) for name in ("atari", "image", "vector", "paper")]
    for name, setting in SETTINGS.items():
        cells = [", ".join(f"`{key}`" for key, entry in ALGORITHMS.items() if uses(entry, name))]
        if uses(ALGORITHMS["a3c"], name):
            cells = (
                [Config.env, "", "", ""]
                if name == "env"
                else [format_cell(p.get(name, setting.default)) for p in presets]
            )
        choices = f" ({', '.join(setting.about.choices)})" if len(setting.about.choices) > 1 else ""
        yield f"| `{name}` | {setting.about.help}{choices} | {' | '.join(cells)} |"


def test_the_manual_gives_every_setting_and_its_defaults():
    lines = (ROOT / "docs" / "settings.md").read_text().splitlines()
    assert [row for row in (*setting_rows(), *get_variant_rows()) if row not in lines] == []


def test_the_manual_states_every_public_name():
    manual = (ROOT / "docs" / "usage.md").read_text()
    assert [name for name in a3c.__all__ if not re.search(f"`{name}[`(]", manual)] == []


def test_every_link_leads_somewhere():
    def prose(page):
        return re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)

    pages = [*ROOT.glob("*.md"), *(ROOT / "docs").glob("*.md")]
    links = [(page, link) for page in pages for link in re.findall(r"\]\((?!http)([^)#]+)", prose(page))]
    assert links
    assert [link for page, link in links if not (page.parent / link).exists()] == []


def test_every_public_signature_can_be_inspected():
    """An annotation that names a TYPE_CHECKING import raises NameError, unless it is stored as a string."""
    values = [getattr(a3c, name) for name in a3c.__all__]
    methods = [
        function
        for value in values
        for name, function in inspect.getmembers(value, inspect.isfunction)
        if not name.startswith("_") or name == "__init__"
    ]
    functions = [*filter(inspect.isfunction, values), *methods]
    assert {a3c.evaluate, a3c.load_agent, a3c.Trainer.session} <= set(functions)
    for function in functions:
        inspect.signature(function)
