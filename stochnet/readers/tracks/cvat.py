"""CVAT's own XML, "for video" or "for images": tracks of boxes, points, outlines or skeletons."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, ParseError

import numpy as np

from ...core.clip import Dataset
from ...core.errors import StochnetError
from ...core.options import InputOptions
from ..files import NotTracksError
from ..files.text import opening, read_bytes
from ..table.containers import from_dataframe
from ..table.reader import read_table

NAME = "cvat"
SHAPES = ("box", "ellipse", "points", "polygon", "polyline", "skeleton")

Record = dict[str, Any]


def recognises(path: Path) -> bool:
    return path.suffix.lower() == ".xml" and re.search(rb"<annotations[\s>]", opening(path)) is not None


def read(path: Path, options: InputOptions) -> Dataset:
    import pandas as pd
    from defusedxml import DefusedXmlException, ElementTree

    try:
        root = ElementTree.fromstring(read_bytes(path).lstrip(), forbid_dtd=True)
        shapes = list(_shapes(root))
        # A clip holds either objects or bodies.
        bodies = any(shape.tag == "skeleton" for shape, _ in shapes) and not options.tracks
        records = [owner | _place(shape) for shape, owner in shapes if (shape.tag == "skeleton") == bodies]
        sizes = {(int(size.findtext("width")), int(size.findtext("height"))) for size in root.iter("original_size")}
    except DefusedXmlException as error:
        raise StochnetError(f"{path} is refused: it declares a DTD or entities, which CVAT never writes.") from error
    except KeyError as error:
        raise StochnetError(f"{path} is not in CVAT's format: the attribute {error} is missing.") from error
    except (ParseError, ValueError, TypeError, LookupError) as error:
        raise StochnetError(f"{path} is cut off or damaged, or is not CVAT's XML ({error}).") from error
    if not records or not (bodies or any(record["id"] for record in records)):
        raise NotTracksError(f"{path} has no tracks. In CVAT, draw them as tracks and export them for video.")

    table = replace(from_dataframe(pd.DataFrame(records), path, first_row=1), row_word="shape")
    columns = "id=id,joint=header" if bodies else "id=id,x=x,y=y"
    dataset = read_table(table, InputOptions(columns=columns))
    for clip in dataset.clips:
        clip.units, clip.size = "px", next(iter(sizes)) if len(sizes) == 1 else None
        for track in clip.tracks:
            if track.boxes is not None and not track.boxes.any():  # single points
                track.boxes = None
    left_out = len(shapes) - len(records)
    dataset.notes = [f"{left_out:,} {'shapes beside the skeletons' if bodies else 'skeletons'} are left out."]
    return dataset if left_out else replace(dataset, notes=[])


def _shapes(root: Element) -> Iterator[tuple[Element, Record]]:
    """Each shape, with whose it is and when."""
    for parent in root:
        for shape in parent:
            if parent.tag not in ("track", "image") or shape.tag not in SHAPES:
                continue
            if parent.tag == "track":
                id, frame = parent.attrib["id"], shape.attrib["frame"]
            else:
                id = shape.get("track_id") or shape.findtext("attribute[@name='track_id']", "")
                frame = parent.attrib["id"]
            owner = {"frame": int(frame), "id": id, "class": shape.get("label") or parent.get("label")}
            yield shape, owner | {"lost": int(shape.get("outside", 0)), "clip": parent.get("task_id")}


def _place(shape: Element) -> Record:
    if shape.tag == "skeleton":
        record: Record = {}
        for joint in shape.iterfind("points"):
            point = np.full(2, np.nan) if joint.get("outside") == "1" else _points(joint)[0]
            record |= {f"{joint.attrib['label']}.x": point[0], f"{joint.attrib['label']}.y": point[1]}
        return record
    if shape.tag == "box":
        left, top, right, bottom = (float(shape.attrib[name]) for name in ("xtl", "ytl", "xbr", "ybr"))
    elif shape.tag == "ellipse":
        x, y, across, down = (float(shape.attrib[name]) for name in ("cx", "cy", "rx", "ry"))
        left, top, right, bottom = x - across, y - down, x + across, y + down
    else:
        (left, top), (right, bottom) = _points(shape).min(axis=0), _points(shape).max(axis=0)
    return {"x": (left + right) / 2, "y": (top + bottom) / 2, "width": right - left, "height": bottom - top}


def _points(shape: Element) -> np.ndarray:
    return np.array(re.split("[,;]", shape.attrib["points"]), float).reshape(-1, 2)
