"""Google's two BlazePose networks, run with LiteRT: one finds people, the other places the joints of one person."""

import functools
import zipfile
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from ..core import limits, pictures
from ..core.errors import StochnetError
from ..core.runtime import muted
from .model_files import POSE_LANDMARKER

DETECTOR_SIDE = 224
CROP_SIDE = 256
CROP_MARGIN = 1.25
ANCHORS = np.array(
    [
        ((column + 0.5) * DETECTOR_SIDE / cells, (row + 0.5) * DETECTOR_SIDE / cells)
        for cells, per_cell in ((28, 2), (14, 2), (7, 6))
        for row, column, _ in np.ndindex(cells, cells, per_cell)
    ]
)


@dataclass(frozen=True)
class Region:
    """Where to look for one person: the circle round the hips that passes just above the head."""

    hips: np.ndarray
    top: np.ndarray

    @classmethod
    def upright(cls, centre: np.ndarray, radius: float) -> Region:
        return cls(centre, centre - (0, radius))

    @property
    def radius(self) -> float:
        return float(np.linalg.norm(self.top - self.hips))

    def distance(self, other: Region) -> float:
        """Between the hips or the tops, whichever is less, in radii."""
        nearer = min(np.linalg.norm(self.hips - other.hips), np.linalg.norm(self.top - other.top))
        return float(nearer) / max(self.radius, other.radius, 1.0)


@dataclass(frozen=True)
class Body:
    points: np.ndarray  # [33, 2] in the frame's pixels
    visibility: np.ndarray  # [33], from 0 to 1
    presence: float  # the probability that the region held a person
    region: Region  # where to look in the next frame


class Network:
    """A LiteRT model from one picture to its first two outputs."""

    def __init__(self, content: bytes, side: int, output_sizes: list[int]) -> None:
        from ai_edge_litert.interpreter import Interpreter

        # One thread each: a second gains little on networks this small, and is better spent on another clip.
        self._make = functools.partial(Interpreter, model_content=content, num_threads=1)
        self._idle = [first := self._make()]
        with muted():  # LiteRT announces its CPU delegate, once
            first.allocate_tensors()
        [self._input] = first.get_input_details()
        self._outputs = first.get_output_details()[:2]
        sizes = [int(output["shape"].prod()) for output in self._outputs]
        if self._input["shape"].tolist() != [1, side, side, 3] or sizes != output_sizes:
            raise ValueError("its networks have other shapes")

    def __call__(self, picture: np.ndarray) -> list[np.ndarray]:
        try:
            interpreter = self._idle.pop()
        except IndexError:  # other threads have them all
            (interpreter := self._make()).allocate_tensors()
        interpreter.set_tensor(self._input["index"], picture[None])
        interpreter.invoke()
        outputs = [interpreter.get_tensor(output["index"])[0] for output in self._outputs]
        self._idle.append(interpreter)
        return outputs


@dataclass(frozen=True)
class BlazePose:
    detector: Network
    landmarker: Network

    def find(self, frame: np.ndarray, threshold: float = 0.5) -> list[Region]:
        """The people in a frame, the surest first."""
        zoom = DETECTOR_SIDE / max(frame.shape[:2])
        height, width = (max(1, round(side * zoom)) for side in frame.shape[:2])
        left, top = (DETECTOR_SIDE - width) // 2, (DETECTOR_SIDE - height) // 2
        letterbox = np.zeros((DETECTOR_SIDE, DETECTOR_SIDE, 3), np.float32)
        letterbox[top : top + height, left : left + width] = pictures.resize(frame, (width, height))
        offsets, logits = self.detector(letterbox / 127.5 - 1)

        scores = _sigmoid(logits[:, 0])
        faces, face_sizes = ANCHORS + offsets[:, :2], np.abs(offsets[:, 2])
        points = (ANCHORS[:, None] + offsets[:, 4:8].reshape(-1, 2, 2) - (left, top)) / zoom
        candidates = np.argsort(-scores)[: np.count_nonzero(scores >= threshold)]
        regions = []
        while len(candidates):
            # Neighbouring anchors fire for one face, and their mean is steadier than the best of them.
            same = np.linalg.norm(faces[candidates] - faces[candidates[0]], axis=1) <= 0.6 * face_sizes[candidates[0]]
            regions.append(Region(*np.average(points[candidates[same]], axis=0, weights=scores[candidates[same]])))
            candidates = candidates[~same]
        return regions

    def locate(self, frame: np.ndarray, region: Region) -> Body:
        """The joints of the person in a region, read from a square crop turned so that the head is up."""
        down = (region.hips - region.top) * 2 * CROP_MARGIN / CROP_SIDE
        axes = np.array([[down[1], down[0]], [-down[0], down[1]]])  # from crop pixels to frame pixels
        corner = region.hips - axes @ np.full(2, CROP_SIDE / 2)
        # OpenCV counts from the centre of the first pixel, and the network from its corner.
        to_frame = np.column_stack([axes, corner + axes @ (0.5, 0.5) - 0.5])
        flags = cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR
        crop = cv2.warpAffine(frame, to_frame, (CROP_SIDE, CROP_SIDE), flags=flags, borderMode=cv2.BORDER_REPLICATE)
        landmarks, presence = self.landmarker(crop.astype(np.float32) / 255)
        landmarks = landmarks.reshape(39, 5)
        points = landmarks[:, :2] @ axes.T + corner
        return Body(points[:33], _sigmoid(landmarks[:33, 3]), presence.item(), Region(points[33], points[34]))


def load(path: Path | None) -> BlazePose:
    path = POSE_LANDMARKER.path(path)
    return _load(path.resolve(), path.stat().st_mtime_ns)


@functools.cache
def _load(path: Path, modified: int) -> BlazePose:
    try:
        with zipfile.ZipFile(path) as bundle:
            unpacked = sum(member.file_size for member in bundle.infolist())
            limits.check_limit("The pose model's size in bytes", unpacked, 2**30)
            return BlazePose(
                Network(bundle.read("pose_detector.tflite"), DETECTOR_SIDE, [12 * len(ANCHORS), len(ANCHORS)]),
                Network(bundle.read("pose_landmarks_detector.tflite"), CROP_SIDE, [39 * 5, 1]),
            )
    except StochnetError:
        raise
    except Exception as error:  # zipfile and LiteRT raise almost any type on a damaged file.
        cause = f"{path} is damaged, or is not a BlazePose model ({error})"
        raise StochnetError(f"{cause}. {POSE_LANDMARKER.advice}") from error


def _sigmoid(logits: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(logits / 2)
