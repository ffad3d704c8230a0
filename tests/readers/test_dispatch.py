import os
import subprocess
import sys
from collections import Counter
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest
from PIL import Image

from stochnet.core.errors import StochnetError
from stochnet.core.options import InputOptions
from stochnet.media.video import write_picture, write_video
from stochnet.readers import read_source

PICTURE = np.zeros((48, 64, 3), np.uint8)
MOT = "2,1,30,20,4,8,1,-1,-1,-1\n3,1,32,20,4,8,1,-1,-1,-1\n"
XY = "0 1 10 20\n1 1 12 20\n"
INFO = "[Sequence]\nframeRate=7\nimWidth=64\nimHeight=48\n"
DRONE = "".join(f'0 10 10 14 20 {frame} 0 0 0 "Biker"\n' for frame in range(5))
FILM = object()  # four frames at 10 fps


@pytest.fixture
def make(tmp_path, monkeypatch):
    """Writes files, by their paths, into a fresh working directory."""
    monkeypatch.chdir(tmp_path)

    def make(files):
        for name, content in files.items():
            (path := Path(name)).parent.mkdir(parents=True, exist_ok=True)
            if content is FILM:
                write_video(path, [PICTURE] * 4, 10)
            elif content is PICTURE:
                write_picture(path, PICTURE)
            else:
                path.write_text(content)

    return make


def read(path, **options):
    return read_source(Path(path), InputOptions.given(**options))


def sequence(name):
    frames = {f"{name}/img1/{number:06}.jpg": PICTURE for number in (1, 2, 3)}
    return frames | {f"{name}/gt/gt.txt": MOT, f"{name}/det/det.txt": "1,-1,1,1,1,1,1\n", f"{name}/seqinfo.ini": INFO}


def test_tracks_on_a_video_take_its_name_size_and_rate(make):
    make({"walk.mp4": FILM, "found.txt": XY})
    dataset = read("walk.mp4", tracks="found.txt")
    (clip,) = dataset.clips
    assert (dataset.name, clip.name, clip.size, clip.fps, clip.units) == ("walk", "walk", (64, 48), 10, "px")
    assert read("walk.mp4", tracks="found.txt", fps=5).clips[0].fps == 5


def test_times_are_numbered_as_the_videos_frames(make):
    make({"walk.mp4": FILM, "found.csv": "t,id,x,y\n0.1,a,5,5\n0.3,a,6,6\n"})
    assert read("walk.mp4", tracks="found.csv").clips[0].tracks[0].frames.tolist() == [1, 3]


def test_tracks_that_end_one_frame_late_count_from_one(make):
    make({"walk.mp4": FILM, "found.txt": "1 1 10 20\n4 1 12 20\n"})
    assert read("walk.mp4", tracks="found.txt").clips[0].first_frame == 1


@pytest.mark.parametrize("source", ["MOT-02", "MOT-02/gt/gt.txt", "MOT-02/gt/.."])
def test_a_mot_sequence_brings_its_frames_and_rate(make, source):
    make(sequence("MOT-02"))
    (clip,) = read(source).clips
    assert (clip.name, clip.fps, clip.first_frame, len(clip.video), len(clip.tracks)) == ("MOT-02", 7, 1, 3, 1)


def test_a_trackers_output_replaces_a_sequences_truth(make):
    make(sequence("MOT-02") | {"mine.txt": MOT.replace(",1,3", ",9,3")})
    (clip,) = read("MOT-02", tracks="mine.txt").clips
    assert (clip.name, clip.fps, clip.tracks[0].id) == ("MOT-02", 7, "9")


def test_folders_of_sequences_leave_out_those_without_truth(make, caplog):
    make(sequence("mot/train/b10") | sequence("mot/train/b2") | {"mot/test/c/seqinfo.ini": INFO})
    assert [(clip.name, clip.split) for clip in read("mot").clips] == [("b2", "train"), ("b10", "train")]
    assert "without gt/gt.txt" in caplog.text


