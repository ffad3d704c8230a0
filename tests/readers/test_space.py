"""What 3D poses tell as a whole: their joints' names, their limbs, and which way is up."""

import numpy as np
import pytest

import stochnet
from stochnet.core.axes import UPS, upright
from stochnet.core.errors import StochnetError
from stochnet.core.skeleton import Skeleton
from stochnet.readers.poses.human36m import USUAL_JOINTS
from stochnet.readers.poses.joint_names import usual_names
from stochnet.skeleton import convert
from stochnet.skeletons import CMU_15, HUMAN36M_17, HUMANEVA_15, SMPL_22, SMPL_24, only_numbered
from stochnet.synthetic.walkers import walkers_3d

TAKES = [clip.tracks[0].points for clip in walkers_3d(4, seconds=8).clips]
# For each joint that the walkers lack, two that it lies between.
BETWEEN = {
    **dict.fromkeys(("lower_spine", "spine", "chest"), ("pelvis", "neck")),
    **dict.fromkeys(("nose", "head_top"), ("neck", "head")),
    **{f"{side}_collar": ("neck", f"{side}_shoulder") for side in ("left", "right")},
    **{f"{side}_foot": (f"{side}_ankle",) * 2 for side in ("left", "right")},
    **{f"{side}_hand": (f"{side}_wrist",) * 2 for side in ("left", "right")},
}


def laid_out(poses, skeleton):
    ends = [[CMU_15.joints.index(name) for name in BETWEEN.get(joint, (joint,) * 2)] for joint in skeleton.joints]
    return poses[:, ends].mean(2)


@pytest.fixture
def read(here):
    def read(takes, **options):
        np.savez("takes.npz", *takes)
        return here.read("takes.npz", **options).clips

    return read


def test_walkers_have_rigid_limbs_and_a_foot_that_stands():
    for poses in TAKES:
        first, second = np.transpose(CMU_15.limbs)
        assert np.ptp(np.linalg.norm(poses[:, first] - poses[:, second], axis=-1), axis=0).max() < 1e-9
        assert np.linalg.norm(np.diff(poses[:, [11, 14]], axis=0), axis=-1).min(1).max() < 1e-9
        assert np.ptp(poses[:, 0, :2], axis=0).max() > 1
    np.testing.assert_array_equal(walkers_3d(1, seconds=8).clips[0].tracks[0].points, TAKES[0])


@pytest.mark.parametrize("up", UPS)
@pytest.mark.parametrize("order", [np.arange(15), np.random.default_rng(0).permutation(15)], ids=["known", "unknown"])
def test_the_up_axis_is_found(read, up, order):
    rotation = upright(up)
    assert np.linalg.det(rotation) == pytest.approx(1)
    assert rotation["xyz".index(up[-1]), 2] == (-1 if "-" in up else 1)
    assert {clip.up for clip in read([poses[:, order] @ rotation.T for poses in TAKES])} == {up}


def test_centred_poses_of_an_unknown_layout_stand_on_their_feet(read):
    order = np.random.default_rng(0).permutation(15)
    for up in ("y", "z", "-y"):
        assert read([(poses - poses[:, :1])[:, order] @ upright(up).T for poses in TAKES])[0].up == up


def test_someone_who_lies_on_a_floor_is_not_taken_to_stand(read):
    """A figure on its back, which slides head first along y and swings its limbs over the floor."""
    time = np.linspace(0, 6, 90)[:, None]
    standing = np.array(
        [
            (0, 1),
            (0, 1.5),
            (0, 1.7),
            *((side * x, y) for side in (1, -1) for x, y in [(0.2, 1.5), (0.2, 1.2), (0.2, 0.95)]),
            *((side * 0.1, y) for side in (1, -1) for y in (1, 0.55, 0.1)),
        ]
    )
    lying = np.stack(np.broadcast_arrays(standing[:, 0] + 3, standing[:, 1] + 2 + time / 2, 0.05), axis=-1).copy()
    lying[:, [5, 8], 2] += 0.05 * (1 + np.sin(time))
    lying[:, 2, 2] += 0.1
    assert read([lying - (6, 0, 0)])[0].up == "z"
    lying[..., 1] -= time / 2  # without the slide, it might as well stand on a box with its back at z = 0
    with pytest.raises(StochnetError, match="--up"):
        read([lying - (6, 0, 0)])


