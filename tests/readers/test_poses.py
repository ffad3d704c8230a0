import json
import shutil

import numpy as np
import pytest
from cdflib.cdfwrite import CDF
from scipy.io import savemat

from stochnet.core.errors import StochnetError
from stochnet.core.options import InputOptions
from stochnet.media.video import write_video
from stochnet.readers import read_source
from stochnet.readers.table.people import match_people
from stochnet.skeletons import BODY_25, COCO_17, COCO_18, HALPE_26, POSETRACK_17

DEEPLABCUT = """\
scorer,net,net,net,net,net,net
bodyparts,Left Ear,Left Ear,Left Ear,Right Ear,Right Ear,Right Ear
coords,x,y,likelihood,x,y,likelihood
0,1.5,2.5,0.99,3.5,4.5,0.98
1,5.5,6.5,0.99,7.5,8.5,0.01
2,5.5,6.5,0.01,7.5,8.5,0.01
3,9.5,10.5,0.99,11.5,12.5,0.97
"""
MULTI_ANIMAL = """\
scorer,net,net,net,net,net,net,net,net,net
individuals,007,007,007,mouse2,mouse2,mouse2,single,single,single
bodyparts,snout,snout,snout,snout,snout,snout,corner,corner,corner
coords,x,y,likelihood,x,y,likelihood,x,y,likelihood
0,1.5,2.5,0.9,,,,50.5,50.5,1
1,3.5,4.5,0.9,20.5,30.5,0.9,50.5,50.5,1
"""
# Two people walk right, in changing order, and in frame 2 there is nobody.
LEFT_EDGES = {0: [100, 400], 1: [405, 105], 2: [], 3: [415, 115], 4: [120]}


def read(path):
    return read_source(path, InputOptions()).clips


def written(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content), "utf-8", newline="")
    return path


def person(left, joints):
    return [number for joint in range(joints) for number in (left + joint, 10 + 8 * joint, 0.9)]


def write_openpose(root, joints=25, key="pose_keypoints_2d"):
    for frame, lefts in LEFT_EDGES.items():
        people = [{"person_id": [-1], key: person(left, joints)} for left in lefts]
        written(root / f"walk_{frame:012}_keypoints.json", {"version": 1.3, "people": people})
    return root


def write_alphapose(root, joints=26):
    entries = [
        {"image_id": f"{frame}.jpg", "keypoints": person(left, joints), "idx": [0.0]}
        for frame, lefts in LEFT_EDGES.items()
        for left in lefts
    ]
    return written(root / "alphapose-results.json", entries)


def write_coco(root, track_id=lambda left: None):
    content = {
        "images": [
            {"id": 9 - frame, "file_name": f"a/{frame:03}.jpg", "width": 640, "height": 480} for frame in range(5)
        ],
        "annotations": [
            {"image_id": 9 - frame, "category_id": 1, "keypoints": person(left, 17), "track_id": track_id(left)}
            for frame, lefts in LEFT_EDGES.items()
            for left in lefts
        ],
        "categories": [{"id": 1, "name": "person", "keypoints": COCO_17.joints}],
    }
    return written(root / "walk.json", content)


def write_take(root, take="S5/TakingPhoto 1.54138969", poses=6, frames=0):
    subject, name = take.split("/")
    folder = root / subject / "MyPoseFeatures/D2_Positions"
    folder.mkdir(parents=True, exist_ok=True)
    values = (np.arange(64) + 100.0 * np.arange(poses)[:, None])[None]
    with CDF(folder / f"{name}.cdf") as file:
        layout = {"Variable": "Pose", "Data_Type": 45, "Num_Elements": 1, "Rec_Vary": True, "Dim_Sizes": [poses, 64]}
        file.write_var(layout, var_data=values)
    if frames:
        write_video(root / subject / f"Videos/{name}.mp4", np.zeros((frames, 32, 48, 3), np.uint8), 50)
    return root


def write_penn_action(root):
    numbers = np.full((3, 13), 9.0)
    labels = {"x": numbers, "y": numbers, "visibility": numbers, "action": "a", "train": 1, "dimensions": [20, 20, 3]}
    savemat(root / "0001.mat", labels, do_compression=True)
    return root


