"""Which data trains, which chooses, and which is only scored."""

from collections.abc import Sequence

from ..core.clip import Clip, Dataset, Track
from ..core.errors import unknown
from ..core.noise import key_of

SPLITS = ("train", "val", "test")
VAL_SHARE, TEST_SHARE = 0.12, 0.2
HELD_OUT_SHARE = 0.1  # of the training data, where a data set has a test split but no validation split
BY_TIME = "time"  # as a clip's split: its start trains, its middle validates and its end tests
PERIODS = {"train": (0.0, 0.7), "val": (0.7, 0.85), "test": (0.85, 1.0)}
FEWEST_UNITS = 5


def assign_splits(dataset: Dataset, by: str | None = None, seed: int = 0) -> None:
    """Keep the data set's own splits, hold validation data out of training if there is none, and split the rest."""
    if by not in (None, "track", "clip"):
        raise unknown("way to split", str(by), ("track", "clip"))
    given = {clip.split for clip in dataset.clips}
    if "train" in given and "val" not in given:
        training = [clip for clip in dataset.clips if clip.split == "train"]
        if not _hold_out_clips(training, seed):
            _split(training, "track", seed, test_share=0)
    if unsplit := [clip for clip in dataset.clips if clip.split is None]:
        objects = all(clip.tracks and clip.skeleton is None for clip in unsplit)
        _split(unsplit, by or ("track" if objects else "clip"), seed, TEST_SHARE)


def _groups(clips: list[Clip]) -> dict[str, list[Clip]]:
    groups: dict[str, list[Clip]] = {}
    for clip in clips:
        groups.setdefault(clip.group or clip.name, []).append(clip)
    return groups


def _hold_out_clips(clips: list[Clip], seed: int) -> bool:
    """Whole clips, as the test data will be. They differ much in size, so each is taken only if it fits the share."""

    def amount(group: list[Clip]) -> int:
        return sum(sum(len(track.frames) for track in clip.tracks) or len(clip.video or ()) for clip in group)

    groups = _groups(clips)
    room, found = HELD_OUT_SHARE * amount(clips), False
    largest = room / 3  # so that no one scene decides alone
    for name in sorted(groups, key=lambda name: key_of(seed, name)):
        if 0 < (size := amount(groups[name])) <= min(room, largest):
            room, found = room - size, True
            for clip in groups[name]:
                clip.split = "val"
    return found


def _split(clips: list[Clip], by: str, seed: int, test_share: float) -> None:
    tracks = {f"{clip.name}\0{track.id}": [track] for clip in clips for track in clip.tracks}
    units: dict[str, Sequence[Clip | Track]] = {**tracks} if by == "track" else {**_groups(clips)}
    if len(units) < (FEWEST_UNITS if by == "track" else 3):
        for clip in clips:
            clip.split = clip.split or BY_TIME
        return
    tests = max(1, round(len(units) * test_share)) if test_share else 0
    held_out = tests + max(1, round(len(units) * VAL_SHARE))
    for place, name in enumerate(sorted(units, key=lambda name: key_of(seed, name))):
        for unit in units[name]:
            unit.split = "test" if place < tests else "val" if place < held_out else "train"


def period(clip: Clip, track: Track | None, split: str) -> tuple[float, float] | None:
    """The frames of a track, or of a clip's video, that belong to a split; None if none do."""
    own = (track and track.split) or clip.split
    if split in (own, "all"):
        return -float("inf"), float("inf")
    if own != BY_TIME:
        return None
    if clip.tracks:
        first, last = min(t.frames[0] for t in clip.tracks), max(t.frames[-1] for t in clip.tracks)
    else:
        first, last = clip.first_frame, clip.first_frame + len(clip.video or ()) - 1
    start, stop = (first + share * (last + 1 - first) for share in PERIODS[split])
    return start, stop - 1
