"""What columns and units are called. Names are compared without case, spaces and punctuation."""

import re
from collections.abc import Sequence
from functools import lru_cache

# Where a table has two names for one role, the earlier wins.
ROLES = {
    "frame": "frame frameid framenumber framenum frameno framenr frameindex frameidx frames timestep step f fr "
    "fnum slice slicen",
    "time": "time timestamp t seconds datetime globaltime positiont basedatetime",
    "date": "date",
    "id": "trackid trackerid trackingid objectid objid agentid pedestrianid pedid personid persid vehicleid targetid "
    "trajectoryid playerid animalid id track trackno particle object agent pedestrian ped person vehicle player "
    "animal individual individuals identity trajectory trajid trackn",
    "joint": "joint jointname landmark landmarkname keypoint keypointname bodypart bodyparts node jointid landmarkid "
    "keypointid jointindex landmarkindex keypointindex jointidx landmarkidx keypointidx keypoints",
    "x": "xcenter xcentre centerx centrex cx xc centroidx x posx xpos positionx xposition xcoord xcoordinate localx",
    "y": "ycenter ycentre centery centrey cy yc centroidy y posy ypos positiony yposition ycoord ycoordinate localy",
    "z": "z posz zpos positionz zposition zcoord zcoordinate",
    "left": "bbleft bboxleft left xmin x1 xtl bboxx bboxx1 boxx1",
    "top": "bbtop bboxtop top ymin y1 ytl bboxy bboxy1 boxy1",
    "right": "right xmax x2 xbr bboxright bboxx2 boxx2",
    "bottom": "bottom ymax y2 ybr bboxbottom bboxy2 boxy2",
    "width": "bbwidth bboxwidth bboxw width w",
    "height": "bbheight bboxheight bboxh height h",
    "confidence": "visibility likelihood confidence score conf",
    "class": "classname class objecttype agenttype category label type species vclass cls classid categoryid",
    "lost": "lost",
    "flag": "",
    "clip": "recordingid caseid sceneid videoid clipid sequenceid recording scene video clip scenarioid videoname "
    "sequence location site camera cameraid session trial experiment episode period",
}
KNOWN = {name: (role, rank) for role, names in ROLES.items() for rank, name in enumerate(names.split())}
TEXT_ROLES = ("id", "joint", "class", "clip")
# These may also count a track's points, or name the zone that it is in.
DOUBTFUL_CLIP_NAMES = ROLES["clip"].partition("videoname")[2].split()

UNITS = {
    "px": "px pixel pixels",
    "m": "m meter meters metre metres",
    "km": "km",
    "cm": "cm",
    "mm": "mm",
    "ft": "ft feet",
    "um": "um \u00b5m \u03bcm micron microns micrometer micrometers micrometre micrometres",
    "nm": "nm",
    "frames": "frame frames",
    "s": "s sec secs second seconds",
    "ms": "ms msec millis milliseconds",
    "us": "us \u00b5s \u03bcs micros microseconds",
    "ns": "ns nanos nanoseconds",
    "min": "min minute minutes",
    "h": "h hr hour hours",
    "days": "day days",
}
UNIT_OF = {spelling: unit for unit, spellings in UNITS.items() for spelling in spellings.split()}

# The columns of one point in a wide table: nose_x, x_nose, noseX, x0.
AXES = {
    "x": "x",
    "y": "y",
    "z": "z",
    **dict.fromkeys(("likelihood", "visibility", "confidence", "score", "conf", "vis", "v", "c", "p"), "confidence"),
}
_AXIS = "|".join(AXES)
POINT_PATTERNS = (
    re.compile(rf"(?P<point>.+?)[\s_./:-]+(?P<axis>{_AXIS})", re.IGNORECASE),
    re.compile(rf"(?P<axis>{_AXIS})(?:[\s_./:-]+|(?=\d))(?P<point>.+)", re.IGNORECASE),
    re.compile(r"(?P<point>.*[a-z\d])(?P<axis>[XYZ]|(?<=\d)[xyz])"),
)


def plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


@lru_cache(4096)
def split_unit(name: str) -> tuple[str, str | None]:
    """'X (m)' and 'x_m' are the name x and the unit m."""
    split = re.fullmatch(r"(.+?)[\s_(\[/]+([^\W_]+)[)\]]?", name.strip())
    if plain(name) not in KNOWN and split and split[2].lower() in UNIT_OF:
        return split[1], UNIT_OF[split[2].lower()]
    return name.strip(), "s" if plain(name) == "seconds" else None


def key_of(name: str) -> str:
    return plain(split_unit(name)[0])


def role_of(name: str) -> str | None:
    return KNOWN[key][0] if (key := key_of(name)) in KNOWN else None


def named_for(role: str, names: Sequence[str]) -> list[int]:
    """The columns that have one of the role's names, best first."""
    places = [place for place, name in enumerate(names) if role_of(name) == role]
    return sorted(places, key=lambda place: KNOWN[key_of(names[place])])


def split_point(name: str) -> tuple[str, str] | None:
    """'nose.score' is the point 'nose' and the axis 'confidence'."""
    for pattern in POINT_PATTERNS:
        if match := pattern.fullmatch(split_unit(name)[0]):
            return match["point"], AXES[match["axis"].lower()]
    return None