def test_a_tilted_world_is_refused_unless_up_is_given(read):
    tilted = [poses @ np.array([[1, 0, 0], [0, 1, 1], [0, -1, 1]]) / (1, 2**0.5, 2**0.5) - 20 for poses in TAKES]
    with pytest.raises(StochnetError, match="do not show which axis points up"):
        read(tilted)
    assert read(tilted, up="-y")[0].up == "-y"


@pytest.mark.parametrize("layout", [CMU_15, HUMANEVA_15, HUMAN36M_17, SMPL_22, SMPL_24], ids=lambda each: each.name)
def test_numbered_joints_get_the_layout_that_they_bear_out(read, layout):
    random = np.random.default_rng(0)
    takes = [laid_out(poses, layout) + random.normal(0, 0.01, (len(poses), len(layout.joints), 3)) for poses in TAKES]
    assert read(takes)[0].skeleton == layout
    for _ in range(5):
        order = random.permutation(len(layout.joints))
        assert read([poses[:, order] for poses in takes], up="z")[0].skeleton.is_numbered


def test_the_32_joints_of_human36m_become_the_usual_17(read):
    poses = np.ones((len(TAKES[0]), 32, 3))
    poses[:, USUAL_JOINTS] = laid_out(TAKES[0], HUMAN36M_17)
    (clip,) = read([poses])
    assert clip.skeleton == HUMAN36M_17
    np.testing.assert_array_equal(clip.tracks[0].points, poses[:, USUAL_JOINTS])


def test_all_clips_share_the_limbs_that_the_data_show(here):
    order = np.random.default_rng(1).permutation(15)
    for number, poses in enumerate(TAKES):
        np.save(f"{number}.npy", poses[:, order])
    (skeleton,) = {clip.skeleton for clip in stochnet.read(".")}
    assert {frozenset(order[list(limb)]) for limb in skeleton.limbs} == set(map(frozenset, CMU_15.limbs))


def test_a_model_of_numbered_joints_takes_a_known_layout_in_its_order():
    assert convert(TAKES[0], CMU_15, only_numbered(15)) is TAKES[0]


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ("LeftHand", "RightHand"),
        ("lFoot", "rFoot"),
        ("L_Hip", "R_Hip"),
        ("LKNE", "RKNE"),
        ("Anna:LKNE", "Anna:RKNE"),
        ("hip.L", "hip.R"),
        ("mixamorig:LeftArm", "mixamorig:RightArm"),
        ("Bip01 L Calf", "Bip01 R Calf"),
        ("calf_l", "calf_r"),
    ],
)
def test_mirror_pairs_follow_from_names(left, right):
    assert Skeleton.from_names("", ["root", right, "lowerback", left]).mirror_pairs == ((3, 1),)


@pytest.mark.parametrize(
    ("names", "usual"),
    [
        (
            "mixamorig:Hips mixamorig:LeftShoulder mixamorig:LeftArm mixamorig:LeftForeArm mixamorig:LeftHand",
            "pelvis left_collar left_shoulder left_elbow left_wrist",
        ),
        ("RightUpLeg RightLeg RightFoot RightToeBase", "right_hip right_knee right_ankle RightToeBase"),
        ("thigh.L shin.L foot.L", "left_hip left_knee left_ankle"),
        ("L_Hip L_Knee L_Ankle L_Foot", "left_hip left_knee left_ankle L_Foot"),
        ("R.Thigh RKNE RANK RHEE", "R.Thigh right_knee right_ankle RHEE"),
        ("LeftHand Thorax Neck", "LeftHand Thorax neck"),
    ],
)
def test_only_unmistakable_names_become_ours(names, usual):
    assert usual_names(names.split()) == usual.split()
