"""The settings of both frame models: the layered one, and the one that forecasts a single flow."""

from pydantic import NonNegativeFloat

from ..core import limits
from ..core.config import Count, InceptionSettings, Settings, Shape, Share, Size, StochasticConfig, setting
from .layered.scene import INPUTS
from .layered.truth import TRUTH
from .motion import BEATS, CANDIDATES, MEASURED


class FramesAugmentation(Settings):
    """Augmentation"""

    imitate: Share = setting(0.0, "The share of examples that imitate other cameras and frame rates")
    passers_by: Share = setting(0.0, "The share that are a still scene with generated walkers or vehicles")
    blind: Share = setting(0.2, "How often older frames are withheld, so that the model also works from one")


class LayeredSettings(Settings):
    """Network layers"""

    memory: int = setting(54, "Frames before the history that are also read, unless that is 1", ge=0, le=limits.HISTORY)
    independent: bool = setting(False, "Movers share no part of the latent, so that each varies by itself")
    proof: bool = setting(False, "Cut out only the movers that the past proves to be separate things")
    reuse: Count = setting(12, "How often training uses each scene that it has measured")


class OneStepSettings(InceptionSettings):
    """Network flow"""

    fine_flow: bool = setting(False, "Train on flow as fine as `sample` measures it, which is four times as slow")
    persistence: NonNegativeFloat = setting(0.8, "The share of its speed that motion keeps a frame, after the first")
    divergence: NonNegativeFloat = setting(2.0, "How much faster futures then part from the top one")


class FramesConfig(FramesAugmentation, OneStepSettings, LayeredSettings, StochasticConfig):
    """Frames"""

    task = "frames"
    networks = ("flow", "layers")
    derived = (*StochasticConfig.derived, "centred")

    network: str = setting("", "layers, flow for one learned step, or a plug-in's")
    measured_flow: bool = setting(True, "false gives the paper's network, which sees pixels only")
    side: Size = setting(768, "The longer side at which a frame is measured. Futures keep the source's size")
    crop_height: Size = setting(96, "Of a crop around a track, and of the flow network's training crops")
    crop_width: Size = setting(96, "Of the same crops")
    centred: bool = setting(False, "Crops lie around tracks, since the training data has them")
    squeeze: bool = setting(False, "Give the flow network whole frames resized to the crop's size, as the paper does")
    width: Size = setting(64, "Half the width of the path network, or the channels of the flow decoder's top map")

    @property
    def network_name(self) -> str:
        if self.network == "layers" and (self.squeeze or not self.measured_flow):
            return "flow"
        return super().network_name

    @property
    def layered(self) -> bool:
        return self.network_name == "layers"

    @property
    def frames_seen(self) -> int:
        return self.history + self.memory if self.layered and self.history > 1 else self.history

    @property
    def scenes(self) -> int:
        """How many different scenes the layered model is trained on."""
        return -(-self.steps * self.batch_size // self.reuse)

    @property
    def stacked_frames(self) -> int:
        return min(self.history, MEASURED) if self.measured_flow else self.history

    def shapes(self) -> dict[str, Shape]:
        if self.layered:
            return INPUTS | TRUTH
        whole = self.crop_height, self.crop_width
        half = (self.crop_height + 1) // 2, (self.crop_width + 1) // 2
        shapes = {"frames": Shape((*whole, 3 * self.stacked_frames), "uint8"), "target": Shape((*whole, 3), "uint8")}
        if self.measured_flow:
            shapes |= {"candidates": Shape((*half, 2 * CANDIDATES)), "clues": Shape((*whole, 3), "uint8")}
            shapes |= {"reach": Shape((*half, 1)), "rhythm": Shape((2 * BEATS,))}
        return shapes | {"unit": Shape(())}

    def unused(self) -> set[str]:
        if not self.layered:
            return set(LayeredSettings.model_fields)
        return {*OneStepSettings.model_fields, *(() if self.centred else ("crop_height", "crop_width"))}
