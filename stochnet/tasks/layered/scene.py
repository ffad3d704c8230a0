"""A measured scene as the path network's inputs. Their shapes do not depend on the video."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...core.config import Shape
from ...perception.layering import similarity
from ...perception.layering.bends import Bends, measure_bends
from ...perception.layering.layers import Layers
from ...perception.layering.rhythm import BEATS, REPEAT
from ...perception.layering.tracking import Mover, spread_points
from ..task import Arrays, in_float32
from . import limits
from .paths import KNOTS, PAST, Track

LAYERS = 24  # the background and the movers
TIMED = 10  # the steps for which repeated frames are forecast one by one
PERIODS = range(2, 8)  # of repeated and dropped frames
SPANS = len(PAST) - 1
TRAITS = 2 * SPANS + 35

INPUTS = {
    "velocities": Shape((LAYERS, SPANS, 4)),
    "traits": Shape((LAYERS, TRAITS)),
    "shares": Shape((LAYERS,)),
    "limits": Shape((LAYERS, 5)),
    "rhythm": Shape((TIMED, 4 * len(PERIODS) + 5)),
    "timing": Shape((len(KNOTS), 2)),
}


@dataclass
class MeasuredScene:
    layers: Layers
    fps: float

    @cached_property
    def bends(self) -> Bends:
        return measure_bends(self.layers)

    @cached_property
    def tracks(self) -> list[Track]:
        """The camera's, and then each mover's."""
        past, camera = self.layers.past, self.layers.camera
        width, height = past.size
        # A camera that is known to be fixed has no pace, so no future moves it.
        unknown = 0.002 * max(past.size) if len(past.frames) == 1 else 0
        least = 0.02 if camera.shifts[:7].any() else unknown
        found = [
            Track(complex(width - 1, height - 1) / 2, 0.3 * np.hypot(width, height), camera.moves, past.ticks, least)
        ]
        for mover in self.layers.movers:
            known = mover.path.known
            found.append(Track(mover.centre, mover.radius, mover.path.moves[known], past.ticks[known], 0.05))
        return found

    @property
    def is_still(self) -> bool:
        return not (self.tracks[0].pace or self.layers.movers or self.bends.flows.any())

    def inputs(self) -> Arrays:
        inputs = {name: np.zeros(shape.sides) for name, shape in INPUTS.items()}
        inputs["limits"] += 1
        areas = np.bincount(self.layers.owners.ravel(), minlength=LAYERS) / self.layers.owners.size
        for number, (track, mover) in enumerate(zip(self.tracks, [None, *self.layers.movers], strict=True)):
            lean = self.bends.leans[number]
            if mover is None:
                leash = limits.of_camera(track, lean, self.layers.past.size)
            else:
                leash = limits.of_mover(track, lean, mover, self.fps * self.layers.rhythm.rate)
            leash[:4] /= max(track.pace, 1e-3)
            inputs["velocities"][number] = track.in_own_terms(track.velocities)
            inputs["traits"][number] = self._traits(number, mover, areas[number], leash)
            inputs["shares"][number] = np.sqrt(areas[number])
            inputs["limits"][number] = leash
        inputs["rhythm"] = self._rhythm()
        inputs["timing"] = np.c_[self.layers.rhythm.rate * np.diff(KNOTS, prepend=0), limits.of_bends(self.fps)]
        return in_float32(inputs)

    def _traits(self, number: int, mover: Mover | None, area: float, leash: np.ndarray) -> np.ndarray:
        track, past, camera = self.tracks[number], self.layers.past, self.layers.camera
        mismatch = np.interp(PAST[1:], past.ticks, mover.path.mismatch) if mover else np.zeros(SPANS)
        # A camera often follows its subject, so each is told of the other's velocity.
        other = self.tracks[0] if mover else self.tracks[min(1, len(self.tracks) - 1)]
        others = track.in_own_terms(np.array([other.velocities[0], other.velocities[:6].mean(0)]))[:, :2]
        points = (
            mover.points if mover else spread_points(past.edges * (self.layers.owners == 0) + np.float32(0.01), 192)
        )
        newest, older = (similarity.as_complex(similarity.values_at(flow, points)) for flow in self.bends.flows)
        lean = similarity.as_complex(np.c_[points.real, points.imag, np.ones(len(points))] @ self.bends.leans[number].T)
        sizes = np.array([np.abs(flow).mean() for flow in (newest, older, newest - older, lean)])
        drift = track.in_own_terms(similarity.as_pairs(np.array([lean.mean(), newest.mean()])))
        bent = np.abs(newest) + np.abs(older)
        side = max(past.size)
        scalars = [
            mover is None,
            camera.fixed,
            mover.freedom if mover else 0,
            camera.support,
            len(self.layers.movers) / 8,
            np.log(self.fps * self.layers.rhythm.rate / 25),
            np.log(track.pace + 0.02) / 2,
            np.log(track.pace / track.radius * self.fps + 0.01) / 2,
            np.log(track.radius / side * 10) / 2,
            np.log(area + 1e-4) / 4 + 1,
            np.log(points.imag.std() + 1) - np.log(points.real.std() + 1),
            abs(track.heading.real),
            track.heading.imag,
            np.log(leash[0] + 1) / 4,
            np.log(1 + similarity.values_at(past.edges, points).mean()) / 2,
            similarity.values_at(past.evidence, points).clip(0).mean(),
            np.mean(bent > 0.3),
            (newest * older.conj()).real.sum() / (np.square(bent).sum() / 4 + 1e-3),
            np.log((np.abs(newest).sum() + 1) / (np.abs(older).sum() + 1)).clip(-2, 2),
            np.abs(newest - older).sum() / (bent.sum() + 1e-3),
            np.log(0.05 + np.quantile(bent, 0.9)) / 2,
            *np.pad(self.layers.rhythm.changes[:2] - 1, (0, 2))[:2].clip(-1, 1),
        ]
        known = PAST[:-1] < track.ticks[-1]
        return np.r_[
            known,
            2 * mismatch * known,
            scalars,
            np.log(sizes + 0.05) / 2,
            np.arcsinh(np.r_[others, drift].clip(-20, 20)).ravel(),
        ]

    def _rhythm(self) -> np.ndarray:
        """For each coming step and each period: what the frames of that phase did, and how well the period has held."""
        changes = self.layers.rhythm.changes.clip(0, 1.5)
        ago, rows = np.arange(len(changes)), []
        repeats = changes < REPEAT
        for step in range(1, TIMED + 1):
            row = [step == 1, step / TIMED, len(changes) / BEATS, 1 - self.layers.rhythm.rate, repeats[:1].sum()]
            for period in PERIODS:
                phase, pairs = changes[(ago + step) % period == 0], np.abs(changes[period:] - changes[:-period])
                broken = (repeats[period:] != repeats[:-period]).sum() / (1 + repeats.sum())
                row += [phase.mean() - 1, (phase < REPEAT).mean()] if len(phase) else [0, 0]
                row += [2 * pairs.mean(), broken] if len(pairs) else [0.5, 0]
            rows.append(row)
        return np.array(rows, float)