def test_names_are_unique_and_do_not_depend_on_the_folders_place(make, monkeypatch):
    make({f"own/{name}": XY for name in ("train/a.txt", "test/a.txt", "Val/day1/b.txt")} | {"own/README.txt": "Hello"})
    expected = {"train/a": "train", "test/a": "test", "day1/b": "val"}
    assert {clip.name: clip.split for clip in read("own").clips} == expected
    monkeypatch.chdir(Path("own").rename("moved"))
    assert {clip.name: clip.split for clip in read(".").clips} == expected
    assert read(".").name == "moved"


def test_videos_pair_with_track_files_of_their_name_and_the_rest_is_told(make, caplog):
    make({"own/a.mp4": FILM, "own/a.txt": XY, "own/b.mp4": FILM, "own/c.txt": XY, "own/notes.txt": "Sunny"})
    assert [(clip.name, clip.video is not None) for clip in read("own").clips] == [("a", True), ("c", False)]
    assert "b.mp4" in caplog.text
    assert "notes.txt" in caplog.text


def test_clips_csv_labels_and_splits_track_files(make):
    listing = "path,label,group,split\na.txt,walk,ann,test\nb.txt,run,bo,train\n"
    make({"own/a.txt": XY, "own/b.txt": XY, "own/clips.csv": listing})
    found = [(clip.name, clip.label, clip.group, clip.split) for clip in read("own").clips]
    assert found == [("a", "walk", "ann", "test"), ("b", "run", "bo", "train")]


def test_clips_csv_describes_folders_of_poses_too(make):
    frame = '{"people": [{"pose_keypoints_2d": %s}]}' % ([5, 5, 1] * 25)
    make({f"own/{take}/{take}_0_keypoints.json": frame for take in "abc"})
    make({"own/clips.csv": "path,group\na,ann\nb,ann\n"})
    assert [(clip.name, clip.group) for clip in read("own").clips] == [("a", "ann"), ("b", "ann")]


def test_the_copies_of_a_mot17_sequence_are_one_group(make):
    make(sequence("mot/MOT17-02-DPM") | sequence("mot/MOT17-02-SDP") | {"mot/MOT17-04-FRCNN.txt": MOT})
    assert [clip.group for clip in read("mot").clips] == ["MOT17-02", "MOT17-02", "MOT17-04"]


def test_an_unsettled_table_stops_a_folder_and_other_files_do_not(make):
    make({"own/a.txt": XY, "own/config.json": "{ // comment", "own/imu.csv": "t,gyro_x,gyro_y\n0,1,2\n1,1,2\n"})
    make({"own/forecast.csv": "track,last_frame,sample,frame,x,y\n1,1,0,2,5,5\n"})
    assert [clip.name for clip in read("own").clips] == ["a"]
    make({"own/b.txt": "0 1 5 5 1 1\n0 2 9 9 1 1\n1 1 6 5 1 1\n1 2 9 8 1 1\n"})
    with pytest.raises(StochnetError, match=r"b\.txt has 6 unnamed columns"):
        read("own")


def test_one_result_saved_twice_is_one_clip(make):
    make({"own/a.csv": "frame,x,y\n0,1,2\n", "own/a.json": '[{"frame": 0, "x": 1, "y": 2}]'})
    assert len(read("own").clips) == 1
    make({"own/a.csv": "frame,x,y\n0,1,3\n"})
    with pytest.raises(StochnetError, match="2 files for the clip 'a'"):
        read("own")


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_names_that_are_not_utf8_become_printable(make):
    name = os.fsdecode(b"caf\xe9")
    make({f"own/{name}.txt": XY, "film.mp4": FILM, f"films/{name}/.keep": ""})
    Path("film.mp4").rename(f"films/{name}/{name}.mp4")
    assert (read(f"own/{name}.txt").name, read("own").clips[0].name) == ("caf%E9", "caf%E9")
    (clip,) = read("films").clips
    assert (clip.name, clip.label, len(list(clip.video.read()))) == ("caf%E9/caf%E9", "caf%E9", 4)


def test_each_stack_in_a_folder_is_a_video(make):
    make({"own/.keep": ""})
    page = Image.fromarray(PICTURE)
    for name in "ab":
        page.save(f"own/{name}.tif", save_all=True, append_images=[page] * 2)
    assert [(clip.name, len(clip.video)) for clip in read("own").clips] == [("a", 3), ("b", 3)]
    make({"own/a.txt": XY})
    assert [(clip.name, len(clip.video), len(clip.tracks)) for clip in read("own").clips] == [("a", 3, 1)]


