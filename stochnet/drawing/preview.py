"""A look at what `prep` understood: the tracks of the busiest clip on one of its frames."""

import dataclasses
from pathlib import Path

import numpy as np

from ..core.clip import Clip, Dataset
from ..core.forecast import Scene
from .canvas import draw_line, known, whole_scene
from .media import Still
from .paths import track_colour
from .perspective import Angle, stage_for
from .skeletons import draw_pose, draw_skeleton
from .style import labelled, write_text

CORNERS = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1), (-1, -1)]) / 2
MARK = 8  # the side, in pixels, of the square round a point that has no box


def write_preview(dataset: Dataset, path: Path) -> None:
    clip = max(dataset.clips, key=lambda clip: len(clip.tracks))
    frames = np.concatenate([track.frames for track in clip.tracks] or [np.array([clip.first_frame])])
    values, counts = np.unique(frames, return_counts=True)
    if clip.up:
        # A take often begins with a pose for calibration.
        crowded = values[counts == counts.max()]
        _on_a_floor(clip, int(crowded[len(crowded) // 2])).save(path)
        return
    busiest = int(values[counts.argmax()])
    points = np.concatenate([np.empty((0, 2)), *(track.points.reshape(-1, 2) for track in clip.tracks)])
    to_plane = clip.camera_at(busiest)
    scene = Scene(clip.fps, clip.picture(busiest), None if clip.homography is None else clip.homography @ to_plane)
    scene.pixel_aspect = clip.pixel_aspect
    if clip.homography is None and clip.camera is not None:
        clip = dataclasses.replace(clip, camera=np.linalg.inv(to_plane) @ clip.camera).steadied()
    canvas = whole_scene(scene, points, clip.units)
    for track in clip.tracks:
        pixels, colour = canvas.project(track.points), track_colour(track.id)
        if clip.skeleton is None:
            draw_line(canvas.picture, pixels[:, 0], colour, 1)
        for row in np.flatnonzero(track.frames == busiest):
            if clip.skeleton is not None:
                draw_skeleton(canvas.picture, pixels[row], clip.skeleton)
                continue
            box = pixels[row] + MARK * CORNERS
            if track.boxes is not None:
                box = canvas.project(track.points[row] + track.boxes[row] * CORNERS)
            draw_line(canvas.picture, box, colour, 2)
            for x, y in known(box[:1]).clip(-1e5, 1e5).astype(int).tolist():
                write_text(canvas.picture, track.id, (x, y - 4), colour)
    Still(labelled(canvas.picture, f"{clip.name}, frame {busiest}")).shaped([scene]).save(path)


def _on_a_floor(clip: Clip, frame: int) -> Still:
    assert clip.skeleton and clip.up
    poses = np.concatenate([track.points[track.frames == frame] for track in clip.tracks])
    stage = stage_for(poses, poses, clip.skeleton, clip.up, clip.units, (960, 720), Angle())
    picture = stage.picture.copy()
    for pose in poses:
        draw_pose(picture, stage, pose, clip.skeleton, 5)
    return Still(labelled(picture, f"{clip.name}, frame {frame}, {clip.up} up"))
