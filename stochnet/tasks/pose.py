"""The second paper's task: a body's next second, from a few poses and the last frame if there is one."""

import dataclasses
from dataclasses import dataclass
from typing import ClassVar

from ..core.clip import Clip
from ..core.errors import StochnetError
from .bodies import BodiesConfig, BodiesTask

LATENTS_PER_STEP = 4


@dataclass(frozen=True)
class PoseConfig(BodiesConfig):
    task: ClassVar = "pose"
    choices: ClassVar = BodiesConfig.choices | {"network": ("recurrent", "structural", "feedforward")}
    positive: ClassVar = (
        *(name for name in BodiesConfig.positive if name != "latent"),
        *("depth", "lstm_width", "lstm_layers", "recognition_width"),
    )

    network: str = "recurrent"  # Pose-VAE under `va` and ERD under `regression`; `structural` is SRNN
    latent: int = 0  # over all steps; 0: four for each
    depth: int = 2  # residual blocks of the feed-forward encoder, each `width` wide
    lstm_width: int = 256
    lstm_layers: int = 2
    recognition_width: int = 512
    past_decoder: bool = True
    teacher_forcing: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.motion:
            raise StochnetError("`pose` models always see the past poses. motion=false is for `joints`.")
        if self.network != "feedforward" and self.latent % self.horizon:
            raise StochnetError(f"latent is {self.latent}, and must divide evenly among the {self.horizon} steps.")
        if self.teacher_forcing and self.error != "velocity":
            # Under an error on positions, a decoder that is fed the truth learns to undo its earlier misses.
            raise StochnetError("teacher_forcing=true needs error=velocity.")


class PoseTask(BodiesTask[PoseConfig]):
    config_type = PoseConfig

    @classmethod
    def fit_config(cls, config: PoseConfig, clips: list[Clip]) -> PoseConfig:
        latent = config.latent or LATENTS_PER_STEP * config.horizon
        return dataclasses.replace(super().fit_config(config, clips), latent=latent)