def test_a_clip_has_the_shape_of_its_videos_pixels(make):
    make({"wide.txt": XY})
    with av.open("wide.mp4", "w") as file:
        stream = file.add_stream("mpeg4", 10, width=64, height=48)
        stream.codec_context.sample_aspect_ratio = Fraction(2)
        for frame in [av.VideoFrame.from_ndarray(PICTURE, "rgb24") for _ in range(4)] + [None]:
            file.mux(stream.encode(frame))
    assert [read("wide.mp4", tracks=tracks).clips[0].pixel_aspect for tracks in (None, "wide.txt")] == [2, 2]


def test_stanford_drone_uses_a_video_where_there_is_one(make):
    for take in ("quad/video0", "quad/video1"):
        make({f"set/annotations/{take}/annotations.txt": DRONE, f"set/annotations/{take}/reference.jpg": PICTURE})
    make({"film.mp4": FILM, "set/videos/quad/video1/.keep": ""})
    Path("film.mp4").rename("set/videos/quad/video1/video.mov")
    dataset = read("set")
    still, filmed = dataset.clips
    assert (dataset.name, still.name, still.video, still.background().shape) == ("drone", "quad_0", None, (48, 64, 3))
    assert (len(filmed.video), filmed.fps, filmed.dropped) == (4, 30, {"after the video's end": 1})


def test_a_benchmark_with_an_unreadable_file_is_refused(make):
    make({"fold/train/biwi_hotel_train.txt": XY, "fold/test/biwi_eth.txt": XY})
    assert read("fold").name == "eth-ucy-eth"
    make({"fold/train/students001_train.txt": ""})
    with pytest.raises(StochnetError, match=r"students001_train\.txt is empty"):
        read("fold")


def test_a_background_and_homography_place_tracks_in_metres(make):
    make({"m.csv": "frame,id,x_m,y_m\n0,a,5,4\n", "scene.png": PICTURE, "H.txt": "0.1 0 0\n0 0.1 0\n0 0 1\n"})
    (clip,) = read("m.csv", background="scene.png", homography="H.txt").clips
    assert (clip.units, clip.size, clip.background().shape) == ("m", (64, 48), (48, 64, 3))
    assert clip.homography @ [50, 40, 1] == pytest.approx([5, 4, 1])


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ("nothing.txt", {}, "nothing.txt does not exist"),
        ("walk.mp4", {"tracks": "nothing.txt"}, "nothing.txt does not exist"),
        ("empty", {}, "empty holds no"),
        ("book.xls", {}, "Save it as xlsx or CSV"),
        ("walk.mp4", {"tracks": "large.txt"}, "x from 600 to 900 .* video is 64x48"),
        ("walk.mp4", {"tracks": "long.txt"}, "frame 0 to 99, but walk.mp4 has 4 frames"),
        ("walk.mp4", {"tracks": "fractions.txt"}, "fractions of the picture"),
        ("walk.mp4", {"tracks": "other/gt/gt.txt"}, "32x24, but walk.mp4 is 64x48"),
        ("walk.mp4", {"tracks": "m.csv"}, "in metres"),
        ("walk.mp4", {"tracks": "xy.txt", "poses": "xy.txt"}, "not both"),
        ("walk.mp4", {"poses": "xy.txt"}, "none of the pose formats"),
        ("walk.mp4", {"columns": "x=3"}, "--columns cannot apply"),
        ("walk.mp4", {"format": "mot"}, "--format mot cannot apply"),
        ("walk.mp4", {"background": "scene.png"}, "--background cannot apply"),
        ("walk.mp4", {"homography": "H.txt"}, "Give --tracks or --detect"),
        ("walk.mp4", {"tracks": "large.txt", "homography": "H.txt"}, "puts 100% of the positions"),
        ("walk.mp4", {"tracks": "m.csv", "homography": "xy.txt"}, "three rows of three numbers"),
        ("walk.mp4", {"tracks": "m.csv", "homography": "flat.txt"}, "no inverse"),
        ("xy.txt", {"tracks": "xy.txt"}, "--tracks goes with one video"),
        ("xy.txt", {"homography": "H.txt"}, "a video or --background"),
        ("xy.txt", {"background": "xy.txt"}, "not a picture"),
    ],
)
def test_what_does_not_fit_together_is_refused(make, source, options, message):
    make({"walk.mp4": FILM, "scene.png": PICTURE, "xy.txt": XY, "mot.txt": MOT, "empty/.keep": "", "book.xls": "PK"})
    make({"large.txt": "0 1 600 20\n1 1 900 20\n", "long.txt": XY + "99 1 5 5\n", "fractions.txt": "0 1 0.5 0.5\n"})
    make({"m.csv": "frame,id,x_m,y_m\n0,a,5,4\n", "H.txt": "1 0 0\n0 1 0\n0 0 1\n", "flat.txt": "1 1 1\n" * 3})
    make({"other/gt/gt.txt": MOT, "other/seqinfo.ini": INFO.replace("64", "32").replace("48", "24")})
    with pytest.raises(StochnetError, match=message):
        read(source, **options)


