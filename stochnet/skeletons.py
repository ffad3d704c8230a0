"""The known skeletons, in one vocabulary of joint names. Left and right are the person's own."""

import re
from collections.abc import Sequence

import numpy as np

from .core.skeleton import Skeleton


def _skeleton(name: str, joints: str, chains: str) -> Skeleton:
    return Skeleton.from_names(name, joints.split(), [chain.split() for chain in chains.split(",")])


_ARMS_AND_LEGS = """
    right_shoulder right_elbow right_wrist, left_shoulder left_elbow left_wrist,
    right_hip right_knee right_ankle, left_hip left_knee left_ankle"""
_BOX_TORSO = "left_shoulder right_shoulder right_hip left_hip left_shoulder"
_SPINE_TORSO = "right_shoulder neck left_shoulder, right_hip pelvis left_hip"
_FACE = "right_ear right_eye nose left_eye left_ear"
_FEET = """
    right_heel right_ankle right_big_toe right_small_toe, left_heel left_ankle left_big_toe left_small_toe"""
_COCO_BODY = """
    left_shoulder right_shoulder left_elbow right_elbow left_wrist right_wrist
    left_hip right_hip left_knee right_knee left_ankle right_ankle"""

PENN_ACTION = _skeleton(
    "penn-action",
    """head right_shoulder left_shoulder right_elbow left_elbow right_wrist left_wrist
    right_hip left_hip right_knee left_knee right_ankle left_ankle""",
    f"{_ARMS_AND_LEGS}, {_BOX_TORSO}, right_shoulder head left_shoulder",
)
# OpenPose's COCO model: the 18 joints of "The Pose Knows".
COCO_18 = _skeleton(
    "coco-18",
    """nose neck right_shoulder right_elbow right_wrist left_shoulder left_elbow left_wrist
    right_hip right_knee right_ankle left_hip left_knee left_ankle right_eye left_eye right_ear left_ear""",
    f"{_ARMS_AND_LEGS}, right_shoulder neck left_shoulder, right_hip neck left_hip, neck nose, {_FACE}",
)
BODY_25 = _skeleton(
    "body-25",
    """nose neck right_shoulder right_elbow right_wrist left_shoulder left_elbow left_wrist
    pelvis right_hip right_knee right_ankle left_hip left_knee left_ankle right_eye left_eye right_ear left_ear
    left_big_toe left_small_toe left_heel right_big_toe right_small_toe right_heel""",
    f"{_ARMS_AND_LEGS}, {_SPINE_TORSO}, pelvis neck nose, {_FACE}, {_FEET}",
)
MPI_15 = _skeleton(
    "mpi-15",
    """head neck right_shoulder right_elbow right_wrist left_shoulder left_elbow left_wrist
    right_hip right_knee right_ankle left_hip left_knee left_ankle spine""",
    f"{_ARMS_AND_LEGS}, right_shoulder neck left_shoulder, right_hip spine left_hip, spine neck head",
)
COCO_17 = _skeleton(
    "coco-17",
    f"nose left_eye right_eye left_ear right_ear {_COCO_BODY}",
    f"{_ARMS_AND_LEGS}, {_BOX_TORSO}, {_FACE}, right_shoulder right_ear, left_shoulder left_ear",
)
POSETRACK_17 = _skeleton(
    "posetrack-17",
    f"nose head_bottom head_top left_ear right_ear {_COCO_BODY}",
    f"{_ARMS_AND_LEGS}, {_BOX_TORSO}, right_shoulder head_bottom left_shoulder, head_bottom nose head_top",
)
HALPE_26 = _skeleton(
    "halpe-26",
    f"""nose left_eye right_eye left_ear right_ear {_COCO_BODY} head_top neck pelvis
    left_big_toe right_big_toe left_small_toe right_small_toe left_heel right_heel""",
    f"{_ARMS_AND_LEGS}, {_SPINE_TORSO}, pelvis neck head_top, {_FACE}, {_FEET}",
)
# Its thorax, neck and head lie where the other skeletons have the neck, the nose and the top of the head.
HUMAN36M_17 = _skeleton(
    "human3.6m-17",
    """pelvis right_hip right_knee right_ankle left_hip left_knee left_ankle spine neck nose head_top
    left_shoulder left_elbow left_wrist right_shoulder right_elbow right_wrist""",
    f"{_ARMS_AND_LEGS}, {_SPINE_TORSO}, pelvis spine neck nose head_top",
)
JHMDB_15 = _skeleton(
    "jhmdb-15",
    """neck spine head right_shoulder left_shoulder right_hip left_hip right_elbow left_elbow
    right_knee left_knee right_wrist left_wrist right_ankle left_ankle""",
    f"{_ARMS_AND_LEGS}, right_shoulder neck left_shoulder, right_hip spine left_hip, spine neck head",
)
BLAZEPOSE_33 = _skeleton(
    "blazepose-33",
    """nose left_eye_inner left_eye left_eye_outer right_eye_inner right_eye right_eye_outer left_ear right_ear
    left_mouth right_mouth left_shoulder right_shoulder left_elbow right_elbow left_wrist right_wrist
    left_pinky right_pinky left_index right_index left_thumb right_thumb left_hip right_hip
    left_knee right_knee left_ankle right_ankle left_heel right_heel left_big_toe right_big_toe""",
    f"{_ARMS_AND_LEGS}, {_BOX_TORSO}, {_FACE}, right_heel right_ankle right_big_toe, left_heel left_ankle left_big_toe",
)
CMU_15 = _skeleton(
    "cmu-15",
    """pelvis neck head left_shoulder left_elbow left_wrist right_shoulder right_elbow right_wrist
    left_hip left_knee left_ankle right_hip right_knee right_ankle""",
    f"{_ARMS_AND_LEGS}, {_SPINE_TORSO}, pelvis neck head",
)
# HumanEva-I as VideoPose3D and DLow have it. They call the neck the thorax.
HUMANEVA_15 = _skeleton(
    "humaneva-15",
    """pelvis neck left_shoulder left_elbow left_wrist right_shoulder right_elbow right_wrist
    left_hip left_knee left_ankle right_hip right_knee right_ankle head""",
    f"{_ARMS_AND_LEGS}, {_SPINE_TORSO}, pelvis neck head",
)
_SMPL_JOINTS = """
    pelvis left_hip right_hip lower_spine left_knee right_knee spine left_ankle right_ankle chest left_foot right_foot
    neck left_collar right_collar head left_shoulder right_shoulder left_elbow right_elbow left_wrist right_wrist"""
