"""Time every command for every task, on some data and on ten times as much, with its peak memory.

python examples/benchmarks/commands.py --data FOLDER [--only objects rates] [--commands prep train] [--json]

FOLDER is the folder of real data that the tests read from STOCHNET_DATA. The large input is the same source
given ten times. Each command is a process of its own. `seconds` is all of it, and `call_seconds` the Python call
that it makes, once Keras is imported. Memory is read from /proc, so this needs Linux.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import chdir
from pathlib import Path
from typing import NamedTuple

from rates import PETS, rates
from report import JSON_HELP, Row, report

from stochnet.store.splits import assign_splits
from stochnet.store.store import write_store
from stochnet.synthetic.poses import synthetic_poses

COMMANDS = ("prep", "info", "train", "evaluate", "sample", "render", "watch", "export")
COPIES = {"small": 1, "large": 10}
TRAINING = ("--steps", 20, "--set", "validations=1", "--set", "validation_examples=32")


class Task(NamedTuple):
    preset: str
    source: str | None  # None for simulated people, since the real poses come without their video
    subject: Path | None  # what is sampled; None for one simulated person
    moments: tuple[str, str]  # its `--at`, small and large


TASKS = {
    "objects": Task("sdd", "tracks/sdd_trajnet", PETS, ("400", "every:1")),
    "pose": Task("pose", "pose/penn_action", None, ("20", "every:1")),
    "joints": Task("joints", None, None, ("20", "every:1")),
    "frames": Task("frames", "video/weizmann64", PETS / "vtest.avi", ("400", "every:80")),
    "video": Task("video", None, None, ("20", "every:6")),
}


def timed(*arguments: object) -> Row:
    command = [sys.executable, str(Path(__file__).with_name("timed_command.py")), *map(str, arguments)]
    started = time.perf_counter()
    process = subprocess.run(command, capture_output=True, text=True)
    if process.returncode:
        return {"error": process.stderr[-500:].strip()}
    return {"seconds": time.perf_counter() - started} | json.loads(process.stdout.splitlines()[-1])


def simulated_people(count: int, path: str) -> str:
    assign_splits(people := synthetic_poses(count))
    write_store(people, Path(path), keep_frames=True)
    return path


def commands_of(name: str, size: str, data: Path) -> Iterator[tuple[object, ...]]:
    """Each needs what those before it have written to the current folder."""
    task = TASKS[name]
    if task.source:
        yield "prep", *[data / task.source] * COPIES[size], "-o", "store.h5"
    else:
        simulated_people(10 * COPIES[size], "store.h5")
    yield "info", "store.h5"
    yield "train", task.preset, "--data", "store.h5", "-o", "run", *TRAINING
    # The default classifier of the video metrics would be downloaded.
    yield "evaluate", "run", *("--classifier", "none") * (name == "video")
    runs: tuple[object, ...] = "--run", "run"
    if name == "video":
        if not (poses := Path("../poses")).exists():
            timed("train", "pose", "--data", "store.h5", "-o", poses, "--steps", 1, "--set", "crops=0")
        runs = "--video-run", "run", "--run", poses, "-n", 5
    subject = data / task.subject if task.subject else simulated_people(1, "person.h5")
    yield "sample", subject, *runs, "--at", task.moments[size == "large"], "-o", "forecast"
    yield "render", "forecast"
    if size == "small" and name == "objects":  # it streams, so only its rate matters
        yield "watch", subject, *runs
    if size == "small" and name != "video":
        yield "export", "run", "-o", "model.tflite"


def measure(options: argparse.Namespace, folder: Path) -> Iterator[Row]:
    last = max(map(COMMANDS.index, options.commands))
    for name, size in ((name, size) for name in options.only if name in TASKS for size in options.sizes):
        (own := folder / f"{name}-{size}").mkdir()
        with chdir(own):
            for command, *arguments in commands_of(name, size, options.data):
                if COMMANDS.index(str(command)) > last:
                    break
                if command in (*options.commands, "prep", "train", "sample"):
                    row = {"task": name, "size": size, "command": command} | timed(command, *arguments)
                    if command in options.commands or "error" in row:
                        yield row
    if "rates" in options.only:
        yield from rates(options.data, folder)


def line(row: Row) -> str:
    if "rate" in row:
        against = f"{row['rate']:5.2f}x the rate of {row['reference']} ({row['reference_seconds']:.3f} s)"
        return f"{row['name']:<38} {row['seconds']:7.3f} s  {against}"
    start = f"{row['task']:<8} {row['size']:<6} {row['command']:<9}"
    if "error" in row:
        return f"{start} failed: {row['error']}"
    return f"{start} {row['seconds']:6.1f} s  call {row['call_seconds']:6.2f} s  {row['peak_bytes'] / 1e6:6,.0f} MB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    data = os.environ.get("STOCHNET_DATA")
    parser.add_argument("--data", type=lambda path: Path(path).resolve(), default=data, required=not data)
    parser.add_argument("--only", nargs="+", choices=[*TASKS, "rates"], default=[*TASKS, "rates"])
    parser.add_argument("--sizes", nargs="+", choices=list(COPIES), default=list(COPIES))
    parser.add_argument("--commands", nargs="+", choices=COMMANDS, default=COMMANDS)
    parser.add_argument("--json", action="store_true", help=JSON_HELP)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        report(measure(options, Path(folder)), line, options.json)


if __name__ == "__main__":
    main()
