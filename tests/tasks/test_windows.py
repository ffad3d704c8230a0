import numpy as np
import pytest

import stochnet
from stochnet.core.clip import Clip, Track
from stochnet.core.noise import Draws
from stochnet.core.options import InputOptions
from stochnet.media.video import write_video
from stochnet.runs.presets import configure, suited_to_split
from stochnet.runs.sources import open_data
from stochnet.store.splits import assign_splits
from stochnet.synthetic.crossings import crossings
from stochnet.tasks.frames import FramesTask
from stochnet.tasks.objects import ObjectsConfig, ObjectsTask


def line(frames, name="a", y=0.0):
    frames = np.array(frames)
    return Track(name, frames, np.stack([frames * 1.0, np.full(len(frames), y)], -1)[:, None])


def objects(tracks, **settings):
    return ObjectsTask(ObjectsConfig(history=2, horizon=2, glimpses=0, scale=1).updated(settings), [Clip("c", tracks)])


def test_under_a_benchmarks_protocol_no_window_holds_or_bridges_a_gap():
    for frames, settings, last_frames in (
        ([*range(6), *range(7, 11)], {}, [1, 2, 3, 8]),
        ([*range(7), *range(8, 30)], {"step_frames": 6}, [14, 15, 16, 17]),
    ):
        task = objects([line(frames)], unbroken=True, **settings)
        assert task.windows("all").frame.tolist() == task.training_windows("all").frame.tolist() == last_frames


def test_neighbours_are_the_nearest_that_are_there():
    task = objects(
        [line(range(4)), line(range(4), "far", 9), line(range(4), "near", -2), line([2, 3], "late", 1)], neighbours=1
    )
    assert task.inputs(task.windows("all")[:1])["neighbours"].tolist() == [[[[-1, -2, 1], [0, -2, 1]]]]


def test_the_target_leads_back_to_the_truth_and_augmentation_keeps_a_line_straight():
    task = objects([Track("a", np.arange(9), np.arange(9)[:, None, None] * [[3.0, -4.0]])], reverse=0.5, blind=0)
    windows = task.windows("all")
    batch = task.examples(windows)
    forecast = task.forecast(windows, batch, batch["target"][:, None], 2)
    np.testing.assert_allclose(forecast.points[:, 0], forecast.truth, atol=1e-5)
    batch = task.examples(windows, Draws(np.arange(len(windows), dtype=np.uint64)))
    np.testing.assert_allclose(batch["target"][:, :, 0], -batch["past"][:, :1, :2] * [[1], [2]], atol=1e-5)


def varied(task, count=4000):
    windows = task.windows("all")
    return task.examples(windows[np.full(count, len(windows) // 2)], Draws(np.arange(count, dtype=np.uint64)))


def test_half_of_the_examples_are_played_at_a_log_normal_pace():
    batch = varied(objects([line(range(40))], pace=0.3, zoom=0, blind=0))
    speed = batch["target"][:, 0, 0, 0]
    np.testing.assert_allclose(batch["past"][:, 0, 0], -speed, atol=1e-5)
    assert np.mean(speed == 1) == pytest.approx(0.5, abs=0.03)
    assert np.log(speed[speed != 1]).std() == pytest.approx(0.3, abs=0.02)


def test_swapped_axes_send_an_object_without_a_past_in_all_four_directions_alike():
    batch = varied(objects([line(range(9))], history=1, swap_axes=True, zoom=0))
    directions, counts = np.unique(batch["target"][:, 0, 0].round(), axis=0, return_counts=True)
    assert directions.tolist() == [[-1, 0], [0, -1], [0, 1], [1, 0]]
    assert counts / counts.sum() == pytest.approx([0.25] * 4, abs=0.03)


@pytest.mark.parametrize(("by", "augmented"), [("track", False), ("clip", True)])
def test_drone_varies_its_scenes_only_if_it_is_scored_on_others(by, augmented):
    dataset, given = crossings(scenes=4, walkers=6), {"zoom": 0.05}
    assign_splits(dataset, by)
    config = suited_to_split(configure("drone", settings=given), dataset, given)
    assert (config.mirror, config.swap_axes, config.zoom) == (augmented, augmented, 0.05)
    assert config.error == ("distance" if augmented else "velocity")


@pytest.fixture
def dot_video(tmp_path, monkeypatch):
    """An object moves down the picture, with a red dot 12 pixels ahead of it."""
    monkeypatch.chdir(tmp_path)
    frames = np.zeros((12, 200, 240, 3), np.uint8)
    for index, frame in enumerate(frames):
        frame[60 + 4 * index + 8 : 60 + 4 * index + 16, 96:104, 0] = 255
    (tmp_path / "gt.txt").write_text("".join(f"{i + 1},1,90,{50 + 4 * i},20,20,1,-1,-1,-1\n" for i in range(1, 12)))
    return write_video("dot.png", frames, 10), InputOptions(tracks=tmp_path / "gt.txt")


@pytest.mark.parametrize("exact", [True, False])
def test_glimpses_turn_with_the_object_in_a_source_and_in_its_store(dot_video, exact):
    task = ObjectsTask(
        ObjectsConfig(history=2, horizon=1, scale=1, glimpse_pixels=50), open_data(*dot_video, exact=exact).clips
    )
    for glimpse in task.inputs(task.windows("all"))["glimpses"]:
        assert np.argwhere(glimpse[..., 0] > 128).mean(0) == pytest.approx([24.5, 36.5], abs=1)


def test_frames_are_cropped_around_tracks_by_the_last_box(dot_video):
    config = configure("frames", settings={"crop_height": 30, "crop_width": 30, "history": 2}).updated(
        {"centred": True}
    )
    task = FramesTask(config, open_data(*dot_video, keep_frames=True).clips)
    before, last = task.source_frames(task.windows("all")[:1], -1, 0)[0]
    assert [np.flatnonzero(frame[:, 15, 0] > 128)[0] for frame in (before, last)] == pytest.approx([19, 23], abs=1)
    with pytest.raises(stochnet.StochnetError, match="--keep-frames"):
        FramesTask(config, open_data(*dot_video).clips)
