"""Which data trains, which chooses, and which is only scored. No recording and no group is in two of these."""

import dataclasses
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from ..core.clip import Clip, Dataset, Track
from ..core.errors import StochnetError, unknown
from ..core.noise import key_of
from .identity import copies, identify, marks_of_tracks, marks_of_whole

Period = tuple[float, float]  # a first and a last frame
SPLITS = ("train", "val", "test")
VAL_SHARE, TEST_SHARE = 0.12, 0.2
HELD_OUT_SHARE = 0.1  # of the training data, where a data set has a test split but no validation split
BY_TIME, TRAINING_BY_TIME, UNUSED = "time", "train and val", "unused"  # further splits that a clip may have
PERIODS = {
    BY_TIME: {"train": (0.0, 0.7), "val": (0.7, 0.85), "test": (0.85, 1.0)},
    TRAINING_BY_TIME: {"train": (0.0, 0.85), "val": (0.85, 1.0)},
}
ALWAYS: Period = -np.inf, np.inf
FEWEST_TRACKS, FEWEST_GROUPS = 5, 3


def assign_splits(dataset: Dataset, by: str | None = None, seed: int = 0) -> None:
    """Keep the data set's own splits, hold validation data out of training if there is none, and split the rest."""
    if by not in (None, "track", "clip"):
        raise unknown("way to split", str(by), ("track", "clip"))
    identify(dataset.clips)
    same_tracks = _same_tracks(dataset.clips)
    groups = _groups(dataset.clips, same_tracks)
    for group in groups.values():
        dataset.notes += _settle(group)

    def having(split: str | None) -> dict[str, list[Clip]]:
        found = {name: [clip for clip in group if clip.split == split] for name, group in groups.items()}
        return {name: group for name, group in found.items() if group}

    if unsplit := having(None):
        _split(unsplit, by, same_tracks, seed, has_test=bool(having("test")))
    if having("train") and not having("val"):
        _hold_out(having("train"), same_tracks, seed)


def _split(
    groups: dict[str, list[Clip]], by: str | None, same_tracks: dict[int, int], seed: int, has_test: bool
) -> None:
    clips = [clip for group in groups.values() for clip in group]
    named = any(clip.group for clip in clips)
    filmed_twice = any(len(group) > 1 and group[0].recording for group in groups.values())
    objects = all(clip.tracks and clip.skeleton is None for clip in clips)
    if by == "track" or (by is None and objects and not named and not filmed_twice):
        if _split_tracks(clips, same_tracks, seed, TEST_SHARE):
            return
    elif len(groups) >= FEWEST_GROUPS:
        return _deal(groups, seed, TEST_SHARE)
    if named and (has_test or len(groups) > 1):
        for place, group in enumerate(sorted(groups.values(), key=_amount)):
            _give(group, "train" if place or has_test else "test")
        return
    _give(clips, BY_TIME)
    for group in groups.values():
        if not named:  # copies of different lengths would be cut at different frames
            _give(sorted(group, key=lambda clip: _amount([clip]))[:-1], UNUSED)


def _give(members: Sequence[Clip | Track], split: str) -> None:
    for member in members:
        member.split = split


def _same_tracks(clips: list[Clip]) -> dict[int, int]:
    """For each track, by its `id`, the number of its set of copies."""
    tracks = [track for clip in clips for track in clip.tracks]
    marks, owners = marks_of_tracks(tracks, [ALWAYS] * len(tracks))
    sets = copies(np.append(marks, marks_of_whole(tracks)), np.append(owners, np.arange(len(tracks))), len(tracks))
    return dict(zip(map(id, tracks), sets.tolist(), strict=True))


def _groups(clips: list[Clip], same_tracks: dict[int, int]) -> dict[str, list[Clip]]:
    """Clips that must share a split, since they have a group, a video or a moving track in common."""
    leader = list(range(len(clips)))

    def find(number: int) -> int:
        while leader[number] != number:
            leader[number] = number = leader[leader[number]]
        return number

    sizes = Counter(same_tracks.values())
    first_with: dict[tuple[str, object], int] = {}
    for number, clip in enumerate(clips):
        ties: list[tuple[str, object]] = [("group", clip.group), ("video", clip.recording)]
        copied = [track for track in clip.tracks if sizes[same_tracks[id(track)]] > 1]
        ties += [
            ("track", same_tracks[id(track)]) for track in copied if np.nansum(np.abs(np.diff(track.points, axis=0)))
        ]
        for tie in ties:
            if tie[1] is not None:
                other = find(first_with.setdefault(tie, number))
                leader[find(number)] = other
    members = defaultdict[int, list[Clip]](list)
    for number, clip in enumerate(clips):
        members[find(number)].append(clip)
    return {min(clip.group or clip.name for clip in group): group for group in members.values()}


