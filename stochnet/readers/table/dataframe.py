"""A pandas DataFrame as a table of tracks."""

from pathlib import Path
from typing import TYPE_CHECKING

from ...core.clip import Dataset
from ...core.errors import StochnetError
from ...core.options import InputOptions
from .columns import find_columns
from .named_table import dataset_of
from .text_layout import Layout
from .text_table import Table

if TYPE_CHECKING:
    import pandas as pd


def read(frame: "pd.DataFrame", options: InputOptions) -> Dataset:
    if frame.empty:
        raise StochnetError("The DataFrame is empty.")
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    frame = frame.reset_index(levels).reset_index(drop=True)
    names = [str(name) for name in frame.columns]
    frame.columns = range(len(names))
    layout = Layout(Path("dataframe"), ",", ".", [names], [[str(cell) for cell in frame.iloc[0]]], 0)
    columns = find_columns(layout, options.columns)
    texts = {columns.places[role]: str for role in ("id", "clip") if role in columns.places}
    return dataset_of(Table(layout, names, frame.astype(texts)), columns, options)
