"""The default frame model's forecast: the layers of the last frame, and each future's moves of them."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import cv2
import numpy as np

from ...core import pictures
from ...perception.layering import masks
from ...perception.layering.layers import CAPTION
from ...perception.layering.scenery import MARGIN, scaling, with_margin
from ...perception.layering.similarity import grid
from ..frame_forecast import MovedPictures
from .compositing import Placed, Sheet, warped

SETTLING = 0.2, 0.6  # how much of the bare background shows in the first steps


@dataclass(kw_only=True)
class LayeredForecast(MovedPictures):
    """Layer 0 is the background, and the others are movers. Lengths are in the source's pixels."""

    kind = "layers"

    background: np.ndarray  # uint8 [N, H, W, 3]: the last frame without its movers and captions
    box: np.ndarray  # [N, (left, top, right, bottom)]: the picture between any black bars. All below refers to it
    surroundings: np.ndarray  # uint8 [N, h, w, 3], reduced: the background with a margin
    owners: np.ndarray  # uint8 [N, h, w], reduced: each pixel's layer, or CAPTION
    residual: np.ndarray  # float16 [N, 2, h, w, (dx, dy)], reduced: recent flows, less each layer's own move
    moves: np.ndarray  # [N, n, layers, T, 2, 3]: each layer's affine move since the last frame, the camera's included
    bends: np.ndarray  # [N, n, layers, T, 2]: how much of each residual flow it has gone along before that move

    def pictures(self, example: int, future: int, size: tuple[int, int] | None = None) -> Iterator[np.ndarray]:
        stage = self._stage(example, size)
        return map(stage.picture, stage.steps(self.moves[example, future], self.bends[example, future]))

    def flows(self, example: int, future: int, size: tuple[int, int] | None = None) -> Iterator[np.ndarray]:
        stage = self._stage(example, size)
        return map(stage.flow, stage.steps(self.moves[example, future], self.bends[example, future]))

    def _stage(self, example: int, size: tuple[int, int] | None) -> Stage:
        """The latest one is kept, since futures are mostly drawn one after another."""
        size = size or pictures.size_of(self.last[example])
        made_for, stage = vars(self).get("_latest", (None, None))
        if made_for != (example, size):
            stage = Stage(self, example, size)
            vars(self)["_latest"] = (example, size), stage
        return stage


