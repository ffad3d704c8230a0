"""The first paper's frame model: the next frame, as a flow that warps the last one."""

import dataclasses

import cv2
import numpy as np

from ..core import pictures
from .augmentation import frames as augmentation
from .frame_forecast import FrameForecast
from .frame_reader import FrameReader
from .motion import Motion, deferred_motion, describe_motion
from .task import Batch, Windows


class FramesBatch(Motion, total=False):
    frames: np.ndarray  # the last ones, stacked by channel
    target: np.ndarray  # the next frame
    unit: np.ndarray  # what one level of error counts for in the loss


class OneStep:
    """The inputs, examples and forecasts of the flow network, and of a plug-in's."""

    seconds, longest = 1 / 3, 30  # of the default horizon. Only its first step is learned, and bodies soon bend

    def __init__(self, reader: FrameReader) -> None:
        self.reader, self.config = reader, reader.config

    def inputs(self, window: Windows) -> FramesBatch:
        past = self.reader.reduced(self.reader.read(window, np.arange(1 - self.reader.known(window), 1)))
        return self._describe(np.array(past), finest=0)  # full resolution finds small things

    def example(self, window: Windows, random: np.random.Generator, augment: bool) -> FramesBatch:
        config, clip = self.config, self.reader.clips[window.clip[0]]
        offsets = augmentation.frame_offsets(self.reader.known(window) + 1, config.imitate if augment else 0, random)
        # Extra frames are taken from before the window, so none comes from the later, held-out part of a video.
        if window.frame[0] + 1 - offsets.max() < clip.first_frame:
            offsets = np.arange(len(offsets))
        frames = self.reader.reduced(self.reader.read(window, offsets - offsets.max() + 1))
        cropped = augmentation.training_crop(frames, offsets, self.reader.crop, config if augment else None, random)
        past, unit = cropped[:-1], 0.1
        if config.measured_flow and len(past) > 1:
            # Errors count relative to how much the picture has been changing, as they do in a mean of decibels.
            unit = (cv2.norm(past[1:].ravel(), past[:-1].ravel(), cv2.NORM_L2SQR) / past[1:].size + 16) ** -0.5
        if augment and random.random() < config.blind:
            past = past[-random.integers(1, len(past) + 1) :]
        example = self._describe(past, finest=0 if config.fine_flow else 1)
        example["target"], example["unit"] = cropped[-1], np.array(unit, np.float32)
        return example

    def _describe(self, past: np.ndarray, finest: int) -> FramesBatch:
        """The network's inputs from the frames that are known. The oldest stands in for those that are not."""
        frames = pictures.by_channel(past[np.maximum(np.arange(-self.config.stacked_frames, 0) + len(past), 0)])
        return {"frames": frames, **describe_motion(past, finest)} if self.config.measured_flow else {"frames": frames}

    def forecast(self, window: Windows, still: FrameForecast, inputs: Batch, output: np.ndarray) -> FrameForecast:
        zoom = np.divide(still.last.shape[2:0:-1], inputs["frames"].shape[2:0:-1]).astype(np.float32)
        deferred = None
        if self.config.measured_flow:
            deferred = (deferred_motion(inputs["candidates"], output) * zoom).astype(np.float16)
        return dataclasses.replace(still, flow=(output * zoom).astype(np.float16), deferred=deferred)
