"""How good the chances of `--zones` and `--near` are. What is so already at the last observed frame is left out."""

import dataclasses
from typing import Any

import numpy as np

from ..core.chances import Outlook
from ..core.events import Questions
from ..core.forecast import PointForecast

KINDS = ("zone", "near")
# Nearly all chances are close to 0, and those would hide how right the others are.
BINS = np.array([0.01, 0.1, 0.25, 0.5, 0.75, 1.0])


def event_metrics(forecast: PointForecast, questions: Questions) -> dict[str, np.ndarray]:
    """The Brier score of each example, and the claims that calibration is measured from. It must hold whole moments."""
    if not questions:
        return {}
    truth = dataclasses.replace(forecast, points=forecast.truth[:, None], rank=forecast.rank[:, :1], probability=None)
    claimed, true = forecast.outlook(), _bridged(truth.outlook())
    metrics = _zone_metrics(claimed, true, list(questions.zones.values())) if questions.zones else {}
    if questions.near:
        metrics |= _near_metrics(claimed, true, questions.near)
    return metrics


def _bridged(truth: Outlook) -> Outlook:
    """In a gap, a true path waits at its last known point."""
    latest = np.maximum.accumulate(np.isfinite(truth.paths) * np.arange(truth.paths.shape[-1]), axis=-1)
    return dataclasses.replace(truth, paths=np.take_along_axis(truth.paths, latest, -1))


def _zone_metrics(claimed: Outlook, true: Outlook, zones: list[np.ndarray]) -> dict[str, np.ndarray]:
    chances = np.array([claimed.entering(zone).probability for zone in zones])
    happened, seconds = np.array([true.entering(zone) for zone in zones]).swapaxes(0, 1)
    counted = seconds != 0
    totals = (np.square(chances - happened) * counted).sum(0)
    return _metrics("zone", totals, counted.sum(0), chances[counted], happened[counted])


def _near_metrics(claimed: Outlook, true: Outlook, distance: float) -> dict[str, np.ndarray]:
    (claimed_pairs, claims), (true_pairs, facts) = claimed.meeting(distance), true.meeting(distance)
    pairs, place = np.unique(np.concatenate([claimed_pairs, true_pairs]), axis=0, return_inverse=True)
    chances, happened, already = np.zeros(len(pairs)), np.zeros(len(pairs)), np.zeros(len(pairs), bool)
    chances[place[: len(claimed_pairs)]] = claims.probability
    happened[place[len(claimed_pairs) :]], already[place[len(claimed_pairs) :]] = 1, facts.seconds == 0

    def by_example(values: np.ndarray) -> np.ndarray:
        return np.bincount(pairs.ravel(), np.repeat(values, 2), len(true.paths))

    others = -1 - by_example(already)
    for members in true.moments:
        others[members] += len(members)
    totals = by_example(np.square(chances - happened) * ~already)
    return _metrics("near", totals, others, chances[~already], happened[~already])


def _metrics(
    kind: str, totals: np.ndarray, counts: np.ndarray, chances: np.ndarray, happened: np.ndarray
) -> dict[str, np.ndarray]:
    claims = np.column_stack([chances, happened])[chances >= BINS[0]]
    return {f"{kind}_brier": totals / np.where(counts > 0, counts, np.nan), f"{kind}_claims": claims}


def calibration(kind: str, claims: np.ndarray) -> dict[str, Any]:
    """From rows of a chance and whether it happened: the means of both in each bin, and their mean gap."""
    place = np.digitize(claims[:, 0], BINS[1:-1])
    bins = [
        {"count": len(members), "claimed": float(members[:, 0].mean()), "happened": float(members[:, 1].mean())}
        for members in (claims[place == number] for number in np.unique(place))
    ]
    gaps = sum(each["count"] * abs(each["claimed"] - each["happened"]) for each in bins)
    return {f"{kind}_ece": gaps / len(claims) if bins else None, f"{kind}_calibration": bins}
