import cv2
import numpy as np
import pytest
from scipy.io import savemat

from stochnet.core.errors import StochnetError
from stochnet.core.options import InputOptions
from stochnet.readers.poses import penn_action


def write_labels(root, **changes):
    x = np.full((4, 13), 200, np.uint8)
    x[1] = 100
    x[2, 5] = 1
    visibility = np.ones((4, 13), np.uint8)
    visibility[3] = 0
    labels = {"x": x, "y": x.astype(np.uint16), "visibility": visibility, "bbox": np.zeros((3, 4))}
    labels |= {"action": "squat", "train": -1, "dimensions": [240, 320, 4]}
    (root / "labels").mkdir()
    savemat(root / "labels/0007.mat", labels | changes)
    return root / "labels/0007.mat"


def test_integer_coordinates_hidden_joints_and_a_short_bbox(tmp_path):
    file = write_labels(tmp_path)
    for path in (tmp_path, file.parent, file):
        assert penn_action.recognises(path)
        [clip] = penn_action.read(path, InputOptions()).clips
        assert (clip.name, clip.label, clip.split, clip.fps, clip.size) == ("0007", "squat", "test", 30, (320, 240))
        [track] = clip.tracks
        assert track.frames.tolist() == [0, 1, 2, 3]
        assert (track.points[1] - track.points[0] == -100).all()
        assert np.isnan(track.points).all(axis=-1).sum(axis=1).tolist() == [0, 0, 1, 13]


def test_frames_beside_the_labels_become_the_video(tmp_path):
    write_labels(tmp_path)
    (tmp_path / "frames/0007").mkdir(parents=True)
    for number in range(1, 5):
        cv2.imwrite(str(tmp_path / f"frames/0007/{number:06}.jpg"), np.zeros((240, 320, 3), np.uint8))
    [clip] = penn_action.read(tmp_path, InputOptions()).clips
    assert (len(clip.video), clip.first_frame) == (4, 0)


def test_another_mat_file_is_refused(tmp_path):
    savemat(tmp_path / "other.mat", {"x": 1, "y": 2})
    with pytest.raises(StochnetError, match="lacks visibility"):
        penn_action.read(tmp_path / "other.mat", InputOptions())


def test_the_real_set_gives_the_check_values_of_its_protocol(real_data):
    clips = penn_action.read(real_data / "pose/penn_action", InputOptions()).clips
    errors = []
    for points in (clip.tracks[0].points for clip in clips if clip.split == "test"):
        for start in range(0, len(points) - 42, 15):
            window = points[start : start + 43 : 6]
            distances = np.linalg.norm(window[3:] - window[2], axis=-1)
            if np.isfinite(window[2, :, 0]).sum() >= 6 and np.isfinite(distances).any():
                errors.append(np.nanmean(distances))
    assert (len(clips), len(errors)) == (2326, 2449)
    assert np.mean(errors) == pytest.approx(19.268, abs=5e-4)
