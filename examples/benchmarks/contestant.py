"""One side of a comparison, in a process of its own, so that no library shares threads or memory with another.

It prepares, says that it is ready, and then runs a timed burst for each line that it is sent.
Lines are JSON. This file needs only NumPy, since TensorFlow Addons lives in another environment.
"""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np


def say(**fields: Any) -> None:
    print(json.dumps(fields), flush=True)


def seconds_each(call: Callable[[], Any], wait: Callable[[Any], Any], seconds: float) -> float:
    """Calls are queued without waiting, as in training. `wait` returns once a call's result exists."""
    calls, started = 0, time.perf_counter()
    count = 1
    while True:
        for _ in range(count):
            result = call()
        wait(result)
        calls, spent = calls + count, time.perf_counter() - started
        if (count := int((seconds - spent) * calls / spent)) < 1:
            return spent / calls


def serve(
    call: Callable[[], Any],
    wait: Callable[[Any], Any],
    steps: int = 1,
    tune: Callable[[], None] | None = None,
    **facts: Any,
) -> None:
    """`tune` is called before the first burst, when the other sides are idle."""
    say(**facts)
    for number, line in enumerate(sys.stdin):
        if tune and not number:
            tune()
        say(seconds=seconds_each(call, wait, json.loads(line)) / steps)


def hand_over(path: Path, **parts: dict[str, Any]) -> None:
    """Leave the weights, the batch and the settings for the peers."""
    arrays = {f"{part}/{name}": array for part, named in parts.items() for name, array in named.items()}
    np.savez(partial := path.with_suffix(".partial.npz"), **arrays)
    partial.rename(path)


def take_over(path: Path) -> dict[str, dict[str, np.ndarray]]:
    while not path.exists():
        time.sleep(0.05)
    parts: dict[str, dict[str, np.ndarray]] = {}
    with np.load(path) as arrays:
        for key, array in arrays.items():
            part, name = key.split("/")
            parts.setdefault(part, {})[name] = array
    return parts
