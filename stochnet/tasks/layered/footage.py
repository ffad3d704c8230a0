"""Training shots: a stretch of the data as it is, or as another camera might have filmed it, with its true future."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol

import cv2
import numpy as np

from ...core import pictures
from ...perception.layering import similarity
from ...synthetic import filming, passers_by
from ..frames_config import FramesAugmentation
from .paths import KNOTS

NOW = 64  # a shot has so many frames before its last observed one, and as many after
CHANGED = 40  # levels: a followed point whose colour has changed by more has been lost


class Footage(Protocol):
    """Frames around a window's last one, which is 0, as far as its split reaches."""

    fps: float
    first: int
    last: int

    def frames(self, offsets: np.ndarray) -> list[np.ndarray]: ...

    def flow(self, offset: int) -> np.ndarray:
        """Where each pixel goes by the next frame, [h, w, 2] at half the size, in the frames' pixels."""


@dataclass
class Shot:
    footage: Footage
    fps: float
    size: tuple[int, int]
    offsets: np.ndarray  # [2 NOW + 1]: the footage's frame in each of the shot's
    views: np.ndarray  # [2 NOW + 1, 3, 3]: from the footage's pixels to the shot's
    parts: list[passers_by.Part] = field(default_factory=list)
    develop: Callable[[np.ndarray], np.ndarray] = np.asarray

    @property
    def known(self) -> int:
        """How many observed frames it has."""
        return int((self.offsets[: NOW + 1] >= self.footage.first).sum())

    def frames(self, ago: np.ndarray) -> list[np.ndarray]:
        frames = []
        for time, frame in zip(NOW - ago, self.footage.frames(self.offsets[NOW - ago]), strict=True):
            frame = cv2.warpPerspective(frame, self.views[time], self.size, borderMode=cv2.BORDER_REFLECT)
            passers_by.draw(self.parts, frame, time, self.views[time])
            frames.append(self.develop(frame))
        return frames

    def follow(self, points: np.ndarray) -> np.ndarray:
        """Where points [P] of the last observed frame are at each knot. It is exact for all that is generated."""
        times = NOW + KNOTS
        start = _through(points, np.linalg.inv(self.views[NOW]))
        places = _traced(self.footage, start, self.offsets[times])
        numbers = np.zeros(self.size[::-1], np.float32)
        passers_by.draw(self.parts, numbers, NOW, self.views[NOW], numbered=True)
        # A point on the very edge of a part goes with it.
        numbers = np.where(numbers > 0, numbers, cv2.dilate(numbers, np.ones((3, 3), np.uint8)))
        for index, number in enumerate(numbers[points.imag.astype(int), points.real.astype(int)].astype(int)):
            if number:
                part = self.parts[number - 1]
                on_part = (start[index] - part.place[NOW]) / part.turn[NOW]
                places[:, index] = on_part * part.turn[times] + part.place[times]
        places = np.array([_through(*pair) for pair in zip(places, self.views[times], strict=True)])
        # Far outside the frame it no longer matters where a point is.
        middle, reach = complex(*self.size) / 2, 0.9 * max(self.size)
        return np.where(np.abs(places - middle) < reach, places, np.nan)


def plain_shot(footage: Footage) -> Shot:
    size = pictures.size_of(footage.frames(np.zeros(1, int))[0])
    return Shot(footage, footage.fps, size, np.arange(-NOW, NOW + 1), np.tile(np.eye(3), (2 * NOW + 1, 1, 1)))


