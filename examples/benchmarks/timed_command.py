"""Run `stochnet ARGUMENTS...`, and print last its peak memory and the time of the Python call behind it."""

import json
import pkgutil
import sys
import time
from pathlib import Path
from typing import Any

from stochnet.core.runtime import import_keras
from stochnet_cli.main import main

CALLS = {"sample": ("stochnet.api.sample", "forecast_clips"), "watch": ("stochnet.api.watch", "watch")}

command = sys.argv[1]
if command in ("train", "sample", "evaluate", "watch", "export"):
    import_keras()
module, name = CALLS.get(command, ("stochnet", command))
owner = pkgutil.resolve_name(module)
call = getattr(owner, name)
spent: list[float] = []


def timed(*arguments: Any, **options: Any) -> Any:
    started = time.perf_counter()
    result = call(*arguments, **options)
    spent.append(time.perf_counter() - started)
    return result


setattr(owner, name, timed)
try:
    main(sys.argv[1:])
finally:
    # `getrusage` would count the parent's memory too.
    kilobytes = Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]
    print(json.dumps({"call_seconds": max(spent, default=0), "peak_bytes": 1024 * int(kilobytes)}))
