"""ultralytics, CVAT, SLEAP, DeepLabCut's HDF5 and Pose2Sim, on generated files; and every new format, damaged."""

import json
import os
import pickle
import signal
import time
import zipfile
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest

from stochnet.core.errors import StochnetError
from stochnet.media.video import write_video
from stochnet.readers.files import hdf5
from stochnet.skeletons import COCO_17, HALPE_26

FRAMES, SIZE = 6, np.array([320, 240])
CENTRES = np.array([[(40 + 80 * k + f, 60 + 50 * k + f / 2) for f in range(FRAMES)] for k in range(3)])
CORNERS = np.array([(-10, -20), (10, -20), (10, 20), (-10, 20)])
POSES = CENTRES[:, :, None] + [(0, 0), (0, 10)]  # [animal, frame, joint, 2]


def box(centre):
    return [*centre / SIZE, *[20, 40] / SIZE]


def keypoints(count, confidence):
    def shape(centre):
        joints = (centre + np.linspace([0, 0], [5, 15], count)) / SIZE
        return [*box(centre), *(np.c_[joints, np.full(count, 0.9)] if confidence else joints).ravel()]

    return shape


def turned(centre):
    return ((centre + CORNERS) / SIZE).ravel()


def mask(centre):
    return ((centre + np.r_[CORNERS, np.zeros((int(centre[0]) % 7, 2))]) / SIZE).ravel()


def write_labels(shape=box, confidence=False, ids=True, video="clip", folder="labels"):
    Path(folder).mkdir(parents=True, exist_ok=True)
    for frame in range(FRAMES):
        rows = [[2, *shape(CENTRES[k, frame]), *[0.87][:confidence], *[k + 1][:ids]] for k in range(3)]
        text = "".join(" ".join(f"{value:g}" for value in row) + "\n" for row in rows)
        Path(folder, f"{video}_{frame + 1}.txt").write_text(text)
    return Path(folder)


def write_clip(name="clip.mp4"):
    return write_video(Path(name), np.zeros((FRAMES + 1, 240, 320, 3), np.uint8), 25)


@pytest.mark.parametrize("confidence", [False, True])
@pytest.mark.parametrize("shape", [box, turned, mask, keypoints(17, True)])
def test_ultralytics_objects(here, shape, confidence):
    clip = here.clip(write_clip(), tracks=write_labels(shape, confidence))
    here.assert_three_objects(clip, FRAMES)
    assert (clip.first_frame, clip.tracks[0].id, clip.tracks[0].label, clip.units) == (1, "1", "2", "px")
    assert clip.tracks[0].boxes[0] == pytest.approx([20, 40], abs=1e-3)


@pytest.mark.parametrize("ids", [False, True])
@pytest.mark.parametrize("confidence", [False, True])
@pytest.mark.parametrize(("joints", "scored"), [(17, True), (17, False), (4, True), (6, False), (2, False)])
def test_ultralytics_keypoints(here, joints, scored, confidence, ids):
    write_clip()
    clip = here.clip(write_labels(keypoints(joints, scored), confidence, ids))
    here.assert_three_objects(clip, FRAMES)
    assert (len(clip.skeleton.joints), clip.skeleton == COCO_17) == (joints, joints == 17)


@pytest.mark.parametrize("confidence", [False, True])
def test_ultralytics_rows_without_an_id(here, confidence):
    tracked = here.clip(write_labels(confidence=confidence, ids=False))
    assert tracked.linked and [len(track.frames) for track in tracked.tracks] == [FRAMES] * 3
    write_labels(confidence=confidence)
    here.write("labels/clip_7.txt", "0 0.5 0.5 0.1 0.1" + " 0.3" * confidence)
    assert here.clip("labels").dropped == {"no id": 1}


