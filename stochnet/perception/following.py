"""Following people through a video with BlazePose, one frame at a time and never looking ahead."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from ..core import pictures
from ..core.clip import Track
from ..skeletons import BLAZEPOSE_33, COCO_17
from .blazepose import DETECTOR_SIDE, BlazePose, Body, Region
from .boxes import centres_of, iou, sizes_of
from .yolox import Detector

MIN_CONFIDENCE = 0.5
SETTLED_CONFIDENCE = 0.75  # below it, searches look for a better reading of the same person
BYSTANDER_PRESENCE = 0.9  # asked of every person after the first, since weak finds beside one are mostly clutter
SEARCH_EVERY = 5  # frames between searches for newcomers while somebody is followed
TILE_SHARE = 0.55  # of the frame's longer side
TILE_THRESHOLD = 0.7  # seen close up, more things look like a face
TILES = ((0.5, 0.5), (0, 0), (1, 1), (1, 0), (0, 1))
PATIENCE = 15  # frames for which a lost person keeps their id
MOST_PEOPLE = 24
BOX_SCORE = 0.45  # of a box in which to look for a person
SAME_IOU = 0.3  # between such a box and the box round a person's joints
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

    def __init__(self, model: BlazePose, detector: Detector | None) -> None:
        self._model, self._detector = model, detector
        self._last_seen: dict[str, Sighting] = {}
        self._people = 0
        self._calls = 0
        self._searches = 0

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
        """Add newcomers to `sure`, and replace a poor reading of somebody by a better one."""
        settled = [body for body in sure.values() if confidence(body) >= SETTLED_CONFIDENCE]
        for body in self._in_boxes(frame, list(sure.values())):
            if len(sure) < MOST_PEOPLE and not any(_coincide(body, other) for other in sure.values()):
                sure[self._identify(body, sure)] = body
        found = [_acquire(self._model, frame, guess) for guess in self._guesses(frame, settled)[:MOST_PEOPLE]]
        self._searches += 1
        for body in sorted(filter(is_sure, found), key=confidence, reverse=True):
            same = [who for who, other in sure.items() if _coincide(body, other) or _overlap(body, other) > 0.6]
            if not same and len(sure) < MOST_PEOPLE and (not sure or body.presence >= BYSTANDER_PRESENCE):
                sure[self._identify(body, sure)] = body
            elif len(same) == 1 and _improves(body, sure[same[0]]):
                sure[same[0]] = body

    def _in_boxes(self, frame: np.ndarray, followed: list[Body]) -> Iterator[Body]:
        """Newcomers in the boxes of the object detector, which needs no face, and so finds small people and backs."""
        if self._detector is None or len(followed) >= MOST_PEOPLE:
            return
        found, taken = self._detector(frame), boxes_of(followed)
        boxes = found.boxes[(found.scores >= BOX_SCORE) & (iou(found.boxes, taken) < SAME_IOU).all(1)]
        for box in boxes[:MOST_PEOPLE]:
            body = _acquire(self._model, frame, _region_of(centres_of(box), sizes_of(box)))
            if is_sure(body) and iou(box[None], boxes_of([body])).item() >= SAME_IOU:
                yield body

    def _guesses(self, frame: np.ndarray, settled: list[Body]) -> list[Region]:
        """Where else people may be. In a large frame, every other search is of one tile, for distant people."""
        # The detector favours the most prominent person, so those already followed are painted out.
        frame = frame.copy()
        for body in settled:
            low, high = _box(body).clip(0).astype(int)
            frame[low[1] : high[1], low[0] : high[0]] = 128
        size = np.array(pictures.size_of(frame))
        if TILE_SHARE * size.max() < DETECTOR_SIDE:
            # In a small frame the detector has few pixels of a face to go by. The landmark network needs none.
            return [Region.upright(size / 2, 0.4 * size[1]), *self._model.find(frame)]
        if self._searches % 2:
            side = np.minimum(size, round(TILE_SHARE * size.max()))
            corner = ((size - side) * TILES[self._searches // 2 % len(TILES)]).astype(int)
            tile = frame[corner[1] : corner[1] + side[1], corner[0] : corner[0] + side[0]]
            regions = self._model.find(tile, TILE_THRESHOLD)
            return [Region(region.hips + corner, region.top + corner) for region in regions]
        return self._model.find(frame)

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
            return is_sure(body) and bool((np.abs(_box(body).mean(axis=0) - centre) <= size / 2).all())

        seen = self._last_seen.get(who)
        body = self._model.locate(frame, seen.region) if seen and seen.frame == number - 1 else None
        if body is None or not fits(body):
            body = _acquire(self._model, frame, _region_of(centre, size))
        if not fits(body):
            # Whoever was found outside the box is a neighbour.
            return Body(body.points, body.visibility, 0.0, body.region)
        self._last_seen[who] = Sighting(number, body.region)
        return body


def _region_of(centre: np.ndarray, size: np.ndarray) -> Region:
    """A guess from a box."""
    return Region.upright(centre, 0.55 * size.max())


def _acquire(model: BlazePose, frame: np.ndarray, guess: Region) -> Body:
    """A first look only centres the crop: joints read from a rough one would jump in the next frame."""
    body = model.locate(frame, guess)
    return model.locate(frame, body.region) if body.presence >= 0.1 else body


def _improves(fresh: Body, followed: Body) -> bool:
    """After a deep bend a followed skeleton can stay folded, with good confidence. A fresh one is then taller."""
    gain = confidence(fresh) - confidence(followed)
    taller = np.ptp(fresh.points[:, 1]) > 1.2 * np.ptp(followed.points[:, 1])
    return gain > 0.2 or bool(taller and gain > -0.1 and fresh.presence >= 0.95)


def _coincide(one: Body, other: Body) -> bool:
    """Whether two readings are of one person."""
    apart = np.linalg.norm(one.points - other.points, axis=1)[JUDGED_JOINTS]
    return bool(np.median(apart) < 0.25 * max(one.region.radius, other.region.radius))


def _overlap(one: Body, other: Body) -> float:
    """The share of the smaller body's box that lies in the larger's."""
    lows, highs = np.stack([_box(one), _box(other)], axis=1)
    shared = (highs.min(axis=0) - lows.max(axis=0)).clip(0).prod()
    return float(shared / max((highs - lows).prod(axis=1).min(), 1.0))


def boxes_of(bodies: Iterable[Body]) -> np.ndarray:
    return np.reshape([_box(body) for body in bodies], (-1, 4))


def _box(body: Body) -> np.ndarray:
    return np.stack([body.points.min(axis=0), body.points.max(axis=0)])