def test_a_bare_video_is_read_without_pandas(make):
    make({"walk.mp4": FILM})
    script = (
        "import sys, stochnet.readers as s, stochnet.core.options as o;"
        "print(s.read_source('walk.mp4', o.InputOptions(fps=5)).clips[0].fps, 'pandas' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "5.0 False\n"


def test_real_stanford_drone(real_data):
    dataset = read(real_data / "tracks/sdd")
    kept = sum(len(track.frames) for clip in dataset.clips for track in clip.tracks)
    dropped = sum((clip.dropped for clip in dataset.clips), Counter())
    assert (dataset.name, len(dataset.clips), kept, dropped) == ("drone", 20, 627_254 - 259_633, {"lost": 259_633})


@pytest.mark.parametrize(
    ("folder", "name", "fps", "units", "windows", "errors"),
    [
        ("sdd_trajnet", "sdd", 30, "px", 2829, (19.741, 40.049)),
        ("eth_ucy/eth", "eth-ucy-eth", 25, "m", 364, (1.075, 2.282)),
        ("eth_ucy/univ", "eth-ucy-univ", 25, "m", 24_334, (0.524, 1.165)),
    ],
)
def test_real_benchmarks_give_the_known_constant_velocity_error(real_data, folder, name, fps, units, windows, errors):
    dataset = read(real_data / "tracks" / folder)
    assert dataset.name == name
    assert {(clip.fps, clip.units, clip.background is None) for clip in dataset.clips} == {(fps, units, False)}
    tracks = [track.points[:, 0] for clip in dataset.clips if clip.split == "test" for track in clip.tracks]
    cut = np.array([track[start : start + 20] for track in tracks for start in range(len(track) - 19)])
    guess = cut[:, 7:8] + (cut[:, 7:8] - cut[:, 6:7]) * np.arange(1, 13)[:, None]
    distance = np.linalg.norm(guess - cut[:, 8:], axis=-1)
    assert len(cut) == windows
    assert (distance.mean(), distance[:, -1].mean()) == pytest.approx(errors, abs=1e-3)


def test_a_real_file_inside_a_benchmark_gets_its_scene_but_not_its_name(real_data):
    dataset = read(real_data / "tracks/eth_ucy/zara1/test/crowds_zara01.txt")
    (clip,) = dataset.clips
    assert (dataset.name, clip.fps, clip.units, clip.size) == ("crowds_zara01", 25, "m", (720, 576))
    assert clip.homography is not None
    with pytest.raises(StochnetError, match="Choose one"):
        read(real_data / "tracks/eth_ucy")


def test_real_pets_as_a_folder_and_as_a_video_with_tracks(real_data):
    folder = real_data / "tracks/pets09_s2l1"
    for (clip,) in (read(folder).clips, read(folder / "vtest.avi", tracks=folder / "gt/gt.txt").clips):
        assert (len(clip.video), clip.size, clip.fps, clip.first_frame) == (795, (768, 576), 7, 1)
        assert (len(clip.tracks), clip.dropped) == (19, {"flagged 0": 174})
