"""Playing a recording faster or slower."""

import numpy as np

from ...core.noise import Draws


def paced(times: np.ndarray, now: np.ndarray, spread: np.ndarray | float, draws: Draws) -> np.ndarray:
    """Frames [B, T], each example's stretched about its last observed one. `spread` is that of the log speed."""
    return now[:, None] + (times - now[:, None]) * np.exp(spread * draws.normal(1))