def test_ultralytics_labels_of_several_videos(here):
    write_labels(video="a_1", folder="run/labels")
    write_labels(video="b", folder="run/labels")
    video = write_clip("run/b.mp4")
    found = [(clip.name, clip.units) for clip in here.read("run/labels").clips]
    assert found == [("a_1", "units"), ("b", "px")]
    here.assert_three_objects(here.clip(video, tracks="run/labels"), FRAMES)
    with pytest.raises(StochnetError, match="no frame number"):
        here.read("run/labels/b_1.txt")


def cvat(shape, by_image=False):
    def element(k, frame, extra):
        (x, y), outside = CENTRES[k, min(frame, FRAMES - 1)], int(frame == FRAMES)
        place = shape.format(x=x, y=y, l=x - 10, t=y - 20, r=x + 10, b=y + 20)
        return place.replace("@", f'{extra} outside="{outside}"')

    if by_image:
        shapes = [[element(k, frame, f'label="car" track_id="{k}"') for k in range(3)] for frame in range(FRAMES)]
        parts = [f'<image id="{frame}">{"".join(own)}</image>' for frame, own in enumerate(shapes)]
    else:
        shapes = [[element(k, frame, f'frame="{frame}"') for frame in range(FRAMES + 1)] for k in range(3)]
        parts = [f'<track id="{k}" label="car">{"".join(own)}</track>' for k, own in enumerate(shapes)]
    meta = "<meta><task><original_size><width>320</width><height>240</height></original_size></task></meta>"
    return f'<?xml version="1.0" encoding="utf-8"?>\n<annotations>{meta}{"".join(parts)}</annotations>'


BOX = '<box @ xtl="{l}" ytl="{t}" xbr="{r}" ybr="{b}"/>'
SKELETON = (
    '<skeleton @><points label="head" points="{x},{y}"/><points label="tail" outside="1" points="1,1"/></skeleton>'
)


@pytest.mark.parametrize(
    "text",
    [
        cvat(BOX),
        cvat(BOX, by_image=True),
        cvat('<points @ points="{x},{y}"/>'),
        cvat('<polygon @ points="{l},{t};{r},{t};{x},{b}"/>'),
        cvat('<ellipse @ cx="{x}" cy="{y}" rx="10" ry="20"/>'),
        cvat(SKELETON),
    ],
    ids=range(6),
)
def test_cvat(here, text):
    clip = here.table(text, "annotations.xml")
    here.assert_three_objects(clip, FRAMES)
    assert (clip.tracks[0].label, clip.size, clip.units) == ("car", (320, 240), "px")
    assert (clip.skeleton and clip.skeleton.joints) == (("head", "tail") if "skeleton" in text else None)


@pytest.mark.parametrize("entity", ['"car"', 'SYSTEM "other.txt"'])
def test_xml_entities_are_refused(here, entity):
    here.write("other.txt", "car")
    declaration = f"<!DOCTYPE annotations [<!ENTITY e {entity}>]>"
    with pytest.raises(StochnetError, match="DTD or entities"):
        here.table(cvat(BOX).replace("\n", declaration).replace("<meta>", "<meta>&e;"), "a.xml")
    write_table("plain.xlsx")
    with zipfile.ZipFile("plain.xlsx") as plain, zipfile.ZipFile("a.xlsx", "w") as book:
        for name in plain.namelist():
            book.writestr(name, plain.read(name).replace(b"<worksheet", declaration.encode() + b"<worksheet"))
    with pytest.raises(StochnetError, match="not a workbook"):
        here.read("a.xlsx")


def write_analysis(name="a.h5", axes=None, names=("a", "b", "c")):
    with h5py.File(name, "w") as file:
        points = POSES[: len(names) or 1]
        file.create_dataset("tracks", data=points if axes else points.transpose(0, 3, 2, 1), compression="gzip")
        if axes:
            file["tracks"].attrs["dims"] = json.dumps(axes)
        file["node_names"], file["track_names"] = np.array([b"head", b"tail"]), np.array(names, "S")
        file["edge_inds"] = [[0, 1]]
    return name


