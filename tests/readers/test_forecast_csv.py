import csv

import numpy as np
import pytest

from stochnet.core.errors import StochnetError
from stochnet.core.forecast import PointForecast
from stochnet.core.forecast_csv import write_csv
from stochnet.core.skeleton import Skeleton
from stochnet.readers.forecast_csv import is_forecast_csv, read_csv

HEADER = "source,track,last_frame,sample,probability,frame,joint,x,y"
ROWS = ["s,a,5,0,0.25,6,,1,2", "s,a,5,0,0.25,7,,3,4", "s,a,5,1,0.75,6,,5,6", "s,a,5,1,0.75,7,,7,8"]


def forecast_of(tracks, joints=(), probability=(0.25, 0.75)):
    count, shape = len(tracks), (2, len(joints) or 1, 2)
    return PointForecast(
        source=np.array(["s"] * count),
        track=np.array(tracks),
        frame=np.full(count, 5),
        future_frame=np.tile([6, 7], (count, 1)),
        rank=np.tile([1, 0], (count, 1)),
        probability=np.tile(probability, (count, 1)) if probability else None,
        points=1.0 + np.arange(count * 2 * np.prod(shape)).reshape(count, 2, *shape),
        past=np.zeros((count, *shape)),
        truth=np.zeros((count, *shape)),
        skeleton=Skeleton("body", joints) if joints else None,
    )


@pytest.fixture
def path(tmp_path):
    return tmp_path / "forecast.csv"


def test_the_rows_of_a_forecast(path):
    write_csv(forecast := forecast_of(["a"]), path)
    assert path.read_text().splitlines() == [f"{HEADER},seconds,class", *(f"{row},," for row in ROWS)]
    assert is_forecast_csv(path)
    forecast.label, forecast.future_seconds = np.array(["=5%, car"]), np.array([[0.04, 0.08]])
    write_csv(forecast, path)
    assert path.read_text().splitlines()[2] == f'{ROWS[1]},0.08,"\'=5%, car"'
    assert (read_csv(path).label.tolist(), read_csv(path).seconds().tolist()) == (["=5%, car"], [[0.04, 0.08]])


def test_ids_stay_text_and_come_back(path):
    ids = ["007", "7", "=1+1", "'=1+1", "@a", "-1", "-1+1", "\t=1", "NA", "", 'a,"b";', "5%d", " x", "'q", "é"]
    write_csv(forecast_of(ids), path)
    written = {row["track"] for row in csv.DictReader(path.read_text(encoding="utf-8").splitlines())}
    assert {cell for cell in written if cell.strip().startswith(tuple("=+-@"))} == {"-1"}
    assert read_csv(path).track.tolist() == ids


def test_missing_joints_have_no_row_and_map_coordinates_keep_millimetres(path):
    forecast = forecast_of(["a", "b"], ("nose", "left knee"), probability=None)
    forecast.points += 5_400_000.123
    forecast.points[1, :, :, 0] = np.nan
    write_csv(forecast, path)
    assert len(path.read_text().splitlines()) == 1 + 12
    back = read_csv(path)
    np.testing.assert_allclose(back.points, forecast.points, rtol=0, atol=1e-3)
    assert (back.skeleton.joints, back.probability, back.past.shape) == (("nose", "left knee"), None, (2, 0, 2, 2))
    assert back.rank.tolist() == [[0, 1]] * 2
    assert np.isnan(back.truth).all()


def test_another_tool_s_order_separator_and_scores(path):
    rows = [row.replace("0.25", "1.5").replace("0.75", "4.5") for row in reversed(ROWS)]
    path.write_text("\n".join([HEADER.upper(), *rows]).replace(",", ";").replace(".", ","))
    assert is_forecast_csv(path)
    forecast = read_csv(path)
    assert forecast.points.ravel().tolist() == [1, 2, 3, 4, 5, 6, 7, 8]
    assert (forecast.probability.tolist(), forecast.rank.tolist()) == ([[0.25, 0.75]], [[1, 0]])
    assert (forecast.future_frame.tolist(), forecast.skeleton) == ([[6, 7]], None)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([*ROWS, ROWS[1]], "line 6: the same .* as line 3"),
        (ROWS[:3], "line 4: this sample has no row for frame 7"),
        ([*ROWS, "s,b,5,0,1,6,,1,2", "s,b,5,0,1,7,,1,2"], "has 2 samples and others have 1"),
        ([*ROWS, "s,b,5,0,1,6,,1,2", "s,b,5,1,1,6,,1,2"], "has 2 future frames and others have 1"),
        ([*ROWS[:3], "s,a,5,1,0.5,7,,7,8"], "line 5: .* differs"),
        ([*ROWS[:3], "s,a,5,1,-1,7,,7,8"], "line 5: .* not a probability"),
        ([*ROWS[:3], "s,a,5,1,0.75,7,,far,8"], "line 5: 'far'"),
        ([*ROWS[:3], "s,a,5,1,0.75,7,,,8"], "line 5: column 'x' has no value"),
        (["s,a,5,0,1,5,,1,2"], "line 2: .* not after last_frame"),
    ],
)
def test_faults_are_told_with_their_line(path, rows, message):
    path.write_text("\n".join([HEADER, *rows]))
    with pytest.raises(StochnetError, match=message):
        read_csv(path)


def test_a_track_table_is_no_forecast(path):
    path.write_text("frame,track,x,y\n1,1,2,3\n")
    assert not is_forecast_csv(path)
    with pytest.raises(StochnetError, match="no column last_frame, sample"):
        read_csv(path)


def test_spaces_around_a_name_do_not_make_another_example(path):
    path.write_text("\n".join([HEADER, ROWS[0].replace("s,a", " s , a "), *ROWS[1:]]))
    assert read_csv(path).points.ravel().tolist() == [1, 2, 3, 4, 5, 6, 7, 8]


def test_frames_between_the_sources_frames_come_back(path):
    forecast = forecast_of(["a"])
    forecast.future_frame = np.array([[5.4, 5.8]])
    write_csv(forecast, path)
    assert read_csv(path).future_frame.tolist() == [[5.4, 5.8]]


def test_what_sample_writes_for_slow_tracks_is_scored_and_drawn(cli, real_data):
    tracks = real_data / "cases/tables/onehz.csv"
    assert cli("sample", tracks, "--at", 15, "-o", "out").status == 0
    assert (read_csv("out/forecast.csv").future_frame % 1 > 0).any()
    assert cli("evaluate", "out/forecast.csv", "--data", tracks).status == 0
    assert cli("render", "out/forecast.csv", "-o", "paths.png").status == 0
