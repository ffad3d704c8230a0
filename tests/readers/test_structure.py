import ast
import sys
from pathlib import Path

import pytest

from stochnet import readers
from stochnet.readers import formats, poses, tracks

READER = """
import numpy as np

from ...core.clip import Clip, Dataset, Track

NAME = "dots"


def recognises(path):
    return path.suffix == ".dots"


def read(path, options):
    points = np.loadtxt(path)[:, None]
    return Dataset(path.stem, [Clip(path.stem, [Track("0", np.arange(len(points)), points)])])
"""


@pytest.mark.parametrize("package", [tracks, poses])
def test_a_reader_is_one_new_file(here, monkeypatch, package):
    folder = here.write("package/dots.py", READER).parent.absolute()
    monkeypatch.setattr(package, "__path__", [*package.__path__, str(folder)])
    formats.readers.cache_clear()
    try:
        here.write("data/a.dots", "1 2\n3 4\n")
        for dataset in (
            here.read("data/a.dots"),
            here.read("data"),
            here.read(here.write("a.txt", "1 2\n3 4\n"), format="dots"),
        ):
            assert (dataset.format, dataset.clips[0].tracks[0].points.tolist()) == ("dots", [[[1, 2]], [[3, 4]]])
    finally:
        formats.readers.cache_clear()
        del sys.modules[f"{package.__name__}.dots"]


def test_imports_run_down_the_subfolders():
    root = Path(readers.__file__).parent
    allowed = {"files": set(), "table": {"files"}, "tracks": {"files", "table"}, "poses": {"files", "table"}}
    for folder, below in allowed.items():
        trees = [ast.parse(file.read_text("utf-8")) for file in (root / folder).glob("*.py")]
        imports = [node for tree in trees for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)]
        assert imports
        assert {(node.module or "").split(".")[0] for node in imports if node.level == 2} <= below
