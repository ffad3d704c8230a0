"""Training crops of video, and the imitation of other cameras that lets a few clips teach about many."""

import cv2
import numpy as np

from ...core import pictures
from ...synthetic.moving_layers import Layer, wander
from ..frames_config import FramesAugmentation


def training_crop(
    frames: list[np.ndarray],
    offsets: np.ndarray,
    size: tuple[int, int],
    config: FramesAugmentation | None,
    random: np.random.Generator,
) -> np.ndarray:
    """[F, height, width, 3], mostly where something moves. Without a config it is only cropped."""
    centre = busy_place(frames[:-1], random) + random.uniform(-0.3, 0.3, 2) * size
    if config is None:
        return np.array(crop(frames, centre, size))
    if config.passers_by and random.random() < config.passers_by:
        anywhere = random.uniform(0, pictures.size_of(frames[0]))
        cropped = np.array(with_passers_by(crop(frames, anywhere, size), random))
    elif random.random() < config.imitate:
        cropped = np.array(imitation(frames, offsets, centre, size, random))
    else:
        cropped = np.array(crop(frames, centre, size))
    if random.random() < 0.5:
        return cv2.flip(cropped.reshape(-1, *cropped.shape[2:]), 1).reshape(cropped.shape)
    return cropped


def cadence(count: int, random: np.random.Generator) -> np.ndarray:
    """The true times of a video's frames. Converting a frame rate repeats or drops frames in a cycle."""
    repeated = random.choice([5 / 6, 4 / 5, 1 / 2], p=[0.6, 0.3, 0.1])  # 25, 24 or 15 frames a second, shown at 30
    rate = random.choice([1, repeated, random.uniform(1.15, 1.6)], p=[0.42, 0.25, 0.33])
    return np.floor(random.random() + rate * np.arange(count)).astype(int)


def frame_offsets(count: int, imitate: float, random: np.random.Generator) -> np.ndarray:
    """Which frames make an example, counted from its first: other frame rates skip frames or repeat them."""
    if random.random() >= imitate:
        return np.arange(count)
    offsets = cadence(count, random)
    offsets *= random.choice([1, 2, 3, 4], p=[0.4, 0.33, 0.18, 0.09])
    return offsets[-1] - offsets if random.random() < 0.3 else offsets


def busy_place(past: list[np.ndarray], random: np.random.Generator) -> np.ndarray:
    """A point (x, y), more likely where the observed frames change. Most of most footage is still."""
    change = (
        cv2.absdiff(pictures.grey(past[0][::8, ::8]), pictures.grey(past[-1][::8, ::8])).astype(np.float32) ** 2 + 2
    )
    cell = np.searchsorted(change.cumsum(dtype=float), random.random() * change.sum(dtype=float))
    return 8.0 * np.array(divmod(int(cell), change.shape[1])[::-1])


def crop(frames: list[np.ndarray], centre: np.ndarray, size: tuple[int, int]) -> list[np.ndarray]:
    """As near to `centre` as lies inside the frames, which are enlarged if they are too small."""
    own = pictures.size_of(frames[0])
    if (zoom := max(size[0] / own[0], size[1] / own[1])) > 1:
        own, centre = (max(size[0], round(own[0] * zoom)), max(size[1], round(own[1] * zoom))), centre * zoom
        frames = [pictures.resize(frame, own) for frame in frames]
    left, top = np.clip(centre - np.divide(size, 2), 0, np.subtract(own, size)).astype(int)
    return [frame[top : top + size[1], left : left + size[0]] for frame in frames]


