"""What the place of a file in a public data set tells: its name, frame rate, units and picture."""

import math
import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

from ..core.clip import Clip
from ..core.errors import StochnetError
from ..core.options import InputOptions
from ..media.video import open_video
from .scenery import read_homography, set_background
from .table.listing import read_listing
from .videos import SPLITS

DRONE_VIDEO = re.compile(r"(bookstore|coupa|deathCircle|gates|hyang|little|nexus|quad)_\d+")
ETH_UCY_SCENES = {
    "biwi_eth": "eth",
    "biwi_hotel": "hotel",
    "crowds_zara01": "zara1",
    "crowds_zara02": "zara2",
    "crowds_zara03": "zara2",
    "students001": "univ",
    "students003": "univ",
    "uni_examples": "univ",
}


def is_drone_file(file: Path) -> bool:
    return file.name == "annotations.txt" and re.fullmatch(r"video\d+", file.absolute().parent.name) is not None


def drone_files(folder: Path) -> list[Path]:
    """The annotations under the data set's root, or under its `annotations` folder."""
    return [*folder.glob("annotations/*/video*/annotations.txt"), *folder.glob("*/video*/annotations.txt")]


def dataset_name(folder: Path, files: list[Path]) -> str | None:
    """The preset of a whole data set. A part of a benchmark does not get the benchmark's name."""
    if all(map(is_drone_file, files)) and drone_files(folder):
        return "drone"
    tests = [file for file in files if file.parent == folder / "test"]
    if not tests or len(tests) == len(files):
        return None
    if all(map(_is_sdd_file, files)):
        return "sdd"
    folds = {_eth_ucy_scene(file) for file in tests}
    return f"eth-ucy-{folds.pop()}" if all(map(_eth_ucy_scene, files)) and len(folds) == 1 else None


def eth_ucy_folds(folder: Path) -> list[str]:
    return sorted({file.parent.parent.name for file in folder.glob("*/test/*.txt") if _eth_ucy_scene(file)})


def complete(clip: Clip, file: Path, options: InputOptions, with_video: bool) -> None:
    """Add what the data set around `file` knows, if it lies in one."""
    file = file.absolute().parent.resolve() / file.name
    if is_drone_file(file):
        _complete_drone(clip, file, with_video)
    elif _is_sdd_file(file):
        clip.fps, clip.units = 30.0, "px"
        if (picture := file.parent.parent / "images" / f"{file.stem}.jpg").is_file():
            set_background(clip, picture)
    elif scene := _eth_ucy_scene(file):
        clip.fps, clip.units = 25.0, "m"
        folder = file.parent.parent.parent / "scenes" / scene
        matrices = [matrix for matrix in (folder / "H_xy.txt", folder / "H.txt") if matrix.is_file()]
        if (folder / "reference.png").is_file() and matrices:
            set_background(clip, folder / "reference.png")
            clip.homography = read_homography(matrices[0], "xy" if matrices[0].stem == "H_xy" else None)
    elif "_tracks." in file.name:
        _complete_traffic(clip, file, needs_rate=not (clip.fps or options.fps))


def _complete_traffic(clip: Clip, file: Path, needs_rate: bool) -> None:
    """inD, rounD, exiD and highD keep the rate and the classes of 07_tracks.csv in two files beside it."""
    recording, tracks = (file.with_name(file.name.replace("_tracks.", f"_{of}Meta.")) for of in ("recording", "tracks"))
    if needs_rate and recording.is_file():
        try:
            rates = [float(row["framerate"].replace(",", ".")) for _, row in read_listing(recording, "frameRate")]
        except ValueError, StochnetError:
            rates = []
        if not rates or not 0 < rates[0] < math.inf:
            raise StochnetError(f"{recording} gives no frameRate. Give it with --fps.")
        clip.fps = rates[0]
    if tracks.is_file():
        classes = {row.get("trackid", row.get("id")): row["class"] for _, row in read_listing(tracks, "class")}
        for track in clip.tracks:
            track.label = classes.get(track.id) or track.label


def _is_sdd_file(file: Path) -> bool:
    """TrajNet 2018 has files of the same names in metres. The pictures tell the pixel version from it."""
    named = DRONE_VIDEO.fullmatch(file.stem) is not None
    return named and file.parent.name in SPLITS and (file.parent.parent / "images").is_dir()


def _eth_ucy_scene(file: Path) -> str | None:
    return ETH_UCY_SCENES.get(re.sub(r"_(train|val)$", "", file.stem)) if file.parent.name in SPLITS else None


def _complete_drone(clip: Clip, file: Path, with_video: bool) -> None:
    take, scene = file.parent, file.parent.parent
    clip.name = f"{scene.name}_{take.name.removeprefix('video')}"  # as the benchmark names the same video
    if (take / "reference.jpg").is_file():
        set_background(clip, take / "reference.jpg")
    videos = [scene.parent.parent / folder / scene.name / take.name for folder in ("videos", "video")]
    found = [path for folder in videos for name in ("video.mov", "video.mp4") if (path := folder / name).is_file()]
    if found and with_video:
        clip.video = open_video(found[0])
        if clip.size != clip.video.size:
            clip.background = None
        clip.size = clip.video.size
        _cut_to(clip, len(clip.video))


def _cut_to(clip: Clip, length: int) -> None:
    """One video that ends before its annotations must not make the whole data set unreadable."""
    kept = []
    for track in clip.tracks:
        count = int((track.frames < length).sum())
        clip.dropped += Counter({"after the video's end": len(track.frames) - count})
        if count:
            boxes = None if track.boxes is None else track.boxes[:count]
            kept.append(replace(track, frames=track.frames[:count], points=track.points[:count], boxes=boxes))
    clip.tracks = kept
