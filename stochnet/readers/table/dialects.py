"""What a tool's tables mean without saying so. Most tools need no entry, only their column names in `names.py`."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from .names import plain


@dataclass(frozen=True)
class Dialect:
    signature: str = ""  # plain names that together give the tool away
    columns: dict[str, str | None] = field(default_factory=dict)  # by role; None where the usual name misleads
    units: str | None = None
    fps: float | None = None
    rows_a_second: float | None = None  # in place of `fps`, where rows are any number of frames apart
    first_frame: int = 0


OWN_FORMAT = "stochnet"
OWN = Dialect("indexinvideo cameraa camerab cameradx camerady", units="px")  # the tracks.csv that `sample` writes
DIALECTS = {
    OWN_FORMAT: OWN,
    "MOT": Dialect("bbleft", {"flag": "conf"}, first_frame=1),
    "highD": Dialect("xvelocity laneid x y width height", {"left": "x", "top": "y"}, units="m"),
    "highD without boxes": Dialect("xvelocity laneid", units="m"),
    "inD, rounD and exiD": Dialect("recordingid xcenter", units="m"),
    "SinD and INTERACTION": Dialect("timestampms agenttype vx", units="m"),
    "Argoverse 1": Dialect("objecttype cityname", units="m"),
    "Argoverse 2": Dialect("focaltrackid timestep", units="m", fps=10.0),
    "PeTrack and JuPedSim": Dialect("persid", units="m"),
    "TrackMate": Dialect("positionx quality label", {"class": None}),
    "SLEAP": Dialect("frameidx instancescore", units="px"),
}


def dialect_of(names: Sequence[str]) -> Dialect:
    present = set(map(plain, names))
    return next((dialect for dialect in DIALECTS.values() if set(dialect.signature.split()) <= present), Dialect())
