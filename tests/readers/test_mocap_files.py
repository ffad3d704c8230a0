"""Files of bodies in three dimensions: BVH, TRC, NumPy's, tables and Human3.6M."""

import io
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from cdflib.cdfwrite import CDF
from scipy.spatial.transform import Rotation

import stochnet
from stochnet.core.errors import StochnetError
from stochnet.media.video import write_picture, write_video
from stochnet.readers.poses.human36m import USUAL_JOINTS
from stochnet.skeletons import BLAZEPOSE_33, CMU_15, COCO_17, HUMAN36M_17, HUMANEVA_15
from stochnet.store.splits import assign_splits
from stochnet.synthetic.walkers import walkers_3d

TAKES = np.stack([clip.tracks[0].points for clip in walkers_3d(6, seconds=2, seed=1).clips]).round(5)
WALK = TAKES[0]
CENTRED = (WALK - WALK[:, :1])[:, [CMU_15.joints.index(joint) for joint in HUMANEVA_15.joints]]
HUMANEVA_NAMES = ["pelvis", "thorax", *(side + name for side in "lr" for name in ("sho", "elb", "wri"))]
HUMANEVA_NAMES += [*(side + name for side in "lr" for name in ("hip", "kne", "ank")), "head"]


def bvh(order="ZXY", rows=((1, 2, 3, 0, 0, 0, 0, 0, 0),) * 2):
    turns = " ".join(f"{axis}rotation" for axis in order)
    return f"""HIERARCHY
ROOT Hips
{{
  OFFSET 0 0 0
  CHANNELS 6 Xposition Yposition Zposition {turns}
  JOINT Helper
  {{
    OFFSET 0 0 0
    CHANNELS 0
    JOINT Upper Back {{
      OFFSET 0 5 1
      CHANNELS 3 {turns}
      End Site
      {{
        OFFSET 2 3 0
      }}
    }}
  }}
}}
MOTION
Frames: {len(rows)}
Frame Time: .0166667
""" + "".join(" ".join(map(str, row)) + "\n" for row in rows)


def trc(poses=WALK, names=CMU_15.joints, rate=30):
    lines = [
        "PathFileType\t4\t(X/Y/Z)\twalk.trc",
        "DataRate\tCameraRate\tNumFrames\tNumMarkers\tUnits\tOrigDataRate\tOrigDataStartFrame\tOrigNumFrames",
        f"{rate}\t{rate}\t{len(poses)}\t{len(names)}\tmm\t{rate}\t1\t{len(poses)}",
        "Frame#\tTime\t" + "\t\t\t".join(names),
        "\t\t" + "\t".join(f"{axis}{number + 1}" for number in range(len(names)) for axis in "XYZ"),
        "",
    ]
    for frame, pose in enumerate(1000 * poses):
        cells = ["" if np.isnan(value) else f"{value:.2f}" for value in pose.ravel()]
        lines.append("\t".join([str(frame + 1), f"{frame / 30:.3f}", *cells]))
    return "\n".join(lines) + "\n"


