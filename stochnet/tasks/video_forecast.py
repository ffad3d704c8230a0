"""A video generator's forecast, and how its layers make pictures."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..core import pictures
from ..core.forecast import PictureForecast
from ..core.skeleton import Skeleton


@dataclass(kw_only=True)
class VideoForecast(PictureForecast):
    """Generated video, kept as the generator's small layers; pictures are made on demand, at any size."""

    kind = "video"

    paint: np.ndarray  # uint8 [N, n, T, h, w, 3] at the generator's size: the whole video, if it has no flow
    flow: np.ndarray | None = None  # float16 [N, n, T, h, w, (dx, dy)] in source pixels, since the last frame
    masks: np.ndarray | None = None  # uint8 [N, n, T, h, w, 2]: how much of a pixel is moved, and how much painted
    past: np.ndarray  # [N, history, J, 2]: the observed poses, in source pixels
    poses: np.ndarray | None = None  # [N, n, T, J, 2]: those that each future was made from
    skeleton: Skeleton | None = None

    def pictures(self, example: int, future: int, size: tuple[int, int] | None = None) -> Iterator[np.ndarray]:
        source_size = pictures.size_of(self.last[example])
        size = size or source_size
        last = pictures.resize(self.last[example], size)
        for step, paint in enumerate(self.paint[example, future]):
            picture = pictures.resize(paint, size)
            if self.flow is not None and self.masks is not None:
                flow = pictures.scale_flow(self.flow[example, future, step].astype(np.float32), source_size, size)
                moved, painted = pictures.resize(self.masks[example, future, step], size).transpose(2, 0, 1)
                copied = pictures.over(pictures.warp(last, pictures.resize(flow, size)), last, moved)
                picture = pictures.over(picture, copied, painted)
            yield picture