def write_project(name="a.slp", tracked=True):
    """Predictions, the first of which is wrong and was corrected by the user."""
    fields = ["instance_id", "instance_type", "frame_id", "track", "from_predicted", "point_id_start"]
    owners = [(k, frame) for frame in range(FRAMES) for k in range(3)]
    instances = [(n, 1, frame, k if tracked else -1, -1, 2 * n) for n, (k, frame) in enumerate(owners)]
    instances.append((len(owners), 0, 0, 0 if tracked else -1, 0, 0))
    points = np.rec.fromrecords(
        [(*joint, True) for k, frame in owners for joint in POSES[k, frame]], names="x,y,visible"
    )
    graph = {"nodes": [{"id": 1}, {"id": 0}], "links": [{"source": 1, "target": 0}]}
    with h5py.File(name, "w") as file:
        file["points"] = points[:2]
        points["x"][0] = 999
        file["pred_points"], file["instances"] = points, np.rec.fromrecords(instances, names=fields)
        file["frames"] = np.rec.fromrecords([(0, frame) for frame in range(FRAMES)], names="video,frame_idx")
        file["tracks_json"] = np.array([f'[0,"{name}"]' for name in "abc"], "S")
        metadata = {"skeletons": [graph], "nodes": [{"name": "tail"}, {"name": "head"}]}
        file.create_group("metadata").attrs.update(format_id=1.2, json=np.bytes_(json.dumps(metadata)))
    return name


def write_deeplabcut(name="aDLC.h5", animals=("a", "b", "c"), pickled=None):
    """As pandas writes its format "table"."""
    joints = [(joint, axis) for joint in ("head", "tail") for axis in ("x", "y", "likelihood")]
    columns = [("net", *animal, *joint) for animal in [[animal] for animal in animals] or [[]] for joint in joints]
    values = np.concatenate([POSES, np.ones((3, FRAMES, 2, 1))], -1).transpose(1, 0, 2, 3).reshape(FRAMES, -1)
    rows = np.zeros(FRAMES, [("index", "i8"), ("values_block_0", "f8", len(columns))])
    rows["index"], rows["values_block_0"] = range(FRAMES), values[:, : len(columns)]
    with h5py.File(name, "w") as file:
        group = file.create_group("df_with_missing")
        group.attrs.update(pandas_type=np.bytes_("frame_table"), info=np.bytes_(pickle.dumps(["bodyparts"], 0)))
        group["table"] = rows
        group["table"].attrs["values_block_0_kind"] = np.bytes_(pickled or pickle.dumps(columns, 0))
    return name


def write_fixed_deeplabcut(name="aDLC.h5"):
    """As pandas writes its format "fixed"."""
    columns = pd.MultiIndex.from_product([["net"], list("abc"), ["head", "tail"], ["x", "y", "likelihood"]])
    with h5py.File(name, "w") as file:
        group = file.create_group("df")
        group.attrs.update(pandas_type=np.bytes_("frame"), nblocks=1, block0_items_nlevels=4)
        for level, (names, codes) in enumerate(zip(columns.levels, columns.codes, strict=True)):
            group[f"axis0_level{level}"] = group[f"block0_items_level{level}"] = np.array(list(names), "S")
            group[f"block0_items_label{level}"] = codes
        group["axis1"] = np.arange(FRAMES)
        values = np.concatenate([POSES, np.ones((3, FRAMES, 2, 1))], -1)
        group["block0_values"] = values.transpose(1, 0, 2, 3).reshape(FRAMES, -1)
    return name


