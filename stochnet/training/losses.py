"""How far futures [B, K, ...] lie from the truth: float32 [B, K]. This is all that a scheme knows of a task."""

from collections.abc import Callable
from functools import partial, singledispatch

from keras import ops

from ..core.config import Settings
from ..layers.basic import Tensor, merge_draws, split_draws
from ..layers.upsampling import double_smoothly
from ..layers.warp import warp_error
from ..tasks.frames_config import FramesConfig
from ..tasks.objects import ObjectsConfig
from ..tasks.points import ErrorSettings
from ..tasks.pose import PoseConfig
from ..tasks.spatial import root_joints
from ..tasks.task import Batch
from .landing import landing_error

Error = Callable[[Batch, Tensor], Tensor]


@singledispatch
def error_for(config: Settings) -> Error:
    """A task of a new kind registers its own, by the type of its config."""
    raise NotImplementedError


@error_for.register
def _(config: ErrorSettings) -> Error:
    return velocity_error if config.error == "velocity" else partial(distance_error, final_weight=config.final_weight)


@error_for.register
def _(config: PoseConfig) -> Error:
    if config.error == "velocity" or not config.about_root:
        return error_for.dispatch(ErrorSettings)(config)
    return partial(pose_error, config=config)


@error_for.register
def _(config: FramesConfig) -> Error:
    return landing_error if config.layered else pixel_error


def parts_for(config: Settings) -> Error | None:
    """The error as parts [B, K, P] that add up to it, if each is to have a winner of its own."""
    if isinstance(config, ObjectsConfig) and config.final_apart and config.error == "distance":
        return partial(distance_parts, final_weight=config.final_weight)
    return None


def _masked_mean(values: Tensor, mask: Tensor) -> Tensor:
    """Over the steps and joints that are known: [B, K, T, J] and [B, T, J] to [B, K]."""
    return ops.sum(values * mask[:, None], axis=(2, 3)) / ops.maximum(ops.sum(mask, axis=(1, 2)), 1)[:, None]


def _mean_and_final(distance: Tensor, mask: Tensor, final_weight: float) -> tuple[Tensor, Tensor]:
    return _masked_mean(distance, mask), final_weight * _masked_mean(distance[:, :, -1:], mask[:, -1:])


def _over_steps(distance: Tensor, mask: Tensor, final_weight: float) -> Tensor:
    return sum(_mean_and_final(distance, mask, final_weight))


def velocity_error(inputs: Batch, offsets: Tensor) -> Tensor:
    """The papers' squared error of the velocities."""
    miss, mask = offsets - inputs["target"][:, None], inputs["mask"]
    miss -= ops.concatenate([ops.zeros_like(miss[:, :, :1]), miss[:, :, :-1]], axis=2)
    mask *= ops.concatenate([ops.ones_like(mask[:, :1]), mask[:, :-1]], axis=1)
    return _masked_mean(ops.sum(ops.square(miss), axis=-1), mask) * ops.square(inputs["unit"][:, None])


def distance_error(inputs: Batch, offsets: Tensor, final_weight: float) -> Tensor:
    """ADE, plus some of FDE."""
    return _over_steps(_distances(inputs, offsets), inputs["mask"], final_weight) * inputs["unit"][:, None]


def distance_parts(inputs: Batch, offsets: Tensor, final_weight: float) -> Tensor:
    parts = _mean_and_final(_distances(inputs, offsets), inputs["mask"], final_weight)
    return ops.stack(parts, axis=-1) * inputs["unit"][:, None, None]


def _distances(inputs: Batch, offsets: Tensor) -> Tensor:
    """The epsilon keeps the gradient finite at a perfect hit."""
    return ops.sqrt(ops.sum(ops.square(offsets - inputs["target"][:, None]), axis=-1) + 1e-6)


def pose_error(inputs: Batch, offsets: Tensor, config: PoseConfig) -> Tensor:
    """The root mean square distance of the joints once the roots coincide, and some of the roots' own distance."""
    miss, mask, roots = offsets - inputs["target"][:, None], inputs["mask"], root_joints(config.skeleton)
    rooted = ops.min(ops.take(mask, roots, axis=2), axis=2, keepdims=True)
    root = ops.mean(ops.take(miss, roots, axis=3), axis=3, keepdims=True) * rooted[:, None, ..., None]
    shares = mask / ops.maximum(ops.sum(mask, axis=2, keepdims=True), 1)
    about_root = ops.sum(ops.square(miss - root) * shares[:, None, ..., None], axis=(3, 4))[..., None]
    distance = ops.sqrt(about_root + 1e-6) + config.root_weight * ops.sqrt(ops.sum(ops.square(root), axis=4) + 1e-6)
    return _over_steps(distance, ops.max(mask, axis=2, keepdims=True), config.final_weight) * inputs["unit"][:, None]


def pixel_error(inputs: Batch, flows: Tensor) -> Tensor:
    """The squared error of the last frame warped by flows [B, K, H/2, W/2, 2], in each example's own `unit`."""
    flows = split_draws(double_smoothly(merge_draws(flows), inputs["target"].shape[1:3]), flows.shape[1])
    return warp_error(inputs["frames"][..., -3:], flows, inputs["target"]) * ops.square(inputs["unit"][:, None])
