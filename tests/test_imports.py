"""Imports run one way, down the folders as docs/architecture.md lists them."""

import ast
import graphlib
import re
from pathlib import Path

import pytest

import stochnet

ROOT = Path(stochnet.__file__).parent
FILES = sorted(path.relative_to(ROOT) for path in ROOT.rglob("*.py"))
PAGE = Path(__file__).parents[1] / "docs/architecture.md"
LAYERS = re.findall(r"^\| `(\w+)(?:/|\.py)` \|", PAGE.read_text().partition("## Layers")[2], re.MULTILINE)


def layer(file):
    return file.parts[0].removesuffix(".py")


def imports(file):
    """Each imported module as its parts; those of this package begin with an empty one."""
    for node in ast.walk(ast.parse((ROOT / file).read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            start = ["", *file.parts[: len(file.parts) - node.level]] if node.level else []
            yield from ([*start, *filter(None, (node.module or "").split(".")), alias.name] for alias in node.names)


def test_every_folder_is_a_layer_and_only_the_documented_modules_lie_outside_one():
    assert {layer(file) for file in FILES} == {"__init__", *LAYERS}
    assert {file.name for file in FILES if len(file.parts) == 1} == {"__init__.py", "skeleton.py", "skeletons.py"}


def test_a_folder_imports_only_from_those_below_it():
    upward = [
        f"{file} imports {name[1]}"
        for file in FILES
        for name in imports(file)
        if not name[0] and name[1] != "__version__" and layer(file) in LAYERS
        if LAYERS.index(name[1]) < LAYERS.index(layer(file))
    ]
    assert not upward


def test_no_modules_import_each_other_not_even_inside_functions():
    modules = {("", *file.with_suffix("").parts): file for file in FILES}
    modules = {name[:-1] if name[-1] == "__init__" else name: file for name, file in modules.items()}
    graph = {
        module: {tuple(name) if tuple(name) in modules else tuple(name[:-1]) for name in imports(file) if not name[0]}
        - {("",)}  # the package's own file only lists the public names
        for module, file in modules.items()
    }
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) == len(FILES)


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
