"""Results as JSON or CSV, and the results file that a rerun continues."""

import csv
import io
import json
from pathlib import Path
from typing import Any

from ..core import hdf
from ..core.errors import StochnetError
from ..core.outputs import atomic
from ..core.progress import log
from ..readers.forecast_csv import without_formula
from .bootstrap import CURVES, Result, headline, with_differences

DESCRIPTION = ("name", "task", "scheme", "data", "split", "examples", "n", "draw", "units", "history", "horizon")
METRICS = (
    *("min_ade", "min_fde", "ade", "fde", "energy", "apd", "limb_error", "ece", "log_loss"),
    *("psnr", "best_psnr", "ssim", "inception_score", "mmd", "l1"),
)
VIDEO = ("poses", "classifier", "classifier_accuracy")
COMPARISON = ("headline", "low", "high", "against", "difference", "difference_low", "difference_high")


def to_json(rows: list[dict[str, Any]]) -> str:
    return "[\n" + ",\n".join(json.dumps(row, allow_nan=False) for row in rows) + "\n]\n"


def to_csv(rows: list[dict[str, Any]]) -> str:
    """The same columns whatever the task; a cell that does not apply is empty."""
    text = io.StringIO()
    columns = (*DESCRIPTION, *METRICS, *VIDEO, *COMPARISON, *CURVES, "error")
    writer = csv.DictWriter(text, columns, extrasaction="ignore", lineterminator="\n")
    writer.writeheader()
    for row in rows:
        cells = dict(row)
        if "metrics" in row:
            difference = row["difference"] or {}
            cells |= row["metrics"] | {
                curve: row["metrics"][curve] and json.dumps(row["metrics"][curve]) for curve in CURVES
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


class ResultsFile:
    """What has been scored. With a path, a hidden file beside it keeps what is needed to skip and pair those items."""

    def __init__(self, path: Path | None, overwrite: bool) -> None:
        self.path = path
        self.items: dict[str, tuple[str, str, Result]] = {}  # by name, data and split: signature, protocol, result
        self.baselines: dict[str, list[Result]] = {}  # by protocol
        if path is None:
            return
        if path.suffix.lower() not in (".json", ".csv"):
            raise StochnetError(f"{path} must end in .json or .csv.")
        self.memory = path.with_name(f".{path.name}.scored")
        if overwrite or not path.exists():
            return
        if not self.memory.exists():
            raise StochnetError(f"{path} exists, and is not a file that can be continued. Replace it with --overwrite.")
        with hdf.reading(self.memory):
            saved = json.loads(self.memory.read_bytes())
            self.items = {key: (item[0], item[1], Result(**item[2])) for key, item in saved["items"].items()}
            self.baselines = {key: [Result(**each) for each in results] for key, results in saved["baselines"].items()}

    def find(self, name: str, signature: str) -> list[Result] | None:
        for earlier, protocol, result in self.items.values():
            if result.row["name"] == name and earlier == signature:
                log.info(f"{name} is unchanged, so its result is kept.")
                self.items.pop(name, None)
                return [result, *self.baselines[protocol]]
        return None

    def record(self, signature: str, protocol: str, result: Result, baselines: list[Result]) -> list[Result]:
        self.items.pop(result.row["name"], None)  # an earlier failure
        key = json.dumps(
            [result.row.get(field) for field in ("name", "data", "split", "n", "draw", "horizon", "poses")]
        )
        self.items[key] = signature, protocol, result
        return [result, *self.baselines.setdefault(protocol, baselines)]

    def record_failure(self, name: str, error: str) -> Result:
        self.items[name] = "", "", (result := Result({"name": name, "error": error}))
        return result

    def save(self) -> None:
        if self.path is None:
            return
        used = dict.fromkeys(protocol for _, protocol, _ in self.items.values() if protocol)
        baselines = {protocol: self.baselines[protocol] for protocol in used}
        with atomic(self.memory) as partial:
            partial.write_text(json.dumps({"items": self.items, "baselines": baselines}, default=vars))
        results = [result for *_, result in self.items.values()]
        rows = with_differences(results + [result for group in baselines.values() for result in group])
        with atomic(self.path) as partial:
            partial.write_text((to_csv if self.path.suffix.lower() == ".csv" else to_json)(rows), encoding="utf-8")
