"""The second paper's task: a body's next second, from a few poses and the last frame if there is one.

The same task forecasts bodies in three dimensions.
"""

import dataclasses
from typing import Any

import numpy as np

from ..core.axes import uprights
from ..core.clip import Clip, Dataset
from ..core.config import Settings, Size, SizeOrZero, Width, setting
from ..core.errors import StochnetError
from ..core.forecast import PointForecast
from ..synthetic.walkers import walkers_3d
from . import spatial
from .bodies import BodiesConfig, BodiesTask, OwnFrames
from .points import PointsTask
from .task import Batch, Windows

LATENTS_PER_STEP = 4


class RecurrentSettings(Settings):
    """Recurrent and structural networks"""

    lstm_width: Size = setting(256, "Units of an LSTM cell")
    lstm_layers: Size = setting(2, "Stacked cells")
    past_decoder: bool = setting(True, "Also train on reconstructing the past, as Pose-VAE does")
    teacher_forcing: bool = setting(False, "Feed the decoder true poses under va and regression")


class PoseConfig(spatial.SpatialSettings, RecurrentSettings, BodiesConfig):
    """Pose networks"""

    task = "pose"
    derived = (*BodiesConfig.derived, "across", "rigid")
    networks = ("recurrent", "structural", "feedforward")

    network: str = setting("recurrent", "feedforward, recurrent (Pose-VAE and ERD), structural (SRNN), or a plug-in")
    latent: SizeOrZero = setting(0, "The size of z over all steps; 0 for four a step")
    depth: Size = setting(2, "Residual blocks of the feed-forward network")
    decoder_width: SizeOrZero = setting(0, "Of its decoder's last layer; 0 for half the width")
    basis: SizeOrZero = setting(0, "The cosines that make up its velocities over time; 0 for each step apart")
    momentum: bool = setting(False, "It sees the past as velocities over a few spans, and may scale each joint's own")
    recognition_width: Size = setting(512, "Of the Future Encoder")
    encoder_width: Width = setting(0.125, "The picture encoder's channels, as a share of AlexNet's")

    def unused(self) -> set[str]:
        idle = set() if self.crops else {"encoder_width", "crop_pixels", "crop_span"}
        feedforward = {"depth", "decoder_width", "basis", "momentum"}
        idle |= set() if self.about_root else {"root_weight"}
        return idle | (set(RecurrentSettings.model_fields) if self.network == "feedforward" else feedforward)

    def model_post_init(self, _: object) -> None:
        if not self.motion:
            raise StochnetError("`pose` models always see the past poses. motion=false is for `joints`.")
        if self.network in ("recurrent", "structural") and self.latent % self.horizon:
            raise StochnetError(f"latent is {self.latent}, and must divide evenly among the {self.horizon} steps.")
        if self.dimensions == 3 and (self.crops or self.rendered):
            raise StochnetError("A model of 3D poses takes no pictures, so leave out crops and rendered.")
        if any(joint >= self.joints for pair in self.across + self.rigid for joint in pair):
            raise StochnetError("The settings name a joint that the skeleton does not have.")
        if self.teacher_forcing and self.error != "velocity":
            # Under an error on positions, a decoder that is fed the truth learns to undo its earlier misses.
            raise StochnetError("teacher_forcing=true needs error=velocity.")


class PoseTask(BodiesTask[PoseConfig]):
    config_type = PoseConfig

    @classmethod
    def fit_config(cls, config: PoseConfig, clips: list[Clip]) -> PoseConfig:
        latent = config.latent or LATENTS_PER_STEP * config.horizon
        config = super().fit_config(config, clips).updated({"latent": latent})
        return cls._fit_to_space(config, clips) if config.dimensions == 3 else config

    @classmethod
    def _fit_to_space(cls, config: PoseConfig, clips: list[Clip]) -> PoseConfig:
        task = PointsTask(config, clips).seeing("train")
        if not len(windows := task.training_windows("train", stride=1).spread(512)):
            return config
        assert config.skeleton
        steps = np.linspace(0, config.horizon, 8).round()
        poses = task.points(windows, task.frames_after(windows, steps)) @ _uprights(clips, windows)[:, None]
        fitted = {
            "across": config.across or spatial.pairs_across(poses, config.skeleton),
            "rigid": spatial.rigid_limbs(poses, config.skeleton),
            # Unless left and right are known, a mirror image is a body that nobody has.
            "mirror": config.mirror and bool(config.skeleton.mirror_pairs),
        }
        return config.updated(fitted)

    @classmethod
    def own_frames(cls, config: PoseConfig, clips: list[Clip], windows: Windows, poses: np.ndarray) -> OwnFrames:
        """In space, z is up and x lies across the body, so its heading is gone."""
        if config.dimensions == 2:
            return super().own_frames(config, clips, windows, poses)
        assert config.skeleton
        axes, centre = _uprights(clips, windows), np.ma.masked_invalid(poses).mean(1).filled(np.nan)
        return OwnFrames(
            centre, axes @ spatial.headings(poses @ axes, config.across), spatial.sizes(poses, config.skeleton)
        )

    @classmethod
    def simulated(cls, config: PoseConfig) -> Dataset:
        return walkers_3d() if config.dimensions == 3 else super().simulated(config)

    def forecast(
        self, windows: Windows, inputs: Batch, output: np.ndarray, horizon: int, **fields: Any
    ) -> PointForecast:
        forecast = super().forecast(windows, inputs, output, horizon, **fields)
        if not self.config.rigid:
            return forecast
        points = spatial.with_lengths(forecast.points, forecast.past[:, -1], self.config.rigid)
        return dataclasses.replace(forecast, points=points)


def _uprights(clips: list[Clip], windows: Windows) -> np.ndarray:
    return uprights([clips[index].up or "z" for index in windows.clip.tolist()])
