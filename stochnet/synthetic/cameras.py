"""Movers as a camera and a tracker would report them: in perspective, noisy, with gaps and swapped ids."""

import itertools
from collections.abc import Callable

import numpy as np
from scipy.signal import lfilter

from ..core.clip import Clip, Track
from .traffic import KINDS, RATE, Mover

PICTURE = np.array([1280, 720])
CORNERS = np.array(list(itertools.product((-0.5, 0.5), (-0.5, 0.5), (0, 1))))
Projection = Callable[[np.ndarray, np.ndarray], np.ndarray]  # from places on the ground and heights to pixels [..., 2]


def filmed(name: str, movers: list[Mover], random: np.random.Generator, radius: float) -> Clip:
    """One random view of about `radius` metres of the scene."""
    fps = float(random.choice([2.5, 5, 7, 10, 12.5, 15, 25, 30], p=[0.25, 0.17, 0.15, 0.15, 0.07, 0.07, 0.06, 0.08]))
    tempo = np.exp(random.normal(0, 0.15))  # so that no speed is learned by heart
    style = random.choice(["ground", "overhead", "perspective"], p=[0.1, 0.3, 0.6])
    project = _perspective(random, radius) if style == "perspective" else _overhead(random, radius)
    tracker = Tracker(random, fps)
    tracks: list[Track] = []
    for mover in movers:
        last = mover.start + (len(mover.points) - 1) / RATE
        frames = np.arange(np.ceil(max(mover.start, 0) * fps / tempo), np.floor(last * fps / tempo) + 1).astype(
            np.int64
        )
        if len(frames) < 3:
            continue
        ticks = (frames * tempo / fps - mover.start) * RATE
        places = np.interp(ticks, np.arange(len(mover.points)), mover.points)
        if style == "ground":
            points = np.column_stack([places.real, places.imag]) + tracker.noise(len(frames), 2)
            tracks += tracker.pieces(frames, points, None, np.abs(places) < 1.5 * radius, mover.kind)
            continue
        size = KINDS[mover.kind].size * np.exp(random.normal(0, 0.1, 3)) + tracker.margin
        edges = _edges(places, _headings(mover.points)[ticks.astype(int)], mover.kind, size, project, random)
        clipped = np.clip(edges, 0, np.tile(PICTURE, 2))
        whole, inside = (np.prod(each[:, 2:] - each[:, :2], axis=1) for each in (edges, clipped))
        visible = (inside > tracker.least_share * whole) & (inside > 50)
        edges = tracker.edges(np.nan_to_num(clipped if tracker.clips else edges), frames)
        tracks += tracker.pieces(
            frames, (edges[:, :2] + edges[:, 2:]) / 2, edges[:, 2:] - edges[:, :2], visible, mover.kind
        )
    tracker.swap(tracks)
    has_boxes, has_classes = random.random() < 0.6, random.random() < 0.5
    for number, track in enumerate(tracks):
        track.id = str(number)
        track.boxes, track.label = track.boxes if has_boxes else None, track.label if has_classes else None
    return Clip(name, tracks, fps=fps, units="m" if style == "ground" else "px")


def _overhead(random: np.random.Generator, radius: float) -> Projection:
    turn = PICTURE[0] / (2.4 * radius * random.uniform(0.6, 1.4)) * np.exp(2j * np.pi * random.random())
    middle = complex(*random.normal(0, radius / 6, 2))

    def project(places: np.ndarray, heights: np.ndarray) -> np.ndarray:
        pixels = (places - middle) * turn * (1 + heights / 60)
        return np.stack([pixels.real, pixels.imag], -1) + PICTURE / 2

    return project


def _perspective(random: np.random.Generator, radius: float) -> Projection:
    distance, tilt = radius * random.uniform(0.6, 2.2), np.exp(random.uniform(np.log(0.07), np.log(1.2)))
    focal, turn = PICTURE[0] * random.uniform(0.55, 1.4), np.exp(2j * np.pi * random.random())
    middle = complex(*random.normal(0, radius / 4, 2))

    def project(places: np.ndarray, heights: np.ndarray) -> np.ndarray:
        ground = (places - middle) * turn
        depth = distance + ground.imag * np.cos(tilt) - heights * np.sin(tilt)
        up = ground.imag * np.sin(tilt) + heights * np.cos(tilt)
        return focal * np.stack([ground.real, -up], -1) / np.where(depth > 1, depth, np.nan)[..., None] + PICTURE / 2

    return project


def _headings(points: np.ndarray) -> np.ndarray:
    """What stands keeps the heading that it last had."""
    steps = np.gradient(points)
    moving = np.abs(steps) > 0.02
    return np.exp(1j * np.angle(steps[np.maximum.accumulate(np.where(moving, np.arange(len(steps)), moving.argmax()))]))


