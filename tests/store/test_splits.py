"""Nothing is in two splits, training sees only its own, and a recording is known by its content."""

import dataclasses
import shutil
from pathlib import Path

import numpy as np
import pytest

import stochnet
from stochnet.core.clip import Clip, Dataset, Track
from stochnet.core.noise import Draws
from stochnet.core.registry import TASKS
from stochnet.media.video import write_video
from stochnet.readers.arrays import ArrayVideo
from stochnet.runs.presets import configure
from stochnet.store.leaks import leaks, trained_on
from stochnet.store.splits import SPLITS, assign_splits, period
from stochnet.synthetic.moving_layers import moving_layers
from stochnet.synthetic.poses import synthetic_poses

QUICK = {"steps": 2, "batch_size": 2, "validations": 1, "validation_examples": 2, "width": 4, "k": 2}
THIN = QUICK | {"encoder_width": 0.01, "encoder_stages": 0, "measured_flow": False, "history": 2}


def walkers(random, count, rows=40):
    return [Track(str(who), who + np.arange(rows), random.normal(1, 1, (rows, 1, 2)).cumsum(0)) for who in range(count)]


def random_data(random):
    """Clips of tracks or of video, some in groups, some with a given split, and some copies of others."""
    filmed, clips = random.random() < 0.4, []
    for number in range(random.integers(1, 12)):
        video = ArrayVideo(random.integers(0, 256, (40, 4, 4, 3), np.uint8), 10) if filmed else None
        clips.append(Clip(f"clip{number}", [] if filmed else walkers(random, random.integers(1, 5)), video=video))
    if len(clips) > 3 and random.random() < 0.5:
        for number, clip in enumerate(clips):
            clip.group = f"group{number // 2}"
    for number in range(random.integers(4)):
        original = clips[random.integers(len(clips))]
        renamed = [dataclasses.replace(track, id=f"{track.id}b") for track in original.tracks]
        clips.append(dataclasses.replace(original, name=f"copy{number}", tracks=renamed, group=None))
    if random.random() < 0.4:
        clips[0].split, clips[-1].split = "train", "test" if not clips[-1].group else None
    return Dataset("random", clips)


def contents(clips, split):
    """Every point and frame that a split holds, and its groups."""
    found = set()
    for clip in clips:
        for track in clip.tracks or [None]:
            if frames := period(clip, track, split):
                numbers, rows = (track.frames, track.points) if track else (np.arange(40), clip.video.frames)
                found |= {row.tobytes() for row in rows[(numbers >= frames[0]) & (numbers <= frames[1])]}
                found |= {clip.group} if clip.group and split != "val" else set()
    return found


@pytest.mark.parametrize("seed", range(60))
def test_no_point_frame_or_group_is_in_two_splits(seed):
    assign_splits(dataset := random_data(np.random.default_rng(seed)), seed=seed)
    train, val, test = (contents(dataset.clips, split) for split in SPLITS)
    assert test and not (train & val or train & test or val & test)
    assert not leaks(dataset.clips, trained_on(dataset.clips))


@pytest.mark.parametrize(("preset", "count"), [("tracks", 2), ("tracks", 20), ("pose", 1)])
def test_training_examples_do_not_depend_on_the_other_splits(preset, count):
    """Few tracks are split by time, which reversing, sliding and a change of pace must not reach past."""

    def batch(shift):
        clip = Clip("c", walkers(np.random.default_rng(0), count, 200))
        if preset == "pose":
            clip = dataclasses.replace(synthetic_poses(1, exercise=300).clips[0], video=None)
        assign_splits(Dataset("d", [clip]))
        for track in clip.tracks:
            stop = (period(clip, track, "train") or (0, -1))[1]
            track.points[track.frames > stop] += shift
        config = configure(preset, settings={"pace": 0.5} if preset == "pose" else {})
        task = TASKS[config.task].fitted(config, [clip]).seeing("train")
        windows = task.training_windows("train", stride=1)
        return task.examples(windows, Draws(np.arange(len(windows), dtype=np.uint64)))

    np.testing.assert_equal(batch(0), batch(50))


def test_an_excerpt_of_the_training_data_is_not_test_data(tiny, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (whole,) = walkers(np.random.default_rng(0), 1, 400)
    run = stochnet.train("tracks", [Clip("all", [whole])], settings=tiny)
    assert stochnet.evaluate(run)[0]["examples"] == 60 - 19
    early = Clip("early", [Track("other id", whole.frames[50:250], whole.points[50:250])])
    assert "was trained on" in stochnet.evaluate(run, [early])[0]["error"]


def test_a_video_is_known_by_its_content_and_frames(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder, clip in zip("ab", moving_layers(2, 60, (32, 32)).clips, strict=True):
        write_video(Path(folder, "one.mp4"), clip.video.read(), 10)
    run = stochnet.train("frames", "a/one.mp4", settings=THIN)
    for data in (None, "a/one.mp4", "b/one.mp4"):
        assert stochnet.evaluate(run, data, n=2)[0]["examples"] == 1
    Path("listed/test").mkdir(parents=True)
    shutil.copy("a/one.mp4", "listed/test/renamed.mp4")
    assert "was trained on" in stochnet.evaluate(run, "listed")[0]["error"]

    shutil.rmtree("data")
    shutil.copytree("a", "copy", copy_function=shutil.copyfile)
    for data in ("copy/one.mp4", "listed/test/renamed.mp4"):
        assert stochnet.train("frames", data, run, settings=THIN, resume=True) == run
    with pytest.raises(stochnet.StochnetError, match="other data"):
        stochnet.train("frames", "b/one.mp4", run, resume=True)


def test_a_group_that_is_given_two_splits_is_refused():
    clips = [
        Clip(split, walkers(np.random.default_rng(i), 3), group="g", split=split) for i, split in enumerate(SPLITS)
    ]
    with pytest.raises(stochnet.StochnetError, match="The group 'g' has train in the train split"):
        assign_splits(Dataset("d", clips))


@pytest.mark.parametrize(
    ("source", "unit"),
    [
        ("splits/groups", lambda clip: clip.group),
        ("splits/vgroups", lambda clip: clip.group),
        ("splits/dups", lambda clip: clip.name[:2]),
        ("mot/MOT17", lambda clip: clip.name.rpartition("-")[0]),
        ("mot/MOT17/train", lambda clip: clip.name.rpartition("-")[0]),
    ],
)
def test_groups_and_copies_on_disk_stay_in_one_split(cases, source, unit):
    splits = {}
    for clip in stochnet.read(cases / source):
        splits.setdefault(unit(clip), set()).update(
            [track.split or clip.split for track in clip.tracks] or [clip.split]
        )
    assert {len(each) for each in splits.values()} == {1}
    assert {"train", "val"} <= set.union(*splits.values())
