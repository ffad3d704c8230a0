"""Other people's model files. Each is fetched from its maker on first use, checked, and kept in the user's cache."""

import os
from dataclasses import dataclass
from pathlib import Path

from ..core.errors import StochnetError
from ..core.progress import log

FOLDER_VARIABLE = "STOCHNET_MODELS"


@dataclass(frozen=True)
class ModelFile:
    names: tuple[str, ...]  # the maker's own, then others under which it is often saved
    url: str
    sha256: str
    option: str  # that names a copy

    @property
    def advice(self) -> str:
        return f"Download {self.names[0]} from {self.url} and give it with {self.option}."

    def path(self, given: Path | None = None) -> Path:
        """The file that was given, else that in the folder STOCHNET_MODELS if this is set, else the cached one."""
        if given:
            if not given.is_file():
                raise StochnetError(f"The model file {given} does not exist. {self.advice}")
            return given
        if not (folder := os.environ.get(FOLDER_VARIABLE)):
            return self._fetched()
        for name in self.names:
            if Path(folder, name).is_file():
                return Path(folder, name)
        raise StochnetError(
            f"{self.names[0]} is not in {folder}, and nothing is fetched while {FOLDER_VARIABLE} is set. "
            f"Download it from {self.url} and put it there."
        )

    def is_at_hand(self) -> bool:
        """Whether `path` would find it without fetching."""
        if folder := os.environ.get(FOLDER_VARIABLE):
            return any(Path(folder, name).is_file() for name in self.names)
        return self._cached().exists()

    def _cached(self) -> Path:
        import pooch

        return Path(pooch.os_cache("stochnet"), self.names[0])

    def _fetched(self) -> Path:
        import pooch

        target = self._cached()
        if not target.exists():
            log.info(f"Fetching {self.names[0]} from {self.url}, once.")
        pooch.get_logger().setLevel("WARNING")
        try:
            return Path(pooch.retrieve(self.url, f"sha256:{self.sha256}", target.name, target.parent))
        except OSError as error:
            cause = f"could not be fetched ({type(error).__name__})"
        except ValueError:
            cause = "came with the wrong SHA-256, and was not kept"
        raise StochnetError(
            f"{self.names[0]} {cause}. Download it from {self.url} and put it in {target.parent}, "
            f"or give it with {self.option}."
        )


YOLOX_NANO = ModelFile(
    ("yolox_nano.onnx",),
    "https://github.com/Megvii-BaseDetection/YOLOX/releases/download/0.1.1rc0/yolox_nano.onnx",
    "c789161ed43c8269fcd4e67c67eeeb4e80c622da2eb296a20bc6007bd18a0b7d",
    "--detect-model",
)
POSE_LANDMARKER = ModelFile(
    ("pose_landmarker_full.task", "pose_landmarker.task"),
    "https://storage.googleapis.com/mediapipe-models/pose_landmarker/pose_landmarker_full/float16/1/"
    "pose_landmarker_full.task",
    "5134a3aad27a58b93da0088d431f366da362b44e3ccfbe3462b3827a839011b1",
    "--pose-model",
)