@pytest.mark.parametrize(
    ("write", "ids"),
    [
        (write_analysis, "abc"),
        (lambda: write_analysis(axes=["track", "frame", "node", "xy"]), "abc"),
        (lambda: write_analysis(names=()), "0"),
        (write_project, "abc"),
        (lambda: write_project(tracked=False), "012"),
        (write_deeplabcut, "abc"),
        (lambda: write_deeplabcut(animals=()), "0"),
        (write_fixed_deeplabcut, "abc"),
    ],
)
def test_hdf5_of_sleap_and_deeplabcut(here, write, ids):
    for clip in (here.clip(write()), here.clip(".")):
        assert ([track.id for track in clip.tracks], clip.skeleton.joints) == (list(ids), ("head", "tail"))
        np.testing.assert_array_equal([track.points for track in clip.tracks], POSES[: len(ids)])


def test_a_deeplabcut_folder_has_each_video_once(here):
    for name in ("aDLC.h5", "aDLC_filtered.h5", "bDLC_filtered.h5"):
        write_deeplabcut(name)
    assert [clip.name for clip in here.read(".").clips] == ["aDLC", "bDLC_filtered"]


def test_nothing_is_unpickled(here):
    class Toucher:
        def __reduce__(self):
            return Path.touch, (Path("touched").absolute(),)

    with pytest.raises(StochnetError, match="not plain text"):
        here.read(write_deeplabcut(pickled=pickle.dumps([Toucher()], 0)))
    assert not Path("touched").exists()


@pytest.mark.parametrize("kind", ["link", "soft link", "external", "virtual", "plugin", "absurd"])
def test_hdf5_that_points_elsewhere_is_refused(here, kind):
    write_analysis("other.h5")
    shape = (3, 2, 2, FRAMES)
    here.write("raw.bin", np.ones(shape).tobytes())
    with h5py.File(write_analysis(), "a") as file:
        del file["tracks"]
        if kind == "link":
            file["tracks"] = h5py.ExternalLink("other.h5", "tracks")
        elif kind == "soft link":
            file["elsewhere"], file["tracks"] = h5py.ExternalLink("other.h5", "/"), h5py.SoftLink("/elsewhere/tracks")
        elif kind == "external":
            file.create_dataset("tracks", shape, float, external="raw.bin")
        elif kind == "virtual":
            layout = h5py.VirtualLayout(shape, float)
            layout[:] = h5py.VirtualSource("other.h5", "tracks", shape)
            file.create_virtual_dataset("tracks", layout)
        elif kind == "plugin":
            file.create_dataset("tracks", shape, float, compression=32001, allow_unknown_filter=True)
        else:
            file.create_dataset("tracks", (3, 2, 2, 10**10), float, chunks=True)
    with pytest.raises(StochnetError, match=r"a\.h5 is refused: '"):
        here.read("a.h5")


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs a copy of the process")
@pytest.mark.parametrize("failure", [lambda file: os.kill(os.getpid(), signal.SIGKILL), lambda file: time.sleep(30)])
def test_hdf5_on_which_the_library_crashes_or_hangs_is_refused(here, monkeypatch, failure):
    monkeypatch.setattr(hdf5, "PATIENCE", 1)
    with pytest.raises(StochnetError, match=r"a\.h5 is cut off or damaged"):
        hdf5.read(Path(write_analysis()), failure)


def write_pose2sim():
    Path("cam01_json").mkdir()
    for frame in range(FRAMES):
        pose = [value for joint in range(26) for value in (40 + frame, 60 + 4 * joint, 0.9)]
        people = [{}, {"pose_keypoints_2d": [float("nan")] * 78}, {"pose_keypoints_2d": pose}]
        Path(f"cam01_json/cam01_{frame:06}.json").write_text(json.dumps({"version": 1.3, "people": people}))
    return "cam01_json"


def test_pose2sim(here):
    clip = here.clip(write_pose2sim())
    assert (clip.skeleton, [track.points[-1, 0].tolist() for track in clip.tracks]) == (HALPE_26, [[45, 60]])


