"""Metrics of frame forecasts, per example, on predicted frames only and on the scale 0 to 255."""

import cv2
import numpy as np

from ..core.forecast import PictureForecast
from ..core.parallel import ordered_map
from .point_metrics import best_of_first, closest

BEST_PSNR = 100.0  # for identical frames, whose PSNR is infinite
BAND = 48  # rows
STEPS = {f"psnr_{step}": step for step in (1, 3, 5, 10)}  # that have a column and an interval of their own


def psnr(squared_error: np.ndarray) -> np.ndarray:
    return 10 * np.log10(255**2 / np.maximum(squared_error, 255**2 / 10 ** (BEST_PSNR / 10)))


def squared_errors(forecast: PictureForecast, truth: np.ndarray) -> np.ndarray:
    """[N, n, T], against uint8 frames [N, T, H, W, 3]."""

    def of_future(which: tuple[int, ...]) -> list[float]:
        pairs = zip(forecast.pictures(which[0], which[1]), truth[which[0]], strict=True)
        return [cv2.norm(picture, true, cv2.NORM_L2SQR) / true.size for picture, true in pairs]

    errors = list(ordered_map(of_future, np.ndindex(forecast.rank.shape)))
    return np.reshape(errors, (*forecast.rank.shape, -1))


def frame_metrics(forecast: PictureForecast, truth: np.ndarray) -> dict[str, np.ndarray]:
    by_step, top = squared_errors(forecast, truth), forecast.rank.argmin(1)
    errors, examples = by_step.mean(2), np.arange(len(top))
    ssim, sharpness = np.zeros((2, len(top)))
    for example, future in enumerate(top):
        for picture, true in zip(forecast.pictures(example, future), truth[example], strict=True):
            ssim[example] += similarity(picture, true) / truth.shape[1]
        sharpness[example] = (detail(picture) + 1e-6) / (detail(forecast.last[example]) + 1e-6)
    # These are squared errors for now, since they are pooled by clip before they become decibels.
    pooled = {"psnr": errors[examples, top], "best_psnr": errors.min(1), "psnr_by_step": by_step[examples, top]}
    if truth.shape[1] > 1:
        pooled |= {name: by_step[examples, top, step - 1] for name, step in STEPS.items() if step <= truth.shape[1]}
    return {
        **closest(forecast.probability, errors),
        "topk": best_of_first(np.sqrt(errors), forecast.rank),
        "first_n": best_of_first(np.sqrt(errors)),
        **pooled,
        "ssim": ssim,
        "sharpness": sharpness,
    }


def detail(picture: np.ndarray) -> float:
    """The mean absolute difference between neighbouring pixels."""
    pairs = (picture[1:], picture[:-1]), (picture[:, 1:], picture[:, :-1])
    return sum(cv2.norm(first, second, cv2.NORM_L1) for first, second in pairs if first.size) / picture.size


def similarity(picture: np.ndarray, true: np.ndarray) -> float:
    """SSIM over 7x7 windows. It equals scikit-image's, which would take most of an evaluation's time."""
    if min(true.shape[:2]) < 7:
        return np.nan
    # Bands of rows stay in the processor's cache, which halves the time.
    bands = [np.s_[top : top + BAND + 6] for top in range(0, len(true) - 6, BAND)]
    total = sum(_local_similarities(picture[band], true[band]).sum(dtype=float) for band in bands)
    return float(total / true[6:, 6:].size)


def _local_similarities(picture: np.ndarray, true: np.ndarray) -> np.ndarray:
    x, y = picture.astype(np.float32), true.astype(np.float32)
    mean_x, mean_y, squares, product = (cv2.blur(values, (7, 7))[3:-3, 3:-3] for values in (x, y, x * x + y * y, x * y))
    mean_squares, mean_product = mean_x * mean_x + mean_y * mean_y, mean_x * mean_y
    c1, c2, unbiased = (0.01 * 255) ** 2, (0.03 * 255) ** 2, 49 / 48
    brightness = (2 * mean_product + c1) / (mean_squares + c1)
    structure = (2 * unbiased * (product - mean_product) + c2) / (unbiased * (squares - mean_squares) + c2)
    return brightness * structure
