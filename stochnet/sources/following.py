"""Following people through a video with BlazePose, one frame at a time and never looking ahead."""

from dataclasses import dataclass

import numpy as np

from ..data.clip import Track
from ..skeletons import BLAZEPOSE_33, COCO_17
from .blazepose import BlazePose, Body, Region

MIN_CONFIDENCE = 0.5
SETTLED_CONFIDENCE = 0.75  # below it, searches look for a better reading of the same person
SEARCH_EVERY = 10  # frames between searches for newcomers while somebody is followed
GUESS_EVERY = 2  # frames between looks at the middle of the picture, while nobody is followed with confidence
PATIENCE = 15  # frames for which a lost person keeps their id
MOST_PEOPLE = 12
JUDGED_JOINTS = [BLAZEPOSE_33.joints.index(joint) for joint in COCO_17.joints]


def confidence(body: Body) -> float:
    return min(body.presence, float(body.visibility[JUDGED_JOINTS].mean()))


def is_sure(body: Body) -> bool:
    return confidence(body) >= MIN_CONFIDENCE


@dataclass
class Sighting:
    frame: int
    region: Region


class PeopleFinder:
    """Finds people and numbers them in the order in which they appear."""

    def __init__(self, model: BlazePose) -> None:
        self._model = model
        self._last_seen: dict[str, Sighting] = {}
        self._people = 0
        self._calls = 0

    def bodies(self, number: int, frame: np.ndarray) -> dict[str, Body]:
        """By id, the people in this frame and, with low confidence, those who are lost for now."""
        self._last_seen = {who: seen for who, seen in self._last_seen.items() if number - seen.frame <= PATIENCE}
        sure: dict[str, Body] = {}
        lost: dict[str, Body] = {}
        # The most recently seen go first, so that a lost person's id does not take over a passer-by.
        for who, seen in sorted(self._last_seen.items(), key=lambda item: -item[1].frame):
            body = self._model.locate(frame, seen.region)
            if not is_sure(body):
                lost[who] = body
            elif not any(_coincide(body, other) for other in sure.values()):
                sure[who] = body
        if not sure or self._calls % SEARCH_EVERY == 0:
            self._search(frame, sure)
        self._calls += 1
        self._last_seen |= {who: Sighting(number, body.region) for who, body in sure.items()}
        return lost | sure

    def _search(self, frame: np.ndarray, sure: dict[str, Body]) -> None:
        """Add newcomers to `sure`, and replace a doubtful reading of somebody by a much better one."""
        settled = [body.region for body in sure.values() if confidence(body) >= SETTLED_CONFIDENCE]
        guesses = [new for new in self._model.find(frame) if all(new.distance(old) > 0.25 for old in settled)]
        if not settled and self._calls % GUESS_EVERY == 0:
            # The detector looks for faces, and misses tiny or turned ones. The landmark network needs none.
            height, width = frame.shape[:2]
            guesses.insert(0, Region.upright(np.array([width / 2, height / 2]), 0.4 * height))
        found = [_acquire(self._model, frame, guess) for guess in guesses[:MOST_PEOPLE]]
        for body in sorted(filter(is_sure, found), key=confidence, reverse=True):
            same = [who for who, other in sure.items() if _coincide(body, other) or _overlap(body, other) > 0.6]
            if not same and len(sure) < MOST_PEOPLE:
                sure[self._identify(body, sure)] = body
            elif len(same) == 1 and confidence(body) > confidence(sure[same[0]]) + 0.2:
                sure[same[0]] = body

    def _identify(self, body: Body, sure: dict[str, Body]) -> str:
        lost = {who: body.region.distance(seen.region) for who, seen in self._last_seen.items() if who not in sure}
        if lost and min(lost.values()) < 0.7:
            return min(lost, key=lost.__getitem__)
        self._people += 1
        return str(self._people - 1)


class BoxFollower:
    """Looks for one person in each box of the given tracks."""

    def __init__(self, model: BlazePose, tracks: list[Track]) -> None:
        self._model = model
        self._tracks = tracks
        self._last_seen: dict[str, Sighting] = {}

    def bodies(self, number: int, frame: np.ndarray) -> dict[str, Body]:
        found = {}
        for track in self._tracks:
            row = int(np.searchsorted(track.frames, number))
            if track.boxes is None or row == len(track.frames) or track.frames[row] != number:
                continue
            if np.isfinite([track.points[row, 0], track.boxes[row]]).all():
                found[track.id] = self._in_box(track.id, number, frame, track.points[row, 0], track.boxes[row])
        return found

    def _in_box(self, who: str, number: int, frame: np.ndarray, centre: np.ndarray, size: np.ndarray) -> Body:
        def fits(body: Body) -> bool:
            middle = (body.points.min(axis=0) + body.points.max(axis=0)) / 2
            return is_sure(body) and bool((np.abs(middle - centre) <= size / 2).all())

        seen = self._last_seen.get(who)
        body = self._model.locate(frame, seen.region) if seen and seen.frame == number - 1 else None
        if body is None or not fits(body):
            body = _acquire(self._model, frame, Region.upright(centre, 0.55 * size.max()))
        if not fits(body):
            # Whoever was found outside the box is a neighbour.
            return Body(body.points, body.visibility, 0.0, body.region)
        self._last_seen[who] = Sighting(number, body.region)
        return body


def _acquire(model: BlazePose, frame: np.ndarray, guess: Region) -> Body:
    """A first look only centres the crop: joints read from a rough one would jump in the next frame."""
    body = model.locate(frame, guess)
    return model.locate(frame, body.region) if body.presence >= 0.1 else body


def _coincide(one: Body, other: Body) -> bool:
    """Whether two readings are of one person."""
    apart = np.linalg.norm(one.points - other.points, axis=1)[JUDGED_JOINTS]
    return bool(np.median(apart) < 0.25 * max(one.region.radius, other.region.radius))


def _overlap(one: Body, other: Body) -> float:
    """The share of the smaller body's box that lies in the larger's."""
    both = np.stack([one.points, other.points])
    lows, highs = both.min(axis=1), both.max(axis=1)
    shared = (highs.min(axis=0) - lows.max(axis=0)).clip(0).prod()
    return float(shared / max((highs - lows).prod(axis=1).min(), 1.0))
