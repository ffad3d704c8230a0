"""Simulated video: textured shapes that glide, swerve and hide one another. Their motion is known exactly."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from ..core.clip import Clip, Dataset
from ..core.noise import key_of


def texture(random: np.random.Generator, size: tuple[int, int]) -> np.ndarray:
    """Blotches at three scales."""
    picture = random.uniform(50, 200, 3).astype(np.float32)
    for cell, contrast in ((32, 35), (10, 25), (3, 12)):
        shape = size[1] // cell + 2, size[0] // cell + 2
        blotches = random.normal(0, contrast, (*shape, 1)) + random.normal(0, contrast / 2, (*shape, 3))
        picture = picture + cv2.resize(blotches.astype(np.float32), size, interpolation=cv2.INTER_CUBIC)
    return np.clip(picture, 0, 255).astype(np.uint8)


def wander(random: np.random.Generator, count: int, speed: float, dimensions: int = 2) -> np.ndarray:
    """Places [count, dimensions] around 0: a steady velocity, a steady acceleration and some unsteadiness."""
    time = np.arange(count)[:, None] - count / 2
    steady, turning = random.normal(0, speed, dimensions), random.normal(0, speed / max(count, 8), dimensions)
    unsteady = random.normal(0, speed * random.uniform(0, 0.6) ** 2, (count, dimensions)).cumsum(0)
    places = (steady + turning * time + unsteady).cumsum(0)
    return places - places[count // 2]


@dataclass
class Layer:
    sprite: np.ndarray  # uint8 RGBA
    places: np.ndarray  # [T, 2]: where its corner is in each frame

    @classmethod
    def cut_from(cls, picture: np.ndarray, random: np.random.Generator, count: int, speed: float) -> Layer:
        """An ellipse of a picture, on a path across a frame of that picture's size."""
        size = np.array(picture.shape[1::-1])
        width, height = np.maximum(4, size * random.uniform(0.08, 0.45, 2)).astype(int).tolist()
        mask = np.zeros((height, width), np.uint8)
        cv2.ellipse(mask, ((width / 2, height / 2), (width - 2, height - 2), 0), (255,), -1, cv2.LINE_AA)
        mask[[0, -1]] = mask[:, [0, -1]] = 0  # the border is repeated over the whole frame
        colours = cv2.getRectSubPix(picture, (width, height), tuple(random.uniform(0, size)))
        return cls(np.dstack([colours, mask]), random.uniform(0, size * 0.8) + wander(random, count, speed))

    def over(self, frame: np.ndarray, index: int) -> np.ndarray:
        shift = np.c_[np.eye(2), self.places[index]]
        moved = cv2.warpAffine(self.sprite, shift, frame.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)
        alpha = moved[..., 3].astype(np.float32) / 255
        return cv2.blendLinear(cv2.cvtColor(moved, cv2.COLOR_RGBA2RGB), frame, alpha, 1 - alpha)


@dataclass
class LayeredVideo:
    background: np.ndarray
    layers: list[Layer]
    size: tuple[int, int]
    fps: float | None = 15.0

    def __len__(self) -> int:
        return len(self.layers[0].places)

    def read(self, start: int = 0, stop: int | None = None) -> Iterator[np.ndarray]:
        for index in range(len(self))[start:stop]:
            frame = self.background
            for layer in self.layers:
                frame = layer.over(frame, index)
            yield frame


def moving_layers(clips: int = 100, frames: int = 24, size: tuple[int, int] = (96, 64), seed: int = 0) -> Dataset:
    random = np.random.default_rng(seed)
    made = []
    for number in range(clips):
        layers = [Layer.cut_from(texture(random, size), random, frames, 1.2) for _ in range(random.integers(2, 5))]
        video = LayeredVideo(texture(random, size), layers, size)
        made.append(Clip(f"layers{number}", video=video, size=size, fps=video.fps))
        made[-1].recording = f"{key_of(video.background, layers[0].places):016x}"
    return Dataset("simulated", made, "simulated moving layers")
