from fractions import Fraction

import av
import cv2
import numpy as np
import pytest

from stochnet.media.video import open_video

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

    def write(path, codec="libx264", options=B_FRAMES, times=range(40), rate=25, container_options=None, **tags):
        with av.open(str(path), "w", options=container_options or {}) as container:
            container.metadata.update(tags)
            stream = container.add_stream(codec, rate, options=dict(options))
            encoder = stream.codec_context
            encoder.width, encoder.height, encoder.pix_fmt = 64, 48, "yuv420p"
            for time, picture in zip(times, moving_frames(len(times)), strict=True):
                frame = av.VideoFrame.from_ndarray(picture, format="rgb24")
                frame.pts, frame.time_base = int(time), 1 / Fraction(rate)
                container.mux(stream.encode(frame))
            container.mux(stream.encode())
        return path

    return write


@pytest.fixture(scope="session")
def assert_seeks_like_plain_decoding():
    def check(path, count=None, stride=1):
        with av.open(str(path)) as container:
            expected = [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]
        video = open_video(path)
        assert len(video) == len(expected) == (count or len(expected))
        np.testing.assert_array_equal(list(video.read()), expected)
        for start in range(0, len(video), stride):
            np.testing.assert_array_equal(list(video.read(start, start + 3)), expected[start : start + 3])

    return check


@pytest.fixture(scope="session")
def frames_of():
    """All the frames at a path, once seeking has proved to give the same as reading in order."""

    def read(path):
        video = open_video(path)
        frames = np.array(list(video.read()))
        assert (frames.shape, frames.dtype) == ((len(video), *video.size[::-1], 3), np.uint8)
        for start in range(len(video)):
            np.testing.assert_array_equal(list(open_video(path).read(start, start + 2)), frames[start : start + 2])
        return frames

    return read
