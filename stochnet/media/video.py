"""Video in and out, whatever holds the frames: a video file, a GIF, a stack or a folder of pictures."""

from pathlib import Path

from ..core.clip import Video
from ..core.errors import StochnetError
from .picture_files import is_picture, natural_key, pictures_in, read_picture, write_picture
from .picture_videos import PictureSequence, PictureStack
from .video_file import VideoFile, is_video_file
from .video_writer import write_video

__all__ = ["is_video", "natural_key", "open_video", "read_picture", "write_picture", "write_video"]


def is_video(path: str | Path) -> bool:
    """Whether `open_video` is meant for this path, judged by names alone."""
    path = Path(path)
    if path.is_dir():
        return any(is_picture(child) for child in path.iterdir())
    return path.is_file() and (is_picture(path) or is_video_file(path))


def open_video(path: str | Path) -> Video:
    """Decode the first frame only. The result holds no open file, and several threads may read it at once.

    Beside `size` and `fps`, it has `times`, the seconds of each frame where `fps` does not tell them, and
    `pixel_aspect`, the width over the height with which a player shows one of its pixels.
    """
    path = Path(path)
    if path.is_dir():
        if not (frames := pictures_in(path)):
            raise StochnetError(f"{path} holds no pictures, so it has 0 frames.")
        return PictureSequence(frames)
    if not path.is_file():
        raise StochnetError(f"{path} does not exist.")
    if is_picture(path) or path.suffix.lower() == ".apng":
        return PictureStack(path)
    return VideoFile(path)
