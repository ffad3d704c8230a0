"""Run `stochnet ARGUMENTS...`, and print last its peak memory and the time of the Python call behind it."""

import json
import pkgutil
import sys
import time
from pathlib import Path
from typing import Any

from stochnet.core.runtime import import_keras
from stochnet_cli.main import main

command = sys.argv[1]
if command in ("train", "sample", "evaluate", "watch", "export"):
    import_keras()
owner = pkgutil.resolve_name(f"stochnet.api.{command}" if command in ("sample", "watch") else "stochnet")
name = "sample_files" if command == "sample" else command
call = getattr(owner, name)
spent: list[float] = []


def timed(*arguments: Any, **options: Any) -> Any:
    started = time.perf_counter()
    result = call(*arguments, **options)
    if command == "sample":  # it yields each input's outcome
        result = list(result)
    spent.append(time.perf_counter() - started)
    return result


setattr(owner, name, timed)
try:
    main(sys.argv[1:])
finally:
    # `getrusage` would count the parent's memory too.
    kilobytes = Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]
    print(json.dumps({"call_seconds": max(spent, default=0), "peak_bytes": 1024 * int(kilobytes)}))
