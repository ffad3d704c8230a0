"""Videos without tracks: one file, a folder of frames, or any tree of those (class folders, MoSeg, UCF-101)."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from ..core.clip import Clip
from ..core.errors import StochnetError
from ..core.options import InputOptions
from ..core.parallel import ordered_map
from ..core.progress import track
from ..media.picture_files import is_picture, is_stack
from ..media.video import is_video, natural_key, open_video
from ..media.video_file import is_video_file
from .files.text import name_of, read_text
from .scenery import times_of
from .table.listing import read_listing

NAME = "videos"
LISTING = "clips.csv"
SPLITS = {
    **dict.fromkeys(("train", "training", "trainingset"), "train"),
    **dict.fromkeys(("val", "valid", "validation"), "val"),
    **dict.fromkeys(("test", "testing", "testset"), "test"),
}
NOT_FRAMES = ("groundtruth", "__macosx")  # MoSeg's masks; what macOS adds to an archive
UCF_NAME = re.compile(r"v_([A-Za-z]+)_(g\d\d)_c\d\d")
MOST_NAMED = 5

Entry = tuple[Path, Clip]


def recognises(path: Path) -> bool:
    if not path.is_dir():
        return is_video(path) or (path.name == LISTING and path.is_file())
    return (path / LISTING).is_file() or is_video(path) or any(_videos_below(path, set()))


def read(path: Path, options: InputOptions) -> list[Clip]:
    listing = path if path.name == LISTING else path / LISTING
    if listing.is_file():
        entries = listed_clips(listing)
    elif path.is_dir() and (found := list(_videos_below(path, set()))) not in ([], [path]):
        entries = _from_folders(path, [video for video in found if video != path])
    else:
        return [_opened(path, Clip(name_of(path)), options)]
    tried = ordered_map(lambda entry: _fault_in(*entry, options), entries)
    if faults := list(filter(None, track(tried, "Opening videos", len(entries)))):
        # Leaving them out unasked would change the data set, and so every score, behind the user's back.
        heading = f"{len(faults):,} of the {len(entries):,} videos in {path} cannot be read. Replace or remove:"
        raise StochnetError("\n  ".join([heading, *faults[:MOST_NAMED], *["..."] * (len(faults) > MOST_NAMED)]))
    return [clip for _, clip in entries]


def _fault_in(path: Path, clip: Clip, options: InputOptions) -> str | None:
    """Opens the clip's video and counts its frames, which shows whether it is cut off."""
    try:
        len(_opened(path, clip, options).video or ())
    except StochnetError as error:
        return str(error)
    return None


def _opened(path: Path, clip: Clip, options: InputOptions) -> Clip:
    clip.video = open_video(path)
    clip.size, clip.fps = clip.video.size, options.fps or clip.video.fps
    clip.times = None if options.fps else times_of(clip.video)
    return clip


def video_files(paths: list[Path]) -> list[Path]:
    """The videos among the files of one folder. Its pictures are videos too if the first is a stack."""
    first = min(filter(is_picture, paths), default=None)
    try:
        stacks = first is not None and is_stack(first)
    except StochnetError:  # whoever reads the picture reports its damage
        stacks = False
    return [path for path in paths if (is_video_file(path) or (stacks and is_picture(path))) and not path.is_dir()]


def _videos_below(folder: Path, ancestors: set[Path]) -> Iterator[Path]:
    """Video files and folders of frames. Pictures beside videos, or alone, are thumbnails and not frames."""
    if (real := folder.resolve()) in ancestors:  # a link back up the tree
        return
    children = sorted(folder.iterdir(), key=natural_key)
    files = video_files(children)
    yield from files
    if not files and sum(map(is_picture, children)) > 1:
        yield folder
    for child in children:
        if not (is_picture(child) or child.name.startswith(".") or child.name.lower() in NOT_FRAMES) and child.is_dir():
            yield from _videos_below(child, ancestors | {real})


def _names(root: Path, videos: list[Path]) -> list[str]:
    """Paths from the root, without their suffix unless only that tells two apart."""
    full = [video.relative_to(root) if video.is_relative_to(root) else video for video in videos]
    short = [name if video.is_dir() else name.with_suffix("") for name, video in zip(full, videos, strict=True)]
    uses = Counter(short)
    return [(name if uses[name] == 1 else whole).as_posix() for name, whole in zip(short, full, strict=True)]


def _from_folders(root: Path, videos: list[Path]) -> list[Entry]:
    ucf_splits = _ucf_splits(root) if any(UCF_NAME.fullmatch(video.stem) for video in videos) else {}
    entries = []
    for video, name in zip(videos, _names(root, videos), strict=True):
        folders = video.relative_to(root).parts[:-1]
        classes = [folder for folder in folders if folder.lower() not in SPLITS]
        splits = [SPLITS[folder.lower()] for folder in folders if folder.lower() in SPLITS]
        clip = Clip(name, label=classes[-1] if classes else None, split=splits[0] if splits else None)
        if ucf := UCF_NAME.fullmatch(video.stem):
            # File names and folders differ in case (HandStandPushups), and each class counts its own groups.
            clip.label = clip.label if (clip.label or "").lower() == ucf[1].lower() else ucf[1]
            clip.group = f"{clip.label}/{ucf[2]}"
            clip.split = clip.split or ucf_splits.get(video.stem.lower())
        entries.append((video, clip))
    return entries


def _ucf_splits(root: Path) -> dict[str, str]:
    """The first of UCF-101's three official splits, by lower-case stem. Its lists lie in or beside the videos."""
    splits: dict[str, str] = {}
    for folder in (root.resolve().parent / "ucfTrainTestlist", root / "ucfTrainTestlist", root):
        for split in ("train", "test"):
            if (listing := folder / f"{split}list01.txt").is_file():
                splits |= {name[0].lower(): split for name in UCF_NAME.finditer(read_text(listing))}
    return splits


def listed_clips(listing: Path) -> list[Entry]:
    rows: dict[Path, dict[str, str]] = {}
    for line, row in read_listing(listing, "path"):
        video = listing.parent / row["path"].replace("\\", "/")
        if not row["path"] or not video.exists():
            raise StochnetError(f"{listing}, line {line}: there is no video at '{row['path']}'.")
        if video in rows:
            raise StochnetError(f"{listing}, line {line}: {row['path']} is listed twice.")
        if row.get("split") and row["split"].lower() not in SPLITS:
            raise StochnetError(f"{listing}, line {line}: the split '{row['split']}' is not train, val or test.")
        rows[video] = row
    if not rows:
        raise StochnetError(f"{listing} lists no videos.")
    entries = []
    for (video, row), name in zip(rows.items(), _names(listing.parent, list(rows)), strict=True):
        split = SPLITS.get(row.get("split", "").lower())
        label, group = (unicodedata.normalize("NFC", row.get(column, "")) or None for column in ("label", "group"))
        entries.append((video, Clip(name, label=label, group=group, split=split)))
    return entries