@pytest.mark.parametrize(
    ("write", "skeleton"),
    [
        (write_openpose, BODY_25),
        (lambda root: write_openpose(root, 18, "pose_keypoints"), COCO_18),
        (write_alphapose, HALPE_26),
        (lambda root: write_alphapose(root, 136), HALPE_26),
        (write_coco, COCO_17),
    ],
)
def test_people_in_changing_order_are_matched_and_a_frame_with_nobody_is_a_gap(tmp_path, write, skeleton):
    [clip] = read(write(tmp_path))
    assert (clip.skeleton, clip.first_frame) == (skeleton, 0)
    assert [track.frames.tolist() for track in clip.tracks] == [[0, 1, 3, 4], [0, 1, 3]]
    assert [track.points[:, 0, 0].tolist() for track in clip.tracks] == [[100, 105, 115, 120], [400, 405, 415]]
    assert clip.tracks[0].points[0, -1, 1] == 10 + 8 * (len(skeleton.joints) - 1)


def test_matching_never_depends_on_later_frames():
    rng = np.random.default_rng(0)
    body = rng.uniform(0, 50, (17, 2))
    poses = {frame: [body + rng.uniform(0, 80, 2) for _ in range(rng.integers(4))] for frame in range(40)}
    whole = {track.id: track for track in match_people(poses)}
    for track in match_people({frame: poses[frame] for frame in range(20)}):
        np.testing.assert_array_equal(track.points, whole[track.id].points[whole[track.id].frames < 20])


def test_someone_far_away_or_long_after_is_a_new_person():
    body = np.array([(0.0, 0.0), (0, 100)])
    tracks = match_people({0: [body], 1: [body + 300], 100: [body]})
    assert [track.frames.tolist() for track in tracks] == [[0], [1], [100]]


def test_names_do_not_depend_on_where_the_folder_is(tmp_path):
    write_openpose(tmp_path / "here/a")
    write_openpose(tmp_path / "here/b")
    shutil.copytree(tmp_path / "here", tmp_path / "deep/there")
    for folder in ("here", "deep/there"):
        assert [clip.name for clip in read(tmp_path / folder)] == ["a/walk", "b/walk"]


def test_coco_track_ids_are_kept_as_typed(tmp_path):
    [clip] = read(write_coco(tmp_path, lambda left: "007" if left < 200 else 3.0))
    assert ({track.id: len(track.frames) for track in clip.tracks}, clip.size) == ({"007": 4, "3": 3}, (640, 480))
    with pytest.raises(StochnetError, match=r"track 1 appears twice in 'a/000\.jpg'"):
        read(write_coco(tmp_path, lambda left: 1))


@pytest.mark.parametrize(
    "text",
    [
        DEEPLABCUT,
        "\ufeff" + DEEPLABCUT.replace("\n", "\r\n\r\n"),
        DEEPLABCUT.replace(",", ";").replace(".", ","),
        "Session A\n" + DEEPLABCUT.replace(",", "\t").upper(),
    ],
)
def test_deeplabcut_however_it_was_saved(tmp_path, text):
    [clip] = read(written(tmp_path / "mouse.csv", text))
    assert (clip.skeleton.joints, clip.skeleton.mirrored) == (("left_ear", "right_ear"), [1, 0])
    [track] = clip.tracks
    assert track.frames.tolist() == [0, 1, 3]
    np.testing.assert_array_equal(track.points[:2], [[(1.5, 2.5), (3.5, 4.5)], [(5.5, 6.5), (np.nan, np.nan)]])
    assert clip.dropped == {"joints of low confidence": 3}


def test_deeplabcut_with_several_animals(tmp_path):
    written(tmp_path / "cageDLC_resnet50_filtered.csv", MULTI_ANIMAL)
    written(tmp_path / "cageDLC_resnet50.csv", MULTI_ANIMAL)
    [clip] = read(tmp_path)
    assert (clip.name, clip.skeleton.joints) == ("cageDLC_resnet50", ("snout",))
    tracks = {track.id: track.points[:, 0].tolist() for track in clip.tracks}
    assert tracks == {"007": [[1.5, 2.5], [3.5, 4.5]], "mouse2": [[20.5, 30.5]]}


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", DEEPLABCUT.replace("\n3,", "\n1,"), "line 7: id 0 is in frame 1 twice"),
        ("a.csv", DEEPLABCUT.replace("likelihood", "z"), "3D points"),
        ("a.csv", DEEPLABCUT.replace("7.5", "seven", 1), "line 5: 'seven'"),
        ("a.csv", DEEPLABCUT.replace("bodyparts", "joints"), "no 'bodyparts' row"),
        ("alphapose-results.json", [], "lists nobody"),
        ("a.json", [{"image_id": "1.jpg", "keypoints": person(0, 21)}], "21 joints"),
        ("a.json", [{"image_id": "cat.jpg", "keypoints": person(0, 17)}], "no frame number"),
        ("a.json", '[{"image_id": "1.jpg",\n"keypoints": [1,', "line 2: cut off"),
        ("a.json", {"images": [], "annotations": [], "categories": [{"id": 1}]}, "no category has keypoints"),
        ("a_0_keypoints.json", {"people": []}, "Give their folder"),
    ],
)
def test_refusals_name_their_cause(tmp_path, name, content, cause):
    with pytest.raises(StochnetError, match=cause):
        read(written(tmp_path / name, content))


