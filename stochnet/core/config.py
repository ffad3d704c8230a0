"""The settings that every task shares. A task adds its own in a subclass; `--set` reaches them all."""

import dataclasses
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self

from ..skeletons import SKELETONS
from . import limits
from .errors import StochnetError, unknown
from .skeleton import Skeleton

SCHEMES = ("regression", "mcml", "va", "mcbest", "codebook")
LIGHT_WIDTH = 0.25  # the widest Inception encoder whose convolutions count as light
BOOLEANS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


@dataclass(frozen=True)
class Config:
    task: ClassVar[str]
    choices: ClassVar[dict[str, tuple[str, ...]]] = {
        "scheme": SCHEMES,
        "precision": ("auto", "float32", "mixed_bfloat16", "mixed_float16"),
        "xla": ("auto", "on", "off"),
    }
    positive: ClassVar[tuple[str, ...]] = (
        *("latent", "nu", "steps", "batch_size", "learning_rate", "stride"),
        *("validations", "validation_examples", "pool", "decode_batch"),
    )

    preset: str = ""
    scheme: str = "mcbest"
    k: int = 15  # draws per example; for `codebook`, the number of codes
    latent: int = 16
    nu: float = 0.01  # the variance of the output noise under `mcml` and `va`; 2 nu is the weight of the KL
    kl_doubling: bool = False  # double that weight for the last quarter of training
    softening: float = 0.0  # how often close seconds win under `codebook`; falls to 0 by half-way
    stray: float = 0.0  # how often any code is trained in the winner's place, so that rare ones stay plausible
    central: float = 0.0  # the weight of the likeliest code's own error under `codebook`
    anchored: bool = False  # keep the first code the likeliest, so that `central` makes it the best single guess

    history: int = 8
    horizon: int = 12
    stride: int = 1  # rows or frames between scored examples; training uses every one

    steps: int = 2000
    batch_size: int = 64
    learning_rate: float = 1e-3
    weight_decay: float = 0.0
    averaging: float = 0.0  # the share of the run over which saved weights are averaged; 0 for none
    augment: bool = True
    seed: int = 0
    init: str = ""  # a run or bundled model whose network and weights to start from
    validations: int = 10
    validation_examples: int = 2048

    precision: str = "auto"
    xla: str = "auto"
    pool: int = 1000  # random draws that `--draw modes` clusters
    decode_batch: int = 4096  # futures decoded at once when sampling

    def __post_init__(self) -> None:
        for name, known in self.choices.items():
            if getattr(self, name) not in known:
                raise unknown(name, getattr(self, name), known)
        for name, value in vars(self).items():
            if isinstance(value, int | float) and not 0 <= value < math.inf:
                raise StochnetError(f"{name} is {value}, and must be a finite number that is not negative.")
            if name in self.positive and value == 0:
                raise StochnetError(f"{name} must be above 0.")
            if name.endswith(("width", "height", "pixels", "side", "depth", "latent", "neighbours", "pool")):
                limits.check_limit(name, value, limits.DIMENSION)
        limits.check_count("k", self.k, limits.FUTURES)
        limits.check_count("The history", self.history, limits.HISTORY)
        limits.check_count("The horizon", self.horizon, limits.HORIZON)

    @property
    def light_convolutions(self) -> bool:
        """Whether a step is mostly many convolutions that each take a fraction of a millisecond on a CPU."""
        return False

    def updated(self, settings: Mapping[str, Any]) -> Self:
        """A copy with other settings, whose values may be text as typed after `--set`."""
        types = {setting.name: setting.type for setting in dataclasses.fields(self)}
        for name in settings:
            if name not in types:
                raise unknown("setting", name, types)
        return dataclasses.replace(self, **{name: _parse(name, value, types[name]) for name, value in settings.items()})


def _parse(name: str, value: Any, kind: Any) -> Any:
    try:
        if kind is bool:
            return BOOLEANS[str(value).lower()]
        if kind in (int, float, str):
            return kind(str(value))
        if isinstance(value, str):
            if value not in SKELETONS:
                raise unknown("skeleton", value, SKELETONS)
            return SKELETONS[value]
        return value if value is None or isinstance(value, Skeleton) else Skeleton.from_json(value)
    except (KeyError, TypeError, ValueError):
        wanted = {bool: "true or false", int: "a whole number", float: "a number"}.get(kind, "read from the data")
        raise StochnetError(f"{name} must be {wanted}, not '{value}'.") from None
