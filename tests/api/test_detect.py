"""From a plain video to forecasts, through the commands."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import stochnet
from stochnet.core.clip import Clip, Track
from stochnet.core.options import InputOptions
from stochnet.core.tracks_csv import write_tracks
from stochnet.inference.inputs import places_to_look_at
from stochnet.media.video import open_video, write_video
from stochnet.perception.finding import ObjectFinder
from stochnet.readers.arrays import ArrayVideo
from stochnet.tasks.objects import ObjectsConfig

MOTION = "--detect", "motion"
METRES = "0.1 0 0\n0 -0.1 30\n0 0 1\n"


@pytest.fixture(scope="module")
def panning(lawn, tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("lawn") / "pan.mp4", lawn.frames(60, pan=2), 10)


def sampled(cli, *arguments):
    status, out, err = cli("sample", *arguments)
    assert status == 0, err
    return Path(out.splitlines()[0]).parent


@pytest.mark.parametrize("more", [(), ("--at", "every:1"), ("--at", "30,50", "--homography", "H.txt")])
def test_tracks_csv_reads_back_to_the_same_forecast(cli, panning, more):
    Path("H.txt").write_text(METRES)
    found = sampled(cli, panning, *MOTION, *more)
    again = sampled(cli, panning, "--tracks", found / "tracks.csv", *more)
    assert (found / "forecast.csv").read_text() == (again / "forecast.csv").read_text()
    assert (found / "futures.png").read_bytes() == (again / "futures.png").read_bytes()
    # Saved again by a spreadsheet, and without its video.
    pd.read_csv(found / "tracks.csv").to_csv("saved.csv", sep=";", decimal=",", index=False)
    first, alone = (stochnet.Forecast.load(each / "forecast.h5") for each in (found, sampled(cli, "saved.csv", *more)))
    np.testing.assert_allclose(alone.points, first.points, atol=1e-6)


def assert_a_cut_changes_nothing(cli, frames, cut, *options):
    whole, short = (write_video(f"{name}/clip.png", part, None) for name, part in (("a", frames), ("b", frames[:cut])))
    outputs = [sampled(cli, video, *options, "--at", "every:1") for video in (whole, short)]
    for name, column in (("tracks.csv", "frame"), ("forecast.csv", "last_frame")):
        longer, shorter = (pd.read_csv(folder / name) for folder in outputs)
        assert len(longer) > len(shorter) > 0
        pd.testing.assert_frame_equal(
            longer[longer[column] < cut].reset_index(drop=True), shorter, check_dtype=False, atol=1e-3
        )
    longer, shorter = (np.array(list(open_video(folder / "futures.mp4").read()), float) for folder in outputs)
    assert np.abs(longer[: len(shorter)] - shorter).mean() < 0.01
    at_the_end = [sampled(cli, whole, *options, "--at", cut - 1), sampled(cli, short, *options)]
    assert len({(folder / "forecast.csv").read_text() for folder in at_the_end}) == 1


def test_cutting_the_video_changes_nothing_up_to_the_cut(cli, lawn):
    frames = np.concatenate([lawn.frames(26, pan=2), lawn.frames(12)[:, ::-1]])
    assert_a_cut_changes_nothing(cli, frames, 24, *MOTION, "--fps", 10)


@pytest.mark.usefixtures("detector_file")
def test_nor_does_it_with_the_detector(cli, real_data):
    frames = list(open_video(real_data / "tracks/mot15/KITTI-17/video.mp4").read(10, 34))
    assert_a_cut_changes_nothing(cli, frames, 14, "--detect", "objects", "--fps", 10)


@pytest.mark.usefixtures("detector_file")
@pytest.mark.parametrize(("source", "first"), [("", 1), ("video.mp4", 0)])
def test_a_mot_sequence_keeps_its_frame_numbers(cli, real_data, source, first):
    path, at = real_data / "tracks/mot15/TUD-Campus" / source, ("--at", 20)
    found = sampled(cli, path, "--detect", "objects", "--classes", "person", *at)
    again = sampled(cli, path, "--tracks", found / "tracks.csv", *at)
    assert pd.read_csv(found / "tracks.csv").frame.min() == first
    assert set(pd.read_csv(found / "forecast.csv")["class"]) == {"person"}
    assert (found / "futures.png").read_bytes() == (again / "futures.png").read_bytes()


def test_forecasts_are_in_the_last_frames_pixels_without_the_cameras_motion(lawn):
    forecast = stochnet.load("tracks").sample(lawn.frames(60, pan=2), detect="motion", fps=10, at=[40, 59])
    early = forecast.take(forecast.frame == 40)
    early = early.take(np.argsort(early.past[:, -1, 0, 1]))
    for points, frame in ((early.past[:, -2], 36), (early.past[:, -1], 40), (early.truth[:, 1], 48)):
        np.testing.assert_allclose(points[:, 0], lawn.centres(frame) - (80, 0), atol=1.5)
    np.testing.assert_allclose((early.box[:, :2] + early.box[:, 2:]) / 2, early.past[:, -1, 0], atol=1e-6)


def test_the_camera_only_changes_the_view_of_a_forecast():
    frames, angles = np.arange(40), np.linspace(0, 0.3, 40)
    ground = np.column_stack([50 + 3 * frames, 100 + 0.02 * frames**2]) @ (1, 1j)
    factors, shifts = np.exp((1 + 1j) * angles), 5.0 * frames
    camera = np.array(
        [[[a.real, -a.imag, b], [a.imag, a.real, 0], [0, 0, 1]] for a, b in zip(factors, shifts, strict=True)]
    )

    def forecast(points, camera):
        track = Track("1", frames, np.stack([points.real, points.imag], -1)[:, None])
        return stochnet.load("tracks").sample([Clip("c", [track], fps=10, camera=camera)], at=30).points @ (1, 1j)

    seen = forecast((ground - shifts) / factors, camera)
    np.testing.assert_allclose(seen * factors[30] + shifts[30], forecast(ground, None), atol=0.01)


def test_the_homography_is_that_of_the_first_frame(cli, lawn):
    Path("H.txt").write_text(METRES)
    video = write_video("pan.mp4", lawn.frames(80, pan=2), 10)
    forecast = stochnet.load("tracks").sample(video, detect="motion", homography="H.txt")
    feet = lawn.centres(79)[:2] + np.array([0, 9])
    assert forecast.units == "m"
    np.testing.assert_allclose(sorted(forecast.past[:, -1, 0].tolist()), (feet * (0.1, -0.1) + (0, 30))[::-1], atol=0.3)


def test_sample_looks_only_as_far_back_as_the_model(lawn, monkeypatch):
    looked, update = [], ObjectFinder.update
    monkeypatch.setattr(ObjectFinder, "update", lambda self, *given: looked.append(given[1]) or update(self, *given))
    frames = np.concatenate([np.zeros((500, 240, 320, 3), np.uint8), lawn.frames(40)])
    assert len(stochnet.load("tracks").sample(frames, detect="motion", fps=10)) == 3
    assert looked[-1] == 53.9 and looked[0] > 33 and len(looked) < 130


@pytest.mark.parametrize("fps", [7, 25, 29.97, 60])
def test_a_memory_takes_a_few_frames_a_second_and_a_later_forecast_changes_none(fps):
    clip = Clip("c", video=ArrayVideo(np.zeros((5000, 1, 1, 3), np.uint8), fps), fps=fps)
    options, config = InputOptions(detect="objects"), ObjectsConfig(history=8, step_seconds=0.4)
    places = places_to_look_at(clip, np.array([2001]), options, config, 20)
    assert 19.5 < (2001 - places[0]) / fps <= 20 and np.diff(places).max() / fps < 0.35 and len(places) < 125
    assert np.diff(places[places > 2001 - 2.8 * fps]).max() / fps < 0.15
    both = places_to_look_at(clip, np.array([2001, 2006, 4999]), options, config, 20)
    assert both[both <= 2001].tolist() == places.tolist() and len(both) < 2 * 125


def test_prep_train_and_evaluate_find_the_same_tracks_once(cli, panning, tiny, monkeypatch):
    status, _, err = cli("prep", panning, *MOTION, "--preview", "check.png")
    assert status == 0 and "model-labelled" in err
    (stored,) = stochnet.read("data/pan.h5")
    assert stored.camera[50, 0, 2] == pytest.approx(100, abs=1)
    for track in stored.tracks:  # each patch is centred on its disc
        assert np.ptp(next(track.patches.read(20))[32, 32]) > 150

    run = stochnet.train("tracks", panning, history=2, horizon=2, settings=tiny, detect="motion")
    monkeypatch.setattr(ObjectFinder, "update", None)
    rows = stochnet.evaluate(run, panning, split="all", detect="motion")
    errors = {row["name"]: row["metrics"]["min_ade"] for row in rows}
    assert errors["constant-velocity"] < 0.2 * errors["still"]
    assert len(list(Path("data/cache").iterdir())) == 1


@pytest.mark.usefixtures("detector_file")
def test_the_cache_and_the_fingerprint_notice_the_options(cli, real_data, detector_file):
    video = write_video("dog.mp4", open_video(real_data / "video/street/handheld_dog.mp4").read(0, 4), 30)
    Path("H.txt").write_text(METRES)
    Path("other.onnx").write_bytes(detector_file.read_bytes() + b"\x32\x01x")  # with a doc_string
    same = {}, {"detect_model": detector_file}
    for options in (*same, {"classes": ["dog"]}, {"homography": "H.txt"}, {"detect_model": "other.onnx"}):
        (clip,) = stochnet.read(video, detect="objects", **options)
        assert (len(clip.tracks), clip.units) == (
            1 if "classes" in options else 2,
            "m" if "homography" in options else "px",
        )
        assert next(clip.video.read()).shape == (720, 1280, 3)
    assert len(list(Path("data/cache").iterdir())) == 4


def test_detect_poses_is_the_pose_model_and_its_tracks_read_back(cli, real_data, pose_file):
    video = write_video("jack.mp4", open_video(real_data / "video/weizmann64/jack/s04_jack.mp4").read(0, 12), 25)
    (named,), (fetched,) = stochnet.read(video, pose_model=pose_file), stochnet.read(video, detect="poses")
    assert len(list(Path("data/cache").iterdir())) == 1
    write_tracks(fetched, Path("tracks.csv"))
    (again,) = stochnet.read(video, poses="tracks.csv")
    assert again.skeleton == named.skeleton
    np.testing.assert_allclose(again.tracks[0].points, named.tracks[0].points, atol=1e-3)
    assert stochnet.read(video, tracks="tracks.csv")[0].tracks[0].boxes.shape == (12, 2)


def test_render_redraws_the_video_that_it_is_given(cli, panning, lawn):
    folder = sampled(cli, panning, *MOTION, "--at", "every:3")
    assert cli("render", folder, "--video", panning).out.split() == [str(folder / "forecast-overlay.mp4")]
    first, again = (list(open_video(folder / name).read()) for name in ("futures.mp4", "forecast-overlay.mp4"))
    np.testing.assert_array_equal(first, again)
    others = {
        "320x240 pixels": lawn.frames(60)[:, :200],
        "has 20 frames": lawn.frames(20),
        "not the one": lawn.frames(60),
    }
    for message, frames in others.items():
        assert message in cli("render", folder, "--video", write_video("other.mp4", frames, 10)).err
    assert "add --video" in cli("render", folder, "-o", "a.mp4").err
    assert "is an input" in cli("render", folder, "--video", panning, "-o", panning, "--overwrite").err


def test_only_its_own_tracks_csv_is_replaced(cli, panning):
    sampled(cli, panning, *MOTION, "-o", "out")
    sampled(cli, panning, "--tracks", "out/tracks.csv", "-o", "out", "--overwrite")
    assert Path("out/tracks.csv").exists()
    Path("out/tracks.csv").write_text("the user's")
    assert "never replaced" in cli("sample", panning, *MOTION, "-o", "out", "--overwrite").err
    assert Path("out/tracks.csv").read_text() == "the user's"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("still.mp4 --detect object", "Did you mean 'objects'"),
        ("still.mp4 --detect objects --classes persn", "Did you mean 'person'"),
        ("still.mp4 --detect objects", "yolox_nano.onnx is not in"),
        ("still.mp4 --detect motion", "found nothing"),
        ("still.mp4 --detect motion --at 50", "nothing at frame 50"),
        ("still.mp4 --detect motion --classes car", "knows no classes"),
        ("still.mp4 --detect motion --tracks t.csv", "leave out --tracks"),
        ("still.mp4 --detect-model t.csv", "goes with --detect"),
        ("still.mp4 --classes car", "no tracks with classes"),
        ("t.csv --detect motion --fps 10", "has none"),
        ("still --detect motion", "Give --fps"),
    ],
)
def test_what_cannot_work_is_refused(cli, monkeypatch, arguments, message):
    monkeypatch.setenv("STOCHNET_MODELS", "nowhere")
    for name in ("still.mp4", "still.png"):
        write_video(name, np.zeros((5, 64, 64, 3), np.uint8), 10)
    Path("t.csv").write_text("frame,id,x,y\n0,1,5,5\n1,1,6,6\n")
    status, _, err = cli("sample", *arguments.split())
    assert status == 2 and message in err
    assert not Path("forecasts").exists()


def test_files_and_functions_are_scored_in_the_view_of_a_moving_camera():
    frames, zooms = np.arange(100), np.linspace(1, 2, 100)
    ground = np.column_stack([50.0 + 3 * frames, 100.0 + frames])
    camera = np.array([np.diag([zoom, zoom, 1]) for zoom in zooms])
    clips = [Clip("c", [Track("1", frames, (ground / zooms[:, None])[:, None])], fps=10, camera=camera)]

    def straight(past, horizon, n):
        return past[:, -1:] + np.arange(1, horizon + 1)[:, None, None] * (past[:, -1:] - past[:, -2:-1])

    forecast = stochnet.load("tracks").sample(clips, n=1, at=40)
    forecast.points = forecast.truth[:, None]
    assert stochnet.evaluate(forecast, clips)[0]["metrics"]["min_ade"] < 1e-6
    assert stochnet.evaluate([straight, "tracks"], clips, split="all")[0]["metrics"]["min_ade"] < 1e-6


def test_a_forecast_is_not_scored_against_another_object_with_its_id():
    def clip(*heights):
        frames, boxes = np.arange(40), np.full((40, 2), 8.0)
        paths = (np.column_stack([3.0 * frames, np.full(40, height)])[:, None] for height in heights)
        return [Clip("a", [Track(str(number), frames, path, boxes) for number, path in enumerate(paths)], fps=2.5)]

    forecast = stochnet.load("tracks").sample(clip(10, 90), at=20)
    assert stochnet.evaluate(forecast, clip(11, 89))[0]["metrics"]["min_ade"] < 5
    assert "track '0' is another object" in stochnet.evaluate(forecast, clip(90, 10))[0]["error"]
