"""Time stochnet's training steps beside their PyTorch peers, and real training beside the bare step.

python examples/benchmarks/training.py [--only flow flow@paper warp train:pose] [--peers pytorch-eager] [--json]

Every side is a process of its own. They prepare side by side, and are then timed one at a time, in turns. A peer
counts only if its first loss, from our weights and our batch with its noise, is the same as ours.
"""

import argparse
import json
import math
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any

from cases import NETWORKS, PRESETS
from report import JSON_HELP, Row, report

EAGER = ["pytorch-eager", "pytorch-eager-two-pass"]
COMPILED = ["pytorch-compile", "pytorch-compile-two-pass"]
ADDONS = ["addons", "addons-xla"]
ROWS = [*NETWORKS, "warp", *(f"train:{preset}" for preset in PRESETS)]
PAPER = "@paper"  # after a row's name, for `--size paper`
TURNS = 5


class Side:
    """The far end of `contestant.py`."""

    def __init__(self, *command: object) -> None:
        self.log = tempfile.TemporaryFile("w+")  # noqa: SIM115
        # JAX would otherwise claim most of a GPU, which the sides share.
        environment = {"XLA_PYTHON_CLIENT_PREALLOCATE": "false", **os.environ}
        pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": self.log}
        self.process = subprocess.Popen(
            [str(part) for part in command], cwd=Path(__file__).parent, env=environment, text=True, **pipes
        )
        self.facts: Row = {}

    def burst(self, seconds: float) -> Row:
        with suppress(BrokenPipeError):  # then there is no answer either
            print(seconds, file=self.process.stdin, flush=True)
        if "error" in (answer := self.answer()):
            self.facts = answer
        return answer

    def answer(self) -> Row:
        for line in self.process.stdout or ():
            if line.startswith("{"):
                return json.loads(line)
        self.log.seek(0)
        return {"error": self.log.read()[-1500:].strip() or f"it ended with status {self.process.wait()}"}

    def close(self) -> None:
        self.process.kill()
        self.process.wait()
        self.log.close()


def sides_of(row: str, options: argparse.Namespace, folder: Path) -> dict[str, Side]:
    handover, size = folder / f"{row}.npz", "paper" if row.endswith(PAPER) else "small"
    row = row.removesuffix(PAPER)
    if row.startswith("train:"):
        return {"ours": Side(sys.executable, "ours.py", "training", row[6:], size, options.stores.resolve())}
    sides = {"ours": Side(sys.executable, "ours.py", "warp" if row == "warp" else "step", row, size, handover)}
    for peer in options.peers:
        if peer in ADDONS:
            if row == "warp" and options.addons:
                sides[peer] = Side(options.addons.absolute(), "addons.py", peer, handover)
        elif "two-pass" not in peer or (row in NETWORKS and NETWORKS[row].best_of_k):
            sides[peer] = Side(sys.executable, "-m", "peers", row, peer, handover)
    return sides


def compared(network: str, sides: dict[str, Side], seconds: float) -> Iterator[Row]:
    bursts: dict[str, list[float]] = {name: [] for name in sides}
    for _ in range(TURNS):
        for name, side in sides.items():
            if "error" not in side.facts:
                bursts[name].append(side.burst(seconds / TURNS).get("seconds", math.nan))
    ours = sides["ours"].facts
    for peer in list(sides)[1:]:
        row: Row = {"network": network, "peer": peer}
        theirs = sides[peer].facts
        if error := ours.get("error") or theirs.get("error"):
            yield row | {"error": error}
            continue
        gap = max(abs(theirs["losses"][name] / loss - 1) for name, loss in ours["losses"].items())
        if not gap < (1e-3 if ours["device"].endswith("float32") else 2e-2):
            yield row | {"error": f"its losses are {theirs['losses']}, and ours are {ours['losses']}"}
            continue
        ours_ms, peer_ms = (1000 * statistics.median(bursts[name]) for name in ("ours", peer))
        row |= {"speedup": peer_ms / ours_ms, "ours_ms": ours_ms, "peer_ms": peer_ms, "loss_gap": gap}
        yield row | {"ours_bytes": ours["memory"], "peer_bytes": theirs["memory"], "device": ours["device"]}


def against_bare_step(name: str, side: Side, seconds: float) -> Row:
    row = {"network": name, "peer": "bare-step"}
    timed = side.facts if "error" in side.facts else side.burst(seconds)
    if "error" in timed:
        return row | timed
    ours_ms, peer_ms = 1000 * timed["seconds"], 1000 * timed["bare"]
    return row | {"speedup": peer_ms / ours_ms, "ours_ms": ours_ms, "peer_ms": peer_ms} | side.facts


def measure(row: str, options: argparse.Namespace) -> Iterator[Row]:
    with ExitStack() as stack:
        sides = sides_of(row, options, Path(stack.enter_context(tempfile.TemporaryDirectory())))
        for side in sides.values():
            stack.enter_context(closing(side))
        for side in sides.values():
            side.facts = sides["ours"].facts if "error" in sides["ours"].facts else side.answer()
        if row.startswith("train:"):
            yield against_bare_step(row, sides["ours"], 2 * options.seconds)
        else:
            yield from compared(row, sides, options.seconds)


def line(row: Row) -> str:
    start = f"{row['network']:<18} {row['peer']:<25}"
    if "error" in row:
        return f"{start} failed: {row['error']}"
    memory = (
        f"{row['ours_bytes'] / 1e6:,.0f} MB against {row['peer_bytes'] / 1e6:,.0f}" if row.get("ours_bytes") else ""
    )
    notes = "; ".join(filter(None, [memory, row.get("data"), row["device"]]))
    return f"{start} {row['speedup']:6.2f}x {row['ours_ms']:9.2f} ms against {row['peer_ms']:8.2f}   {notes}"


def main() -> None:
    usual = EAGER + COMPILED * bool(shutil.which("nvidia-smi")) + ADDONS  # compiling for a CPU takes many minutes
    known = [*ROWS, *(row + PAPER for row in ROWS if row.startswith(("flow", "train:")))]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", nargs="+", choices=known, default=ROWS, metavar="ROW", help=", ".join(ROWS))
    parser.add_argument("--peers", nargs="+", choices=EAGER + COMPILED + ADDONS, default=usual)
    parser.add_argument("--addons", type=Path, metavar="PYTHON", help="an interpreter that has TensorFlow Addons")
    parser.add_argument("--stores", type=Path, default=Path("data"), help="holds PRESET.h5; else data is simulated")
    parser.add_argument("--seconds", type=float, default=2, help="for which each side is timed")
    parser.add_argument("--json", action="store_true", help=JSON_HELP)
    options = parser.parse_args()
    report((row for name in options.only for row in measure(name, options)), line, options.json)


if __name__ == "__main__":
    main()