def _settle(group: list[Clip]) -> list[str]:
    """Give a group the split that some of its clips have. Returns notes on copies that were in two splits."""
    given = [clip for clip in group if clip.split in SPLITS]
    if not given:
        return []
    kept, notes = max(given, key=lambda clip: SPLITS.index(str(clip.split))), []
    for clip in group:
        if clip.split not in SPLITS or clip.split == kept.split:
            clip.split = kept.split
        elif clip.group and clip.group == kept.group:
            if kept.split == "test":
                raise StochnetError(
                    f"The group '{clip.group}' has {clip.name} in the {clip.split} split and {kept.name} in the test "
                    "split. Give all of its clips one split."
                )
        else:
            notes.append(
                f"{clip.name} is left out of the {clip.split} split, since {kept.name} ({kept.split}) repeats it."
            )
            clip.split = UNUSED
    return notes


def _amount(clips: list[Clip]) -> int:
    return sum(sum(len(track.frames) for track in clip.tracks) or len(clip.video or ()) for clip in clips)


def _hold_out(groups: dict[str, list[Clip]], same_tracks: dict[int, int], seed: int) -> None:
    """Whole clips if possible, as the test data will be. They differ much in size, so each must fit the share."""
    clips = [clip for group in groups.values() for clip in group]
    room = HELD_OUT_SHARE * _amount(clips)
    largest = room / 3  # so that no one scene decides alone
    for name in sorted(groups, key=lambda name: key_of(seed, name)):
        if 0 < (size := _amount(groups[name])) <= min(room, largest):
            room -= size
            _give(groups[name], "val")
    if any(clip.split == "val" for clip in clips):
        return
    by_group = any(clip.group or not clip.tracks for clip in clips)
    if by_group and len(groups) >= FEWEST_GROUPS:
        _deal(groups, seed, test_share=0)
    elif not _split_tracks(clips, same_tracks, seed, test_share=0):
        _give(clips, TRAINING_BY_TIME)


def _split_tracks(clips: list[Clip], same_tracks: dict[int, int], seed: int, test_share: float) -> bool:
    """Returns whether there are enough of them."""
    units = defaultdict[int, dict[str, Track]](dict)
    for clip in clips:
        for track in clip.tracks:
            units[same_tracks[id(track)]][f"{clip.name}\0{track.id}"] = track
    if len(units) >= FEWEST_TRACKS:
        _deal({min(unit): list(unit.values()) for unit in units.values()}, seed, test_share)
    return len(units) >= FEWEST_TRACKS


def _deal(units: Mapping[str, Sequence[Clip | Track]], seed: int, test_share: float) -> None:
    tests = max(1, round(len(units) * test_share)) if test_share else 0
    held_out = tests + max(1, round(len(units) * VAL_SHARE))
    for place, name in enumerate(sorted(units, key=lambda name: key_of(seed, name))):
        _give(units[name], "test" if place < tests else "val" if place < held_out else "train")


def is_by_clip(dataset: Dataset) -> bool:
    """Whether each clip lies whole in one split."""
    return not any(clip.split in PERIODS or any(track.split for track in clip.tracks) for clip in dataset.clips)


def without_split_by_track(clip: Clip) -> Clip:
    """For models of whole frames: tracks of different splits share their frames, so such a clip is split by time."""
    if not any(track.split for track in clip.tracks):
        return dataclasses.replace(clip, split=clip.split or BY_TIME)
    tracks = [dataclasses.replace(track, split=None) for track in clip.tracks]
    return dataclasses.replace(clip, tracks=tracks, split=TRAINING_BY_TIME if clip.split == "train" else BY_TIME)


def period(clip: Clip, track: Track | None, split: str) -> Period | None:
    """The frames of a track, or of a clip's video, that belong to a split; None if none do."""
    own = (track and track.split) or clip.split
    if split in (own, "all"):
        return ALWAYS
    if own not in PERIODS or split not in PERIODS[own]:
        return None
    if clip.tracks:
        first, last = min(each.frames[0] for each in clip.tracks), max(each.frames[-1] for each in clip.tracks)
    else:
        first, last = clip.first_frame, clip.first_frame + len(clip.video or ()) - 1
    start, stop = (first + share * (last + 1 - first) for share in PERIODS[own][split])
    return start, stop - 1


def track_periods(clip: Clip, split: str) -> list[Period | None]:
    shared = period(clip, None, split)
    return [period(clip, track, split) if track.split else shared for track in clip.tracks]
