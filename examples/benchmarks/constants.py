"""The fixed tables of our networks, which the peers take along with the weights."""

from typing import Any

import numpy as np

from stochnet.layers.paths import slowest_cosines, smooth_basis
from stochnet.networks import layered, pose
from stochnet.tasks.layered.paths import KNOTS, NEAREST
from stochnet.tasks.layered.scene import TIMED
from stochnet.tasks.layered.truth import TOLERANCE
from stochnet.tasks.skeleton_video import limbs_of
from stochnet.tasks.spatial import root_joints
from stochnet.training.landing import ALONG


def constants_of(config: Any) -> dict[str, np.ndarray]:
    tables: dict[str, Any] = {}
    if config.network_name == "layers":
        tables = {"to_guides": layered.TO_GUIDES, "to_knots": layered.TO_KNOTS, "mix": layered.UNTRAINED_MIX}
        tables |= {"timed_to_knots": layered.TIMED_TO_KNOTS, "later": KNOTS > TIMED, "bends": layered.UNTRAINED_BENDS}
        dealt = layered.dealt(config.latent, config.independent)
        tables |= {"fresh": layered.FRESH, "dealt": dealt.argmax(0), "given": dealt.any(0)}
        tables |= {"nearest": NEAREST, "tolerance": TOLERANCE, "along": ALONG}
    elif config.network_name == "feedforward":
        tables = {"basis": smooth_basis(config.horizon, config.basis), "roots": root_joints(config.skeleton)}
        tables["spans"] = pose.doubling_spans(config.history)
    elif config.task == "objects" and config.basis:
        tables = {"cosines": slowest_cosines(config.horizon, config.basis)}
    elif config.task == "video":
        tables = {"limbs": list(limbs_of(config.skeleton))}
    arrays = {f"constants.{name}": np.asarray(table) for name, table in tables.items()}
    return {name: array if array.dtype.kind == "i" else array.astype(np.float32) for name, array in arrays.items()}