def test_human36m_takes(tmp_path):
    write_take(tmp_path, "S1/Photo.54138969", poses=4, frames=6)
    write_take(tmp_path, "S5/TakingPhoto 1.54138969", poses=6, frames=5)
    clips = read(tmp_path)
    assert [(clip.name, clip.label, clip.group, clip.split, len(clip.tracks[0].frames)) for clip in clips] == [
        ("S1/Photo.54138969", "Photo", "S1", "train", 4),
        ("S5/TakingPhoto 1.54138969", "Photo", "S5", "test", 5),
    ]
    clip = clips[0]
    assert (clip.fps, clip.size) == (50, (48, 32))
    assert clip.tracks[0].points[1, clip.skeleton.joints.index("left_shoulder")].tolist() == [134, 135]
    assert read(tmp_path / "S1")[0].name == clip.name


def test_a_corrupt_human36m_video_leaves_its_poses(tmp_path):
    write_take(tmp_path, "S11/Directions.54138969")
    written(tmp_path / "S11/Videos/Directions.54138969.mp4", "not a video")
    [clip] = read(tmp_path)
    assert (clip.video, len(clip.tracks[0].frames), clip.dropped) == (None, 6, {"damaged videos": 1})


@pytest.mark.parametrize(
    "write",
    [
        write_openpose,
        write_alphapose,
        write_coco,
        write_take,
        write_penn_action,
        lambda root: written(root / "a.csv", DEEPLABCUT),
        lambda root: written(root / "a.csv", MULTI_ANIMAL),
    ],
)
def test_damaged_files_give_clips_or_a_clear_error(tmp_path, write, monkeypatch):
    monkeypatch.setattr("stochnet.readers.poses.human36m.PARSING_SECONDS", 0.2)
    source = write(tmp_path)
    file = min(path for path in tmp_path.rglob("*") if path.is_file())
    whole, rng = file.read_bytes(), np.random.default_rng(0)
    for _ in range(150):
        at, length = rng.integers(len(whole)), rng.integers(1, 12)
        byte = rng.choice(list(b'0123456789-e,;"[]{}\n\x00\xff'))
        damaged = [whole[:at], whole[:at] + whole[at + length :], whole[:at] + bytes([byte]) + whole[at + 1 :]]
        file.write_bytes(damaged[rng.integers(3)])
        try:
            clips = read(source)
        except StochnetError:
            continue
        for track, joints in ((track, clip.skeleton.joints) for clip in clips for track in clip.tracks):
            assert track.points.shape == (len(track.frames), len(joints), 2)
            assert (np.diff(track.frames) > 0).all()
            assert not np.isinf(track.points).any()


def test_real_openpose(real_data):
    clips = read(real_data / "pose/formats/openpose_body25")
    lengths = {clip.name: [len(track.frames) for track in clip.tracks] for clip in clips}
    assert lengths == {"model/Model1-2": [121], "tall_man/tall_man": [135]}
    pose = clips[0].tracks[0].points[39]
    assert pose[0].tolist() == [607.826, 163.057]
    assert np.isnan(pose[BODY_25.joints.index("right_ear")]).all()


def test_real_alphapose(real_data):
    [clip] = read(real_data / "pose/formats/alphapose/alphapose-results.json")
    assert (clip.skeleton, clip.first_frame) == (HALPE_26, 1)
    assert [(track.frames[0], len(track.frames)) for track in clip.tracks] == [(1, 1234), (441, 76), (455, 54)]


def test_real_posetrack_is_read_and_real_coco_stills_are_refused(real_data):
    clips = read(real_data / "pose/formats/coco_annotations/test_posetrack18_val.json")
    assert [(clip.skeleton, len(clip.tracks)) for clip in clips] == [(POSETRACK_17, count) for count in (1, 2, 11)]
    assert clips[2].tracks[0].points[0, 0].tolist() == [401, 530]
    with pytest.raises(StochnetError, match="4 unrelated still pictures"):
        read(real_data / "pose/formats/coco_annotations/test_coco.json")


def test_real_deeplabcut(real_data):
    [clip] = read(real_data / "pose/formats/deeplabcut")
    joints = clip.skeleton.joints
    assert joints[clip.skeleton.mirrored[joints.index("earl")]] == "earr"
    assert clip.tracks[0].points.shape == (962, 25, 2)
    assert clip.tracks[0].points[0, 0] == pytest.approx([571.629, 128.822], abs=1e-3)
