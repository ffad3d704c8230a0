"""Named columns of cells, whatever held them. Every fault is reported with its line or row."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np

from ...core.errors import StochnetError

if TYPE_CHECKING:
    import pandas as pd

MISSING = ("", "?", "-", "nan", "NaN", "NAN", "-nan", "NA", "na", "N/A", "n/a", "#N/A", "null", "NULL", "None", "none")
LARGEST = 2.0**53  # beyond this a float no longer holds every whole number
FLOAT_PRINT = re.compile(r"-?[0-9]\.[0-9]+[eE]\+[0-9]{2}")


@dataclass(frozen=True)
class Table:
    path: Path
    names: Sequence[str]  # empty without a header
    cells: pd.DataFrame  # columns numbered from 0, and rows as a message should number them
    row_word: str = "row"
    units: Sequence[str | None] = ()  # from a row of units under the names
    titles: str = ""  # the text above the names
    decimal: str = "."
    doubt_thousands: bool = False  # whether 1.234 could be a whole number
    may_be_cut: bool = False  # text without a last line end

    def __len__(self) -> int:
        return len(self.cells)

    @property
    def width(self) -> int:
        return self.cells.shape[1]

    @property
    def lines(self) -> np.ndarray:
        return self.cells.index.to_numpy()

    def name(self, column: int) -> str:
        return (self.names[column] if self.names else "") or str(column + 1)

    def where(self, keep: np.ndarray) -> Self:
        return self if keep.all() else replace(self, cells=self.cells[keep])

    def at(self, line: int) -> str:
        return f"{self.path}, {self.row_word} {line}"

    def fault(self, row: int, cause: str) -> StochnetError:
        return StochnetError(f"{self.at(self.cells.index[row])}: {cause}")

    def refuse(self, faulty: np.ndarray, column: int, cause: str) -> None:
        """Stop at the first faulty row, quoting its cell."""
        if faulty.any():
            row = int(faulty.argmax())
            name = f"column '{self.name(column)}'" if self.names else f"column {column + 1}"
            if self.cells[column].isna().iloc[row]:
                raise self.fault(row, f"{name} has no value.")
            raise self.fault(row, f"'{str(self.cells[column].iloc[row])[:60]}' in {name} {cause}")

    def numbers(self, column: int) -> np.ndarray:
        """float64, with NaN where a cell is empty or says that it is not known."""
        cells = self.cells[column]
        values = cells.to_numpy(float, na_value=np.nan) if cells.dtype.kind in "iuf" else self._spelled_numbers(column)
        self.refuse(np.isinf(values), column, "is not a finite number.")
        if self.doubt_thousands:
            cause = "may have a thousands mark or a decimal mark. Save the table without thousands marks."
            self.refuse(_like_thousands(values), column, cause)
        return values

    def pairs(self, first: int, second: int) -> np.ndarray:
        return np.column_stack([self.numbers(first), self.numbers(second)])

    def whole_numbers(self, column: int) -> np.ndarray:
        values = self.numbers(column)
        self.refuse(values != np.rint(values), column, "is not a whole number.")
        self.refuse(np.abs(values) > LARGEST, column, "is too large.")
        return values.astype(np.int64)

    def flags(self, column: int) -> np.ndarray:
        """True where a cell is true, or a number other than 0."""
        cells = self.cells[column]
        return cells.to_numpy(bool, na_value=False) if cells.dtype.kind == "b" else self.whole_numbers(column) != 0

    def labels(self, column: int | None) -> tuple[np.ndarray, list[str]]:
        """A code for each row, and the text of each code. An empty cell, or no column, is the empty text."""
        if column is None:
            return np.zeros(len(self), int), [""]
        cells = self.cells[column]
        try:
            codes, values = cells.factorize()
        except TypeError, NotImplementedError:  # cells that are lists
            codes, values = cells.map(str).factorize()
        texts = [value if isinstance(value, str) and value.isdecimal() else text_of(value) for value in values.tolist()]
        if (codes < 0).any():
            texts.append("")  # where the code -1 points
        distinct = {text: code for code, text in enumerate(dict.fromkeys(texts))}
        return np.array([distinct[text] for text in texts], int).take(codes), list(distinct)

    def _spelled_numbers(self, column: int) -> np.ndarray:
        """Numbers that pandas took for text: with spaces, thousands marks or a typographic minus."""
        import pandas as pd

        decimal, other = (",", ".") if self.decimal == "," else (".", ",")
        # pandas reads in blocks, and has already made numbers of the blocks that held no text.
        cells = self.cells[column].astype(object)
        parsed = cells.map(type).isin([int, float]).to_numpy(bool)
        text = cells.mask(parsed, "").astype("string").fillna("").str.strip().str.replace("\u2212", "-")
        text = text.str.replace("(?<=\\d)[ '\u00a0\u202f](?=\\d{3}\\b)", "", regex=True)
        # Without its decimals, 1,234 could be read either way, and is refused below.
        grouped = text.str.fullmatch(rf"[-+]?\d{{1,3}}(\{other}\d{{3}})+\{decimal}\d+")
        text = text.mask(grouped, text.str.replace(other, ""))
        cause = f"is not a number with '{decimal}' as its decimal mark. Use that mark, and none for thousands."
        self.refuse(text.str.contains(other, regex=False).to_numpy(bool), column, cause)
        values = pd.to_numeric(text.str.replace(",", ".").astype(object), errors="coerce").to_numpy(float)
        self.refuse(np.isnan(values) & ~text.isin(MISSING).to_numpy(bool), column, "is not a number.")
        return np.where(parsed, pd.to_numeric(cells.where(parsed), errors="coerce").to_numpy(float), values)


def text_of(value: object) -> str:
    """Text stays as it was typed. 1.0000000e+00, or the float 1.0, is how a matrix holds the id 1."""
    text = value.decode(errors="replace") if isinstance(value, bytes) else str(value).strip()
    if (isinstance(value, float) or FLOAT_PRINT.fullmatch(text)) and float(text).is_integer():
        return f"{float(text):.0f}"
    return unicodedata.normalize("NFC", text)


def _like_thousands(values: np.ndarray) -> np.ndarray:
    """Marks the 1,234 in a column that otherwise holds whole numbers such as 987."""
    fractional = np.abs(values - np.rint(values)) > 0
    size = np.abs(values[fractional])
    grouped = (size > 1) & (size < 10) & np.isclose(size * 1000, np.rint(size * 1000), rtol=0, atol=1e-6)
    return fractional & (grouped.all() and bool((np.abs(values) >= 100).any()))