def write_table(name):
    records = [{"frame": f, "id": k, "x": x, "y": y} for k in range(3) for f, (x, y) in enumerate(CENTRES[k])]
    writers = {
        ".parquet": pd.DataFrame.to_parquet,
        ".xlsx": pd.DataFrame.to_excel,
        ".json": lambda frame, name: frame.to_json(name, orient="records"),
    }
    writers[Path(name).suffix](pd.DataFrame(records), name)
    return name


def write_text(name, text):
    Path(name).write_text(text)
    return name


WITH_AN_END = {
    "parquet": lambda: write_table("a.parquet"),
    "xlsx": lambda: write_table("a.xlsx"),
    "json": lambda: write_table("a.json"),
    "cvat": lambda: write_text("a.xml", cvat(BOX)),
    "cvat skeletons": lambda: write_text("a.xml", cvat(SKELETON)),
    "sleap analysis": write_analysis,
    "sleap project": write_project,
    "deeplabcut": write_deeplabcut,
    "deeplabcut fixed": write_fixed_deeplabcut,
    "pose2sim": write_pose2sim,
}
KITTI = "".join(f"{f} 0 Car 0 0 -1.5 {30 + f} 40 {50 + f} 80 1.5 1.6 3.9 0.5 1.7 12 -1.5\n" for f in range(4))
BY_LINES = {
    "ultralytics": write_labels,
    "ultralytics keypoints": lambda: write_labels(keypoints(3, True), True),
    "ultralytics masks": lambda: write_labels(mask),
    "kitti": lambda: write_text("a.txt", KITTI),
    "wide": lambda: write_text("a.csv", "seconds,x1,y1,x2,y2,x3,y3\n0,1,2,3,4,5,6\n0.1,2,2,4,4,,\n0.25,3,2,5,4,7,6\n"),
    "long": lambda: write_text(
        "a.csv", "frame,id,joint,x,y,score\n0,1,a,1,2,1\n0,1,b,3,4,1\n1,1,a,2,2,1\n1,1,b,4,4,0\n"
    ),
    "dates": lambda: write_text("a.csv", "time,x,y\n31/01/2024 09:30:00,1,2\n31/01/2024 09:30:01,2,2\n"),
}


def first_file(source):
    return min(Path(source).iterdir()) if Path(source).is_dir() else Path(source)


@pytest.mark.parametrize("kind", WITH_AN_END)
def test_a_cut_file_is_refused(here, kind):
    source = WITH_AN_END[kind]()
    file = first_file(source)
    whole = file.read_bytes()
    for length in np.random.default_rng(0).integers(len(whole), size=15):
        file.write_bytes(whole[:length])
        with pytest.raises(StochnetError, match=file.name):
            here.read(source)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", [*WITH_AN_END, *BY_LINES])
def test_a_damaged_file_gives_sound_tracks_or_one_error(here, kind):
    source = (WITH_AN_END | BY_LINES)[kind]()
    file = first_file(source)
    whole, random = file.read_bytes(), np.random.default_rng(0)
    for _ in range(60):
        at, length = random.integers(len(whole)), random.integers(1, 12)
        scrap = random.choice(["-", "e9", "9" * 20, ",", " ", "\n", '"', "<", "{", "nan", "\x01", "\xff"]).encode(
            "latin-1"
        )
        damaged = [whole[:at], whole[:at] + whole[at + length :], whole[:at] + scrap + whole[at + len(scrap) :]]
        file.write_bytes(damaged[random.choice(3, p=[0.15, 0.15, 0.7])])
        try:
            clips = here.read(source).clips
        except StochnetError as error:
            assert Path(source).name in str(error)
            continue
        for clip in clips:
            assert clip.fps is None or 0 < clip.fps < np.inf
            for track in clip.tracks:
                assert track.points.shape == (len(track.frames), len(clip.skeleton.joints) if clip.skeleton else 1, 2)
                assert (np.diff(track.frames) > 0).all()
                assert not np.isinf(track.points).any()
