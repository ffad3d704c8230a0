"""How the benchmarks end."""

import json
import sys
from collections.abc import Callable, Iterable
from typing import Any, NoReturn

Row = dict[str, Any]
JSON_HELP = "print the rows as a list; the table goes to stderr"


def report(rows: Iterable[Row], line: Callable[[Row], str], as_json: bool) -> NoReturn:
    """Each row is shown as soon as it is measured. The exit status is 1 if any failed."""
    measured = []
    for row in rows:
        print(line(row), file=sys.stderr if as_json else sys.stdout, flush=True)
        measured.append(row)
    if as_json:
        print(json.dumps(measured, indent=1))
    sys.exit(any("error" in row for row in measured))
