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
import threading
import time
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
TURNS = 9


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
        if "error" in (answer := self.answer(time.monotonic() + 600 + 10 * seconds)):
            self.facts = answer
        return answer

    def answer(self, deadline: float) -> Row:
        """A side that has not answered by then is stopped, so that it does not hold up or disturb the others."""
        timer = threading.Timer(max(1, deadline - time.monotonic()), self.process.kill)
        timer.start()
        try:
            for line in self.process.stdout or ():
                if line.startswith("{"):
                    return json.loads(line)
        finally:
            timer.cancel()
        self.log.seek(0)
        return {"error": f"it ended with status {self.process.wait()}. {self.log.read()[-800:].strip()}"}

    def close(self) -> None:
        self.process.kill()
        self.process.wait()
        self.log.close()


def peers_of(row: str, options: argparse.Namespace) -> list[str]:
    """By default, those that may be the strongest: two-pass where it applies, and on a GPU only compiled."""
    two_pass = row in NETWORKS and NETWORKS[row].best_of_k
    strongest = [COMPILED[two_pass]] if shutil.which("nvidia-smi") else [EAGER[two_pass], COMPILED[two_pass]]
    return [
        peer
        for peer in options.peers or strongest + ADDONS
        if (row == "warp" and options.addons if peer in ADDONS else two_pass or "two-pass" not in peer)
    ]


def sides_of(row: str, options: argparse.Namespace, folder: Path) -> dict[str, Side]:
    handover, size = folder / f"{row}.npz", "paper" if row.endswith(PAPER) else "small"
    row = row.removesuffix(PAPER)
    if row.startswith("train:"):
        return {"ours": Side(sys.executable, "ours.py", "training", row[6:], size, options.stores.resolve())}
    sides = {"ours": Side(sys.executable, "ours.py", "warp" if row == "warp" else "step", row, size, handover)}
    for peer in peers_of(row, options):
        command = [options.addons.absolute(), "addons.py"] if peer in ADDONS else [sys.executable, "-m", "peers", row]
        sides[peer] = Side(*command, peer, handover)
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
        row["note"] = theirs.get("note")
        yield row | {"ours_bytes": ours["memory"], "peer_bytes": theirs["memory"], "device": ours["device"]}


def against_bare_step(name: str, side: Side, seconds: float) -> Row:
    row = {"network": name, "peer": "bare-step"}
    turns = [side.burst(seconds / 3) for _ in range(side.facts.get("turns", 3)) if "error" not in side.facts]
    if "error" in side.facts:
        return row | side.facts
    ours_ms, peer_ms = (1000 * statistics.mean(turn[name] for turn in turns) for name in ("seconds", "bare"))
    return row | {"speedup": peer_ms / ours_ms, "ours_ms": ours_ms, "peer_ms": peer_ms} | side.facts


def measure(rows: list[str], options: argparse.Namespace) -> Iterator[Row]:
    """All sides of these rows prepare at once. None is timed before the last is ready."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        started, by_row = time.monotonic(), {}
        for row in rows:
            by_row[row] = sides_of(row, options, folder)
            for side in by_row[row].values():
                stack.enter_context(closing(side))
        for sides in by_row.values():
            for side in sides.values():
                failed = "error" in sides["ours"].facts
                side.facts = sides["ours"].facts if failed else side.answer(started + options.patience)
        print(f"{', '.join(rows)}: ready after {time.monotonic() - started:.0f} s", file=sys.stderr, flush=True)
        for row, sides in by_row.items():
            if row.startswith("train:"):
                yield against_bare_step(row, sides["ours"], 2 * options.seconds)
            else:
                yield from compared(row, sides, options.seconds)
            for side in sides.values():
                side.close()


def line(row: Row) -> str:
    start = f"{row['network']:<18} {row['peer']:<25}"
    if "error" in row:
        return f"{start} failed: {row['error']}"
    memory = (
        f"{row['ours_bytes'] / 1e6:,.0f} MB against {row['peer_bytes'] / 1e6:,.0f}" if row.get("ours_bytes") else ""
    )
    notes = "; ".join(filter(None, [memory, row.get("data"), row["device"], row.get("note")]))
    return f"{start} {row['speedup']:6.2f}x {row['ours_ms']:9.2f} ms against {row['peer_ms']:8.2f}   {notes}"


def main() -> None:
    known = [*ROWS, *(row + PAPER for row in ROWS if row.startswith(("flow", "train:")))]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", nargs="+", choices=known, default=ROWS, metavar="ROW", help=", ".join(ROWS))
    parser.add_argument("--peers", nargs="+", choices=EAGER + COMPILED + ADDONS, help="by default the strongest")
    parser.add_argument("--addons", type=Path, metavar="PYTHON", help="an interpreter that has TensorFlow Addons")
    parser.add_argument("--stores", type=Path, default=Path("data"), help="holds PRESET.h5; else data is simulated")
    parser.add_argument("--seconds", type=float, default=2, help="for which each side is timed")
    parser.add_argument("--together", type=int, default=1, help="rows that prepare at once, where there are many cores")
    parser.add_argument("--patience", type=float, default=1800, help="seconds that a side may take to prepare")
    parser.add_argument("--json", action="store_true", help=JSON_HELP)
    options = parser.parse_args()
    groups = (options.only[first : first + options.together] for first in range(0, len(options.only), options.together))
    report((row for rows in groups for row in measure(rows, options)), line, options.json)


if __name__ == "__main__":
    main()
