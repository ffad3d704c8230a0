"""The cells of a text table as arrays. Every fault is reported with its line.

layout = find_layout(path)
table = read_table(layout, names=layout.header[-1], texts=[0])
codes, labels = table.labels(0)
x = table.numbers(1)
"""

import itertools
import re
import warnings
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np

from ...core.errors import StochnetError
from .text_layout import SPACES, Layout, cells_of, open_text, scan

if TYPE_CHECKING:
    import pandas as pd

MISSING = ("", "?", "-", "nan", "NaN", "NAN", "-nan", "NA", "na", "N/A", "n/a", "#N/A", "null", "NULL", "None", "none")
LARGEST = 2.0**53  # beyond this a float no longer holds every whole number


@dataclass(frozen=True)
class Table:
    layout: Layout
    names: Sequence[str]  # empty without a header
    cells: "pd.DataFrame"  # columns numbered from 0, rows by their line

    def __len__(self) -> int:
        return len(self.cells)

    @property
    def path(self) -> Path:
        return self.layout.path

    @property
    def lines(self) -> np.ndarray:
        return self.cells.index.to_numpy()

    def where(self, keep: np.ndarray) -> Self:
        return self if keep.all() else replace(self, cells=self.cells[keep])

    def fault(self, row: int, cause: str) -> StochnetError:
        return StochnetError(f"{self.path}, line {self.cells.index[row]}: {cause}")

    def refuse(self, faulty: np.ndarray, column: int, cause: str) -> None:
        """Stop at the first faulty row, quoting its cell."""
        if faulty.any():
            row = int(faulty.argmax())
            name = f"column '{self.names[column]}'" if self.names else f"column {column + 1}"
            if self.cells[column].isna().iloc[row]:
                raise self.fault(row, f"{name} has no value.")
            raise self.fault(row, f"'{str(self.cells[column].iloc[row])[:60]}' in {name} {cause}")

    def numbers(self, column: int) -> np.ndarray:
        """float64, with NaN where a cell is empty or says that it is not known."""
        cells = self.cells[column]
        values = cells.to_numpy(float) if cells.dtype.kind in "iuf" else self._spelled_numbers(column)
        self.refuse(np.isinf(values), column, "is not a finite number.")
        if self.layout.decimal == "," or self.layout.separator == ";":
            cause = "may have a thousands mark or a decimal mark. Save the table without thousands marks."
            self.refuse(_like_thousands(values), column, cause)
        return values

    def whole_numbers(self, column: int) -> np.ndarray:
        values = self.numbers(column)
        self.refuse(values != np.rint(values), column, "is not a whole number.")
        self.refuse(np.abs(values) > LARGEST, column, "is too large.")
        return values.astype(np.int64)

    def labels(self, column: int) -> tuple[np.ndarray, list[str]]:
        """A column read with `texts`: a code for each row, and the text of each code as it was typed."""
        import pandas as pd

        codes, typed = self.cells[column].factorize()
        self.refuse(codes < 0, column, "is empty.")
        merged, labels = pd.factorize(np.array([label.strip() for label in typed.tolist()], object))
        codes = merged[codes]
        self.refuse((labels == "")[codes], column, "is empty.")
        return codes, labels.tolist()

    def _spelled_numbers(self, column: int) -> np.ndarray:
        """Numbers that pandas took for text: with spaces, thousands marks or a typographic minus."""
        import pandas as pd

        decimal, other = (",", ".") if self.layout.decimal == "," else (".", ",")
        # pandas reads in blocks, and has already made numbers of the blocks that held no text.
        cells = self.cells[column].astype(object)
        parsed = cells.map(type).isin([int, float]).to_numpy(bool)
        text = cells.mask(parsed, "").astype("string").fillna("").str.strip().str.replace("\u2212", "-")
        text = text.str.replace(r"(?<=\d)[ '\u00a0\u202f](?=\d{3}\b)", "", regex=True)
        # Without its decimals, 1,234 could be read either way, and is refused below.
        grouped = text.str.fullmatch(rf"[-+]?\d{{1,3}}(\{other}\d{{3}})+\{decimal}\d+")
        text = text.mask(grouped, text.str.replace(other, ""))
        cause = f"is not a number with '{decimal}' as its decimal mark. Use that mark, and none for thousands."
        self.refuse(text.str.contains(other, regex=False).to_numpy(bool), column, cause)
        values = pd.to_numeric(text.str.replace(",", ".").astype(object), errors="coerce").to_numpy(float)
        self.refuse(np.isnan(values) & ~text.isin(MISSING).to_numpy(bool), column, "is not a number.")
        return np.where(parsed, pd.to_numeric(cells.where(parsed), errors="coerce").to_numpy(float), values)