def _edges(
    places: np.ndarray,
    headings: np.ndarray,
    kind: str,
    size: np.ndarray,
    project: Projection,
    random: np.random.Generator,
) -> np.ndarray:
    """[T, (left, top, right, bottom)] of the box around a block on the ground. A walker's widens with each stride."""
    length, width, height = size
    if kind == "person":
        walked = np.append(0, np.abs(np.diff(places)).cumsum())
        length = length + random.uniform(0, 0.4) * np.sin(walked * np.pi / 0.7)[:, None] ** 2
        places = places + 0.025j * headings * np.sin(walked * np.pi / 0.7)
    corners = places[:, None] + headings[:, None] * (length * CORNERS[:, 0] + 1j * width * CORNERS[:, 1])
    pixels = project(corners, height * CORNERS[:, 2] + np.zeros(corners.shape))
    return np.concatenate([pixels.min(1), pixels.max(1)], axis=1)


class Tracker:
    """The faults of one scene's tracker, or of a person who marked key frames."""

    def __init__(self, random: np.random.Generator, fps: float) -> None:
        self.random, self.fps = random, fps
        self.key_seconds = random.uniform(0.3, 1.5) if random.random() < 0.3 else 0
        self.tolerance = random.uniform(0, 0.2)  # a marked box is not moved by less than this share of its size
        loose = random.random() < (0.7 if self.key_seconds else 0.2)
        self.margin = loose * random.uniform(0, 1.4) * np.array([1, 1, 0.3])  # around the object, in metres
        self.spread = np.exp(random.uniform(np.log(0.003), np.log(0.06)))  # of a box's edges, as a share of its size
        self.inertia = np.exp(-1 / (fps * random.uniform(0.02, 0.6)))  # of that noise
        self.lag = np.exp(-1 / (fps * random.uniform(0.02, 0.15))) if random.random() < 0.3 else 0
        self.misses, self.losses = np.zeros(2) if self.key_seconds else random.uniform(0, (0.3, 0.35)) ** 2
        self.least_share, self.clips, self.rounds = (
            random.uniform(0.05, 0.6),
            random.random() < 0.85,
            random.random() < 0.6,
        )

    def noise(self, rows: int, columns: int) -> np.ndarray:
        white, slow = self.random.normal(0, self.spread, (2, rows, columns))
        return 0.5 * white + lfilter([np.sqrt(1 - self.inertia**2)], [1, -self.inertia], slow, axis=0)

    def edges(self, edges: np.ndarray, frames: np.ndarray) -> np.ndarray:
        edges = edges + self.noise(*edges.shape) * np.tile(edges[:, 2:] - edges[:, :2], 2)
        if self.key_seconds:
            apart = 1 + self.random.gamma(3, self.key_seconds * self.fps / 3, len(frames)).astype(int)
            keys = np.unique(np.minimum(np.append(0, apart.cumsum()), len(frames) - 1))
            marked = edges[keys].reshape(-1, 2, 2)
            for before, box in itertools.pairwise(marked):
                box[:] = np.where(np.abs(box - before).max(0) < self.tolerance * (box[1] - box[0]), before, box)
            edges = np.column_stack([np.interp(frames, frames[keys], edge) for edge in marked.reshape(-1, 4).T])
        elif self.lag:
            edges = edges[0] + lfilter([1 - self.lag], [1, -self.lag], edges - edges[0], axis=0)
        return np.round(edges) if self.rounds else edges

    def pieces(
        self, frames: np.ndarray, points: np.ndarray, boxes: np.ndarray | None, visible: np.ndarray, kind: str
    ) -> list[Track]:
        """Single detections are missed, and after a longer loss the object has a new id."""
        kept = visible & (self.random.random(len(frames)) >= self.misses)
        for start in np.flatnonzero(self.random.random(len(frames)) < self.losses / self.fps):
            kept[start : start + int(self.random.exponential(0.7) * self.fps)] = False
        rows = np.flatnonzero(kept)
        parts = np.split(rows, 1 + np.flatnonzero(np.diff(rows) > max(3, self.fps)))
        return [
            Track("", frames[part], points[part, None], None if boxes is None else boxes[part], label=kind)
            for part in parts
            if len(part) > 2
        ]

    def swap(self, tracks: list[Track]) -> None:
        """Some whose boxes overlap go on under each other's id."""
        for one, other in itertools.pairwise(sorted(tracks, key=lambda track: track.frames[0])):
            if one.boxes is None or other.boxes is None or self.random.random() >= 3 * self.losses:
                continue
            _, own, theirs = np.intersect1d(one.frames, other.frames, return_indices=True)
            close = np.flatnonzero((np.abs(one.points[own, 0] - other.points[theirs, 0]) < one.boxes[own] / 3).all(1))
            if len(close):
                cut, their_cut = own[close[0]], theirs[close[0]]
                for name in ("frames", "points", "boxes"):
                    first, second = getattr(one, name), getattr(other, name)
                    setattr(one, name, np.concatenate([first[:cut], second[their_cut:]]))
                    setattr(other, name, np.concatenate([second[:their_cut], first[cut:]]))