def varied_shot(footage: Footage, config: FramesAugmentation, random: np.random.Generator) -> Shot:
    shot = plain_shot(footage)
    source = shot.size
    generated, imitated = random.random() < config.passers_by, random.random() < config.imitate
    if imitated:
        times = filming.frame_times(random, 2 * NOW + 1)
        shot.offsets = times - times[NOW]
        shot.size = pictures.fitted(source, 288)
        shot.develop = _development(random)
    if generated:
        shot.size = max(shot.size), max(shot.size) * 2 // 3
        shot.fps = float(random.choice([7, 10, 15, 24, 30, 60], p=[0.07, 0.13, 0.1, 0.25, 0.37, 0.08]))
        seconds, shot.offsets = shot.offsets / shot.fps, 0 * shot.offsets
    else:
        skip = random.integers(1, max(1, int(footage.fps / 14)) + 1) if imitated else 1
        shot.fps = footage.fps / skip
        seconds, shot.offsets = shot.offsets / shot.fps, skip * shot.offsets

    zoom = max(np.divide(shot.size, source)) * (filming.log_uniform(random, 1, 1.4) if imitated else 1)
    left, top = np.subtract(shot.size, zoom * np.array(source)) * random.uniform(0.2, 0.8, 2)
    framing = np.array([[zoom, 0, left], [0, zoom, top], [0, 0, 1]])
    subject = None
    if generated:
        parts = passers_by.passers_by(random, seconds, shot.size)
        shot.parts = [
            part._replace(turn=part.turn / zoom, place=(part.place - complex(left, top)) / zoom) for part in parts
        ]
        if random.random() < 0.4:
            subject = _lagging(parts[0].place, seconds)
    if imitated and random.random() < (0.45 if generated else 0.6):
        shot.views = filming.camera_path(random, seconds, shot.size, subject)
    shot.views = shot.views @ framing
    if random.random() < 0.5:
        shot.views = np.array([[-1, 0, shot.size[0] - 1], [0, 1, 0], [0, 0, 1]]) @ shot.views
    return shot


def _lagging(places: np.ndarray, seconds: np.ndarray) -> np.ndarray:
    """The shifts [T, 2] of a mover, as smoothly as a camera follows them."""
    weights = np.exp(-np.square((seconds - seconds[:, None] + 0.1) / 0.35))
    smooth = weights @ places / weights.sum(1)
    return similarity.as_pairs(smooth - smooth[NOW])


def _development(random: np.random.Generator) -> Callable[[np.ndarray], np.ndarray]:
    """Another camera's colours, softness, grain and compression."""
    colours = np.diag(np.exp(random.normal(0, 0.25) + random.normal(0, 0.1, 3)))[random.permutation(3)]
    softness, grain = random.uniform(0.3, 1.0), int(random.integers(0, 4))
    quality = int(random.integers(55, 95)) if random.random() < 0.5 else None
    noise = random.integers(-grain, grain + 1, (420, 420, 3), np.int8)

    def develop(frame: np.ndarray) -> np.ndarray:
        frame = cv2.GaussianBlur(cv2.transform(frame, colours), (3, 3), softness)
        top, left = random.integers(64, size=2)
        frame = cv2.add(frame, noise[top : top + frame.shape[0], left : left + frame.shape[1]], dtype=cv2.CV_8U)
        return pictures.from_jpeg(pictures.to_jpeg(frame, quality)) if quality else frame

    return develop


def _through(points: np.ndarray, homography: np.ndarray) -> np.ndarray:
    return similarity.as_complex(pictures.mapped(np.stack([points.real, points.imag], -1), homography))


def _traced(footage: Footage, points: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Places [len(offsets), P] in those frames of the footage, along its optical flow."""
    found = np.full((len(offsets), len(points)), np.nan, complex)
    found[offsets == 0] = points
    start = footage.frames(np.zeros(1, int))[0]
    colours = similarity.values_at(start, points).astype(int)
    held = similarity.inside(points, pictures.size_of(start))
    for offset in range(1, min(offsets.max(), footage.last) + 1):
        flow = footage.flow(offset - 1).astype(np.float32)
        points = points + similarity.as_complex(similarity.values_at(flow, (points - 0.5 - 0.5j) / 2))
        if offset in offsets:
            now = similarity.values_at(footage.frames(np.array([offset]))[0], points)
            held &= np.abs(now - colours).mean(1) < CHANGED + offset
            found[offsets == offset] = np.where(held, points, np.nan)
    return found
