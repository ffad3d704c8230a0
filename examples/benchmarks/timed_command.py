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
call = getattr(owner, command)
spent: list[float] = []


def timed(*arguments: Any, **options: Any) -> Any:
    started = time.perf_counter()
    result = call(*arguments, **options)
    spent.append(time.perf_counter() - started)
    return result


setattr(owner, command, timed)
try:
    main(sys.argv[1:])
finally:
    # `getrusage` would count the parent's memory too.
    kilobytes = Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]
    print(json.dumps({"call_seconds": max(spent, default=0), "peak_bytes": 1024 * int(kilobytes)}))
