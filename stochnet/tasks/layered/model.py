"""The inputs, examples and forecasts of the layered model."""

import math
from collections.abc import Iterator
from functools import cached_property, lru_cache, partial

import numpy as np

from ...core import pictures
from ...core.config import Shape
from ...core.forecast import PictureForecast
from ...core.parallel import CORES, ordered_map
from ...perception.layering import scenery
from ...perception.layering.layers import measure_layers
from ...perception.layering.rhythm import frames_to_read
from ...perception.optical_flow import measure_flow
from ...store.shared_examples import SharedExamples
from ...store.splits import SPLITS, period
from ..frame_forecast import picture_fields
from ..frame_reader import FrameReader
from ..task import Arrays, Batch, Windows
from . import footage, paths
from .forecast import LayeredForecast
from .scene import LAYERS, MeasuredScene
from .steadiness import steadied
from .truth import knot_weights, truth_of

Key = tuple[int, int, int]  # a window's clip, track and frame
FLOW_SIDE, AROUND_SIDE = 384, 512  # of the flows and the surroundings that a forecast keeps
JITTER = 0.1  # the noise on a layer's traits in training
KEPT_SCENES, KEPT_FLOWS = 40_000, 6000  # in training; they take about 30 kB and 80 kB each
AHEAD_BYTES = 2**28  # of frames that are held for the scenes that are measured ahead


