"""What training.py times."""

from typing import Any, NamedTuple


class Case(NamedTuple):
    preset: str
    settings: dict[str, Any]
    on_gpu: dict[str, Any] | None = None  # further settings where there is a GPU
    best_of_k: bool = False  # whether decoding the winner twice applies


PAPERS_FLOW = {"scheme": "mcbest", "k": 15, "history": 2, "measured_flow": False, "squeeze": True}
POSE_VAE = {"scheme": "va", "network": "recurrent", "error": "velocity", "teacher_forcing": True}

NETWORKS = {
    # What each preset trains by default.
    "frames": Case("frames", {}, best_of_k=True),
    "tracks": Case("tracks", {}, best_of_k=True),
    "tracks-alone": Case("tracks", {"glimpses": 0}, best_of_k=True),  # as on a track file that has no video
    "objects": Case("drone", {}, best_of_k=True),
    "joints": Case("joints", {}),
    "pose": Case("pose", {}, best_of_k=True),
    "mocap": Case("mocap", {}, best_of_k=True),
    "video": Case("video", {}),
    # The papers' other networks.
    "flow": Case(
        "frames",
        PAPERS_FLOW | {"batch_size": 8, "crop_height": 64, "crop_width": 64},
        on_gpu={"batch_size": 32, "crop_height": 128, "crop_width": 320},
        best_of_k=True,
    ),
    "pose-vae": Case("pose", POSE_VAE),
    "pose-gan": Case("video", {"scheme": "pose-gan"}),
}
WARP_SHAPE = (8, 128, 320)
# Whose real training is timed. `flow` is `frames` with that network.
PRESETS = ("drone", "tracks", "joints", "pose", "mocap", "frames", "flow", "video")
