"""From the poses of each frame to tracks. A match depends on earlier frames only."""

from collections.abc import Mapping, Sequence

import numpy as np

from ...core import limits
from ...core.clip import Track

PATIENCE = 15  # frames, or steps of a file that skips frames, for which an absent person keeps their id
REACH = 0.5  # body sizes by which a person's joints may have moved since they were last seen
MOST_PEOPLE = 500

Poses = dict[int, np.ndarray]  # one person's pose [J, 2] by frame


def match_people(poses: Mapping[int, Sequence[np.ndarray]]) -> list[Track]:
    """Tracks, numbered in the order in which people appear, from each frame's poses in any order."""
    from scipy.optimize import linear_sum_assignment

    people: list[Poses] = []
    last_seen: dict[int, int] = {}
    frames = sorted(poses)
    step = np.inf
    for frame, before in zip(frames, [-np.inf, *frames], strict=False):
        step = min(step, frame - before)
        limits.check_limit(f"The number of people in frame {frame}", len(poses[frame]), MOST_PEOPLE)
        # Sorted from left to right, so that the ids do not depend on the order in the file.
        present = sorted((pose for pose in poses[frame] if not np.isnan(pose).all()), key=_left_edge)
        last_seen = {person: seen for person, seen in last_seen.items() if frame - seen <= PATIENCE * step}
        owners: dict[int, int] = {}
        if present and last_seen:
            candidates = list(last_seen)
            distances = _distances(np.array(present), np.array([people[who][seen] for who, seen in last_seen.items()]))
            # Of two people who fit equally well, the one who was here a moment ago is the likelier.
            absence = (frame - np.array(list(last_seen.values()))) / (PATIENCE * step)
            costs = np.where(distances < REACH, distances + 0.2 * absence, REACH + 0.2)
            pairs = zip(*linear_sum_assignment(costs), strict=True)
            owners = {new: candidates[old] for new, old in pairs if distances[new, old] < REACH}
        for number, pose in enumerate(present):
            if number not in owners:
                owners[number] = len(people)
                people.append({})
            people[owners[number]][frame] = pose
            last_seen[owners[number]] = frame
    return [track_of(str(number), rows) for number, rows in enumerate(people)]


def track_of(who: str, rows: Poses) -> Track:
    frames = sorted(rows)
    return Track(who, np.array(frames, np.int64), np.array([rows[frame] for frame in frames]))


def _left_edge(pose: np.ndarray) -> float:
    return float(np.nanmin(pose[:, 0]))


def _distances(new: np.ndarray, old: np.ndarray) -> np.ndarray:
    """[new, old]: the mean distance of the joints that both poses have, in sizes of the larger body."""
    apart = np.linalg.norm(new[:, None] - old[None], axis=-1)
    shared = np.isfinite(apart).sum(axis=-1)
    new_size, old_size = ((np.nanmax(poses, axis=1) - np.nanmin(poses, axis=1)).max(axis=1) for poses in (new, old))
    sizes = np.maximum.outer(new_size, old_size).clip(1e-9)
    return np.where(shared > 0, np.nansum(apart, axis=-1) / shared.clip(1) / sizes, np.inf)