def npy(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


def npz(**arrays):
    np.savez_compressed(file := io.BytesIO(), **arrays)
    return file.getvalue()


def long_table(poses, names):
    rows = [
        (frame, "a", name, *point) for frame, pose in enumerate(poses) for name, point in zip(names, pose, strict=True)
    ]
    return pd.DataFrame(rows, columns=["frame", "id", "joint", "x", "y", "z"])


def wide_table(poses, names, pattern="{joint}_{axis}"):
    columns = [pattern.format(joint=name, axis=axis) for name in names for axis in "xyz"]
    return pd.DataFrame(poses.reshape(len(poses), -1), columns=columns).rename_axis("frame").reset_index()


@pytest.mark.parametrize(
    ("file", "joint", "place"),
    [
        ("02_01_walk.bvh", "left_wrist", (13.2543, 14.3217, -12.5450)),  # LeftHand
        ("13_11_jump_daz.bvh", "right_ankle", (-8.8371, 7.0688, -77.0459)),  # rFoot
    ],
)
def test_real_bvh_files_give_their_check_values(here, real_data, file, joint, place):
    clip = here.clip(real_data / "pose/formats/bvh" / file)
    points, (first, second) = clip.tracks[0].points, np.transpose(clip.skeleton.limbs)
    np.testing.assert_allclose(points[100, clip.skeleton.joints.index(joint)], place, atol=1e-4)
    assert (clip.up, clip.fps, len(first)) == ("y", 120, points.shape[1] - 1)
    assert np.linalg.norm(points[:, first] - points[:, second], axis=-1).min() > 0.1
    assert set(CMU_15.joints) <= set(clip.skeleton.joints)


def test_the_cmu_takes_are_known_and_split_by_subject(here, real_data):
    dataset = here.read(real_data / "pose/cmu", fps=30)
    assign_splits(dataset)
    assert len(dataset.clips) == 300
    assert {(clip.skeleton, clip.up, clip.fps) for clip in dataset.clips} == {(CMU_15, "z", 30)}
    numbered = [clip for clip in dataset.clips if clip.name[0].isdecimal()]  # the others' subjects are not known
    assert [int(clip.group) for clip in numbered] == [int(clip.name.split("_")[0]) for clip in numbered]
    assert len({(clip.group, clip.split) for clip in numbered}) == len({clip.group for clip in numbered}) > 3


@pytest.mark.parametrize("order", ["XYZ", "XZY", "YXZ", "YZX", "ZXY", "ZYX"])
def test_bvh_channels_turn_in_their_order(here, order):
    rows = np.random.default_rng(0).uniform(-90, 90, (5, 9))
    clip = here.table(bvh(order, rows), "a.bvh", up="y")
    root, back = (Rotation.from_euler(order, rows[:, at : at + 3], degrees=True) for at in (3, 6))
    offsets = [np.zeros((5, 3)), root.apply([0, 5, 1]), (root * back).apply([2, 3, 0])]
    np.testing.assert_allclose(clip.tracks[0].points, rows[:, None, :3] + np.cumsum(offsets, 0).swapaxes(0, 1))
    assert clip.skeleton.joints == ("pelvis", "Upper Back", "Upper Back_end")
    assert (clip.skeleton.limbs, clip.fps) == (((0, 1), (1, 2)), 60)


def test_trc_has_metres_a_rate_and_gaps(here):
    poses = WALK.copy()
    poses[3, 5] = poses[4, -1] = poses[7] = np.nan
    written = poses.copy()
    written[9, 2], poses[9, 2] = 0, np.nan
    clip = here.table(trc(written), "a.trc")
    assert (clip.skeleton, clip.units, clip.fps, clip.up) == (CMU_15, "m", 30, "z")
    assert clip.tracks[0].frames.tolist() == [frame for frame in range(1, 61) if frame != 8]
    np.testing.assert_allclose(clip.tracks[0].points, np.delete(poses, 7, 0), atol=1e-5)
    assert here.table(trc(rate=100), "a.trc").fps == pytest.approx(30, abs=0.05)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.npy", npy(CENTRED)),
        ("a.npy", npy(CENTRED[None].astype(">f4"))),
        ("a.npy", npy(CENTRED.reshape(60, 45))),
        ("a.npz", npz(poses=CENTRED, joint_names=HUMANEVA_NAMES, notes=np.arange(3))),
        ("a.csv", long_table(CENTRED, range(15)).to_csv(index=False)),
        ("a.csv", long_table(CENTRED, HUMANEVA_NAMES).to_csv(index=False, sep=";", decimal=",")),
        ("a.csv", wide_table(CENTRED, HUMANEVA_NAMES).to_csv(index=False)),
        ("a.csv", wide_table(CENTRED, range(15), "{axis}{joint}").to_csv(index=False)),
        ("a.trc", trc(CENTRED, HUMANEVA_NAMES)),
    ],
    ids=range(9),
)
def test_poses_with_their_root_at_the_origin_in_any_file(here, name, content):
    clip = here.table(content, name)
    assert (clip.skeleton, clip.up, clip.dimensions) == (HUMANEVA_15, "z", 3)
    np.testing.assert_allclose(clip.tracks[0].points, CENTRED, atol=1e-5)


def test_arrays_and_dataframes_in_python(here):
    for source in (WALK, WALK[None], long_table(WALK, CMU_15.joints)):
        (clip,) = stochnet.read(source, fps=30)
        assert (clip.skeleton, clip.up, clip.fps) == (CMU_15, "z", 30)
        np.testing.assert_array_equal(clip.tracks[0].points, WALK)


