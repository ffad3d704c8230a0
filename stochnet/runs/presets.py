"""Presets: a task, a protocol, and the settings of each size. The task's page in docs/ has what they score."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ..core.clip import Dataset
from ..core.config import Config
from ..core.errors import StochnetError, unknown
from ..core.registry import TASKS
from ..store.splits import is_by_clip
from .configs import make_config, refuse_foreign

SIZES = ("small", "paper")


@dataclass(frozen=True)
class Preset:
    task: str
    small: dict[str, Any]
    paper: dict[str, Any] = field(default_factory=dict)  # what differs from `small`
    by_clip: dict[str, Any] = field(default_factory=dict)  # what differs where whole clips are held out
    benchmark: bool = False  # a result on simulated scenes would mean nothing


FULL_INCEPTION = dict(encoder_width=1.0, encoder_depth=4, encoder_stages=3)
LONG_TRAINING = dict(steps=50_000, learning_rate=2e-4)

DRONE = Preset(
    "objects",
    small=dict(
        scheme="mcbest",
        error="velocity",
        history=8,
        min_history=8,
        unbroken=True,
        horizon=100,
        stride=10,
        latent=4,  # in few dimensions, a draw's density says more about how likely its future is
        nu=0.02,
        neighbours=0,
        glimpses=1000,  # one for every observed frame
        glimpse_span=256,
        # Under the split by trajectory, each scene's own layout, scale and colours are worth learning.
        mirror=False,
        zoom=0,
        tint=0,
        steps=2500,
        averaging=0.1,
    ),
    paper=dict(FULL_INCEPTION | LONG_TRAINING, glimpse_pixels=64, width=1024),
    # The squared error is the paper's. In a new scene, it sends too many of the futures after the few fastest objects.
    by_clip=dict(error="distance", nu=0.3, mirror=True, swap_axes=True, zoom=0.2, tint=0.15),
)

TRAJECTORIES = dict(
    scheme="codebook",
    k=20,
    history=8,
    horizon=12,
    compass=True,
    basis=5,
    decoder_width=128,
    final_weight=0.5,
    final_apart=True,
    softening=0.3,
    central=0.02,
    nu=0.05,
    reverse=0.5,
    batch_size=256,
    learning_rate=2e-3,
    weight_decay=0.05,
    averaging=0.1,
    validation_examples=4096,
)
SDD = dict(TRAJECTORIES, unbroken=True, step_seconds=0.4, glimpse_span=400, zoom=0.35, slide=0.5, steps=10_000)
ETH_UCY = dict(
    TRAJECTORIES,
    unbroken=True,
    step_seconds=0.4,
    glimpses=0,
    crowd_depth=1,
    final_weight=1.0,
    anchored=True,
    central=0.1,
    reverse=0.25,
    blind=0.02,
    weight_decay=0.2,
    steps=7000,
    # Each fold is tested on a place that it has not seen, with other speeds, other directions and another tracker.
    swap_axes=True,
    zoom=0.3,
    pace=0.2,
    jitter=0.15,
    label_smoothing=0.15,
)

JOINTS = Preset(
    "joints",
    small=dict(
        scheme="va",
        nu=0.06,
        history=5,
        crops=5,
        horizon=15,
        stride=5,
        turn=0.1,
        stretch=0.1,
        steps=2000,
        batch_size=32,
        weight_decay=0.05,
        averaging=0.1,
        validation_examples=512,
        pool=200,
        decode_batch=1024,
    ),
    paper=dict(
        FULL_INCEPTION | LONG_TRAINING,
        motion=False,
        differences=False,
        error="velocity",
        nu=0.02,
        crop_pixels=224,
        width=1024,
        map_width=256,
        pretrain_steps=10_000,
        decode_batch=60,
    ),
)

POSE = Preset(
    "pose",
    small=dict(
        scheme="codebook",
        k=20,
        softening=0.3,
        nu=0.015,
        kl_doubling=True,
        network="feedforward",
        width=512,
        depth=5,
        history=3,
        horizon=5,
        step_seconds=0.2,
        stride=15,
        turn=0.04,
        stretch=0.1,
        pace=0.1,
        hide=0.02,
        steps=6000,
        batch_size=128,
        learning_rate=2e-3,
        weight_decay=0.05,
        averaging=0.1,
    ),
    paper=dict(
        scheme="va",
        nu=0.008,
        error="velocity",
        teacher_forcing=True,
        network="recurrent",
        width=1024,
        lstm_width=1024,
        encoder_width=1.0,
        crop_pixels=224,
        crop_span=2.5,
        steps=80_000,
        learning_rate=1e-3,
    ),
)

MOCAP = Preset(
    "pose",
    small=dict(
        dimensions=3,
        scheme="codebook",
        k=50,
        latent=32,
        softening=0.03,
        stray=0.01,
        central=0.02,
        nu=0.1,
        about_root=True,
        root_weight=0.25,
        final_weight=0.2,
        network="feedforward",
        width=320,
        depth=3,
        decoder_width=160,
        basis=10,
        momentum=True,
        crops=0,
        history=15,
        horizon=30,
        step_seconds=1 / 30,
        stride=15,
        turn=0.1,
        stretch=0.05,
        pace=0.2,
        build=0.03,
        hide=0.002,
        blind=0.02,
        steps=6000,
        batch_size=64,
        learning_rate=2e-3,
        weight_decay=0.05,
        averaging=0.1,
        validation_examples=1024,
    ),
)

FRAMES = Preset(
    "frames",
    small=dict(
        network="layers",
        independent=True,
        proof=True,
        scheme="codebook",
        k=20,
        softening=0.05,
        stray=0.1,
        central=0.5,
        anchored=True,
        nu=0.001,
        history=7,
        horizon=1,
        stride=4,
        steps=1500,
        batch_size=8,
        averaging=0.1,
        validation_examples=256,
        pool=60,
        decode_batch=20,
        encoder_width=0.25,
        encoder_stages=2,
    ),
    paper=dict(
        FULL_INCEPTION | LONG_TRAINING,
        network="flow",
        scheme="mcbest",
        k=15,
        history=2,
        measured_flow=False,
        width=256,
        crop_height=128,
        crop_width=320,
        squeeze=True,
        batch_size=32,
    ),
)

VIDEO = Preset(
    "video",
    small=dict(
        scheme="pose-warp",
        history=13,
        horizon=16,
        stride=4,
        steps=600,
        batch_size=4,
        averaging=0.1,
        validation_examples=64,
    ),
    paper=dict(
        LONG_TRAINING,
        scheme="pose-gan",
        history=16,
        horizon=32,
        frame_width=80,
        width=32,
        adversary_width=128,
        batch_size=16,
        averaging=0,
    ),
)

PRESETS = {
    "drone": DRONE,
    "sdd": Preset("objects", SDD, benchmark=True),
    "eth-ucy": Preset("objects", ETH_UCY, benchmark=True),
    "tracks": Preset("objects", dict(TRAJECTORIES, slide=0.3, steps=3000)),
    "joints": JOINTS,
    "pose": POSE,
    "mocap": MOCAP,
    "frames": FRAMES,
    "video": VIDEO,
}


def presets() -> dict[str, Preset]:
    """A task that has none above is a preset itself, with its default settings."""
    served = {preset.task for preset in PRESETS.values()}
    return PRESETS | {task: Preset(task, {}) for task in TASKS if task not in served}


def preset_named(name: str) -> Preset:
    if name not in presets():
        raise unknown("preset", name, presets())
    return presets()[name]


def benchmark_preset(data_name: str) -> str | None:
    """The preset that a known data set is named after. The folds of ETH/UCY, such as `eth-ucy-zara1`, share one."""
    name = "eth-ucy" if data_name.startswith("eth-ucy-") else data_name
    return name if name in ("drone", "sdd", "eth-ucy") else None


def preset_for(dataset: Dataset) -> str:
    """The preset that suits some data."""
    if any(clip.skeleton for clip in dataset.clips):
        return "mocap" if any(clip.dimensions == 3 for clip in dataset.clips) else "pose"
    return benchmark_preset(dataset.name) or ("tracks" if any(clip.tracks for clip in dataset.clips) else "frames")


def configure(name: str, size: str = "small", settings: Mapping[str, Any] | None = None) -> Config:
    """A preset's config, with the settings that a user gives."""
    preset, settings = preset_named(name), settings or {}
    if size not in SIZES:
        raise unknown("size", size, SIZES)
    if size == "paper" and not preset.paper:
        raise StochnetError(f"The preset '{name}' is in neither paper, so it has only one size. Leave out --size.")
    refuse_foreign(preset.task, settings)
    return make_config(
        preset.task, {**preset.small, **(preset.paper if size == "paper" else {}), **settings, "preset": name}
    )


def suited_to_split(config: Config, dataset: Dataset, given: Mapping[str, Any]) -> Config:
    """A run that is scored on other clips than it trains on must not learn its own by heart."""
    if config.init or not is_by_clip(dataset):
        return config
    return config.updated(
        {name: value for name, value in preset_named(config.preset).by_clip.items() if name not in given}
    )
