"""Tables that are not text: a DataFrame, Parquet, JSON records, and the sheets of a workbook."""

import csv
import importlib
import io
import re
import warnings
import zipfile
from dataclasses import replace
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

from ...core import limits
from ...core.errors import StochnetError
from ..files import NotTracksError
from ..files.json_file import parsed_json
from ..files.text import LARGEST_FILE, opening
from .names import role_of, split_point
from .table import Table

if TYPE_CHECKING:
    import pandas as pd


def from_dataframe(frame: pd.DataFrame, path: Path, first_row: int = 0) -> Table:
    """Named index levels count as columns. Columns with several levels, as DeepLabCut's, become 'mouse/nose/x'."""
    if frame.empty:
        raise NotTracksError(f"{path} has no rows.")
    limits.check_limit(f"The number of rows in {path}", len(frame), limits.ROWS)
    if frame.columns.nlevels > 1:
        levels = frame.columns.droplevel("scorer") if "scorer" in frame.columns.names else frame.columns
        frame = frame.set_axis(["/".join(str(part) for part in name if part != "") for name in levels], axis=1)
        if frame.index.names == [None] and "frame" not in frame.columns:
            frame = frame.rename_axis("frame")
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    frame = frame.reset_index(named) if named else frame
    names = [] if list(frame.columns) == list(range(frame.shape[1])) else [str(name).strip() for name in frame.columns]
    cells = frame.set_axis(range(frame.shape[1]), axis=1).set_axis(range(first_row, first_row + len(frame)))
    return Table(path, names, cells)


def read_parquet(path: Path) -> Table:
    parquet = _optional("pyarrow.parquet", path)
    try:
        with path.open("rb") as file:
            content = parquet.ParquetFile(file, page_checksum_verification=True)
            limits.check_limit(f"The number of rows in {path}", content.metadata.num_rows, limits.ROWS)
            columns = content.read()
            columns.validate(full=True)
            frame = columns.to_pandas()
    except StochnetError:
        raise
    except Exception as error:  # Arrow raises almost any type on a damaged file.
        raise StochnetError(f"{path} is cut off or damaged, or is not Parquet ({error}).") from error
    return from_dataframe(frame, path, first_row=1)


def read_records(path: Path, named: bool) -> Table:
    """A list of records, a record on each line, or a list for each column. With `named`, any keys will do."""
    import pandas as pd

    start = opening(path)
    keys = {key.decode(errors="replace") for key in re.findall(rb'"([^"]{1,80})"', start)}
    if sum(bool(role_of(key) or split_point(key)) for key in keys) < 2 and not named:
        raise NotTracksError(f"{path} has no records with a frame and a position. If it has, name them with --columns.")
    by_line = re.match(rb"\{[^\r\n]*\}\s*[\r\n]\s*\{", start) is not None
    with parsed_json(path, "JSON records", by_line) as content:
        if by_line:
            content = [record for _, record in content]
        if isinstance(content, dict) and {"columns", "data"} <= set(content):  # pandas' orient="split"
            frame = pd.DataFrame(content["data"], columns=content["columns"])
        elif isinstance(content, dict) and _are_columns(list(content.values())):
            frame = pd.DataFrame(content)
        elif records := _flattened(content, {}):
            frame = pd.DataFrame(records)
        else:
            raise NotTracksError(f"{path} holds no records.")
    return replace(from_dataframe(frame, path, first_row=1), row_word="record")


def _are_columns(values: list[Any]) -> bool:
    if len(values) < 3 or not all(isinstance(value, list | dict) and value for value in values):
        return False
    firsts = [next(iter(value.values() if isinstance(value, dict) else value)) for value in values]
    return len(set(map(len, values))) == 1 and not any(isinstance(first, list | dict) for first in firsts)


def _flattened(content: Any, outer: dict[str, Any]) -> list[dict[str, Any]]:
    """A record for each innermost object, with the fields of those around it: a frame's number, and its detections."""
    if isinstance(content, list):
        return [record for item in content for record in _flattened(item, outer)]
    if not isinstance(content, dict):
        return []
    record, inner = dict(outer), []
    for key, value in content.items():
        if isinstance(value, dict):
            record.update({f"{key}.{name}": part for name, part in value.items()})
        elif isinstance(value, list) and all(isinstance(item, dict) for item in value):
            inner.append(value)
        else:
            record[key] = value
    return _flattened(max(inner, key=len), record) if inner else [record]


def read_sheets(path: Path) -> dict[str, str]:
    """Each visible sheet as CSV text, so that titles, units and numbers stored as text are read as in any table."""
    openpyxl = _optional("openpyxl", path)
    sheets = {}
    try:
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):  # about styles and extensions
            unpacked = sum(part.file_size for part in zipfile.ZipFile(file).infolist())
            limits.check_limit(f"The unpacked size of {path} in bytes", unpacked, LARGEST_FILE)
            book = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
            for sheet in book.worksheets:
                if sheet.sheet_state == "visible":
                    sheet.reset_dimensions()  # some programs state them wrongly
                    sheets[sheet.title] = _as_text(list(sheet.iter_rows(values_only=True)))
    except StochnetError:
        raise
    except Exception as error:  # openpyxl raises almost any type on a damaged file.
        raise StochnetError(f"{path} is cut off or damaged, or is not a workbook ({error}).") from error
    return sheets


def _as_text(rows: list[tuple[Any, ...]]) -> str:
    text, width = io.StringIO(), max(map(len, rows), default=0)
    writer = csv.writer(text, lineterminator="\n")
    for row in rows:
        cells = ["" if cell is None else " ".join(str(cell).split()) for cell in row]
        writer.writerow(cells + [""] * (width - len(cells)))
    return text.getvalue()


def _optional(module: str, path: Path) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        library = module.partition(".")[0]
        raise StochnetError(f"{path} needs {library}. Install it: pip install 'stochnet[tables]'") from error
