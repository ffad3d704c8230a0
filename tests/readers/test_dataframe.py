import pandas as pd

from stochnet.core.options import InputOptions
from stochnet.readers import read_dataframe


def test_named_index_levels_count_as_columns():
    frame = pd.DataFrame({"frame": [0, 1], "who": [7, 7], "x": [1.5, 2.5], "y": [3, 4]}).set_index("frame")
    (clip,) = read_dataframe(frame, InputOptions(columns="id=who", fps=5)).clips
    (track,) = clip.tracks
    assert (clip.name, clip.fps, track.id, track.points[:, 0].tolist()) == ("dataframe", 5, "7", [[1.5, 3], [2.5, 4]])
