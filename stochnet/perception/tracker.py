"""A causal tracker: detections in, boxes with ids out, once a frame.

As in ByteTrack (Zhang et al. 2022), sure detections are matched first, and weak ones may only continue a track.
A match is judged by its likelihood and its colours rather than by overlap, so it also works at a few frames a second.
"""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
from scipy.optimize import linear_sum_assignment

from ..core import pictures
from ..core.camera import FIXED, moved_boxes
from . import kalman
from .appearance import colours_of, cut_sides_of, uncut
from .boxes import Detections, areas_of, centres_of, from_centres, shared_areas, sizes_of
from .classes import group_of

ASSUMED_FPS = 25.0  # where a source does not tell its rate
SURE_SCORE = 0.4
PROOF_SCORE = 0.6  # a track is first reported at a detection this good,
EVIDENCE = 0.5  # and only once its scores exceed SURE_SCORE by this much in all, unless the video begins there
STANDING_SCORE = 0.6  # the mean score that a person who has never moved needs too,
STILL_STANDING_SCORE = 0.55  # and then must keep
LOST_SECONDS = 2.0  # for which a track that is not seen keeps its id
WEAK_SECONDS = 1.0  # for which a weak detection may continue it
TRIAL_SECONDS = 0.15  # for which a track that is not yet reported may go unseen
MOST_COST, MOST_WEAK_COST = 14.0, 7.0  # of a match with a sure and a weak detection, as negative log-likelihoods
COLOUR_COST = 25.0  # of two histograms with nothing in common
MOST_FRESH_COLOUR_COST = 10.0  # for an object of the frame before, which may have stepped into other light
COLOUR_SECONDS = 1.0  # over which a track's colours are averaged
HIDDEN_SHARE = 0.2  # of a box that others cover, above which its colours are not its own
AGILITY = 4.0  # of the filter whose boxes are reported, beside that which matches them
SPEEDS = {"person": 1.5, "animal": 3.0}  # box sizes a second, before a track has shown its own
OTHER_SPEED = 5.0


@dataclass(frozen=True)
class Tracked:
    """The objects that are seen in one frame."""

    ids: np.ndarray  # int [N], from 1 in the order of first appearance
    boxes: np.ndarray  # [N, 4]: left, top, right and bottom in the frame's pixels, smoothed
    labels: list[str]  # each one's likeliest class so far; empty text where it is not known
    detections: np.ndarray  # int [N]: which of the frame's detections each one is
    camera: np.ndarray  # [3, 3]: from the frame's pixels to the steady plane

    def take(self, rows: list[int]) -> Tracked:
        labels = [self.labels[row] for row in rows]
        return Tracked(self.ids[rows], self.boxes[rows], labels, self.detections[rows], self.camera)


@dataclass
class _Object:
    group: str
    last_seen: float
    origin: np.ndarray  # its first centre
    colours: np.ndarray | None = None
    id: int = 0  # until it is reported
    is_in_view: bool = False  # in the latest frame
    hits: int = 0
    evidence: float = 0.0
    votes: dict[str, float] = field(default_factory=lambda: defaultdict(float))
    travel: float = 0.0  # the farthest that it has been from its origin
    has_moved: bool = False  # by its own width

    def move_to(self, box: np.ndarray) -> None:
        self.travel = max(self.travel, math.dist(box[:2], self.origin))
        self.has_moved = self.has_moved or self.travel >= min(box[2:])

    def may_be_a_post(self, least_score: float) -> bool:
        """Posts and signs pass for people now and then, but weakly, and they never move."""
        return self.group == "person" and not self.has_moved and SURE_SCORE + self.evidence / self.hits < least_score


