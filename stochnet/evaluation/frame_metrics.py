"""Metrics of frame forecasts, per example, on predicted frames only and on the scale 0 to 255."""

import cv2
import numpy as np

from ..core.forecast import PictureForecast
from .point_metrics import best_of_first, closest

BEST_PSNR = 100.0  # for identical frames, whose PSNR is infinite


def psnr(squared_error: np.ndarray) -> np.ndarray:
    return 10 * np.log10(255**2 / np.maximum(squared_error, 255**2 / 10 ** (BEST_PSNR / 10)))


def squared_errors(forecast: PictureForecast, truth: np.ndarray) -> np.ndarray:
    """[N, n], against uint8 frames [N, T, H, W, 3]."""
    errors = np.zeros(forecast.rank.shape)
    for example, future in np.ndindex(errors.shape):
        for picture, true in zip(forecast.pictures(example, future), truth[example], strict=True):
            errors[example, future] += cv2.norm(picture, true, cv2.NORM_L2SQR) / truth[example].size
    return errors


def frame_metrics(forecast: PictureForecast, truth: np.ndarray) -> dict[str, np.ndarray]:
    errors, top = squared_errors(forecast, truth), forecast.rank.argmin(1)
    ssim = [
        np.mean([similarity(*pair) for pair in zip(forecast.pictures(example, future), truth[example], strict=True)])
        for example, future in enumerate(top)
    ]
    return closest(forecast.probability, errors) | {
        "topk": best_of_first(np.sqrt(errors), forecast.rank),
        "first_n": best_of_first(np.sqrt(errors)),
        "psnr": errors[np.arange(len(top)), top],  # squared errors for now: they are pooled by clip first
        "best_psnr": errors.min(1),
        "ssim": np.array(ssim),
    }


def similarity(picture: np.ndarray, true: np.ndarray) -> float:
    """SSIM over 7x7 windows. It equals scikit-image's, which would take most of an evaluation's time."""
    if min(true.shape[:2]) < 7:
        return np.nan
    x, y = picture.astype(np.float32), true.astype(np.float32)
    mean_x, mean_y, squares, product = (cv2.blur(values, (7, 7))[3:-3, 3:-3] for values in (x, y, x * x + y * y, x * y))
    mean_squares, mean_product = mean_x * mean_x + mean_y * mean_y, mean_x * mean_y
    c1, c2, unbiased = (0.01 * 255) ** 2, (0.03 * 255) ** 2, 49 / 48
    brightness = (2 * mean_product + c1) / (mean_squares + c1)
    structure = (2 * unbiased * (product - mean_product) + c2) / (unbiased * (squares - mean_squares) + c2)
    return float((brightness * structure).mean())
