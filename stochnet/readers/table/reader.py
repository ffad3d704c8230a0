"""Reading a table: open whatever holds it, find its columns, and refuse with a way out what is not settled."""

import shlex
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from ...core.clip import Dataset
from ...core.errors import StochnetError
from ...core.options import InputOptions
from ..files import NotTracksError
from ..files.hdf5 import is_hdf5
from ..files.text import opening
from . import containers, headerless
from .advice import UnsettledError, Way
from .clips import dataset_of
from .columns import find_columns, parse_columns, place_of
from .dialects import OWN, OWN_FORMAT, Dialect, dialect_of
from .header import find_header
from .names import TEXT_ROLES, role_of
from .table import Table
from .text_cells import read_cells
from .text_layout import Layout, as_file, find_layout

NAME = "table"
FORMAT_NAMES = (*headerless.FORMATS, NAME)
PARQUET, WORKBOOKS, RECORDS = (".parquet", ".pq"), (".xlsx", ".xlsm"), (".json", ".jsonl", ".ndjson")
SUFFIXES = (".txt", ".csv", ".tsv", ".tab", ".dat", *PARQUET, *WORKBOOKS, *RECORDS)
MOST_WAYS = 3


def read(path: Path, options: InputOptions, frame_times: np.ndarray | None = None) -> Dataset:
    """Rows by time go to the nearest of `frame_times` if those are given, else to the frames of `options.fps`."""
    suffix = path.suffix.lower()
    if path.is_dir():
        raise StochnetError(f"{path} is a folder in no known format. Give one file.")
    if suffix in (".xls", ".ods", ".numbers"):
        raise NotTracksError(f"{path} is a spreadsheet of a kind that is not read. Save it as xlsx or CSV.")
    if is_hdf5(path):
        raise NotTracksError(f"{path} is not the HDF5 of DeepLabCut or SLEAP. Save a table as Parquet or CSV.")
    if suffix in WORKBOOKS:
        return _read_workbook(path, options, frame_times)
    if suffix in PARQUET:
        return read_table(containers.read_parquet(path), options, frame_times)
    if suffix in RECORDS or opening(path).startswith((b'{"', b"[{")):
        return read_table(containers.read_records(path, named=bool(options.columns)), options, frame_times)
    return _read_text(find_layout(path), options, frame_times)


def read_table(table: Table, options: InputOptions, frame_times: np.ndarray | None = None) -> Dataset:
    """A table whose cells are at hand."""
    if options.format in headerless.FORMATS:
        raise StochnetError(f"--format {options.format} is for text, and cannot apply to {table.path}.")
    first_row = ", ".join(str(table.cells.iat[0, column]) for column in range(table.width))
    return _with_advice(partial(_dataset, table, None, frame_times), options, first_row)


def _dataset(table: Table, dialect: Dialect | None, frame_times: np.ndarray | None, options: InputOptions) -> Dataset:
    dialect = dialect or dialect_of(table.names)
    columns = find_columns(table, parse_columns(options.columns), dialect, wants_bodies=options.poses is not None)
    if options.format in headerless.FORMATS:  # the user has said what the columns are
        columns = replace(columns, given=frozenset(columns.places))
    name = OWN_FORMAT if dialect is OWN else NAME
    return replace(dataset_of(table, columns, dialect, options.fps, frame_times), format=name)


def _read_workbook(path: Path, options: InputOptions, frame_times: np.ndarray | None) -> Dataset:
    parts, left_out = {}, {}
    for title, text in containers.read_sheets(path).items():
        try:
            parts[title] = _read_text(find_layout(path, text), options, frame_times)
        except NotTracksError as error:
            left_out[title] = error
        except StochnetError as error:
            raise StochnetError(f"Sheet '{title}' of {error}") from error
    if not parts:
        raise next(iter(left_out.values()), NotTracksError(f"{path} has no visible sheet."))
    dataset = replace(next(iter(parts.values())), clips=[clip for part in parts.values() for clip in part.clips])
    if len(parts) > 1:
        for title, part in parts.items():
            for clip in part.clips:
                clip.name = f"{path.stem}/{title}{clip.name.removeprefix(path.stem)}"
    if left_out:
        dataset.notes.append(f"Sheets left out: {', '.join(left_out)}.")
    return dataset


def _read_text(layout: Layout, options: InputOptions, frame_times: np.ndarray | None) -> Dataset:
    file = as_file(layout.data)
    for _ in range(layout.first_line - 1):
        file.readline()
    return _with_advice(partial(_text_dataset, layout, frame_times), options, file.readline().strip())


def named_table(layout: Layout, options: InputOptions) -> tuple[Table, str | None]:
    """The cells, named by their header or by a format without one; and that format."""
    mapping = parse_columns(options.columns)
    header = find_header(layout, mapping.values())
    name = options.format if options.format in headerless.FORMATS else None
    if name and mapping:
        raise StochnetError(f"--columns cannot apply to {layout.path}: the format '{name}' has fixed columns.")
    if not (header.names or mapping or options.format):
        name = headerless.recognise(layout)
    names = headerless.names_of(name, layout) if name else header.names
    roles = {place: role_of(column) for place, column in enumerate(names)}
    for role, column in mapping.items():
        if (place := place_of(column, names, layout.width)) is not None:
            roles[place] = role
    texts = [place for place, role in roles.items() if role in TEXT_ROLES]
    try:
        if names and len(names) < layout.width:
            raise StochnetError(
                f"{layout.path}, line {layout.first_line}: the rows have {layout.width} cells, but the header names "
                f"{len(names)} columns. Is a name missing, or is there a separator inside a value?"
            )
        table = replace(read_cells(layout, names, texts), units=[] if name else header.units, titles=header.titles)
    except StochnetError as error:
        if mapping or sum(role_of(column) is not None for column in names) >= 3:
            raise
        raise NotTracksError(str(error)) from error
    if not names and not mapping:
        raise headerless.refusal(table, layout)
    return table, name


def _text_dataset(layout: Layout, frame_times: np.ndarray | None, options: InputOptions) -> Dataset:
    table, name = named_table(layout, options)
    if not name:
        return _dataset(table, None, frame_times, options)
    if not options.format:
        headerless.check_guess(name, table)
    try:
        return replace(_dataset(table, headerless.FORMATS[name].dialect, frame_times, options), format=name)
    except UnsettledError as error:
        raise headerless.wrong_guess(name, table, str(error)) from error


def _with_advice(read: Callable[[InputOptions], Dataset], options: InputOptions, first_row: str) -> Dataset:
    """A refusal shows the first row, and only such options as were tried and do read the table."""
    try:
        return read(options)
    except UnsettledError as error:
        lines = [str(error), f"The first row is: {first_row[:200]}"]
        working = [advice for way in error.ways if (advice := _tried(read, options, way))]
        lines += working[:MOST_WAYS] or error.otherwise.splitlines()
        kind = StochnetError if error.holds_tracks else NotTracksError
        raise kind("\n  ".join(lines)) from error


def _tried(read: Callable[[InputOptions], Dataset], options: InputOptions, way: Way) -> str | None:
    columns = ",".join(
        f"{role}={name}" for role, name in (parse_columns(options.columns) | (way.columns or {})).items()
    )
    try:
        read(options.updated({"columns": None if way.format else columns, "format": way.format or options.format}))
    except StochnetError:
        return None
    return f"If {way.meaning}, use " + (f"--format {way.format}" if way.format else f"--columns {shlex.quote(columns)}")
