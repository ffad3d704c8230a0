"""The file of results that `evaluate -o` continues. A hidden one beside it has what skips and pairs rows."""

import dataclasses
import json
import os
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import filelock

from ..core import hdf
from ..core.errors import StochnetError
from ..core.guard import Guard
from ..core.outputs import atomic
from ..core.progress import log
from ..drawing.records import read_results
from .bootstrap import Result, with_differences
from .results import to_csv, to_json

IDENTITY = ("name", "data", "split", "n", "draw", "horizon", "poses")  # with the data's place, what a new row replaces


@dataclass
class Scored:
    items: dict[str, tuple[str, str, Result]] = field(default_factory=dict)  # each with its signature and protocol
    baselines: dict[str, list[Result]] = field(default_factory=dict)  # by protocol
    places: dict[str, str] = field(default_factory=dict)  # of each protocol's data, from the file's folder


class ResultsFile:
    """Several processes may continue one file: each adds its rows to what it finds there, under a lock."""

    def __init__(self, path: Path | None, guard: Guard, data: Path | None) -> None:
        self.path, self.scored, self._afresh, self._place = path, Scored(), guard.overwrite, ""
        if path is None:
            return
        if path.suffix.lower() not in (".json", ".csv"):
            raise StochnetError(f"{path} must end in .json or .csv.")
        self._memory = path.with_name(f".{path.name}.scored")
        self._place = os.path.relpath(data.resolve(), path.resolve().parent) if data else ""
        dataclasses.replace(guard, overwrite=guard.overwrite or self._memory.exists()).check(path, _holds_results)
        self.scored = self._saved()

    def find(self, name: str, signature: str) -> list[Result] | None:
        for earlier, protocol, result in self.scored.items.values():
            if result.row["name"] == name and earlier == signature:
                log.info(f"{name} is unchanged, so its result is kept.")
                if name in self.scored.items:
                    self._change(name, None)
                return [result, *self.scored.baselines[protocol]]
        return None

    def record(self, signature: str, protocol: str, result: Result, baselines: list[Result]) -> list[Result]:
        baselines = self.scored.baselines.setdefault(protocol, baselines)
        self.scored.places.setdefault(protocol, self._place)
        key = json.dumps([*(result.row.get(name) for name in IDENTITY), self._place])
        self._change(result.row["name"], (key, (signature, protocol, result)))
        return [result, *baselines]

    def record_failure(self, name: str, error: str) -> Result:
        result = Result({"name": name, "error": error})
        self._change(name, (name, ("", "", result)))
        return result

    def _saved(self) -> Scored:
        if self._afresh or not (self.path and self.path.exists() and self._memory.exists()):
            return Scored()
        with hdf.reading(self._memory):
            return hdf.checked(Scored, json.loads(self._memory.read_bytes()))

    def _change(self, name: str, entry: tuple[str, tuple[str, str, Result]] | None) -> None:
        """Drop an earlier failure of this name, and add the entry."""
        if self.path is None:
            return
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(self._memory.with_suffix(".lock")):
            saved, self._afresh = self._saved(), False
            saved.items.pop(name, None)
            if entry:
                saved.items.pop(entry[0].rpartition(", ")[0] + "]", None)  # the same row, from before places were kept
                saved.items[entry[0]] = entry[1]
            self.scored = Scored(
                saved.items, saved.baselines | self.scored.baselines, self.scored.places | saved.places
            )
            self._write(self.path)

    def _write(self, path: Path) -> None:
        items, places = self.scored.items, self.scored.places
        baselines = {protocol: self.scored.baselines[protocol] for _, protocol, _ in items.values() if protocol}
        with atomic(self._memory) as partial:
            partial.write_text(json.dumps(Scored(items, baselines, places), default=vars))
        results = [(protocol, result) for _, protocol, result in items.values()]
        results += [(protocol, result) for protocol, group in baselines.items() for result in group]
        rows = with_differences([result for _, result in results])
        # Data sets of one name are told apart by their places.
        named = defaultdict(set)
        for row, (protocol, _) in zip(rows, results, strict=True):
            named[row.get("data")].add(places.get(protocol))
        for row, (protocol, _) in zip(rows, results, strict=True):
            if len(named[row.get("data")] - {"", None}) > 1 and places.get(protocol):
                row["data"] = places[protocol]
        with atomic(path) as partial:
            text = to_csv(rows) if path.suffix.lower() == ".csv" else to_json(rows)
            partial.write_text(text, encoding="utf-8", errors="backslashreplace")


def _holds_results(path: Path) -> bool:
    try:
        return all("metrics" in row or "error" in row for row in read_results(path))
    except StochnetError:
        return False
