"""Video in and out, whatever holds the frames: a video file, a GIF, a picture or a folder of pictures."""

from pathlib import Path

from ..core.clip import Video
from ..core.errors import StochnetError
from .picture_files import PictureSequence, is_picture, natural_key, pictures_in, read_picture, write_picture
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
    """Look at the first frame only. The result holds no open file, and several threads may read it at once."""
    path = Path(path)
    if path.is_dir():
        if not (frames := pictures_in(path)):
            raise StochnetError(f"{path} holds no pictures, so it has 0 frames.")
        return PictureSequence(frames)
    if not path.is_file():
        raise StochnetError(f"{path} does not exist.")
    return PictureSequence([path]) if is_picture(path) else VideoFile(path)
