from collections import Counter

import numpy as np
import pytest

from stochnet.core.errors import StochnetError
from stochnet.core.options import InputOptions
from stochnet.media.video import write_picture, write_video
from stochnet.readers import videos

FRAME = np.zeros((16, 24, 3), np.uint8)


def make(root, *names):
    for name in names:
        if name.endswith((".jpg", ".png")):
            write_picture(root / name, FRAME)
        else:
            write_video((root / name).with_suffix(".tmp.mp4"), [FRAME] * 3, 12).rename(root / name)
    return root


def described(path):
    assert videos.recognises(path)
    return [(clip.name, clip.label, clip.group, clip.split) for clip in videos.read(path, InputOptions())]


def test_a_bare_video(tmp_path):
    path = make(tmp_path, "walk.mp4") / "walk.mp4"
    [clip] = videos.read(path, InputOptions())
    assert (clip.name, clip.size, clip.fps, len(clip.video)) == ("walk", (24, 16), 12, 3)
    assert videos.read(path, InputOptions(fps=7))[0].fps == 7


def test_a_folder_of_frames_is_one_clip(tmp_path):
    make(tmp_path, "take.1/1.png", "take.1/2.png")
    assert described(tmp_path / "take.1") == [("take.1", None, None, None)]


def test_class_and_split_folders(tmp_path):
    make(tmp_path, "Train/run/c10.mp4", "Train/run/c2.mp4", "Train/run/c2.jpg", "Train/run/c10.jpg", ".cache/x.mp4")
    make(tmp_path, "validation/jump/c/1.png", "validation/jump/c/2.png", "validation/logo.png", "d.mp4", "d.mov")
    (tmp_path / "Train/loop").symlink_to(tmp_path)
    assert described(tmp_path) == [
        ("d.mov", None, None, None),
        ("d.mp4", None, None, None),
        ("Train/run/c2", "run", None, "train"),
        ("Train/run/c10", "run", None, "train"),
        ("validation/jump/c", "jump", None, "val"),
    ]


def test_moseg_masks_are_not_frames(tmp_path):
    for folder in ("Trainingset/bear", "Trainingset/bear/GroundTruth", "Testset/cars", "Testset/cars/GroundTruth"):
        make(tmp_path, f"{folder}/1.jpg", f"{folder}/2.jpg")
    assert described(tmp_path) == [("Testset/cars", None, None, "test"), ("Trainingset/bear", None, None, "train")]


def test_ucf_lists_with_crlf_and_another_case(tmp_path):
    root = make(tmp_path / "UCF-101", *(f"HandstandPushups/v_HandStandPushups_g0{g}_c01.avi" for g in (1, 8)))
    (lists := tmp_path / "ucfTrainTestlist").mkdir()
    (lists / "testlist01.txt").write_bytes(b"HandstandPushups/v_HandstandPushups_g01_c01.avi\r\n")
    (lists / "trainlist01.txt").write_bytes(b"HandstandPushups/v_HandStandPushups_g08_c01.avi 37\r\n")
    for path in (tmp_path, root):
        assert [row[1:] for row in described(path)] == [
            ("HandstandPushups", "HandstandPushups/g01", "test"),
            ("HandstandPushups", "HandstandPushups/g08", "train"),
        ]


@pytest.mark.parametrize(
    ("title", "separator", "encoding"),
    [("", ",", "utf-8-sig"), ("My clips, 2024\n\n", ";", "cp1252"), ("", "\t", "utf-16")],
)
def test_a_listing_chooses_and_describes_the_clips(tmp_path, title, separator, encoding):
    make(tmp_path, "x/a.mp4", "b.mp4", "unlisted.mp4")
    text = "Path, Label ,group,split\r\nx\\a.mp4,wave,007,Validation\r\n\r\nb.mp4,,,\r\n"
    (tmp_path / "clips.csv").write_bytes((title + text.replace(",", separator)).encode(encoding))
    expected = [("x/a", "wave", "007", "val"), ("b", None, None, None)]
    assert described(tmp_path) == described(tmp_path / "clips.csv") == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("path\nb.mp4", "line 2: there is no video at 'b.mp4'"),
        ("path\na.mp4\na.mp4", "line 3: a.mp4 is listed twice"),
        ("path,split\na.mp4,tst", "line 2: the split 'tst'"),
        ("path,label\na.mp4,sit,down", "line 2: more cells"),
        ("file,label\na.mp4,sit", "no header with the column 'path'"),
        ("path\n", "lists no videos"),
    ],
)
def test_a_faulty_listing_is_told_with_its_line(tmp_path, text, message):
    (make(tmp_path, "a.mp4") / "clips.csv").write_text(text)
    with pytest.raises(StochnetError, match=message):
        described(tmp_path)


def test_an_unreadable_video_is_named(tmp_path):
    (make(tmp_path, "a.mp4") / "b.mp4").write_text("not a video")
    with pytest.raises(StochnetError, match=r"(?s)1 of the 2 videos.*b\.mp4"):
        described(tmp_path)


def test_tracks_with_a_still_are_not_videos(tmp_path):
    (make(tmp_path, "scene/reference.jpg") / "tracks.txt").touch()
    assert not videos.recognises(tmp_path)
    assert not videos.recognises(tmp_path / "tracks.txt")


def test_real_sets(real_data):
    assert Counter(row[3] for row in described(real_data / "video/weizmann64")) == {"train": 24, "val": 4, "test": 8}
    assert [row[3] for row in described(real_data / "video/ucf101")] == ["test"] * 16