def test_an_npz_has_takes_splits_a_rate_and_a_unit(here):
    here.write("set.npz", npz(train=1000 * TAKES[:2], test_S1=1000 * TAKES[2], fps=60, units="mm", betas=np.ones(9)))
    dataset = here.read("set.npz")
    named = [("set/train/0", "train"), ("set/train/1", "train"), ("set/test_S1", "test")]
    assert [(clip.name, clip.split) for clip in dataset.clips] == named
    assert {(clip.fps, clip.units) for clip in dataset.clips} == {(60, "m")}
    np.testing.assert_allclose([clip.tracks[0].points for clip in dataset.clips], TAKES[:3])
    assert "Arrays left out: betas." in dataset.notes


@pytest.mark.parametrize("listing", ["takes.csv", "clips.csv"])
def test_a_listing_gives_subjects_unless_the_split_is_given(here, listing):
    for number, take in enumerate(TAKES):
        here.write(f"loose/{number}.npy", npy(take))
        here.write(f"split/{'train' if number < 4 else 'test'}/{number}.npy", npy(take))
    for folder in map(Path, ("loose", "split")):
        rows = [f"{file.relative_to(folder)},{int(file.stem) % 3}\n" for file in sorted(folder.rglob("*.npy"))]
        here.write(folder / listing, "path,Subject\n" + "".join(rows))
    assert [clip.group for clip in here.read("loose").clips] == list("012012")
    assign_splits(dataset := here.read("split"))
    assert sorted(clip.name for clip in dataset.clips if clip.split == "test") == ["4", "5"]


def test_table_units_become_metres_and_z_can_be_left_out(here):
    table = long_table(100 * WALK, CMU_15.joints).rename(
        columns=dict(zip("xyz", ("x_cm", "y_cm", "z_cm"), strict=True))
    )
    np.testing.assert_allclose(here.table(table.to_csv(index=False)).tracks[0].points, WALK)
    flat = here.clip("tracks.csv", columns="z=none")
    np.testing.assert_allclose(flat.tracks[0].points, WALK[..., :2])
    assert flat.up is None
    with pytest.raises(StochnetError, match="different units"):
        here.table(table.rename(columns={"z_cm": "z_mm"}).to_csv(index=False))
    with pytest.raises(StochnetError, match="--up cannot apply"):
        here.table("frame,id,x,y,z\n0,1,2,3,4\n1,1,2,3,5\n", up="z")


@pytest.mark.parametrize("scale", [1, 640])
def test_a_detectors_relative_depth_is_left_out(here, scale):
    seen = (WALK - WALK[:, :1])[..., [0, 2, 1]] * (0.3, -0.3, 0.3) + (0.5, 0.5, 0)
    places = [CMU_15.joints.index(joint if joint in CMU_15.joints else "head") for joint in BLAZEPOSE_33.joints]
    poses = scale * seen[:, places]
    clip = here.table(wide_table(poses, range(33), "{axis}{joint}").to_csv(index=False))
    assert (clip.skeleton, clip.up) == (BLAZEPOSE_33, None)
    np.testing.assert_allclose(clip.tracks[0].points, poses[..., :2])
    assert here.clip("tracks.csv", up="-y").dimensions == 3


def test_a_third_number_in_an_array_may_be_a_confidence(here):
    places = [CMU_15.joints.index(joint if joint in CMU_15.joints else "head") for joint in COCO_17.joints]
    poses = WALK[:, places][..., [0, 2, 1]] * (50, -50, 0) + (400, 300, 0.9)
    poses[2, 7, 2] = 0.01
    clip = here.table(npy(poses), "a.npy")
    assert (clip.skeleton, clip.dimensions) == (COCO_17, 2)
    assert np.argwhere(np.isnan(clip.tracks[0].points[..., 0])).tolist() == [[2, 7]]


def test_poses_in_space_do_not_go_on_a_picture(here):
    write_picture(Path("a.png"), np.zeros((32, 32, 3), np.uint8))
    with pytest.raises(StochnetError, match="cannot go on a picture"):
        here.table(trc(), "lab/a.trc", background="a.png")
    write_video(Path("lab/a.mp4"), np.zeros((3, 32, 32, 3), np.uint8), 30)
    assert (clip := here.clip("lab")).video is None and clip.dimensions == 3


