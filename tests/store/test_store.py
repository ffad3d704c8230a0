import os
from collections import Counter

import numpy as np

import stochnet
from stochnet.core.clip import Clip, Dataset, Track
from stochnet.core.options import InputOptions
from stochnet.media.video import write_picture
from stochnet.readers import read_source
from stochnet.readers.arrays import ArrayVideo
from stochnet.runs.sources import open_data
from stochnet.store.splits import assign_splits, period
from stochnet.store.store import SHORT_VIDEO, read_store, write_store


def test_a_store_gives_back_its_tracks_exactly(walks, walks_store):
    (stored,), (source,) = read_store(walks_store).clips, read_source(walks, InputOptions()).clips
    for kept, given in zip(stored.tracks, source.tracks, strict=True):
        np.testing.assert_equal((kept.id, kept.frames, kept.points), (given.id, given.frames, given.points))
    assert Counter(track.split for track in stored.tracks) == {"train": 41, "val": 7, "test": 12}


def clips(count, **fields):
    return [Clip(f"c{i}", [Track("a", np.arange(100), np.zeros((100, 1, 2)))], **fields) for i in range(count)]


def test_groups_stay_together_when_split_by_clip():
    dataset = Dataset("d", clips(40))
    for number, clip in enumerate(dataset.clips):
        clip.group = str(number % 10)
    assign_splits(dataset, "clip")
    assert len({(clip.group, clip.split) for clip in dataset.clips}) == 10
    assert Counter(clip.split for clip in dataset.clips) == {"train": 28, "val": 4, "test": 8}


def test_validation_comes_out_of_training_and_never_out_of_test():
    dataset = Dataset("d", [*clips(40, split="train"), Clip("held", split="test")])
    assign_splits(dataset)
    assert Counter(clip.split for clip in dataset.clips) == {"train": 36, "val": 4, "test": 1}


def test_a_lone_track_is_split_by_time():
    dataset = Dataset("d", clips(1))
    assign_splits(dataset)
    (clip,) = dataset.clips
    assert [period(clip, clip.tracks[0], split) for split in ("train", "val", "test")] == [(0, 69), (70, 84), (85, 99)]


def test_the_cache_is_reused_and_notices_changed_tracks_and_pictures(walks, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    source, picture = tmp_path / "walks.csv", write_picture(tmp_path / "scene.png", np.zeros((600, 600, 3), np.uint8))
    source.write_text(walks.read_text())
    options = InputOptions(background=picture)
    first = open_data(source, options).store
    written = first.stat().st_mtime_ns
    assert open_data(source, options).store.stat().st_mtime_ns == written

    stamp = source.stat()
    source.write_text(walks.read_text().replace(",007,", ",700,"))
    os.utime(source, ns=(stamp.st_atime_ns, stamp.st_mtime_ns))
    assert "700" in [track.id for track in open_data(source, options).clips[0].tracks]
    write_picture(picture, np.full((600, 600, 3), 200, np.uint8))
    assert open_data(source, options).clips[0].background().min() > 190


def test_prep_reports_what_it_kept_of_stanford_drone(real_data, tmp_path):
    facts = stochnet.info(stochnet.prep(real_data / "tracks/sdd", tmp_path / "drone.h5"))
    assert (facts["name"], facts["rows kept"], facts["dropped"]) == ("drone", 367_621, {"lost": 259_633})


def test_short_and_long_videos_keep_their_frames_in_order(tmp_path):
    def counting(name, first, count):
        frames = np.ones((count, 8, 8, 3), np.uint8) * ((first + np.arange(count)) % 250)[:, None, None, None]
        return Clip(name, video=ArrayVideo(frames.astype(np.uint8), 25), size=(8, 8), split="train")

    clips = [counting("a", 0, 3), counting("b", 50, SHORT_VIDEO + 7), counting("c", 200, 5)]
    write_store(Dataset("counting", clips), tmp_path / "store.h5")
    for given, kept in zip(clips, stochnet.read(tmp_path / "store.h5"), strict=True):
        np.testing.assert_allclose(np.array(list(kept.video.read()), int), given.video.frames, atol=1)


def test_read_splits_a_source_as_prep_does(walks, walks_store):
    (direct,), (stored,) = stochnet.read(walks), stochnet.read(walks_store)
    assert [(track.id, track.split) for track in direct.tracks] == [(track.id, track.split) for track in stored.tracks]


def test_a_source_has_the_fingerprint_that_the_first_release_gave_it(tmp_path):
    """Otherwise `--resume` would take a run's own data for other data."""
    (tmp_path / "a.csv").write_text("frame,id,x,y\n1,10,0,0\n2,10,1,1\n1,9,5,5\n2,9,6,6\n")
    assert read_store(stochnet.prep(tmp_path / "a.csv", tmp_path / "a.h5")).fingerprint == "4f7550f1758b3eef"
