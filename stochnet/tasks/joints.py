"""The first paper's task: the next frames' joint velocities, from crops of the last few frames."""

from dataclasses import dataclass
from typing import ClassVar

from ..core.config import LIGHT_WIDTH
from .bodies import BodiesConfig, BodiesTask


@dataclass(frozen=True)
class JointsConfig(BodiesConfig):
    task: ClassVar = "joints"
    choices: ClassVar = BodiesConfig.choices | {"decoder": ("indexed", "dense")}
    positive: ClassVar = (*BodiesConfig.positive, "crops", "encoder_depth", "encoder_stages", "map_width")

    decoder: str = "indexed"
    differences: bool = True  # give earlier frames as differences from the last; the paper stacks them as they are
    map_width: int = 32  # channels of the indexed decoder's feature maps
    encoder_depth: int = 1
    encoder_stages: int = 1
    imagenet: bool = False
    pretrain_steps: int = 0  # on joint heat maps, before `steps`

    @property
    def light_convolutions(self) -> bool:
        return self.encoder_width <= LIGHT_WIDTH


class JointsTask(BodiesTask[JointsConfig]):
    config_type = JointsConfig
    needs_frames = True