def test_human36m_in_three_dimensions(here):
    poses = np.random.default_rng(0).uniform(0, 1700, (4, 32, 3))
    for subject, folder, width in [("S1", "D3", 96), ("S9", "D3", 96), ("S1", "D2", 64)]:
        (path := Path(f"h36m/{subject}/MyPoseFeatures/{folder}_Positions")).mkdir(parents=True)
        with CDF(path / "Walking 1.cdf") as file:
            layout = {"Variable": "Pose", "Data_Type": 45, "Num_Elements": 1, "Rec_Vary": True, "Dim_Sizes": [4, width]}
            file.write_var(layout, var_data=poses.reshape(1, 4, 96)[..., :width].copy())
    assert here.clip("h36m").dimensions == 2
    first, second = here.read("h36m", format="human3.6m-3d").clips
    assert (first.name, first.split, second.group, second.split) == ("S1/Walking 1", "train", "S9", "test")
    assert (first.skeleton, first.up, first.units, first.fps) == (HUMAN36M_17, "z", "m", 50)
    np.testing.assert_allclose(here.clip("h36m/S9").tracks[0].points, poses[:, USUAL_JOINTS] / 1000)


class Trap:
    def __reduce__(self):
        return Path.touch, (Path("sprung"),)


def huge_npy():
    np.lib.format.write_array_header_1_0(
        file := io.BytesIO(), {"descr": "<f8", "fortran_order": False, "shape": (10**12, 15, 3)}
    )
    return file.getvalue()


def zipped(content):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("a.npy", content)
    return file.getvalue()


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.npy", npy(np.array([Trap()])), "pickled objects"),
        ("a.npz", npz(positions_3d={"S1": Trap()}), "pickled objects"),
        ("a.npy", huge_npy(), "declares the shape"),
        ("a.npz", zipped(huge_npy()), "declares the shape"),
        ("a.npy", npy(np.eye(3)), r"no poses .* float64 \[3, 3\]"),
        ("a.npy", npy(WALK.swapaxes(1, 2).reshape(60, 45)), "no poses"),
        ("a.npy", npy(WALK.swapaxes(0, 1)), "time before the joints"),
        ("a.npy", npy(TAKES.swapaxes(0, 1)), "time before the joints"),
        ("a.npz", npz(a=WALK, b=WALK[..., :2]), "different kinds of points"),
        ("a.npz", npz(a=WALK, joints=["a", "b"]), "2 different names for its 15 joints"),
        ("a.bvh", bvh().replace("Frames: 2", "Frames: 99999999999"), "declares 99,999,999,999 frames"),
        ("a.bvh", bvh().replace("CHANNELS 3", "CHANNELS 99999999999"), "damaged header"),
        ("a.bvh", bvh().replace("Yposition", "Wposition"), "is no channel"),
        ("a.bvh", bvh().replace("1 2 3", "1 2 x", 1), "line 23"),
        ("a.trc", trc().replace("\t60\t15", "\t60\t99999999999"), "declares 99,999,999,999 markers"),
        ("a.trc", trc().replace("\n3\t", "\n2\t"), "line 9: id 0 is in frame 2 twice"),
    ],
    ids=range(16),
)
def test_what_is_refused(here, name, content, message):
    with pytest.raises(StochnetError, match=message):
        here.table(content, name)
    assert not Path("sprung").exists()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.bvh", bvh(rows=np.arange(90).reshape(10, 9) + 100).encode()),
        ("a.trc", trc(WALK[:8]).encode()),
        ("a.npy", npy(WALK[:8])),
        ("a.npz", npz(poses=WALK[:8], fps=30)),
    ],
    ids=["bvh", "trc", "npy", "npz"],
)
def test_cut_files_are_refused_and_damaged_ones_never_crash(here, name, content):
    random, whole = np.random.default_rng(0), here.table(content, name, up="z").tracks[0].points
    for length in [*random.integers(len(content), size=40), *range(len(content) - 20, len(content))]:
        try:
            points = here.table(content[:length], name, up="z").tracks[0].points
        except StochnetError:
            continue
        assert length > len(content) - 5  # only the last decimals may be lost unseen
        np.testing.assert_allclose(points, whole, atol=1e-3)
    for _ in range(60):
        damaged = np.frombuffer(content, np.uint8).copy()
        damaged[random.integers(min(len(content), 600), size=2)] = random.integers(256, size=2)
        try:
            assert here.table(damaged.tobytes(), name, up="z").tracks
        except StochnetError as error:
            assert name in str(error)
