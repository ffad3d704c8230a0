"""The second paper's task: a body's next second, from a few poses and the last frame if there is one."""

from ..core.clip import Clip
from ..core.config import Settings, Size, SizeOrZero, Width, setting
from ..core.errors import StochnetError
from .bodies import BodiesConfig, BodiesTask

LATENTS_PER_STEP = 4


class RecurrentSettings(Settings):
    """Recurrent and structural networks"""

    lstm_width: Size = setting(256, "Units of an LSTM cell")
    lstm_layers: Size = setting(2, "Stacked cells")
    past_decoder: bool = setting(True, "Also train on reconstructing the past, as Pose-VAE does")
    teacher_forcing: bool = setting(False, "Feed the decoder true poses under va and regression")


class PoseConfig(RecurrentSettings, BodiesConfig):
    """Pose networks"""

    task = "pose"
    networks = ("recurrent", "structural", "feedforward")

    network: str = setting("recurrent", "feedforward, recurrent (Pose-VAE and ERD), structural (SRNN), or a plug-in")
    latent: SizeOrZero = setting(0, "The size of z over all steps; 0 for four a step")
    depth: Size = setting(2, "Residual blocks of the feed-forward network")
    decoder_width: SizeOrZero = setting(0, "Of its decoder's last layer; 0 for half the width")
    basis: SizeOrZero = setting(0, "The cosines that make up its velocities over time; 0 for each step apart")
    recognition_width: Size = setting(512, "Of the Future Encoder")
    encoder_width: Width = setting(0.125, "The picture encoder's channels, as a share of AlexNet's")

    def unused(self) -> set[str]:
        of_pictures = set() if self.crops else {"encoder_width", "crop_pixels", "crop_span"}
        feedforward = {"depth", "decoder_width", "basis"}
        return of_pictures | (set(RecurrentSettings.model_fields) if self.network == "feedforward" else feedforward)

    def model_post_init(self, _: object) -> None:
        if not self.motion:
            raise StochnetError("`pose` models always see the past poses. motion=false is for `joints`.")
        if self.network in ("recurrent", "structural") and self.latent % self.horizon:
            raise StochnetError(f"latent is {self.latent}, and must divide evenly among the {self.horizon} steps.")
        if self.teacher_forcing and self.error != "velocity":
            # Under an error on positions, a decoder that is fed the truth learns to undo its earlier misses.
            raise StochnetError("teacher_forcing=true needs error=velocity.")


class PoseTask(BodiesTask[PoseConfig]):
    config_type = PoseConfig

    @classmethod
    def fit_config(cls, config: PoseConfig, clips: list[Clip]) -> PoseConfig:
        latent = config.latent or LATENTS_PER_STEP * config.horizon
        return super().fit_config(config, clips).updated({"latent": latent})
