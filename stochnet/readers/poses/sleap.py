"""SLEAP's HDF5 files: the analysis export, and the `.slp` of its predictions. Its CSV is a plain table."""

import json
from pathlib import Path

import h5py
import numpy as np

from ...core.clip import Clip, Dataset
from ...core.options import InputOptions
from ...core.skeleton import Skeleton
from ...skeletons import skeleton_of
from ..files import hdf5
from ..table.rows import Rows

NAME = "sleap"
ANALYSIS, PROJECT = {"tracks", "node_names"}, {"frames", "instances", "pred_points", "metadata"}
AXES = ["track", "frame", "node", "xy"]
USUAL_AXES = '["track", "xy", "node", "frame"]'


def recognises(path: Path) -> bool:
    if not hdf5.is_hdf5(path):
        return False
    names = set(hdf5.read(path, hdf5.names_in))
    return names >= ANALYSIS or names >= PROJECT


def read(path: Path, options: InputOptions) -> Dataset:
    def clips_in(file: h5py.File) -> list[Clip]:
        return [_read_analysis(path, file)] if set(hdf5.names_in(file)) >= ANALYSIS else _read_project(path, file)

    return Dataset(path.stem, hdf5.read(path, clips_in))


def _read_analysis(path: Path, file: h5py.File) -> Clip:
    points, joints = hdf5.array(file, "tracks").astype(float), hdf5.texts(file, "node_names")
    # sleap-io can order the axes otherwise, and then says so.
    axes = json.loads(hdf5.child(file, "tracks").attrs.get("dims", USUAL_AXES))
    points = points.transpose([axes.index(axis) for axis in AXES])
    if points.shape[2:] != (len(joints), 2):
        raise ValueError(f"its tracks have the shape {points.shape}, for {len(joints)} nodes")
    ids = hdf5.texts(file, "track_names") or ["0"]
    if len(ids) != len(points):
        raise ValueError(f"it names {len(ids)} of {len(points)} tracks")
    limbs = hdf5.array(file, "edge_inds").reshape(-1, 2).tolist() if "edge_inds" in hdf5.names_in(file) else []
    tracks, frames = np.nonzero(np.isfinite(points[..., 0]).any(axis=-1))
    rows = Rows(
        str(path), "frame", frames, tracks, ids, frames, points[tracks, frames], skeleton=_skeleton(joints, limbs)
    )
    return rows.clip(path.stem, "px")


def _read_project(path: Path, file: h5py.File) -> list[Clip]:
    metadata = hdf5.child(file, "metadata").attrs
    skeleton = _project_skeleton(json.loads(metadata["json"]))
    ids = [str(json.loads(track)[1]) for track in hdf5.texts(file, "tracks_json")]
    instances, frames = hdf5.array(file, "instances"), hdf5.array(file, "frames")
    points = np.full((len(instances), len(skeleton.joints), 2), np.nan)
    predicted = instances["instance_type"] == 1
    for name, chosen in (("pred_points", predicted), ("points", ~predicted)):
        first = instances["point_id_start"][chosen].astype(np.int64)
        own = hdf5.array(file, name)[first[:, None] + np.arange(len(skeleton.joints))]
        points[chosen] = np.where(own["visible"][..., None], np.stack([own["x"], own["y"]], axis=-1), np.nan)
    if metadata["format_id"] < 1.1:  # positions then counted from a pixel's corner
        points -= 0.5

    where = frames[instances["frame_id"].astype(np.int64)]
    frame, tracks = where["frame_idx"].astype(np.int64), instances["track"].astype(np.int64) + 1
    if not ((tracks >= 0) & (tracks <= len(ids))).all():
        raise ValueError("an instance is of a track that is not listed")
    # A prediction that the user corrected stays in the file, beside its correction.
    slots = np.rec.fromarrays([instances["frame_id"], tracks])
    corrected = np.isin(instances["instance_id"], instances["from_predicted"]) | np.isin(
        slots, slots[~predicted & (tracks > 0)]
    )
    kept = ~(predicted & corrected)
    rows = Rows(str(path), "frame", frame, tracks, ["", *ids], frame, points, skeleton=skeleton)
    videos = np.unique(where["video"]).tolist()
    return [
        rows.take(np.flatnonzero(kept & (where["video"] == video))).clip(
            path.stem if len(videos) == 1 else f"{path.stem}/{video}", "px"
        )
        for video in videos
    ]


def _project_skeleton(metadata: dict) -> Skeleton:
    if len(metadata["skeletons"]) != 1:
        raise ValueError(f"it has {len(metadata['skeletons'])} skeletons, where one is needed")
    graph = metadata["skeletons"][0].get("nx_graph", metadata["skeletons"][0])
    nodes = [node["id"] for node in graph["nodes"]]
    limbs = [(nodes.index(link["source"]), nodes.index(link["target"])) for link in graph["links"]]
    return _skeleton([metadata["nodes"][node]["name"] for node in nodes], limbs)


def _skeleton(joints: list[str], limbs: list[tuple[int, int]]) -> Skeleton:
    if not 0 < len(joints) == len(set(joints)):
        raise ValueError("its nodes lack names of their own")
    return skeleton_of(f"sleap-{len(joints)}", joints, limbs)
