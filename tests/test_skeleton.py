import dataclasses
import json

import numpy as np
import pytest

from stochnet.core import hdf
from stochnet.core.errors import StochnetError
from stochnet.core.skeleton import Skeleton
from stochnet.skeleton import convert
from stochnet.skeletons import COCO_17, COCO_18, PENN_ACTION, SKELETONS


def pose(skeleton, **joints):
    points = np.full((len(skeleton.joints), 2), np.nan)
    for name, point in joints.items():
        points[skeleton.joints.index(name)] = point
    return points


@pytest.mark.parametrize("skeleton", SKELETONS.values(), ids=SKELETONS)
def test_known_skeletons_are_symmetric_and_split_into_five_parts(skeleton):
    swapped = {"left": "right", "right": "left"}
    for joint, twin in zip(skeleton.joints, skeleton.mirrored, strict=True):
        assert skeleton.joints[twin] == "_".join(swapped.get(word, word) for word in joint.split("_"))
    limbs = {frozenset(limb) for limb in skeleton.limbs}
    assert {frozenset(skeleton.mirrored[joint] for joint in limb) for limb in limbs} == limbs
    assert set(skeleton.parts) == {"torso", "left_arm", "right_arm", "left_leg", "right_leg"}
    assert sorted(sum(skeleton.parts.values(), ())) == list(range(len(skeleton.joints)))
    assert skeleton.name == "penn-action" or skeleton.name.endswith(f"-{len(skeleton.joints)}")
    assert hdf.checked(Skeleton, json.loads(json.dumps(dataclasses.asdict(skeleton)))) == skeleton


def test_joints_are_matched_by_name_and_the_neck_is_derived():
    shoulders = {"left_shoulder": (10, 4), "right_shoulder": (2, 6)}
    converted = convert(pose(COCO_17, **shoulders), COCO_17, COCO_18)
    np.testing.assert_array_equal(converted, pose(COCO_18, neck=(6, 5), **shoulders))


def test_the_head_comes_from_the_ears_or_else_the_nose():
    poses = np.stack([pose(COCO_18, left_ear=(4, 0), right_ear=(0, 2), nose=(9, 9)), pose(COCO_18, nose=(9, 9))])
    np.testing.assert_array_equal(convert(poses, COCO_18, PENN_ACTION)[:, 0], [(2, 1), (9, 9)])


def test_joints_with_no_counterpart_are_missing():
    converted = convert(np.ones((3, 5, 13, 2)), PENN_ACTION, COCO_18)
    missing = [joint for joint, point in zip(COCO_18.joints, converted[0, 0], strict=True) if np.isnan(point).all()]
    assert missing == ["right_eye", "left_eye", "right_ear", "left_ear"]


def test_a_mouse_is_not_converted_to_a_person():
    mouse = Skeleton.from_names("mouse", ["nose", "earLeft", "earRight", "paw_l", "paw_r", "tail"])
    assert mouse.mirror_pairs == ((1, 2), (3, 4))
    with pytest.raises(StochnetError, match="'mouse' has too little in common with 'penn-action'"):
        convert(np.zeros((6, 2)), mouse, PENN_ACTION)
