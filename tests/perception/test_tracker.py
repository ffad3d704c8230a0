import pickle

import numpy as np
import pytest

from stochnet.perception.boxes import Detections, centres_of, from_centres, sizes_of
from stochnet.perception.tracker import Tracker

SIZE = np.array([20.0, 50])


def seen(centres, score=0.9, label="person"):
    centres = np.reshape(centres, (-1, 2)).astype(float)
    return Detections(from_centres(centres, SIZE), np.full(len(centres), score), [label] * len(centres))


def ids_of(tracker, detections, seconds, frame=None):
    """The id of each detection, or 0."""
    tracked, ids = tracker.update(detections, seconds, frame), np.zeros(len(detections.boxes), int)
    ids[tracked.detections] = tracked.ids
    return ids.tolist()


@pytest.mark.parametrize("rate", [30, 10, 4])
def test_people_who_cross_keep_their_ids_at_any_rate_and_with_dropped_frames(rate):
    tracker, random = Tracker(), np.random.default_rng(rate)
    times = np.arange(0, 6, 1 / rate)
    for time in times[(times == 0) | (random.random(len(times)) > 0.2)]:
        centres = np.array([(50 + 50 * time, 100), (350 - 50 * time, 104)]) + random.normal(0, 1, (2, 2))
        assert ids_of(tracker, seen(centres), time) == [1, 2]


@pytest.mark.parametrize(("hidden", "last_id"), [(1.5, 1), (3, 2)])
def test_an_id_outlasts_a_short_absence_only(hidden, last_id):
    tracker = Tracker()
    for time in np.arange(0, 6, 0.1):
        ids = ids_of(tracker, seen([] if 2 < time < 2 + hidden else [40 * time, 100]), time)
    assert ids == [last_id]


def test_weak_detections_continue_a_track_and_start_none():
    tracker = Tracker()
    assert ids_of(tracker, seen([100, 100]), 0) == [1]
    for frame in range(1, 20):
        assert ids_of(tracker, seen([(100 + 3 * frame, 100), (300, 100)], 0.25, "person"), frame / 10)[1] == 0
    assert ids_of(tracker, seen([160, 100], 0.25), 2) == [1]


def test_a_flash_and_a_post_are_not_reported():
    tracker = Tracker()
    assert ids_of(tracker, seen([]), 0) + ids_of(tracker, seen([300, 100]), 0.1) == [0]
    tracker, scores = Tracker(), [0.45, 0.5, 0.45, 0.65] * 10
    assert not any(ids_of(tracker, seen([100, 100], score), 1 + time / 10)[0] for time, score in enumerate(scores))


def test_colours_tell_apart_two_who_meet_unseen_and_turn_back():
    tracker = Tracker()
    for time in np.arange(0, 4, 0.1):
        frame, apart = np.zeros((200, 400, 3), np.uint8), round(10 + 20 * abs(time - 2))
        frame[:, 190 - apart : 210 - apart, 0] = frame[:, 190 + apart : 210 + apart, 2] = 220
        centres = [] if 1.5 < time < 2.5 else [(200 - apart, 100), (200 + apart, 100)]
        assert ids_of(tracker, seen(centres), time, frame) in ([], [1, 2])


def test_the_class_is_a_vote_within_its_group():
    tracker = Tracker()
    classes = ["truck", "car", "car", "car", "truck", "person"]
    reports = [tracker.update(seen([100, 100], label=label), time / 10).labels for time, label in enumerate(classes)]
    assert reports == [["truck"], ["truck"], ["car"], ["car"], ["car"], []]


def test_an_object_that_leaves_the_frame_keeps_its_size_and_speed():
    tracker, frame = Tracker(), np.zeros((200, 200, 3), np.uint8)
    for step in range(26):
        box = from_centres(np.array([[80.0 + 5 * step, 100]]), np.array([60, 40])).clip(0, 200)
        tracked = tracker.update(Detections(box, np.array([0.9]), ["car"]), step / 10, frame)
    np.testing.assert_allclose([*centres_of(tracked.boxes), *sizes_of(tracked.boxes)], [(205, 100), (60, 40)], atol=1)


def test_a_jolt_of_the_camera_changes_no_id():
    tracker = Tracker()
    for step in range(10):
        camera = np.array([[1, 0, 40.0 * (step > 5)], [0, 1, 0], [0, 0, 1]])
        tracked = tracker.update(
            detections := seen(np.array([(100, 100), (140, 100)]) - camera[:2, 2]), step / 25, None, camera
        )
        assert tracked.ids.tolist() == [1, 2]
        np.testing.assert_allclose(tracked.boxes, detections.boxes)


def test_memory_does_not_grow_as_objects_come_and_go():
    tracker, sizes = Tracker(), []
    for step in range(600):
        tracked = tracker.update(seen([1000 * (step // 5), 100]), step / 10)
        sizes.append(len(pickle.dumps(tracker)))
    assert tracked.ids.tolist() == [120]
    assert max(sizes[300:]) < 1.2 * max(sizes[:100])
