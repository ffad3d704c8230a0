"""Real tracks have gaps, are short, and come at uneven times."""

import json

import numpy as np
import pytest

import stochnet
from stochnet.core.clip import Clip, Track
from stochnet.core.noise import Draws
from stochnet.runs.presets import configure
from stochnet.tasks.moments import Moments
from stochnet.tasks.objects import ObjectsTask
from stochnet.tasks.pose import PoseTask


def line(frames, x=None):
    frames = np.array(frames)
    return Track("a", frames, np.stack([frames * 1.0 if x is None else x, 0 * frames], -1)[:, None])


def task_of(track, fps=None, times=None, **settings):
    config = configure("tracks", settings={"history": 3, "horizon": 2, "glimpses": 0, "scale": 1} | settings)
    return ObjectsTask(config, [Clip("c", [track], fps=fps, times=times)])


def test_a_short_gap_is_bridged_in_the_history_and_left_out_of_the_truth():
    task = task_of(line([0, 1, 2, 3, 5, 6, 7, 8]))
    windows = task.windows("all")
    assert windows.frame.tolist() == [3, 5, 6]  # frame 2 would end in the gap
    assert task.inputs(windows)["past"][1].tolist() == [[-2, 0, 1], [-1, 0, 1], [0, 0, 1]]
    still = task.standing(windows, 2)
    assert np.isnan(still.truth[0, 0]).all() and np.isnan(still.past[1, 1]).all()


@pytest.mark.parametrize(
    ("fps", "missing", "bridged"), [(None, 2, True), (None, 3, False), (30, 14, True), (30, 15, False)]
)
def test_a_gap_is_short_up_to_two_rows_or_half_a_second(fps, missing, bridged):
    task = task_of(line([*range(9), 9 + missing]), fps)
    assert task.inputs(task.windows_at(Moments()))["past"][0, :, 2].tolist() == [bridged, bridged, 1]


def test_no_later_row_reaches_a_forecast():
    model, random = stochnet.load("tracks"), np.random.default_rng(0)
    for _ in range(10):
        tracks = []
        for number in range(4):
            frames = np.flatnonzero(random.random(150) < random.uniform(0.5, 1))
            tracks.append(Track(str(number), frames, random.normal(1, 1, (len(frames), 1, 2)).cumsum(0)))
        now = int(random.choice(tracks[0].frames[40:-10]))
        cut = [Track(each.id, each.frames[each.frames <= now], each.points[each.frames <= now]) for each in tracks]
        whole, early = (model.sample([Clip("c", each, fps=25)], at=now) for each in (tracks, cut))
        np.testing.assert_array_equal(whole.points, early.points)


def test_a_short_track_trains_with_its_unknown_steps_masked():
    task = task_of(line(range(4)), horizon=5, reverse=0.5, slide=0.5)
    windows = task.training_windows("all")
    assert windows.frame.tolist() == [1, 2]
    assert task.examples(windows)["mask"][..., 0].tolist() == [[1, 1, 0, 0, 0], [1, 0, 0, 0, 0]]
    varied = task.examples(windows[np.arange(200) % 2], Draws(np.arange(200, dtype=np.uint64)))
    assert all(np.isfinite(array).all() for array in varied.values())
    assert varied["past"][:, -1, 2].all()


def test_steps_are_times_where_the_frames_are_uneven():
    """Something moves 10 units a second through a video of 50 and then 10 frames a second."""
    times = np.append(np.arange(100) / 50, 2 + np.arange(60) / 10)
    track = line(range(160), 10 * times)
    forecast = stochnet.load("tracks").sample([Clip("c", [track], fps=50, times=times)], at=[90, 104], horizon=3)
    assert forecast.future_frame.tolist() == [[102, 106, 110], [108, 112, 116]]
    np.testing.assert_allclose(forecast.past[1, -3:, 0, 0], [16, 20, 24])
    np.testing.assert_allclose(forecast.points[:, 0, -1, 0, 0], [30, 36], rtol=0.05)
    constant = stochnet.evaluate("tracks", [Clip("c", [track], fps=50, times=times)], split="all", horizon=3)[2]
    assert (constant["name"], constant["metrics"]["ade"]) == ("constant-velocity", pytest.approx(0, abs=1e-5))


def test_two_percent_of_missing_detections_cost_few_examples_and_no_accuracy(cases):
    whole, holed = (
        stochnet.evaluate("tracks", cases / f"gaps/drop{share}.csv", fps=25, split="all") for share in (0, 2)
    )
    assert whole[0]["examples"] == 4400
    assert holed[0]["examples"] > 4150
    for with_all, with_gaps in zip(whole, holed, strict=True):
        assert with_gaps["metrics"]["min_ade"] == pytest.approx(with_all["metrics"]["min_ade"], rel=0.05)


def test_short_tracks_train_and_what_is_not_scored_is_counted(cli, cases, tiny):
    clips = stochnet.read(cases / "gaps/short2.csv")
    task = ObjectsTask.fitted(configure("tracks"), clips)
    assert len(np.unique(task.training_windows("all").track)) == 160
    options = [f"--set={name}={value}" for name, value in tiny.items()]
    assert cli("train", "tracks", "--data", cases / "gaps/short2.csv", "-o", "run", *options).status == 0
    _, out, err = cli("evaluate", "run", "--split", "all", "--json")
    assert "100 of the 160 tracks in the data are too short to score" in err
    assert json.loads(out)[0]["examples"] == len(task.windows("all"))


def test_penn_actions_jumping_jacks_train(real_data):
    task = PoseTask.fitted(configure("pose"), stochnet.read(real_data / "pose/penn_action"))
    jacks = {index for index, clip in enumerate(task.clips) if clip.label == "jumping_jacks"}
    assert len(jacks & set(task.training_windows("all", stride=1).clip.tolist())) == len(jacks) == 112
