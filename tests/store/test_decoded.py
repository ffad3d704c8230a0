import numpy as np
import pytest

from stochnet.core.errors import StochnetError
from stochnet.store.frame_cache import BUDGET_VARIABLE, KeptVideo, keep_decoded
from stochnet.synthetic.moving_layers import moving_layers


def test_frames_are_the_same_and_decoded_once(monkeypatch):
    (clip,) = moving_layers(clips=1, frames=6).clips
    source, frames = clip.video, list(clip.video.read())
    keep_decoded([clip])
    for start, stop in ((2, 4), (1, 5), (0, None), (5, 9)):
        np.testing.assert_array_equal(list(clip.video.read(start, stop)), frames[start:stop])
    monkeypatch.setattr(source, "read", None)
    np.testing.assert_array_equal(list(clip.video.read()), frames)
    with pytest.raises(ValueError, match="read-only"):
        next(clip.video.read())[0] = 0


def test_the_budget_bounds_what_is_kept(monkeypatch):
    clips = moving_layers(clips=3, frames=10, size=(100, 100)).clips
    monkeypatch.setenv(BUDGET_VARIABLE, "0.0007")
    keep_decoded(clips)
    assert [isinstance(clip.video, KeptVideo) for clip in clips] == [True, True, False]
    monkeypatch.setenv(BUDGET_VARIABLE, "plenty")
    with pytest.raises(StochnetError, match="must be a number"):
        keep_decoded(clips)
