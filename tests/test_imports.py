"""Imports run one way, as docs/architecture.md lists the layers."""

import ast
from pathlib import Path

import pytest

import stochnet

ROOT = Path(stochnet.__file__).parent
# From the top. A part may import from its own line and from those below; other single files are at the bottom.
LAYERS = [
    {"__init__", "describing"},
    {"evaluation"},
    {"training", "inference", "train_run"},
    {"networks", "layers", "backend"},
    {"preparing", "rendering", "run", "run_data", "presets"},
    {"tasks", "sources", "drawing", "forecast_csv"},
    {"data"},
]
FILES = sorted(path.relative_to(ROOT) for path in ROOT.rglob("*.py"))


def depth(part):
    return next((index for index, layer in enumerate(LAYERS) if part in layer), len(LAYERS))


def imports(file):
    """Each imported module as its parts; those of this package begin with an empty one."""
    for node in ast.walk(ast.parse((ROOT / file).read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            start = ["", *file.parts[: len(file.parts) - node.level]] if node.level else []
            yield from ([*start, *filter(None, (node.module or "").split(".")), alias.name] for alias in node.names)


def test_nothing_imports_from_a_layer_above_it():
    upward = [
        f"{file} imports {name[1]}"
        for file in FILES
        for name in imports(file)
        if not name[0] and depth(name[1]) < depth(file.parts[0].removesuffix(".py"))
    ]
    assert not upward


@pytest.mark.parametrize(
    ("libraries", "homes"),
    [
        ({"typer", "rich", "stochnet_cli", "torch"}, set()),
        ({"tensorflow", "jax"}, {"backend"}),
        ({"keras"}, {"backend", "layers", "networks", "training", "evaluation"}),
    ],
)
def test_libraries_stay_in_their_place(libraries, homes):
    assert {file.parts[0] for file in FILES for name in imports(file) if name[0] in libraries} == homes