class Tracker:
    """It holds only the objects of the last LOST_SECONDS."""

    def __init__(self, least_travel: float = 0.0) -> None:
        """An object is reported only once it has moved by `least_travel` pixels."""
        self._least_travel = least_travel
        self._objects: list[_Object] = []
        self._states = np.zeros(0, kalman.STATE)  # in the steady plane
        self._agile = self._states.copy()  # the boxes that are reported, which must not lag as an object speeds up
        self._seconds: float | None = None
        self._last_id = 0

    def update(
        self, detections: Detections, seconds: float, frame: np.ndarray | None = None, camera: np.ndarray = FIXED
    ) -> Tracked:
        """`seconds` must not fall from call to call. The `frame`, if there is one, helps to tell objects apart."""
        is_first = self._seconds is None
        sizes = self._advance(seconds)
        steady = moved_boxes(detections.boxes, camera)
        measured = np.hstack([centres_of(steady), sizes_of(steady)])
        colours = None if frame is None else colours_of(frame, detections.boxes)
        whole = np.broadcast_to(measured, (len(sizes), *measured.shape))
        if frame is not None:
            whole = uncut(measured, cut_sides_of(detections.boxes, pictures.size_of(frame)), sizes)
        matches = self._match(detections, whole, colours, seconds)
        places = list(matches)
        for states in (self._states, self._agile):
            states[places] = kalman.corrected(states[places], whole[places, list(matches.values())])

        new = _unmatched(detections.scores >= SURE_SCORE, matches.values())
        groups = [group_of(detections.labels[index]) for index in new]
        matches |= dict(enumerate(new.tolist(), len(self._objects)))
        self._objects += [_Object(group, seconds, box[:2]) for group, box in zip(groups, measured[new], strict=True)]
        speeds = np.array([SPEEDS.get(group, OTHER_SPEED) for group in groups])
        started = kalman.started(measured[new], speeds)
        self._states, self._agile = np.concatenate([self._states, started]), np.concatenate([self._agile, started])

        covered = shared_areas(detections.boxes, detections.boxes[detections.scores >= SURE_SCORE]).sum(1)
        is_clear = covered <= (1 + HIDDEN_SHARE) * areas_of(detections.boxes)
        for place, index in matches.items():
            seen, score = self._objects[place], float(detections.scores[index])
            if colours is not None:
                _remember_colours(seen, colours[index], is_clear[index] and score >= SURE_SCORE, seconds)
            seen.last_seen, seen.hits, seen.evidence = seconds, seen.hits + 1, seen.evidence + score - SURE_SCORE
            seen.votes[detections.labels[index]] += score**2
            seen.move_to(self._states["value"][place])
            if not seen.id and score >= PROOF_SCORE and self._is_proven(seen, is_first):
                seen.id = self._last_id = self._last_id + 1
        for place, seen in enumerate(self._objects):
            seen.is_in_view = place in matches
        return self._report(matches, camera)

    def _is_proven(self, seen: _Object, is_first_frame: bool) -> bool:
        has_lasted = is_first_frame or (seen.hits > 1 and seen.evidence >= EVIDENCE)
        return has_lasted and seen.travel >= self._least_travel and not seen.may_be_a_post(STANDING_SCORE)

    def _advance(self, seconds: float) -> np.ndarray:
        """Forget what has been lost for too long, and move the others on. Returns the sizes that they had."""
        before = seconds if self._seconds is None else self._seconds
        if seconds < before:
            raise ValueError(f"The time went back from {before} to {seconds} seconds.")
        # Only the frames that were looked at can count against a track, however far apart they are.
        kept = [
            before - seen.last_seen <= (LOST_SECONDS if seen.id else TRIAL_SECONDS)
            and seconds - before <= 2 * LOST_SECONDS
            for seen in self._objects
        ]
        self._objects = [seen for seen, keep in zip(self._objects, kept, strict=True) if keep]
        self._states, self._agile = self._states[np.array(kept, bool)], self._agile[np.array(kept, bool)]
        sizes, self._seconds = self._agile["value"][:, 2:].copy(), seconds
        kalman.predict(self._states, seconds - before)
        kalman.predict(self._agile, seconds - before, AGILITY)
        return sizes

    def _match(
        self, detections: Detections, measured: np.ndarray, colours: np.ndarray | None, seconds: float
    ) -> dict[int, int]:
        """For each object that is seen again, by its place, the index of its detection."""
        if not measured.size:
            return {}
        cost = kalman.surprise(self._states, measured)
        known = [place for place, seen in enumerate(self._objects) if seen.colours is not None]
        if colours is not None and known:
            remembered = np.array([self._objects[place].colours for place in known])
            most = [[MOST_FRESH_COLOUR_COST if self._objects[at].is_in_view else np.inf] for at in known]
            cost[known] += np.minimum(COLOUR_COST * (1 - np.sqrt(remembered) @ np.sqrt(colours).T), most)
        groups = np.array([seen.group for seen in self._objects])
        cost[groups[:, None] != np.array([group_of(label) for label in detections.labels])] = np.inf

        is_sure, is_reported = detections.scores >= SURE_SCORE, np.array([seen.id > 0 for seen in self._objects])
        is_recent = np.array([seconds - seen.last_seen <= WEAK_SECONDS for seen in self._objects])
        matches: dict[int, int] = {}
        for objects, candidates, limit in (
            (is_reported, is_sure, MOST_COST),
            (is_reported & is_recent, ~is_sure, MOST_WEAK_COST),
            (~is_reported, is_sure, MOST_COST),
        ):
            rows, columns = _unmatched(objects, matches.keys()), _unmatched(candidates, matches.values())
            chosen_rows, chosen_columns = _assigned(cost[np.ix_(rows, columns)], limit)
            matches.update(zip(rows[chosen_rows].tolist(), columns[chosen_columns].tolist(), strict=True))
        return matches

    def _report(self, matches: dict[int, int], camera: np.ndarray) -> Tracked:
        places = [
            at for at in matches if self._objects[at].id and not self._objects[at].may_be_a_post(STILL_STANDING_SCORE)
        ]
        places.sort(key=lambda at: self._objects[at].id)
        objects, values = [self._objects[place] for place in places], self._agile["value"][places]
        return Tracked(
            ids=np.array([seen.id for seen in objects], int),
            boxes=moved_boxes(from_centres(values[:, :2], values[:, 2:]), np.linalg.inv(camera)),
            labels=[max(seen.votes, key=seen.votes.__getitem__) for seen in objects],
            detections=np.array([matches[place] for place in places], int),
            camera=camera,
        )


def _unmatched(marks: np.ndarray, matched: Iterable[int]) -> np.ndarray:
    marks = marks.copy()
    marks[list(matched)] = False
    return np.flatnonzero(marks)


def _assigned(cost: np.ndarray, most: float) -> tuple[np.ndarray, np.ndarray]:
    """The rows and columns of the cheapest pairing in which no pair costs `most` or more."""
    rows, columns = linear_sum_assignment(np.minimum(cost, most))
    allowed = cost[rows, columns] < most
    return rows[allowed], columns[allowed]


def _remember_colours(seen: _Object, colours: np.ndarray, is_clear: bool, seconds: float) -> None:
    if seen.colours is None:
        seen.colours = colours
    elif is_clear:
        share = np.clip((seconds - seen.last_seen) / COLOUR_SECONDS, 1 / (seen.hits + 1), 0.5)
        seen.colours = seen.colours + share * (colours - seen.colours)
