"""A MOTChallenge sequence folder: `gt/gt.txt`, `seqinfo.ini`, and the frames in `img1/` or as one video."""

import configparser
import math
import re
from dataclasses import dataclass
from pathlib import Path

from ..core.clip import Video
from ..core.errors import StochnetError
from ..media.video import is_video
from ..media.video_file import is_video_file
from .files.text import lines_of, read_text

INFO = "seqinfo.ini"
TRUTH = Path("gt", "gt.txt")


@dataclass(frozen=True)
class SequenceInfo:
    path: Path
    fps: float | None
    size: tuple[int, int] | None
    frames: str  # the folder of pictures

    def check(self, video: Video, path: Path) -> None:
        if self.size and self.size != video.size:
            raise StochnetError(
                f"{self.path} says that the tracks are from a video of {self.size[0]}x{self.size[1]}, but {path} is "
                f"{video.size[0]}x{video.size[1]}."
            )


def is_sequence(folder: Path) -> bool:
    return (folder / INFO).is_file() or (folder / TRUTH).is_file() or (folder / "det" / "det.txt").is_file()


def folder_of(file: Path) -> Path | None:
    """The sequence that a track file belongs to."""
    parent = file.absolute().parent.resolve()
    if parent.name in ("gt", "det") and is_sequence(parent.parent):
        return parent.parent
    return parent if (parent / INFO).is_file() else None


def group_of(name: str) -> str | None:
    """MOT17 has each video three times, with the boxes of three detectors."""
    copy = re.fullmatch(r"(.+)-(DPM|FRCNN|SDP)", name)
    return copy[1] if copy else None


def frames_in(folder: Path) -> Path | None:
    info = read_info(folder)
    if is_video(pictures := folder / (info.frames if info else "img1")):
        return pictures
    videos = sorted(filter(is_video_file, folder.iterdir()))
    if len(videos) > 1:
        raise StochnetError(f"{folder} holds {len(videos)} videos. Name one, with --tracks {folder / TRUTH}.")
    return videos[0] if videos else None


def info_beside(path: Path, video: Video) -> SequenceInfo | None:
    """That of the sequence in whose folder a video lies, if it is of that video's size."""
    info = read_info(path.absolute().parent)
    return info if info and info.size in (None, video.size) else None


def read_info(folder: Path) -> SequenceInfo | None:
    path = folder / INFO
    if not path.is_file():
        return None
    parser = configparser.ConfigParser(interpolation=None, inline_comment_prefixes=(";", "#"))
    try:
        parser.read_string("\n".join(line.strip() for line in lines_of(read_text(path))), INFO)
        fields = {key: value.strip("\"'") for name in parser.sections() for key, value in parser[name].items()}
        fps = float(fields["framerate"].replace(",", ".")) if fields.get("framerate") else None
        if fps is not None and not 0 < fps < math.inf:
            raise ValueError(f"its frameRate is {fps}")
        sized = fields.get("imwidth") and fields.get("imheight")
        size = (int(fields["imwidth"]), int(fields["imheight"])) if sized else None
    except (configparser.Error, ValueError) as error:
        raise StochnetError(f"{path} cannot be read: {' '.join(str(error).split())}") from error
    return SequenceInfo(path, fps, size, Path(fields.get("imdir") or "img1").name)
