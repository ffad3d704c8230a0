"""The cells of a text table, with each row checked for its length."""

import itertools
import re
import warnings
from collections.abc import Collection, Sequence

import numpy as np

from ...core import limits
from ...core.errors import StochnetError
from .table import MISSING, Table
from .text_layout import SPACES, Layout, as_file, cells_of

THREADED_BYTES = 2**22


def read_cells(layout: Layout, names: Sequence[str] = (), texts: Collection[int] = ()) -> Table:
    """Every row that is not blank. Columns in `texts` stay as typed; `names` is the header, if there is one."""
    import pandas as pd

    path, data, width = layout.path, layout.data, len(names) or layout.width
    lines = _count_lines(layout)
    file = as_file(data)
    above = [file.readline() for _ in range(layout.first_line - 1)]
    start = file.tell()
    # Spare columns take trailing separators, and keep pandas from making an index out of a long first row.
    columns = range(max(width, len(cells_of(file.readline(), layout.separator))) + 1)
    # Given the path, pandas reads a large file on several threads. It then skips the titles itself, and would take
    # the rows after a lone quote for a part of them.
    by_path = _is_large_utf8_file(layout) and not any('"' in line for line in above) and file.newlines in ("\n", "\r\n")
    file.seek(start)
    try:
        # A column that is partly text is no surprise here: `numbers` reads it, or names the line.
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            cells = pd.read_csv(
                path.absolute() if by_path else file,
                skiprows=len(above) if by_path else 0,
                encoding="utf-8",
                compression=None,
                sep=r"\s+" if layout.separator == SPACES and b"\t" in data else layout.separator,  # the first is slower
                decimal=layout.decimal,
                names=columns,
                dtype=dict.fromkeys(texts, object),  # as categories, pandas would turn 007 into 7
                na_values={column: [""] if column in texts else MISSING for column in columns},
                keep_default_na=False,
                skip_blank_lines=False,
                skipinitialspace=True,
            )
    except (ValueError, OverflowError) as error:
        raise _parser_fault(layout, width, 0 if by_path else len(above), str(error)) from error
    if len(above) + len(cells) < lines:
        _refuse_open_quotes(layout)
    cells.index += layout.first_line
    table = Table(
        path,
        names,
        cells.iloc[:, :width],
        row_word="line",
        decimal=layout.decimal,
        doubt_thousands=layout.decimal == "," or layout.separator == ";",
        may_be_cut=not data.endswith((b"\n", b"\r")),
    )
    surplus = cells.iloc[:, width:].notna().to_numpy().any(axis=1)
    if surplus.any():
        raise table.fault(int(surplus.argmax()), _too_long(width))
    table = _without_blank_rows(table, layout)
    if not len(table):
        raise StochnetError(f"{path} has no rows under its header.")
    return table


def _count_lines(layout: Layout) -> int:
    """Too many lines, or holes, are refused before anything is parsed."""
    data = layout.data
    if (hole := data.find(b"\0")) >= 0:
        line = data.count(b"\n", 0, hole) + 1
        raise StochnetError(f"{layout.path}, line {line}: zero bytes, so the file is damaged.")
    line_ends = int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n"))) or data.count(b"\r")
    lines = line_ends + (not data.endswith((b"\n", b"\r")))
    if lines > limits.ROWS:
        raise StochnetError(f"{layout.path} has more than {limits.ROWS:,} rows, which is the limit. Split it up.")
    return lines


def _is_large_utf8_file(layout: Layout) -> bool:
    """Text in any other encoding changes its length on the way to UTF-8."""
    return (
        len(layout.data) > THREADED_BYTES and layout.path.is_file() and layout.path.stat().st_size == len(layout.data)
    )


def _without_blank_rows(table: Table, layout: Layout) -> Table:
    """Short rows are refused on the way: pandas pads them, which would shift cells into the wrong columns."""
    open_ended = np.flatnonzero(table.cells[table.width - 1].isna().to_numpy())
    if not len(open_ended):
        return table
    blank = np.zeros(len(table), bool)
    blank[open_ended] = True
    for column in range(table.width - 1):
        cells = table.cells[column][blank]
        blank[blank] = (
            cells.isna() if cells.dtype.kind in "iufb" else cells.astype("string").str.strip().fillna("") == ""
        )
    open_ended = open_ended[~blank[open_ended]]
    if len(open_ended):
        wanted = np.zeros(table.lines[-1], bool)
        wanted[table.lines[open_ended] - 1] = True
        counts = _cell_counts(layout, wanted)
        if len(short := np.flatnonzero(counts < table.width)):
            _refuse_open_quotes(layout)
            cause = f"the row is incomplete, with {counts[short[0]]} of the table's {table.width} columns."
            raise table.fault(open_ended[short[0]], cause)
    return table.where(~blank)


def _cell_counts(layout: Layout, wanted: np.ndarray) -> np.ndarray:
    lines = itertools.compress(as_file(layout.data), wanted.tobytes())
    if layout.separator == SPACES:
        return np.fromiter(map(len, map(str.split, lines)), int)
    return np.fromiter(map(str.count, lines, itertools.repeat(layout.separator)), int) + 1


def _refuse_open_quotes(layout: Layout) -> None:
    """A line break in a quoted cell cannot be told from a lost quote, which would swallow the rows after it."""
    for number, line in itertools.islice(enumerate(as_file(layout.data), 1), layout.first_line - 1, None):
        if line.count('"') % 2:
            raise StochnetError(f"{layout.path}, line {number}: a quote is left open. Each row must be one line.")


def _too_long(width: int) -> str:
    return f"the row has more cells than the table's {width} columns. Is there a separator inside a value?"


def _parser_fault(layout: Layout, width: int, skipped: int, message: str) -> StochnetError:
    _refuse_open_quotes(layout)
    if long_row := re.search(r"fields in line (\d+)", message):
        return StochnetError(f"{layout.path}, line {skipped + int(long_row[1])}: {_too_long(width)}")
    return StochnetError(f"{layout.path} cannot be read as a table: {message.strip()}")
