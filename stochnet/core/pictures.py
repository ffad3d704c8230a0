"""Small operations on uint8 RGB pictures, and on their points and flow fields."""

import cv2
import numpy as np

from .errors import StochnetError


def resize(picture: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """To (width, height), averaging when it shrinks so that nothing aliases."""
    if (picture.shape[1], picture.shape[0]) == size:
        return picture
    return cv2.resize(picture, size, interpolation=cv2.INTER_AREA if size[0] < picture.shape[1] else cv2.INTER_LINEAR)


def fitted(size: tuple[int, int], longest: int) -> tuple[int, int]:
    """`size`, reduced if need be so that its longer side is at most `longest`."""
    zoom = min(1, longest / max(size))
    return max(1, round(size[0] * zoom)), max(1, round(size[1] * zoom))


def size_of(picture: np.ndarray) -> tuple[int, int]:
    return picture.shape[1], picture.shape[0]


def from_signed(values: np.ndarray) -> np.ndarray:
    """A network's colours in [-1, 1] as uint8."""
    return np.round(127.5 * (np.clip(values, -1, 1) + 1)).astype(np.uint8)


def to_jpeg(picture: np.ndarray, quality: int = 92) -> np.ndarray:
    return cv2.imencode(".jpg", cv2.cvtColor(picture, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, quality])[1]


def from_jpeg(data: np.ndarray) -> np.ndarray:
    picture = cv2.imdecode(data, cv2.IMREAD_COLOR_RGB) if data.size else None
    if picture is None:
        raise StochnetError("A stored picture is damaged.")
    return picture


def warp(picture: np.ndarray, flow: np.ndarray) -> np.ndarray:
    """out[y, x] = picture[y - dy, x - dx] for a float32 flow [H, W, (dx, dy)], bilinear, with repeated borders."""
    height, width = flow.shape[:2]
    x = np.arange(width, dtype=np.float32) - flow[..., 0]
    y = np.arange(height, dtype=np.float32)[:, None] - flow[..., 1]
    return cv2.remap(picture, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def remap(picture: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Its values at float32 places [H, W, (x, y)], bilinear, with repeated borders."""
    return cv2.remap(picture, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)  # type: ignore[call-overload]


def mapped(points: np.ndarray, homography: np.ndarray) -> np.ndarray:
    """Points [..., 2] through a 3x3 matrix."""
    projected = points @ homography[:, :2].T + homography[:, 2]
    with np.errstate(divide="ignore", invalid="ignore"):
        return projected[..., :2] / projected[..., 2:]


def over(front: np.ndarray, back: np.ndarray, opacity: np.ndarray) -> np.ndarray:
    """One picture over another, by a uint8 mask [H, W]."""
    share = opacity.astype(np.float32) / 255
    return cv2.blendLinear(front, back, share, 1 - share)


def scale_flow(flow: np.ndarray, old: tuple[int, int], new: tuple[int, int]) -> np.ndarray:
    """A flow in pixels of a picture of the size `old`, in those of the size `new`."""
    return flow if old == new else cv2.transform(flow, np.diag(np.divide(new, old)))


def speed(flow: np.ndarray) -> np.ndarray:
    """Not `cv2.magnitude`, whose last bit varies from call to call: a resumed run would differ from an unbroken one."""
    return np.sqrt(np.square(flow[..., 0]) + np.square(flow[..., 1]))


def spread(flow: np.ndarray, reach: int, power: int) -> np.ndarray:
    """A flow in which slow pixels borrow the motion of fast ones within `reach`; more so at a higher `power`."""
    weight = cv2.merge([speed(flow) ** power + 1e-4] * 2)
    box = (2 * reach + 1,) * 2
    return cv2.blur(flow * weight, box) / np.maximum(cv2.blur(weight, box), 1e-4)


def grey(picture: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)


def by_channel(stacked: np.ndarray) -> np.ndarray:
    """RGB pictures [F, ..., 3] as [..., 3 F]. NumPy takes several times as long, moving three bytes at a time."""
    if len(stacked) == 1:
        return stacked[0]
    return cv2.transpose(stacked.reshape(len(stacked), -1, 3)).reshape(*stacked.shape[1:-1], -1)
