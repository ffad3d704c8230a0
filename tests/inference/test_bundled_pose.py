"""The bundled pose model's likely futures look like people."""

import dataclasses
from pathlib import Path

import numpy as np
import pytest

import stochnet
from stochnet.core.clip import Clip, Track
from stochnet.evaluation.point_metrics import point_metrics
from stochnet.media.video import open_video
from stochnet.runs.run import BUNDLED, BUNDLED_FILE
from stochnet.skeletons import CMU_15, PENN_ACTION
from stochnet.synthetic.poses import synthetic_poses
from stochnet.synthetic.restaging import restaged
from stochnet.synthetic.walkers import walkers_3d

ANKLES = [PENN_ACTION.joints.index(f"{side}_ankle") for side in ("left", "right")]


@pytest.fixture(scope="module")
def side_views():
    """Of simulated walkers, which it was not trained on. They are about 170 pixels tall."""
    clips = []
    for clip in walkers_3d(12).clips:
        [track] = clip.tracks
        clips.append(
            Clip(clip.name, [Track("0", track.frames, track.points[..., [0, 2]] * (100, -100))], CMU_15, fps=30)
        )
    forecast = stochnet.load("pose").sample(clips, at=list(range(15, 260, 15)))
    return forecast.top(1)


def travel(poses):
    return poses[:, -1, :, 0].mean(1) - poses[:, 0, :, 0].mean(1)


def test_a_walker_mostly_goes_on_walking(side_views):
    before = travel(side_views.past) / 0.4
    walking = np.abs(before) > 70
    after = travel(np.concatenate([side_views.past[:, -1:], side_views.points[:, 0]], axis=1))
    assert walking.sum() > 20
    assert (after[walking] / before[walking] > 0.5).mean() > 0.8


def test_standing_feet_stay(side_views):
    standing = np.ptp(side_views.past[:, :, ANKLES], axis=1).max((1, 2)) < 0.5
    slides = np.linalg.norm(side_views.points[:, 0] - side_views.past[:, -1:], axis=-1)[:, :, ANKLES].max((1, 2))
    assert standing.sum() > 10
    assert np.median(slides[standing]) < 4


def test_limbs_keep_about_their_lengths(side_views):
    assert point_metrics(side_views)["limb_error"].mean() < 5


def test_it_is_small():
    assert (BUNDLED / "pose" / BUNDLED_FILE).stat().st_size < 4e6


def test_restaged_motion_is_seeded_and_of_a_persons_size():
    takes = [clip.tracks[0].points for clip in walkers_3d(3).clips]
    first, again = ([restaged(takes, np.random.default_rng(seed), 2) for seed in range(40)] for _ in range(2))
    for poses, same in zip(first, again, strict=True):
        np.testing.assert_array_equal(poses, same)
    extents = [np.nanmax(np.nanmax(poses[0], 0) - np.nanmin(poses[0], 0)) for poses in first]
    assert 120 < np.median(extents) < 220


def test_several_people_are_also_drawn_together(cli):
    [clip] = synthetic_poses(1).clips
    [track] = clip.tracks
    pair = dataclasses.replace(clip, tracks=[track, Track("far", track.frames, track.points + np.array((400, 0)))])
    stochnet.load("pose").sample([pair]).save("pair.h5")
    assert cli("render", "pair.h5", "--view", "everyone", "-o", "pair.mp4").status == 0
    panel = next(open_video(Path("pair.mp4")).read())[40:440, :640].astype(int)
    coloured = np.flatnonzero((np.ptp(panel, axis=-1) > 100).any(0))
    assert coloured.min() < 200 and coloured.max() > 440 and not np.isin(320, coloured)


@pytest.mark.usefixtures("pose_file")
def test_a_video_needs_nothing_else(cli, real_data):
    video = real_data / "video/open_licensed/pose2sim/MultiPerson_cam01.mp4"
    assert cli("sample", video, "--detect", "poses", "--at", 25, "-o", "out").status == 0
    assert len(stochnet.Forecast.load("out/forecast.h5")) >= 2
    assert Path("out/futures.mp4").exists()
