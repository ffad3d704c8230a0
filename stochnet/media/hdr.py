"""HDR video as ordinary RGB: the transfer functions of ITU-R BT.2100, and the reference white of BT.2408."""

from functools import cache

import cv2
import numpy as np

PQ, HLG = 16, 18  # the transfer functions' numbers in a video's tags
REFERENCE_WHITE = 203  # nits: paper white in HDR, and so white in the result
HLG_PEAK = 1000  # nits, of the display for which HLG's system gamma is 1.2
KNEE = 0.6  # of reference white: light up to here is kept, and everything brighter shares the rest of the range
GAMMA = 2.4  # of an ordinary display (BT.1886)
LUMINANCE = np.array([[0.2627, 0.6780, 0.0593]], np.float32)
# From linear RGB in other primaries to those of BT.709, by the primaries' number in the tags.
FROM_BT2020 = np.array([[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]])
FROM_PRIMARIES = {
    1: np.eye(3),
    12: np.array([[1.2249, -0.2249, 0], [-0.0421, 1.0421, 0], [-0.0196, -0.0786, 1.0983]]),  # Display P3
}
BAND = 2**16  # pixels at a time, so that the floats stay in the processor's cache


def tone_map(signal: np.ndarray, transfer: int, primaries: int) -> np.ndarray:
    """uint16 RGB in PQ or HLG to uint8. The curve is fixed, so that no frame depends on another."""
    picture = np.empty(signal.shape, np.uint8)
    rows = max(1, BAND // signal.shape[1])
    for top in range(0, len(signal), rows):
        light = _light(signal[top : top + rows], transfer)
        light = cv2.transform(light, FROM_PRIMARIES.get(primaries, FROM_BT2020))
        picture[top : top + rows] = _encoded(_compressed(light))
    return picture


def _light(signal: np.ndarray, transfer: int) -> np.ndarray:
    """What an HDR display would emit, with reference white at 1."""
    if transfer == PQ:
        return _pq_table().take(signal)
    scene = _hlg_table().take(signal)
    return _times(scene, cv2.transform(scene, LUMINANCE) ** 0.2 * (HLG_PEAK / REFERENCE_WHITE))


def _compressed(light: np.ndarray) -> np.ndarray:
    """Highlights brought below 1. The three channels are scaled alike, which keeps the hue."""
    red, green, blue = cv2.split(light)
    peak = np.maximum(np.maximum(red, green), np.maximum(blue, KNEE))
    excess = peak - KNEE
    return _times(light, (KNEE + excess / (1 + excess / (1 - KNEE))) / peak)


def _encoded(light: np.ndarray) -> np.ndarray:
    # The cast saturates, which clips the colours that BT.709 cannot show.
    steps: np.ndarray = cv2.addWeighted(light, 65535, light, 0, 0, dtype=cv2.CV_16U)
    return _gamma_table().take(steps)


def _times(picture: np.ndarray, gain: np.ndarray) -> np.ndarray:
    return picture * cv2.merge([gain] * 3)


@cache
def _pq_table() -> np.ndarray:
    power = np.linspace(0, 1, 65536) ** (32 / 2523)
    nits = 10_000 * (np.maximum(power - 107 / 128, 0) / (2413 / 128 - 2392 / 128 * power)) ** (8192 / 1305)
    return (nits / REFERENCE_WHITE).astype(np.float32)


@cache
def _hlg_table() -> np.ndarray:
    signal = np.linspace(0, 1, 65536)
    bright = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
    return np.where(signal <= 0.5, signal**2 / 3, bright).astype(np.float32)


@cache
def _gamma_table() -> np.ndarray:
    return np.rint(255 * np.linspace(0, 1, 65536) ** (1 / GAMMA)).astype(np.uint8)
