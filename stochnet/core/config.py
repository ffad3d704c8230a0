"""Settings, in groups by owner. A task's `Config` inherits the groups that apply to it; `--set` reaches them all."""

import os
import re
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self

from pydantic import BaseModel, ConfigDict, Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, ValidationError

from . import limits
from .arguments import refusal
from .errors import unknown

Share = Annotated[float, Field(ge=0, le=1)]
Spread = Annotated[float, Field(ge=0, le=3)]  # of a logarithm or an angle
Count = Annotated[int, Field(ge=1)]
Size = Annotated[int, Field(ge=1, le=limits.DIMENSION)]
SizeOrZero = Annotated[int, Field(ge=0, le=limits.DIMENSION)]
Width = Annotated[float, Field(gt=0, le=16)]  # as a multiple of a published network's


def setting(default: Any, meaning: str, **bounds: Any) -> Any:
    """A field of `Settings`, with the help that `stochnet info` shows. Bounds are pydantic's: `ge`, `lt` and so on."""
    return Field(default, description=meaning, **bounds)


class Settings(BaseModel):
    """A group of settings. The first line of a subclass's docstring is its title."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> Self:
        """Checked settings from values that may be text, as typed after `--set`."""
        values = {name: os.fspath(value) if isinstance(value, os.PathLike) else value for name, value in values.items()}
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            fault = error.errors()[0]
            name = str(fault["loc"][0]) if fault["loc"] else "The settings"
            if fault["type"] == "extra_forbidden":
                raise unknown("setting", name, cls.model_fields) from None
            if fault["type"] == "literal_error":
                raise unknown(name, fault["input"], re.findall("'(.*?)'", fault["ctx"]["expected"])) from None
            raise refusal(name, error) from None

    def updated(self, values: Mapping[str, Any]) -> Self:
        return self.of({**dict(self), **values})


class ExampleSettings(Settings):
    """Examples"""

    history: Count = setting(8, "Observed steps", le=limits.HISTORY)
    horizon: Count = setting(12, "Forecast steps", le=limits.HORIZON)
    stride: Count = setting(1, "Rows or frames between scored examples. Training uses every one")


class TrainingSettings(Settings):
    """Training"""

    steps: Count = setting(2000, "Updates of the weights")
    batch_size: Count = setting(64, "Examples in an update, over all devices")
    learning_rate: PositiveFloat = setting(1e-3, "Adam's highest rate")
    averaging: Share = setting(0.0, "The share of the run over which the saved weights are averaged; 0 for none")
    augment: bool = setting(True, "false turns all augmentation off")
    seed: NonNegativeInt = setting(0, "The same seed gives the same run")
    init: str = setting("", "A run or bundled model whose network and weights to start from")
    validations: Count = setting(10, "How often the weights are scored on validation data. The best are kept")
    validation_examples: Count = setting(2048, "The most examples in that score")
    precision: Literal["auto", "float32", "mixed_bfloat16", "mixed_float16"] = setting(
        "auto", "auto is mixed precision on a GPU that gains by it"
    )
    xla: Literal["auto", "on", "off"] = setting("auto", "auto is on, except for a short training on a CPU")


class SchemeSettings(Settings):
    """Schemes"""

    k: Count = setting(15, "Draws for each example; under codebook, the number of codes", le=limits.FUTURES)
    latent: Size = setting(16, "The size of z")
    weight_decay: NonNegativeFloat = setting(0.0, "Adam's decoupled weight decay")
    pool: Size = setting(1000, "Random draws that --draw modes clusters")
    decode_batch: Count = setting(4096, "Futures decoded at once when sampling")


class LikelihoodSettings(Settings):
    """Schemes mcml and va"""

    nu: PositiveFloat = setting(0.01, "The variance of the output noise. The KL's weight is 2 nu")


class VariationalSettings(LikelihoodSettings):
    """Scheme va"""

    kl_doubling: bool = setting(False, "Double the KL's weight for the last quarter of training")


class CodebookSettings(Settings):
    """Scheme codebook"""

    softening: Spread = setting(0.0, "Noise on the log errors that pick the winner. It falls to 0 by half-way")
    stray: NonNegativeFloat = setting(0.0, "How often a random code is trained in the winner's place", lt=1)
    central: NonNegativeFloat = setting(0.0, "The weight of the likeliest future's own error")
    label_smoothing: Share = setting(0.0, "The share of each win that is spread over all codes, so none is ruled out")
    anchored: bool = setting(False, "Keep the first code the likeliest, so that it becomes the best single guess")


class InceptionSettings(Settings):
    """Inception encoder"""

    encoder_width: Width = setting(0.125, "Its channels, as a share of Inception v3's")
    encoder_depth: NonNegativeInt = setting(1, "The most blocks in a stage", le=4)
    encoder_stages: NonNegativeInt = setting(1, "Its stages, each of which halves the map", le=3)
    imagenet: bool = setting(False, "Start from ImageNet weights, which need --size paper")


class Shape(NamedTuple):
    """Of one example in an array of a batch."""

    sides: tuple[int, ...]
    dtype: str = "float32"


class Config(TrainingSettings, ExampleSettings):
    """Model"""

    task: ClassVar[str]
    networks: ClassVar[tuple[str, ...]] = ()  # the built-in ones that fit the task, the default first
    derived: ClassVar[tuple[str, ...]] = ("preset",)  # settings that a run records and that nobody can set

    preset: str = setting("", "The preset that the run began from")
    scheme: str = setting("mcbest", "regression, mcml, va, mcbest, codebook, or a plug-in")
    network: str = setting("", "A plug-in's network in place of the task's own")

    @property
    def network_name(self) -> str:
        return self.network or self.networks[0]

    def shapes(self) -> dict[str, Shape]:
        """The arrays of a training batch, from which the network is built without any data."""
        raise NotImplementedError

    def unused(self) -> set[str]:
        """The task's settings that have no effect, given its other ones."""
        return set()


class StochasticConfig(CodebookSettings, VariationalSettings, SchemeSettings, Config):
    """Of a task whose network has a latent, and so takes every scheme."""
