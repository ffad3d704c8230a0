"""The `stochnet` command."""

import atexit
import gc
import io
import signal
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

import stochnet
from stochnet.core import runtime
from stochnet.core.errors import StochnetError

from . import evaluate, export, info, prep, render, sample, screen, train, watch

app = typer.Typer(
    no_args_is_help=True, pretty_exceptions_enable=False, context_settings={"help_option_names": ["-h", "--help"]}
)
for command in (
    prep.prep,
    train.train,
    sample.sample,
    watch.watch,
    evaluate.evaluate,
    render.render,
    export.export,
    info.info,
):
    app.command()(command)

# Collecting the libraries' objects at exit would take a fifth of a short command's time, and gain nothing.
atexit.register(gc.freeze)
gc.set_threshold(50_000)  # reading and tracing make millions of objects that last
runtime.UNWANTED += ["jax", "matplotlib", "scipy.signal", "sklearn"]


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"stochnet {stochnet.__version__}")
        raise typer.Exit


@app.callback()
def overview(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
    plugins: Annotated[
        list[Path] | None,
        typer.Option("--plugin", metavar="FILE.py", help="Your own schemes, networks, callbacks or baselines."),
    ] = None,
) -> None:
    """Forecast the many ways a scene could go on: object paths, body joints, poses and video frames.

    Start with: stochnet sample clip.mp4 -n 20
    """
    for path in plugins or ():
        from stochnet.api.plugins import import_plugin

        import_plugin(path)


def main(arguments: Sequence[str] | None = None) -> None:
    # As an exception, a request to stop unwinds like Ctrl-C does, and no half-written file is left.
    before = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="surrogateescape")  # a path is printed as the bytes that it is
    try:
        with screen.listening():
            app(arguments, prog_name="stochnet")
    except StochnetError as error:
        screen.fail(str(error))
    except OSError as error:
        screen.fail(f"{error.strerror or error}{f': {error.filename}' if error.filename else ''}.")
    except MemoryError:
        screen.fail("Out of memory. Lower -n, or batch_size with --set, or give less data at a time.")
    finally:
        signal.signal(signal.SIGTERM, before)
