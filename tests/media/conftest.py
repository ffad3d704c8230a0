from fractions import Fraction

import av
import cv2
import numpy as np
import pytest

B_FRAMES = {"x264-params": "keyint=10:bframes=3:b-adapt=0:scenecut=0"}


@pytest.fixture(scope="session")
def moving_frames():
    def make(count, width=64, height=48):
        texture = cv2.blur(np.random.default_rng(0).integers(0, 256, (height, width, 3), np.uint8), (5, 5))
        return [np.roll(texture, step, axis=1) for step in range(count)]

    return make


@pytest.fixture(scope="session")
def encode(moving_frames):
    """Writes a video with PyAV alone. `times` are in ticks, of which the header says there are `rate` a second."""

    def write(path, codec="libx264", options=B_FRAMES, times=range(40), rate=25, container_options=None):
        with av.open(str(path), "w", options=container_options or {}) as container:
            stream = container.add_stream(codec, rate, options=dict(options))
            stream.width, stream.height, stream.pix_fmt = 64, 48, "yuv420p"
            for time, picture in zip(times, moving_frames(len(times)), strict=True):
                frame = av.VideoFrame.from_ndarray(picture, format="rgb24")
                frame.pts, frame.time_base = int(time), 1 / Fraction(rate)
                container.mux(stream.encode(frame))
            container.mux(stream.encode())
        return path

    return write
