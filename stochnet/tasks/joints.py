"""The first paper's task: the next frames' joint velocities, from crops of the last few frames."""

from typing import Literal

from pydantic import NonNegativeInt

from ..core.config import Count, InceptionSettings, Size, setting
from .bodies import BodiesConfig, BodiesTask


class JointsConfig(InceptionSettings, BodiesConfig):
    """Joint networks"""

    task = "joints"

    crops: Count = setting(1, "Pictures of the body, at the last so many observed steps")
    encoder_stages: Count = setting(1, "The Inception encoder's stages, each of which halves the map", le=3)
    decoder: Literal["indexed", "dense"] = setting("indexed", "A feature map read at each joint, or four dense layers")
    differences: bool = setting(True, "Give earlier frames as differences from the last; the paper does not")
    map_width: Size = setting(32, "Channels of the indexed decoder's feature maps")
    pretrain_steps: NonNegativeInt = setting(0, "Steps on joint heat maps, before the others")

    @property
    def network_name(self) -> str:
        return self.network or self.decoder


class JointsTask(BodiesTask[JointsConfig]):
    config_type = JointsConfig
    needs_frames = True