def with_passers_by(frames: list[np.ndarray], random: np.random.Generator) -> list[np.ndarray]:
    """Distant walkers at a low frame rate, who move by a good part of their own width from frame to frame."""
    frames, count = [frame.copy() for frame in frames], len(frames)
    # All of them jump alike when the camera's frames are unevenly timed.
    time = cadence(count, random) + random.normal(0, random.uniform(0, 0.4) ** 2, count).cumsum()
    time -= time[-1]
    for _ in range(random.integers(1, 4)):
        tall, turn = random.uniform(25, 90), random.normal(0, 0.5) + np.pi * random.integers(2)
        velocity = tall * random.uniform(0.01, 0.1) * np.array([np.cos(turn), 0.6 * np.sin(turn)])
        hips = (
            random.uniform(0.15, 0.85, 2) * frames[0].shape[1::-1]
            + time[:, None] * velocity
            + wander(random, count, 0.3)
        )
        swings = tall * random.uniform(0.05, 0.2) * np.sin(random.uniform(0, 7) + time * random.uniform(0.3, 1))
        coat, trousers, head = (255 * random.random((3, 1)) ** 2 * random.uniform(0.5, 1, (3, 3))).tolist()
        for frame, hip, swing in zip(frames, hips, swings, strict=True):
            neck = hip - (0, 0.3 * tall)
            strokes = [(hip, np.add(hip, (side * swing, 0.45 * tall)), trousers, 0.09) for side in (1, -1)]
            strokes += [(hip, neck, coat, 0.22), (neck, np.add(hip, (0.8 * swing, 0)), trousers, 0.06)]
            strokes += [(neck - (0, 0.15 * tall), neck - (0, 0.17 * tall), head, 0.12)]
            for start, end, colour, width in strokes:
                ends = np.round(16 * np.array([start, end])).astype(int).tolist()
                cv2.line(frame, ends[0], ends[1], colour, max(1, round(width * tall)), cv2.LINE_AA, 4)
    return frames


def imitation(
    frames: list[np.ndarray],
    offsets: np.ndarray,
    centre: np.ndarray,
    size: tuple[int, int],
    random: np.random.Generator,
) -> list[np.ndarray]:
    """A crop as another camera might have filmed it: nearer or further, moving, with things passing, compressed."""
    zoom = np.exp(random.uniform(-0.6, 0.3))
    margin = 24 if random.random() < 0.45 else 0
    wide = size[0] + 2 * margin, size[1] + 2 * margin
    frames = [
        pictures.resize(frame, wide) for frame in crop(frames, centre, (int(wide[0] / zoom), int(wide[1] / zoom)))
    ]
    moments = offsets.max() + 1
    for _ in range(random.integers(1, 4) if random.random() < 0.25 else 0):
        layer = Layer.cut_from(frames[0], random, moments, np.exp(random.uniform(-1, 1.3)) * len(frames) / moments)
        frames = [layer.over(frame, offset) for frame, offset in zip(frames, offsets, strict=True)]
    if margin:
        speed = np.exp(random.uniform(-2, 1.6)) * len(frames) / moments
        path = wander(random, moments, speed, 4)[offsets] * [1, 0.6, 0.002, 0.001]
        middle = np.array(size) / 2
        for index, (x, y, growth, roll) in enumerate(path):
            linear = np.array([[1 + growth, -roll], [roll, 1 + growth]])
            matrix = np.c_[linear, middle + margin + (x, y) - linear @ middle]
            flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
            frames[index] = cv2.warpAffine(frames[index], matrix, size, flags=flags, borderMode=cv2.BORDER_REFLECT)
    colours = np.diag(np.exp(random.normal(0, 0.2) + random.normal(0, 0.1, 3)))[random.permutation(3)]
    frames = [cv2.transform(frame, colours) for frame in frames]
    if random.random() < 0.5:  # a sensor's grain, which also keeps a repeated frame from being an exact copy
        spread = int(random.integers(1, 4))
        grain = random.integers(-spread, spread + 1, (size[1] + len(frames), size[0], 3), np.int8)
        frames = [cv2.add(frame, grain[i : i + size[1]], dtype=cv2.CV_8U) for i, frame in enumerate(frames)]
    if random.random() < 0.25:
        quality = int(random.integers(60, 95))
        frames = [pictures.from_jpeg(pictures.to_jpeg(frame, quality)) for frame in frames]
    return frames
