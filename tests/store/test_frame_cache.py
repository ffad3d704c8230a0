import numpy as np
import pytest

from stochnet.core.errors import StochnetError
from stochnet.store.frame_cache import BUDGET_VARIABLE, FrameCache
from stochnet.synthetic.moving_layers import moving_layers


def decoded_again(cache, clips, clip, places, monkeypatch):
    """The frames that the cache asks the video for."""
    asked, read = [], clips[clip].video.read
    with monkeypatch.context() as patch:
        patch.setattr(
            clips[clip].video, "read", lambda start, stop: asked.extend(range(start, stop)) or read(start, stop)
        )
        frames = cache.read(clip, places)
    np.testing.assert_array_equal(frames, np.array(list(read()))[places])
    return asked


def test_the_latest_frames_are_not_decoded_again(monkeypatch):
    clips = moving_layers(clips=1, frames=9).clips
    cache = FrameCache(clips, window=3)
    assert decoded_again(cache, clips, 0, [0, 0, 1, 2, 3], monkeypatch) == [0, 1, 2, 3]
    assert decoded_again(cache, clips, 0, [4, 3, 2, 1], monkeypatch) == [4]
    assert decoded_again(cache, clips, 0, [1], monkeypatch) == [1]


def test_the_budget_bounds_how_many_clips_are_kept_whole(monkeypatch):
    clips = moving_layers(clips=3, frames=10, size=(100, 100)).clips
    monkeypatch.setenv(BUDGET_VARIABLE, "0.0007")
    (cache := FrameCache(clips)).keep(range(3))
    for clip, again in enumerate([[], [], [2, 3]]):
        assert decoded_again(cache, clips, clip, [1, 2, 3], monkeypatch) == [1, 2, 3]
        assert decoded_again(cache, clips, clip, [2, 3], monkeypatch) == again
    monkeypatch.setenv(BUDGET_VARIABLE, "plenty")
    with pytest.raises(StochnetError, match="must be a number"):
        cache.keep(range(3))
