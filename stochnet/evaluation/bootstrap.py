"""From metrics per example to means with intervals."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..core.forecast import Forecast
from ..core.noise import key_of
from .event_metrics import KINDS, calibration
from .frame_metrics import STEPS, psnr
from .point_metrics import calibration_error

CURVES = ("topk", "topk_ade", "first_n")
ALWAYS = (*CURVES, "min_ade", "min_fde", "energy")  # in every row; null where a task does not define them
POOLED = ("psnr", "best_psnr", *STEPS)
HEADLINES = ("min_ade", "best_psnr", "mmd", "l1")  # the first of these that a row has is the one compared between rows
RESAMPLES = 1000


@dataclass
class Result:
    row: dict[str, Any]
    examples: str = ""  # a digest: results that share it were scored on the same examples and can be paired
    resampled: list[float] = field(default_factory=list)  # the headline metric in each resample


class Scores:
    def __init__(self) -> None:
        self.metrics: list[dict[str, np.ndarray]] = []
        self.identities: list[tuple[np.ndarray, np.ndarray, np.ndarray]] = []

    def add(self, forecast: Forecast, metrics: dict[str, np.ndarray]) -> None:
        self.metrics.append(metrics)
        self.identities.append((forecast.source, forecast.track, forecast.future_frame[:, [0, -1]].astype(float)))

    def gathered(self) -> tuple[dict[str, np.ndarray], np.ndarray, str]:
        """The metrics of all examples, each example's group, and a digest of which examples they are."""
        values = {name: np.concatenate([part[name] for part in self.metrics]) for name in self.metrics[0]}
        source, track, frames = (np.concatenate(column) for column in zip(*self.identities, strict=True))
        # Examples of one track, or one clip, resemble each other, so whole ones are resampled.
        groups, group = np.unique(np.char.add(np.char.add(source, "\n"), track), return_inverse=True)
        digest = key_of(groups.tolist(), np.c_[group, frames][np.lexsort((frames[:, 0], group))])
        return values, group, f"{digest:016x}"

    def result(self, n: int, **described: Any) -> Result:
        values, group, digest = self.gathered()
        metrics: dict[str, Any] = dict.fromkeys(ALWAYS)
        if "claimed" in values:
            metrics["ece"] = calibration_error(values.pop("claimed"), values.pop("won"))
        for kind in (kind for kind in KINDS if f"{kind}_claims" in values):
            metrics |= calibration(kind, values.pop(f"{kind}_claims"))
        for name in CURVES:
            if name in values:
                curve = np.ma.masked_invalid(values.pop(name)).mean(0).filled(np.nan)
                metrics[name] = [number(value) for value in np.pad(curve, (0, n - len(curve)), "edge")]
        if "psnr_by_step" in values:
            by_clip = [np.bincount(group, step) / np.bincount(group) for step in values.pop("psnr_by_step").T]
            metrics["psnr_by_step"] = psnr(np.array(by_clip)).mean(1).tolist()

        totals = np.array([np.bincount(group, np.nan_to_num(value)) for value in values.values()])
        counts = np.array([np.bincount(group, np.isfinite(value)) for value in values.values()])
        for index in (index for index, name in enumerate(values) if name in POOLED):
            totals[index], counts[index] = psnr(totals[index] / counts[index]), 1
        picks = resamples(group.max() + 1)
        with np.errstate(invalid="ignore", divide="ignore"):
            metrics |= dict(zip(values, map(number, totals.sum(1) / counts.sum(1)), strict=True))
            resampled = dict(zip(values, np.array([totals @ pick / (counts @ pick) for pick in picks]).T, strict=True))
        several = group.max() > 0
        intervals = {name: interval(resampled[name]) if several else None for name in values}
        row = {"examples": len(group), "n": n, **described, "metrics": metrics, "intervals": intervals}
        return Result(row, digest, resampled[headline(row)].tolist() if several else [])


def resamples(groups: int) -> Iterator[np.ndarray]:
    """How often each group is drawn in each bootstrap resample. They are the same for every row, so rows pair up."""
    random = np.random.default_rng(0)
    return (np.bincount(random.integers(groups, size=groups), minlength=groups) for _ in range(RESAMPLES))


def headline(row: dict[str, Any]) -> str:
    return next(name for name in HEADLINES if row["metrics"].get(name) is not None)


def number(value: float) -> float | None:
    return float(value) if np.isfinite(value) else None


def interval(resampled: np.ndarray) -> list[float] | None:
    known = resampled[np.isfinite(resampled)]
    return np.percentile(known, [2.5, 97.5]).tolist() if len(known) else None


def with_differences(results: list[Result]) -> list[dict[str, Any]]:
    """The rows, each with its paired difference from the first row that was scored on the same examples."""
    firsts: dict[str, Result] = {}
    rows = []
    for result in results:
        if "error" in result.row:
            rows.append(result.row)
            continue
        first, difference = firsts.setdefault(result.examples, result), None
        if first is not result:
            metric = headline(result.row)
            difference = {
                "against": first.row["name"],
                "metric": metric,
                "value": result.row["metrics"][metric] - first.row["metrics"][metric],
                "interval": interval(np.subtract(result.resampled, first.resampled)),
            }
        rows.append(result.row | {"example_set": f"{key_of(result.examples):016x}", "difference": difference})
    return rows
