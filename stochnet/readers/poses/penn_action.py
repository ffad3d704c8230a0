"""Penn Action: `labels/NNNN.mat`, with `frames/NNNN/` beside it where the frames are at hand."""

import io
from collections import Counter
from pathlib import Path

import numpy as np

from ...core.clip import Clip, Dataset, Track
from ...core.errors import StochnetError
from ...core.options import InputOptions
from ...core.progress import track
from ...media.video import open_video
from ...skeletons import PENN_ACTION
from ..files.text import name_of

NAME = "penn-action"
FPS = 30.0
LABEL_FILES = "[0-9][0-9][0-9][0-9].mat"
VARIABLES = ("x", "y", "visibility", "action", "train", "dimensions")


def recognises(path: Path) -> bool:
    if path.is_dir():
        return any(path.glob(f"labels/{LABEL_FILES}")) or any(path.glob(LABEL_FILES))
    return path.match(LABEL_FILES) or (path.suffix.lower() == ".mat" and _has_labels(path))


def _has_labels(file: Path) -> bool:
    from scipy.io import whosmat

    try:
        return {"x", "y", "visibility"} <= {name for name, _, _ in whosmat(file)}
    except Exception:  # SciPy's MAT parser raises almost any type on a damaged file.
        return False


def read(path: Path, options: InputOptions) -> Dataset:
    folder = path / "labels" if (path / "labels").is_dir() else path
    files = sorted(folder.glob(LABEL_FILES)) if path.is_dir() else [path]
    if not files:
        raise StochnetError(f"{path} holds no Penn Action labels, such as labels/0001.mat.")
    return Dataset(name_of(path), [_read_clip(file) for file in track(files, "Reading Penn Action", len(files))])


def _read_clip(file: Path) -> Clip:
    from scipy.io import loadmat

    try:
        labels = loadmat(io.BytesIO(file.read_bytes()), variable_names=VARIABLES)
        if lacking := [name for name in VARIABLES if name not in labels]:
            raise ValueError(f"it lacks {', '.join(lacking)}")
        # Some files store coordinates as uint8 or uint16, whose differences would wrap around.
        points = np.stack([labels["x"], labels["y"]], axis=-1).astype(np.float64)
        if points.shape[1:] != (len(PENN_ACTION.joints), 2):
            raise ValueError(f"x has the shape {labels['x'].shape}, not T x 13")
        # Joints outside the picture are parked at (1, 1), some of them marked visible.
        known = (labels["visibility"] > 0) & ((points > 1) & np.isfinite(points)).all(axis=-1)
        points[~known] = np.nan
        height, width = (int(side) for side in labels["dimensions"].ravel()[:2])
        action, is_train = str(labels["action"].item()), labels["train"].item() > 0
    except Exception as error:  # SciPy's MAT parser raises almost any type on a damaged file.
        raise StochnetError(f"{file} is damaged, or is not a Penn Action label file ({error}).") from error

    clip = Clip(
        name=file.stem,
        # Frames with no known joint keep their row: the test protocol counts its windows from frame 0.
        tracks=[Track("0", np.arange(len(points)), points)],
        skeleton=PENN_ACTION,
        size=(width, height),
        fps=FPS,
        label=action,
        split="train" if is_train else "test",
        dropped=+Counter({"hidden joints": int((~known).sum())}),
    )
    frames = file.absolute().parent.parent / "frames" / file.stem
    if frames.is_dir():
        clip.video = open_video(frames)
    return clip