def read_table(layout: Layout, names: Sequence[str] = (), texts: Collection[int] = ()) -> Table:
    """Every row that is not blank. Columns in `texts` stay as typed; `names` is the header, if there is one."""
    import pandas as pd

    path, width = layout.path, len(names) or layout.width
    lines, tabs = scan(path)
    # A column that is partly text is no surprise here: `numbers` reads it, or names the line.
    with open_text(path) as file, warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
        above = [file.readline() for _ in range(layout.first_line - 1)]
        start = file.tell()
        # Spare columns take trailing separators, and keep pandas from making an index out of a long first row.
        columns = range(max(width, len(cells_of(file.readline(), layout.separator))) + 1)
        # Given the path, pandas reads a large file on several threads. It then skips the titles itself, and would
        # take the rows after a lone quote for a part of them.
        by_path = not any('"' in line for line in above) and file.newlines in ("\n", "\r\n")
        file.seek(start)
        try:
            cells = pd.read_csv(
                path.absolute() if by_path else file,
                skiprows=len(above) * by_path,
                encoding="utf-8-sig",
                compression=None,
                sep=r"\s+" if layout.separator == SPACES and tabs else layout.separator,  # the first is slower
                decimal=layout.decimal,
                names=columns,
                dtype=dict.fromkeys(texts, object),  # as categories, pandas would turn 007 into 7
                na_values={column: [""] if column in texts else MISSING for column in columns},
                keep_default_na=False,
                skip_blank_lines=False,
                skipinitialspace=True,
            )
        except (ValueError, OverflowError) as error:
            if isinstance(error, UnicodeDecodeError):
                raise
            raise _parser_fault(layout, width, 0 if by_path else len(above), str(error)) from error
    if layout.first_line - 1 + len(cells) < lines:
        _refuse_open_quotes(layout)
    cells.index += layout.first_line
    table = Table(layout, names, cells)
    surplus = cells.iloc[:, width:].notna().to_numpy().any(axis=1)
    if surplus.any():
        raise table.fault(int(surplus.argmax()), _too_long(width))
    return _without_blank_rows(replace(table, cells=cells.iloc[:, :width]))


def _without_blank_rows(table: Table) -> Table:
    """Short rows are refused on the way: pandas pads them, which would shift cells into the wrong columns."""
    width = table.cells.shape[1]
    open_ended = np.flatnonzero(table.cells[width - 1].isna().to_numpy())
    if not len(open_ended):
        return table
    blank = np.zeros(len(table), bool)
    blank[open_ended] = True
    for column in range(width - 1):
        cells = table.cells[column][blank]
        blank[blank] = (
            cells.isna() if cells.dtype.kind in "iufb" else cells.astype("string").str.strip().fillna("") == ""
        )
    open_ended = open_ended[~blank[open_ended]]
    if len(open_ended):
        wanted = np.zeros(table.lines[-1], bool)
        wanted[table.lines[open_ended] - 1] = True
        counts = _cell_counts(table.layout, wanted)
        if len(short := np.flatnonzero(counts < width)):
            _refuse_open_quotes(table.layout)
            cause = f"the row is incomplete, with {counts[short[0]]} of the table's {width} columns."
            raise table.fault(open_ended[short[0]], cause)
    return table.where(~blank)


def _cell_counts(layout: Layout, wanted: np.ndarray) -> np.ndarray:
    with open_text(layout.path) as file:
        lines = itertools.compress(file, wanted.tobytes())
        if layout.separator == SPACES:
            return np.fromiter(map(len, map(str.split, lines)), int)
        return np.fromiter(map(str.count, lines, itertools.repeat(layout.separator)), int) + 1


def _refuse_open_quotes(layout: Layout) -> None:
    """A line break in a quoted cell cannot be told from a lost quote, which would swallow the rows after it."""
    with open_text(layout.path) as file:
        for number, line in itertools.islice(enumerate(file, 1), layout.first_line - 1, None):
            if line.count('"') % 2:
                raise StochnetError(f"{layout.path}, line {number}: a quote is left open. Each row must be one line.")


def _too_long(width: int) -> str:
    return f"the row has more cells than the table's {width} columns. Is there a separator inside a value?"


def _parser_fault(layout: Layout, width: int, skipped: int, message: str) -> StochnetError:
    _refuse_open_quotes(layout)
    if long_row := re.search(r"fields in line (\d+)", message):
        return StochnetError(f"{layout.path}, line {skipped + int(long_row[1])}: {_too_long(width)}")
    return StochnetError(f"{layout.path} cannot be read as a table: {message.strip()}")


def _like_thousands(values: np.ndarray) -> np.ndarray:
    """Marks the 1,234 in a column that otherwise holds whole numbers such as 987."""
    fractional = np.abs(values - np.rint(values)) > 0
    size = np.abs(values[fractional])
    grouped = (size > 1) & (size < 10) & np.isclose(size * 1000, np.rint(size * 1000), rtol=0, atol=1e-6)
    return fractional & (grouped.all() and bool((np.abs(values) >= 100).any()))