class Layered:
    seconds, longest = 1.0, 120  # of the default horizon

    def __init__(self, reader: FrameReader, training_windows: int) -> None:
        self.reader, self.config = reader, reader.config
        self._variants = -(-self.config.scenes // max(1, training_windows))
        self._latest: dict[Key, MeasuredScene] = {}
        # Not of a method: that cycle would keep each sampled clip's frames until Python next collects its garbage.
        self._flow = lru_cache(KEPT_FLOWS)(partial(_measure_flow, reader))

    def scene(self, window: Windows) -> MeasuredScene:
        if (scene := self._latest.get(_key(window))) is None:
            scene = self._measure(*self._observed(window))
            self._latest = {_key(window): scene}
        return scene

    def measured_ahead(self, windows: list[Windows]) -> Iterator[Windows]:
        """Each window once its scene is measured. That is done on threads, and frames are still decoded in order."""
        frames = len(frames_to_read(self.config.frames_seen))
        pixels = max(math.prod(clip.video.size) for clip in self.reader.clips if clip.video is not None)
        # `ordered_map` is two scenes ahead for each thread, and a forecast reads its frames once more.
        threads = min(CORES, 8, AHEAD_BYTES // (2 * frames * 3 * pixels))
        if threads < 2:
            yield from windows
            return
        self.reader.cache.window = self.reader.span + 2 * threads * frames
        scenes = ordered_map(lambda observed: self._measure(*observed), map(self._observed, windows), threads)
        for window, scene in zip(windows, scenes, strict=True):
            self._latest = {_key(window): scene}
            yield window

    def _observed(self, window: Windows) -> tuple[list[np.ndarray], np.ndarray, float]:
        """The frames that a scene is measured on, how long ago they were, and their rate."""
        ago = frames_to_read(self.reader.known(window))
        return self.reader.read(window, -ago), ago, self.reader.fps(window)

    def _measure(self, frames: list[np.ndarray], ago: np.ndarray, fps: float) -> MeasuredScene:
        return MeasuredScene(measure_layers(self.reader.reduced(frames), ago, fps, LAYERS - 1, self.config.proof), fps)

    def inputs(self, window: Windows) -> Arrays:
        return self.scene(window).inputs()

    def example(self, window: Windows, random: np.random.Generator, augment: bool) -> Arrays:
        """Measuring takes far longer than a step of training, so a window has few variants, and they are kept."""
        example = self._example(_key(window), int(random.integers(self._variants)) if augment else 0)
        fps, traits = float(example.pop("fps")), example["traits"]
        mask = example["mask"] * knot_weights(fps, random)[:, None]
        if augment and self.config.augment:
            # Otherwise the network would know each kept scene by its traits, and learn its future by heart.
            traits = traits + JITTER * random.standard_normal(traits.shape, np.float32)
        return example | {"mask": mask, "traits": traits}

    @cached_property
    def _example(self) -> SharedExamples:
        room = min(KEPT_SCENES, self.config.steps * self.config.batch_size + self.config.validation_examples)
        return SharedExamples(self._make_example, self.config.shapes() | {"fps": Shape((), "float64")}, room)

    def _make_example(self, key: Key, variant: int) -> Arrays:
        config, stretch = self.config, _Stretch(self, key)
        random = np.random.default_rng([config.seed, variant, *(each % 2**32 for each in key)])
        shot = footage.varied_shot(stretch, config, random) if config.augment else footage.plain_shot(stretch)
        known = min(shot.known, config.frames_seen)
        if config.augment and random.random() < config.blind:
            known = min(known, round(0.7 * 40 ** random.random()))
        ago = frames_to_read(known)
        scene = MeasuredScene(measure_layers(shot.frames(ago), ago, shot.fps, LAYERS - 1, self.config.proof), shot.fps)
        return scene.inputs() | truth_of(scene, shot.follow) | {"fps": np.array(shot.fps)}

    def forecast(self, window: Windows, still: PictureForecast, inputs: Batch, output: np.ndarray) -> LayeredForecast:
        scene, last = self.scene(window), still.last[0]
        layers, whole = scene.layers, pictures.size_of(last)
        reduced = pictures.fitted(whole, self.config.side)
        left, top, right, bottom = box = np.round(layers.box * np.tile(np.divide(whole, reduced), 2)).astype(int)
        ago = frames_to_read(self.reader.known(window))[layers.rhythm.keys]
        frames = [frame[top:bottom, left:right] for frame in self.reader.read(window, -ago)]
        plate, background = scenery.without_movers(layers, frames), last.copy()
        background[top:bottom, left:right] = plate

        steps = steadied(scene, paths.at_every_step(output[0].astype(float), still.future_frame.shape[1]))
        enlarge = scenery.scaling(layers.past.size, pictures.size_of(plate))
        moves = enlarge @ affine_moves(scene, steps) @ np.linalg.inv(enlarge)
        flows = [pictures.scale_flow(flow, layers.past.size, pictures.size_of(plate)) for flow in scene.bends.flows]
        around = scenery.surroundings(layers, frames, plate)
        own = {
            "box": box,
            "background": background,
            "surroundings": pictures.resize(around, scenery.with_margin(pictures.fitted(reduced, AROUND_SIDE))),
            "owners": scenery.resized_labels(layers.owners, reduced),
            "residual": np.array(
                [pictures.resize(flow, pictures.fitted(reduced, FLOW_SIDE)) for flow in flows], np.float16
            ),
            "moves": moves[..., :2, :].astype(np.float32),
            "bends": steps[..., 5:].astype(np.float32),
        }
        return LayeredForecast(**picture_fields(still), **{name: array[None] for name, array in own.items()})


def affine_moves(scene: MeasuredScene, steps: np.ndarray) -> np.ndarray:
    """The network's output [n, LAYERS, T, CHANNELS] as matrices. A layer leans, moves, and is seen by the camera."""
    moves = np.tile(np.eye(3), (*steps.shape[:3], 1, 1))
    camera = paths.rigid_moves(scene.tracks[0], steps[:, 0])
    for number, (track, lean) in enumerate(zip(scene.tracks, scene.bends.leans, strict=True)):
        moves[:, number, :, :2] += steps[:, number, :, 4, None, None] * lean
        if number:
            moves[:, number] = paths.rigid_moves(track, steps[:, number]) @ moves[:, number]
        moves[:, number] = camera @ moves[:, number]
    return moves


class _Stretch:
    """The footage around a window. It ends with the window's split, so that training sees nothing of the others."""

    def __init__(self, model: Layered, key: Key) -> None:
        self.model, self.key, self.window = model, key, _window(key)
        clip, frame = model.reader.clips[key[0]], key[2]
        periods = filter(None, (period(clip, None, split) for split in SPLITS))
        end = next((stop for start, stop in periods if start <= frame <= stop), np.inf)
        self.fps, self.first = model.reader.fps(self.window), clip.first_frame - frame
        self.last = int(min(end, clip.first_frame + len(clip.video or ()) - 1)) - frame

    def frames(self, offsets: np.ndarray) -> list[np.ndarray]:
        return self.model.reader.reduced(self.model.reader.read(self.window, offsets))

    def flow(self, offset: int) -> np.ndarray:
        clip, track, frame = self.key
        # Whole frames are the same for all windows, which then share their flows. Crops are not.
        return self.model._flow((clip, track, frame + offset), 0) if track < 0 else self.model._flow(self.key, offset)


def _measure_flow(reader: FrameReader, key: Key, offset: int) -> np.ndarray:
    now, then = map(pictures.grey, reader.reduced(reader.read(_window(key), offset + np.arange(2))))
    half = (now.shape[1] + 1) // 2, (now.shape[0] + 1) // 2
    return pictures.resize(-measure_flow(then, now, finest=1), half).astype(np.float16)


def _key(window: Windows) -> Key:
    return int(window.clip[0]), int(window.track[0]), int(window.frame[0])


def _window(key: Key) -> Windows:
    return Windows(*np.array(key)[:, None])
