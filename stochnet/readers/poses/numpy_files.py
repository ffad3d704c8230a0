"""Poses in .npy and .npz files. Each take is a clip, and an .npz may also name the joints, the rate and the unit."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ...core.clip import Clip, Dataset
from ...core.errors import StochnetError
from ...core.options import InputOptions
from ...core.skeleton import Skeleton
from ...skeletons import numbered_skeleton, only_numbered, skeleton_of
from ..files import NotTracksError, npy
from ..table.names import UNIT_OF, plain
from ..table.table import text_of
from .pose_arrays import as_takes, has_pose_shape, may_be_flat, tracks_of, unflattened

NAME = "numpy"
FACTS = {
    "joints": "joints jointnames jointsnames jointsname names keypointnames markernames markers",
    "fps": "fps rate framerate mocapframerate frequency",
    "units": "units unit",
}
SPLIT_IN_NAME = re.compile(r"(?<![a-z])(train|val|test)(?:ing|id|idate|idation)?(?![a-z])")
MOST_NAMED = 12


def recognises(path: Path) -> bool:
    return path.suffix.lower() in (".npy", ".npz") and path.is_file()


def read(path: Path, options: InputOptions) -> Dataset:
    arrays = npy.read_arrays(path)
    poses = _poses_among(path, arrays)
    others = {name: array for name, array in arrays.items() if name not in poses and array is not None}
    keys = {fact: name for fact, words in FACTS.items() for name in others if _is_fact(fact, words, name, others[name])}
    facts = {fact: others[name].ravel().tolist() for fact, name in keys.items()}
    takes = {name: as_takes(array, f"{path}, '{name}'" if name else str(path)) for name, array in poses.items()}
    like = Clip("", skeleton=_skeleton(path, next(iter(takes.values())), facts.get("joints")), units="units")
    if "fps" in facts:
        like.fps = float(facts["fps"][0])
        if not 1e-6 <= like.fps <= 1e6:
            raise StochnetError(f"{path} has the frame rate {like.fps:g}.")
    if "units" in facts:
        like.units = UNIT_OF.get(text_of(facts["units"][0]).lower(), "units")

    clips = []
    for name, array in takes.items():
        split = SPLIT_IN_NAME.search(name.lower())
        for track in tracks_of(array):
            parts = [path.stem, name if len(takes) > 1 else "", track.id if len(array) > 1 else ""]
            clip = replace(like, name="/".join(filter(None, parts)), dropped=like.dropped.copy())
            clip.tracks, clip.split = [replace(track, id="0")], split[1] if split and len(takes) > 1 else None
            clips.append(clip)
    unused = [name for name in arrays if name not in poses and name not in keys.values()]
    return Dataset(path.stem, clips, notes=[f"Arrays left out: {', '.join(unused[:MOST_NAMED])}."] if unused else [])


def _is_fact(fact: str, words: str, name: str, array: np.ndarray) -> bool:
    is_right_kind = array.dtype.kind in ("fiu" if fact == "fps" else "US")
    return plain(name) in words.split() and is_right_kind and (array.size == 1 or fact == "joints")


def _poses_among(path: Path, arrays: dict[str, np.ndarray | None]) -> dict[str, np.ndarray]:
    numbers = {name: array for name, array in arrays.items() if array is not None and array.dtype.kind in "fiu"}
    # Bytes in this shape are pictures.
    poses = {name: array for name, array in numbers.items() if has_pose_shape(array.shape) and array.itemsize > 1}
    if not poses:
        flat = {name: unflattened(array) for name, array in numbers.items() if may_be_flat(array.shape)}
        poses = {name: array for name, array in flat.items() if array is not None}
        if poses and len(poses) < len(flat):
            # One take that shows the order of the numbers shows it for those of its width.
            widths = {3 * array.shape[-2] for array in poses.values()}
            alike = {name: numbers[name] for name in flat if numbers[name].shape[-1] in widths}
            poses = {name: array.reshape(*array.shape[:-1], -1, 3) for name, array in alike.items()}
    if not poses and any(array is None for array in arrays.values()):
        raise NotTracksError(f"{path} holds pickled objects, which could run code. Save each take as a plain array.")
    if not poses:
        shapes = ", ".join(f"{array.dtype} {list(array.shape)}" for array in list(numbers.values())[:3])
        raise NotTracksError(
            f"{path} holds no poses [T, J, D] or [N, T, J, D] with D = 2 or 3, nor [T, 3 J] with rigid limbs. "
            f"It has {shapes or 'no numbers'}."
        )
    if len(kinds := {array.shape[-2:]: name for name, array in poses.items()}) > 1:
        both = " and ".join(f"'{name}' {list(poses[name].shape)}" for name in list(kinds.values())[:2])
        raise StochnetError(f"{path} holds different kinds of points: {both}. Save each kind in its own file.")
    return poses


def _skeleton(path: Path, takes: np.ndarray, names: list[Any] | None) -> Skeleton:
    joints, dimensions = takes.shape[2:]
    if names is None:
        return only_numbered(joints) if dimensions == 3 else numbered_skeleton(takes[0])
    if not len(names) == len(set(names)) == joints:
        raise StochnetError(f"{path} has {len(set(names))} different names for its {joints} joints.")
    return skeleton_of(f"numpy-{joints}", [text_of(name) for name in names])