class Stage:
    """One example's layers at one size, which all of its futures share."""

    def __init__(self, forecast: LayeredForecast, example: int, size: tuple[int, int]) -> None:
        box, owners = forecast.box[example], forecast.owners[example]
        zoom = np.divide(size, pictures.size_of(forecast.last[example]))
        left, top, right, bottom = np.round(box * np.tile(zoom, 2)).astype(int).tolist()
        self.window = np.s_[top : max(bottom, top + 1), left : max(right, left + 1)]
        self.frame = pictures.resize(forecast.last[example], size)
        self.last = self.frame[self.window]
        self.size = pictures.size_of(self.last)
        source = int(box[2] - box[0]), int(box[3] - box[1])
        self.scaling = scaling(source, self.size)

        # A reduced picture, as in a grid of many, is bent more coarsely, which is quicker.
        self.fineness = min(forecast.residual.shape[3] / size[0], 1 if zoom[0] >= 1 else 0.5)
        flows = [pictures.scale_flow(flow.astype(np.float32), source, self.size) for flow in forecast.residual[example]]
        plate = pictures.resize(forecast.background[example], size)[self.window]
        self.sheets = {0: self._ground(plate, forecast.surroundings[example], flows, owners)}
        # The background also lacks the movers' soft shadows, which would vanish with a flicker if they did not fade.
        cut = pictures.resize(masks.shrunk(masks.mask_of(owners > 0), 1), self.size)
        shaded = pictures.over(plate, self.last, cut)
        self.settling = [self._ground_with(cv2.addWeighted(plate, share, shaded, 1 - share, 0)) for share in SETTLING]
        present = np.flatnonzero(np.bincount(owners.ravel())).tolist()
        for number in sorted(set(present) - {0, CAPTION}):
            # Movers that touch overlap a little, or the background would show between their soft edges.
            mask = masks.grown(masks.mask_of(owners == number), 1) & masks.mask_of(owners % CAPTION > 0)
            self.sheets[number] = self._mover(mask, flows)
        self.captions = pictures.resize(masks.mask_of(owners == CAPTION), self.size) if CAPTION in present else None

    def _coarse(self, size: tuple[int, int]) -> tuple[int, int]:
        return math.ceil(size[0] * self.fineness), math.ceil(size[1] * self.fineness)

    def _ground(self, plate: np.ndarray, around: np.ndarray, flows: list[np.ndarray], owners: np.ndarray) -> Sheet:
        width, height = self.size
        across, down = round(MARGIN * width), round(MARGIN * height)
        canvas = pictures.resize(around, with_margin(self.size)).copy()
        canvas[down : down + height, across : across + width] = plate
        size = self._coarse(self.size)
        free = pictures.resize(~masks.grown(masks.mask_of(owners > 0), 2), size)[..., None] > 127
        margins = (round(MARGIN * size[1]),) * 2 + (round(MARGIN * size[0]),) * 2
        flows = [
            cv2.copyMakeBorder(pictures.resize(flow, size) * free, *margins, cv2.BORDER_REPLICATE) for flow in flows
        ]
        return Sheet(cv2.cvtColor(canvas, cv2.COLOR_RGB2RGBA), (-across, -down), np.array(flows))

    def _ground_with(self, plate: np.ndarray) -> Sheet:
        ground = self.sheets[0]
        (left, top), picture = ground.corner, ground.picture.copy()
        picture[-top : len(plate) - top, -left : plate.shape[1] - left, :3] = plate
        return replace(ground, picture=picture)

    def _mover(self, mask: np.ndarray, flows: list[np.ndarray]) -> Sheet:
        """What the frame's edge cuts off is drawn out for a little, and fades. A mirror image would add a head."""
        zoom = np.divide(self.size, pictures.size_of(mask))
        x, y, width, height = cv2.boundingRect(mask)
        cut_off = min(x, y, mask.shape[1] - x - width, mask.shape[0] - y - height) == 0
        margin = 3 + round((0.3 if cut_off else 0.15) * max(width * zoom[0], height * zoom[1]))
        left, top = (np.floor(np.multiply((x, y), zoom)).astype(int) - margin).tolist()
        width, height = (np.ceil(np.multiply((width, height), zoom)).astype(int) + 2 * margin + 1).tolist()
        size = width, height

        def cut(picture: np.ndarray, reduced: tuple[int, int]) -> np.ndarray:
            shift = [[1, 0, left], [0, 1, top], [0, 0, 1]]
            back = scaling(self.size, pictures.size_of(picture)) @ shift @ scaling(reduced, size)
            return warped(picture, back, reduced)

        rows, columns = (np.minimum(np.arange(side), np.arange(side)[::-1]) for side in (height, width))
        fading = np.minimum(np.minimum.outer(rows, columns) * (700 / margin), 255).astype(np.uint8)
        opacity = cv2.min(cut(cv2.blur(mask, (3, 3)), size), fading)
        # Beyond its outline, a mover's flow is that of its nearest parts.
        coarse, box = self._coarse(size), (margin | 1,) * 2
        weight = cv2.merge([(cut(mask, coarse) > 200).astype(np.float32)] * 2)
        own = [cut(flow, coarse) * weight for flow in flows]
        own = [(flow + 0.05 * cv2.blur(flow, box)) / (weight + 0.05 * cv2.blur(weight, box) + 1e-4) for flow in own]
        return Sheet(np.dstack([cut(self.last, size), opacity]), (left, top), np.array(own))

    def steps(self, moves: np.ndarray, bends: np.ndarray) -> Iterator[list[Placed]]:
        """For each step of a future, the layers in view from far to near. What stands lower in a picture is nearer."""
        moves = np.concatenate([moves, np.broadcast_to([0.0, 0, 1], (*moves.shape[:2], 1, 3))], 2)
        moves = self.scaling @ moves @ np.linalg.inv(self.scaling)
        placed = [sheet.placed(moves[each], bends[each], self.size, each == 0) for each, sheet in self.sheets.items()]
        for step, (ground, *movers) in enumerate(zip(*placed, strict=True)):
            if step < len(self.settling):
                ground = ground._replace(sheet=self.settling[step])
            yield [ground, *sorted((mover for mover in movers if min(mover.size) > 0), key=lambda mover: mover.foot)]

    def picture(self, layers: list[Placed]) -> np.ndarray:
        picture = layers[0].drawn()
        for mover in layers[1:]:
            mover.draw_on(picture)
        picture = cv2.cvtColor(picture, cv2.COLOR_RGBA2RGB)
        if self.captions is not None:
            cv2.copyTo(self.last, self.captions, picture)
        return self._between_bars(picture, self.frame.copy)

    def flow(self, layers: list[Placed]) -> np.ndarray:
        flow = np.zeros((*self.last.shape[:2], 2), np.float32)
        for layer in layers:
            own = layer.part_of(grid(self.size)) - layer.sources() - np.array(layer.sheet.corner, np.float32)
            np.copyto(layer.part_of(flow), own, where=layer.drawn()[..., 3:] > 127)
        if self.captions is not None:
            flow[self.captions > 0] = 0
        return self._between_bars(flow, lambda: np.zeros((*self.frame.shape[:2], 2), np.float32))

    def _between_bars(self, inner: np.ndarray, bars: Callable[[], np.ndarray]) -> np.ndarray:
        if inner.shape[:2] == self.frame.shape[:2]:
            return inner
        whole = bars()
        whole[self.window] = inner
        return whole
