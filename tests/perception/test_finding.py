import cv2
import numpy as np
import pytest

from stochnet.core.camera import moved
from stochnet.core.clip import Clip
from stochnet.core.options import InputOptions
from stochnet.media.video import open_video
from stochnet.perception.boxes import from_centres, iou
from stochnet.perception.camera import MOST_ZOOM, Camera
from stochnet.perception.finding import ObjectFinder, find_objects
from stochnet.perception.yolox import Detector
from stochnet.readers import read_source
from stochnet.readers.arrays import ArrayVideo

MOTION, NOTHING = InputOptions(detect="motion"), np.empty((0, 4))


def movers(frames, places=None):
    return find_objects(Clip("lawn", video=ArrayVideo(frames, 10), fps=10), MOTION, places)


def assert_follows_the_discs(clip, lawn, frame):
    tracks = [track for track in clip.steadied().tracks if len(track.frames) > 2]
    found = sorted((track.points[track.frames == frame][0, 0] for track in tracks), key=lambda point: point[1])
    np.testing.assert_allclose(found, lawn.centres(frame), atol=1.5)


def test_movers_are_found_and_a_fixed_camera_is_exactly_fixed(lawn):
    noise = np.random.default_rng(0).normal(0, 3, (40, 240, 320, 3))
    clip = movers((lawn.frames(40) + noise).clip(0, 255).astype(np.uint8))
    assert clip.camera is None
    assert_follows_the_discs(clip, lawn, 39)


def test_movers_are_found_under_a_pan_and_in_a_few_of_the_frames(lawn):
    clip = movers(lawn.frames(40, pan=2), np.arange(0, 40, 3))
    np.testing.assert_allclose(clip.camera[39], [[1, 0, 78], [0, 1, 0], [0, 0, 1]], atol=0.5)
    assert_follows_the_discs(clip, lawn, 39)


def test_a_change_of_exposure_and_a_shadow_are_no_movers(lawn):
    frames = lawn.frames(40).astype(float)
    for frame, picture in enumerate(frames):
        x, y = lawn.centres(frame)[1].astype(int)
        picture[y + 8 : y + 24, x - 8 : x + 8] *= 0.65
        picture *= 1 - 0.4 * np.clip((frame - 20) / 10, 0, 1)
    assert_follows_the_discs(movers(frames.astype(np.uint8)), lawn, 39)


@pytest.mark.parametrize("size", [(1, 1), (2, 300), (33, 17)])
def test_tiny_frames_give_nothing(size):
    frames = np.random.default_rng(0).integers(0, 256, (3, *size, 3), np.uint8)
    assert movers(frames).tracks == []


def film(lawn, matrices):
    """What cameras see that map their pixels to the ground by these matrices."""
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return [cv2.warpAffine(lawn.ground, each[:2], lawn.size, None, flags, cv2.BORDER_REFLECT) for each in matrices]


def test_shake_roll_zoom_and_a_slow_pan_are_measured(lawn):
    random, corners = np.random.default_rng(0), np.array([(0.0, 0), (320, 240)])
    shaky = [cv2.getRotationMatrix2D((160, 120), frame / 5, 1 - frame / 300) for frame in range(30)]
    shaky = [each + np.c_[np.zeros((2, 2)), random.normal(0, 3, 2) * bool(frame)] for frame, each in enumerate(shaky)]
    for matrices in (shaky, [np.array([[1, 0, frame / 5], [0, 1, 0]]) for frame in range(30)]):
        camera = Camera(lawn.size)
        found = [camera.update(frame, number / 10, NOTHING) for number, frame in enumerate(film(lawn, matrices))]
        np.testing.assert_allclose(moved(corners, found[-1]), moved(corners, matrices[-1]), atol=1.5)


def test_an_endless_zoom_does_not_blow_up(lawn):
    camera, cycle = Camera(lawn.size), film(lawn, [cv2.getRotationMatrix2D((160, 120), k, 0.98**k) for k in range(15)])
    for number in range(150):
        # A blank frame hides each return to the start.
        frame = cycle[number % 15] if number % 15 else np.zeros_like(cycle[0])
        matrix = camera.update(frame, number / 10, NOTHING)
    assert np.linalg.norm(matrix[:2, 0]) == pytest.approx(1 / MOST_ZOOM, abs=1e-4)
    np.testing.assert_allclose(moved(np.array([160.0, 120]), matrix), (160, 120), atol=5)


def test_a_large_passing_object_does_not_move_the_camera(lawn):
    camera = Camera(lawn.size)
    for number in range(30):
        frame = lawn.ground[:240, :320].copy()
        frame[40:200, 4 * number : 4 * number + 180] = 255 - lawn.ground[:160, 500:680]
        assert (camera.update(frame, number / 10, NOTHING) == np.eye(3)).all()


def test_cars_from_overhead_are_one_track_each(real_data):
    (clip,) = read_source(real_data / "video/open_licensed/intel/car-detection.mp4", InputOptions()).clips
    tracks = find_objects(clip, MOTION, np.arange(170, 238)).tracks
    assert sorted(np.sign(track.points[-1, 0, 1] - track.points[0, 0, 1]) for track in tracks) == [-1, 1]
    assert min(len(track.frames) for track in tracks) > 35


@pytest.mark.parametrize("zoom", [0.5, 1, 3])
def test_the_detector_finds_the_labelled_people_at_any_size(real_data, detector_file, zoom):
    (clip,) = read_source(real_data / "tracks/mot15/TUD-Campus", InputOptions()).clips
    truth = np.concatenate([from_centres(t.points[t.frames == 30, 0], t.boxes[t.frames == 30]) for t in clip.tracks])
    found = Detector(detector_file)(cv2.resize(clip.picture(30), None, fx=zoom, fy=zoom))
    people = found.boxes[(np.array(found.labels) == "person") & (found.scores > 0.5)]
    assert (iou(truth, people / zoom).max(1) > 0.6).sum() >= 4


@pytest.mark.usefixtures("detector_file")
@pytest.mark.parametrize(("classes", "labels"), [(None, ["dog", "person"]), ("Dog", ["dog"]), ("car", [])])
def test_classes_choose_what_is_reported(real_data, classes, labels):
    video = open_video(real_data / "video/street/handheld_dog.mp4")
    finder = ObjectFinder(video.size, InputOptions(detect="objects", classes=classes))
    reports = [finder.update(frame, number / 30) for number, frame in enumerate(video.read(0, 4))]
    assert sorted(reports[-1].labels) == labels
