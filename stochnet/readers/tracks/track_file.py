"""One track file: recognise its format from its content, and read it."""

from pathlib import Path

from ...core.clip import Dataset
from ...core.errors import StochnetError
from ...core.options import InputOptions
from ..table import named_table
from ..table.columns import find_columns, header_row
from ..table.text_layout import Layout, find_layout
from . import positional, trajnetpp

FORMATS = (*positional.COLUMNS, trajnetpp.NAME, named_table.NAME)
SPREADSHEETS = (".xlsx", ".xls", ".ods", ".numbers")


def recognise(path: Path, options: InputOptions) -> tuple[str, Layout | None]:
    """The format, judged by the first lines. The error says why a file is in none."""
    if path.suffix.lower() in SPREADSHEETS:
        raise StochnetError(f"{path} is a spreadsheet. Save it as CSV in UTF-8.")
    if options.format == trajnetpp.NAME or (not options.format and trajnetpp.recognises(path)):
        return trajnetpp.NAME, None
    layout = find_layout(path)
    if options.format in positional.COLUMNS:
        return options.format, layout
    unnamed = not options.columns and not options.format and header_row(layout) is None
    if unnamed and (name := positional.recognise(layout)):
        return name, layout
    if unnamed and layout.width == len(layout.sample) == 3:
        raise StochnetError(f"{path} is a 3x3 matrix, not tracks. A homography goes with --homography.")
    find_columns(layout, options.columns)
    return named_table.NAME, layout


def read(path: Path, options: InputOptions) -> Dataset:
    name, layout = recognise(path, options)
    if options.columns and name != named_table.NAME:
        raise StochnetError(f"--columns cannot apply to {path}: the format '{name}' has fixed columns.")
    if layout is None:
        return Dataset(path.stem, [trajnetpp.read(path)], name)
    if name == named_table.NAME:
        return named_table.read(layout, options)
    notes = [f"Columns: {positional.COLUMNS[name]}."]
    if layout.decimal == ",":
        notes.append("The decimal mark is a comma.")
    return Dataset(path.stem, [positional.read(name, layout, options)], name, notes)
