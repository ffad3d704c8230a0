"""Frames must go as soon as a forecast is made. Python collects cycles by their number, however much they hold."""

import gc
from pathlib import Path

import pytest

import stochnet
from stochnet.core.clip import Clip
from stochnet.synthetic.poses import synthetic_poses

RUNS = Path(__file__).parents[1] / "fixtures/version-2"


def clips_left_by(forecast):
    def clips():
        return sum(issubclass(type(each), Clip) for each in gc.get_objects())

    forecast()  # loads the network
    gc.disable()
    try:
        before = clips()
        forecast()
        return clips() - before
    finally:
        gc.enable()


def test_a_stream_keeps_no_clip_of_its_pictures(lawn):
    stream, frames = stochnet.load(RUNS / "objects").stream(10), enumerate(lawn.frames(2))

    def update():
        frame, picture = next(frames)
        assert len(stream.update(frame, [1, 2, 3], points=lawn.centres(frame), picture=picture)) == 3

    assert clips_left_by(update) == 0


@pytest.mark.parametrize("run", ["frames", RUNS.with_name("version-1") / "frames"], ids=["layered", "flow"])
def test_a_sampled_video_is_let_go(run, lawn):
    model = stochnet.load(run)
    assert clips_left_by(lambda: model.sample(lawn.frames(8), 2, horizon=2)) == 0


@pytest.mark.parametrize(("run", "options"), [("joints", {}), ("pose", {}), ("pose", {"video_run": RUNS / "video"})])
def test_sampled_people_are_let_go(run, options):
    model = stochnet.load(RUNS / run)
    assert clips_left_by(lambda: model.sample(synthetic_poses(1).clips, 2, at=20, **options)) == 0
