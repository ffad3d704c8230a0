"""Results as JSON or CSV."""

import csv
import io
import json
from typing import Any

from ..core.forecast_csv import without_formula
from .bootstrap import CURVES, headline

DESCRIPTION = ("name", "task", "scheme", "data", "split", "examples", "n", "draw", "units", "history", "horizon")
METRICS = (
    *("min_ade", "min_fde", "ade", "fde", "energy", "apd", "limb_error", "ece", "log_loss"),
    *("psnr", "best_psnr", "ssim", "inception_score", "mmd", "l1"),
)
EVENTS = ("zone_brier", "zone_ece", "near_brier", "near_ece")
DLOW = ("dlow_apd", "dlow_ade", "dlow_fde", "dlow_mmade", "dlow_mmfde")
VIDEO = ("poses", "classifier", "classifier_accuracy")
COMPARISON = ("headline", "low", "high", "against", "difference", "difference_low", "difference_high")


def to_json(rows: list[dict[str, Any]]) -> str:
    return "[\n" + ",\n".join(json.dumps(row, allow_nan=False) for row in rows) + "\n]\n"


def to_csv(rows: list[dict[str, Any]]) -> str:
    """The same columns whatever the task; a cell that does not apply is empty."""
    text = io.StringIO()
    columns = [*DESCRIPTION, *METRICS, *VIDEO, *COMPARISON, *CURVES, "error", *EVENTS, *DLOW]
    columns += ["sharpness", "psnr_by_step", "miss_rate", "kde_nll", "jade", "jfde", "collisions", "true_collisions"]
    writer = csv.DictWriter(text, columns, extrasaction="ignore", lineterminator="\n")
    writer.writeheader()
    for row in rows:
        cells = dict(row)
        if "metrics" in row:
            difference = row["difference"] or {}
            cells |= {
                name: json.dumps(each) if isinstance(each, list) else each for name, each in row["metrics"].items()
            }
            cells |= {
                "headline": headline(row),
                "against": difference.get("against"),
                "difference": difference.get("value"),
            }
            cells["low"], cells["high"] = row["intervals"][headline(row)] or (None, None)
            cells["difference_low"], cells["difference_high"] = difference.get("interval") or (None, None)
        for name in ("name", "data", "poses", "against", "error"):
            cells[name] = cells.get(name) and without_formula(cells[name])
        writer.writerow(cells)
    return text.getvalue()
