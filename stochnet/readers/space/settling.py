"""Give all the 3D clips of a source one skeleton and one up axis, or leave out a third coordinate that is none."""

import re
from collections import Counter

import numpy as np

from ...core.clip import Clip, Dataset
from ...core.errors import StochnetError
from ...core.options import InputOptions
from ...core.skeleton import Skeleton
from ...skeletons import numbered_skeleton
from ..poses.joint_names import respelled
from ..poses.rigidity import Sample, sample_of, with_limbs
from ..table.columns import NONE, parse_columns
from ..table.positions import MIN_CONFIDENCE
from .depth import are_in_a_picture
from .layouts import known_layout
from .up_axis import find_up

ARRAY_FORMATS = ("numpy", "array")
MOST_NAMED = 3


def settle(dataset: Dataset, options: InputOptions) -> None:
    clips = [clip for clip in dataset.clips if clip.dimensions == 3]
    if not clips:
        if options.up:
            raise StochnetError(f"--up cannot apply to {dataset.name}, which has no bodies in three dimensions.")
        return
    given = clips[0].skeleton
    assert given is not None
    if len({clip.skeleton for clip in clips}) > 1:
        raise StochnetError(f"{dataset.name} mixes bodies of different skeletons. Give each kind its own file.")
    sample = sample_of([track.points for clip in clips for track in clip.tracks])
    skeleton, kept = known_layout(sample, given) if given.is_numbered else (respelled(given), slice(None))
    sample = [poses[:, kept] for poses in sample]
    is_certain = _asks_for_space(options) or clips[0].up or clips[0].units not in ("units", "px")
    if not is_certain and are_in_a_picture(sample, skeleton):
        _flatten(dataset, clips, "x and y are a picture's, or z adds nothing to them. For 3D, give --up")
        return
    if any(clip.tracks and clip.dimensions == 2 for clip in dataset.clips):
        raise StochnetError(f"{dataset.name} mixes points of two and of three dimensions. Read each kind alone.")
    complete = with_limbs(skeleton, sample)
    dataset.notes += _notes(given, skeleton, complete)
    up = options.up
    if not up and not all(clip.up for clip in clips):
        if not (up := find_up(sample, complete)):
            way_out = " To leave z out of a table, give --columns z=none." if "table" in dataset.format else ""
            raise StochnetError(
                f"The poses of {dataset.name} do not show which axis points up. Give it with --up x, y or z, or "
                f"as in --up=-y.{way_out}"
            )
        dataset.notes.append(f"By the poses, {up} points up. If it does not, give --up.")
    for clip in clips:
        clip.skeleton, clip.up = complete, up or clip.up
        for track in clip.tracks:
            points = track.points[:, kept]
            track.points = np.where(np.isfinite(points).all(-1, keepdims=True), points, np.nan)


def put_on_picture(dataset: Dataset, options: InputOptions) -> None:
    """Poses that go with a video or a picture are in its pixels."""
    if clips := [clip for clip in dataset.clips if clip.dimensions == 3]:
        if _asks_for_space(options) or dataset.format not in ("table", *ARRAY_FORMATS):
            raise StochnetError(f"The poses of {dataset.name} have three dimensions, so they cannot go on a picture.")
        _flatten(dataset, clips, "the poses go with a picture")


def _asks_for_space(options: InputOptions) -> bool:
    return bool(options.up) or parse_columns(options.columns).get("z", NONE) != NONE


def _flatten(dataset: Dataset, clips: list[Clip], reason: str) -> None:
    sample = sample_of([track.points for clip in clips for track in clip.tracks])
    skeleton = clips[0].skeleton
    if skeleton and skeleton.is_numbered:
        skeleton = numbered_skeleton(np.concatenate(sample)[..., :2])
    has_confidences = dataset.format in ARRAY_FORMATS and _are_confidences(sample)
    for clip in clips:
        clip.skeleton, clip.up = skeleton, None
        for track in clip.tracks:
            unsure = (track.points[..., 2] < MIN_CONFIDENCE) & has_confidences
            clip.dropped += Counter({"joints of low confidence": int(unsure.sum())})
            track.points = np.where(unsure[..., None], np.nan, track.points[..., :2])
    told = "The third number of each joint is taken for a confidence" if has_confidences else "The poses stay 2D"
    dataset.notes = [re.sub(r"(?<=^Columns: )(.*), z=[^,.]*", r"\1", note) for note in dataset.notes]
    dataset.notes += ["Columns left out: z."] if "table" in dataset.format else []
    dataset.notes.append(f"{told}, since {reason}.")


def _are_confidences(sample: Sample) -> bool:
    third = np.concatenate(sample)[..., 2]
    return bool(np.nanmin(third) >= 0 and 0.5 < np.nanmax(third) <= 1.1)  # some detectors pass 1 a little


def _notes(given: Skeleton, named: Skeleton, complete: Skeleton) -> list[str]:
    notes = []
    if given.is_numbered and not named.is_numbered:
        notes.append(f"The {len(given.joints)} joints are only numbered, and their distances fit {named.name}.")
    elif renamed := [f"{old} is {new}" for old, new in zip(given.joints, named.joints, strict=True) if old != new]:
        notes.append(f"{len(renamed)} joints got the usual names: {', '.join(renamed[:MOST_NAMED])}.")
    if added := len(complete.limbs) - len(named.limbs):
        notes.append(f"{added} limbs were found from the distances between the joints.")
    return notes
