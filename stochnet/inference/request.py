"""What is asked of a model."""

from typing import Literal

from ..core import limits
from ..core.config import Count, Settings, setting


class Request(Settings):
    n: Count = setting(20, "Futures of each example", le=limits.FUTURES)
    draw: Literal["modes", "random", "noisy", "scenes"] | None = setting(
        None, "How they are drawn; by default as the scheme does"
    )
    horizon: Count | None = setting(None, "Steps to forecast; by default as the task does")
    seed: int = setting(0, "The same seed gives the same futures")
