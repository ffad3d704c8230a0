"""Metrics of frame forecasts, per example, on predicted frames only and on the scale 0 to 255."""

import cv2
import numpy as np
from skimage.metrics import structural_similarity

from ..forecast import FrameForecast
from .point_metrics import best_of_first, closest

BEST_PSNR = 100.0  # for identical frames, whose PSNR is infinite


def psnr(squared_error: np.ndarray) -> np.ndarray:
    return 10 * np.log10(255**2 / np.maximum(squared_error, 255**2 / 10 ** (BEST_PSNR / 10)))


def squared_errors(forecast: FrameForecast, truth: np.ndarray) -> np.ndarray:
    """[N, n], against uint8 frames [N, T, H, W, 3]."""
    errors = np.zeros(forecast.rank.shape)
    for example, future in np.ndindex(errors.shape):
        for picture, true in zip(forecast.pictures(example, future), truth[example], strict=True):
            errors[example, future] += cv2.norm(picture, true, cv2.NORM_L2SQR) / truth[example].size
    return errors


def frame_metrics(forecast: FrameForecast, truth: np.ndarray) -> dict[str, np.ndarray]:
    errors, top = squared_errors(forecast, truth), forecast.rank.argmin(1)
    ssim = [
        np.mean([_ssim(*pair) for pair in zip(forecast.pictures(example, future), truth[example], strict=True)])
        for example, future in enumerate(top)
    ]
    return closest(forecast.probability, errors) | {
        "topk": best_of_first(np.sqrt(errors), forecast.rank),
        "first_n": best_of_first(np.sqrt(errors)),
        "psnr": errors[np.arange(len(top)), top],  # squared errors for now: they are pooled by clip first
        "best_psnr": errors.min(1),
        "ssim": np.array(ssim),
    }


def _ssim(picture: np.ndarray, true: np.ndarray) -> float:
    if min(true.shape[:2]) < 7:
        return np.nan
    return structural_similarity(picture.astype(np.float32), true.astype(np.float32), data_range=255, channel_axis=-1)