_SMPL_LIMBS = f"""{_ARMS_AND_LEGS}, right_hip pelvis left_hip, pelvis lower_spine spine chest neck head,
    right_shoulder right_collar chest left_collar left_shoulder, right_ankle right_foot, left_ankle left_foot"""
SMPL_22 = _skeleton("smpl-22", _SMPL_JOINTS, _SMPL_LIMBS)
SMPL_24 = _skeleton(
    "smpl-24", f"{_SMPL_JOINTS} left_hand right_hand", f"{_SMPL_LIMBS}, right_wrist right_hand, left_wrist left_hand"
)

SKELETONS = {
    skeleton.name: skeleton
    for skeleton in (
        PENN_ACTION,
        COCO_18,
        BODY_25,
        MPI_15,
        COCO_17,
        POSETRACK_17,
        HALPE_26,
        HUMAN36M_17,
        JHMDB_15,
        BLAZEPOSE_33,
        CMU_15,
        HUMANEVA_15,
        SMPL_22,
        SMPL_24,
    )
}
# The joints that only SMPL has are left out: in other files "left foot" may be any part of it, and stays as typed.
VOCABULARY = {joint for each in SKELETONS.values() if each not in (SMPL_22, SMPL_24) for joint in each.joints}
# The usual model with so many joints, for files that only number them. Several are usual with 15 and with 25.
SKELETON_BY_JOINTS = {len(each.joints): each for each in (COCO_17, COCO_18, HALPE_26, BLAZEPOSE_33)}
# MediaPipe's own names for four of BlazePose's joints.
_OTHER_NAMES = {
    "mouthleft": "left_mouth",
    "mouthright": "right_mouth",
    "leftfootindex": "left_big_toe",
    "rightfootindex": "right_big_toe",
}


def numbered_skeleton(poses: np.ndarray) -> Skeleton:
    """The skeleton of poses [N, J, 2] whose joints are only numbered: the usual one, or else one without limbs."""
    count = poses.shape[1]
    known = SKELETON_BY_JOINTS.get(count)
    whole = poses[:1000][np.isfinite(poses[:1000]).all(axis=(1, 2))]
    # COCO's first five joints are the face. Human3.6M has 17 too, and begins with a leg.
    if known is COCO_17 and len(whole):
        face, body = (np.median(np.ptp(joints, axis=1).max(axis=1)) for joints in (whole[:, :5], whole))
        known = known if face <= 0.4 * body else None
    return known or only_numbered(count)


def only_numbered(count: int) -> Skeleton:
    return Skeleton.from_names(f"numbered-{count}", [str(number) for number in range(count)])


def skeleton_of(name: str, joints: Sequence[str], limbs: Sequence[Sequence[int]] = ()) -> Skeleton:
    """The skeleton of a file that names its own joints: a known one if they are the same, else a new one.

    Joints such as 'Left Wrist' take the known spelling, so that they convert. Without `limbs`, the known limbs
    between them are used.
    """
    spellings = {_letters(joint): joint for joint in VOCABULARY} | _OTHER_NAMES
    respelled = tuple(spellings.get(_letters(joint), joint) for joint in joints)
    joints = respelled if len(set(respelled)) == len(joints) else tuple(joints)
    nearest = max(SKELETONS.values(), key=lambda known: (known.joints == joints, len(set(known.joints) & set(joints))))
    if nearest.joints == joints:
        return nearest
    known_limbs = [(nearest.joints[a], nearest.joints[b]) for a, b in nearest.limbs]
    chains = [(joints[a], joints[b]) for a, b in limbs] or [limb for limb in known_limbs if set(limb) <= set(joints)]
    return Skeleton.from_names(name, joints, chains)


def _letters(joint: str) -> str:
    return re.sub("[ _-]", "", joint.lower())
