import numpy as np
import pandas as pd
import pytest

from stochnet.core.errors import StochnetError
from stochnet.core.options import InputOptions
from stochnet.media.video import write_picture
from stochnet.readers import read_dataframe

TABLE = pd.DataFrame({"frame": [0, 1], "id": [7, 7], "x": [1.5, 2.5], "y": [3, 4]})


def read(frame, **options):
    (clip,) = read_dataframe(frame, InputOptions.given(**options)).clips
    return clip


@pytest.mark.parametrize(
    ("frame", "options"),
    [
        (TABLE, {}),
        (TABLE.set_index(["frame", "id"]), {}),
        (TABLE.set_index("frame", drop=False), {}),
        (TABLE.astype(float), {}),
        (TABLE.astype(str), {}),
        (TABLE.convert_dtypes(dtype_backend="pyarrow"), {}),
        (TABLE.astype({"id": "category"}).assign(extra=[[1], [2]]), {}),
        (TABLE.rename(columns={"id": "who"}), {"columns": {"id": "who"}}),
        (pd.DataFrame(TABLE.to_numpy()), {"columns": "frame=1,id=2,x=3,y=4"}),
        (pd.concat([TABLE, TABLE.assign(id=np.nan)]), {}),
        (pd.concat([TABLE.assign(lost=False), TABLE.assign(frame=[2, 3], lost=True)]), {}),
        (TABLE.drop(columns="frame").assign(time=pd.to_timedelta([0, 40], "ms")), {}),
        (TABLE.drop(columns="frame").assign(time=pd.date_range("2024", periods=2, freq="40ms", tz="UTC")), {}),
    ],
)
def test_a_dataframe_is_read_like_a_file_and_left_as_it_was(frame, options):
    before = frame.copy(deep=True)
    (track,) = read(frame, **options).tracks
    assert (track.id, track.frames.tolist(), track.points[:, 0].tolist()) == ("7", [0, 1], [[1.5, 3], [2.5, 4]])
    pd.testing.assert_frame_equal(frame, before)


def test_deeplabcuts_levels_of_columns_are_bodies():
    levels = [["net"], ["a", "b"], ["snout", "tail"], ["x", "y", "likelihood"]]
    columns = pd.MultiIndex.from_product(levels, names=["scorer", "individuals", "bodyparts", "coords"])
    clip = read(pd.DataFrame(1.0 + np.arange(24).reshape(2, 12), columns=columns))
    assert ([track.id for track in clip.tracks], clip.skeleton.joints) == (["a", "b"], ("snout", "tail"))
    assert clip.tracks[1].points[1].tolist() == [[19, 20], [22, 23]]


def test_a_dataframe_takes_a_rate_a_picture_and_a_homography(here):
    write_picture(here.write("map.png", ""), np.zeros((48, 64, 3), np.uint8))
    here.write("H.txt", "0.1 0 0\n0 0.1 0\n0 0 1\n")
    clip = read(TABLE, fps=5, background="map.png", homography="H.txt")
    assert (clip.name, clip.fps, clip.size, clip.homography[0, 0]) == ("dataframe", 5, (64, 48), 0.1)


@pytest.mark.parametrize(
    ("frame", "options", "message"),
    [
        (TABLE[:0], {}, "has no rows"),
        (TABLE.drop(columns="y"), {}, "no column for y"),
        (TABLE.assign(x=[1, "far"]), {}, "dataframe, row 1: 'far'"),
        (TABLE.assign(x=[[1], [2]]), {}, "row 0: .* is not a number"),
        (TABLE, {"tracks": "a.txt"}, "cannot apply"),
        (TABLE, {"background": "nothing.png"}, "does not exist"),
    ],
)
def test_faults(frame, options, message):
    with pytest.raises(StochnetError, match=message):
        read(frame, **options)
