"""Time `sample` with the bundled models, as a share of the time that importing Keras takes.

python examples/benchmarks/starting.py INPUT... [--repeats 5] [--json]

The commands take turns, each in a process of its own, and a figure is the median. CPU time is over all threads.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator

from report import JSON_HELP, Row, report

KERAS = "import keras"
STOCHNET = "from stochnet_cli.main import main; main()"


def seconds(arguments: list[str]) -> tuple[float, float]:
    """By the clock, and of the CPU."""
    before, started = os.times(), time.perf_counter()
    subprocess.run([sys.executable, "-c", *arguments], check=True, capture_output=True)
    after = os.times()
    spent = after.children_user + after.children_system - before.children_user - before.children_system
    return time.perf_counter() - started, spent


def measure(inputs: list[str], repeats: int, folder: str) -> Iterator[Row]:
    commands = {KERAS: [KERAS]} | {name: [STOCHNET, "sample", name, "-o", folder, "--overwrite"] for name in inputs}
    rounds = [{name: seconds(command) for name, command in commands.items()} for _ in range(repeats)]
    clock, cpu = (
        {name: statistics.median(each[name][kind] for each in rounds) for name in commands} for kind in (0, 1)
    )
    for name in commands:
        shares = {"share": clock[name] / clock[KERAS], "cpu_share": cpu[name] / cpu[KERAS]}
        yield {"name": name, "seconds": clock[name], **shares}


def line(row: Row) -> str:
    return f"{row['seconds']:6.2f} s  share {row['share']:.2f}  of CPU time {row['cpu_share']:.2f}  {row['name']}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("inputs", nargs="+")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--json", action="store_true", help=JSON_HELP)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        report(measure(options.inputs, options.repeats, scratch), line, options.json)
