import dataclasses
import json
import subprocess
import sys

import numpy as np
import pytest

from stochnet.api.render import render
from stochnet.core.clip import Clip
from stochnet.core.errors import StochnetError
from stochnet.core.events import NO_QUESTIONS
from stochnet.core.forecast import PointForecast, Scene
from stochnet.core.forecast_csv import write_csv
from stochnet.core.forecast_file import ForecastFile
from stochnet.core.skeleton import Skeleton
from stochnet.drawing import canvas, curves, flow, haze, paths, skeletons
from stochnet.drawing.grid import tile
from stochnet.drawing.overview import write_overview
from stochnet.drawing.records import read_log, read_results
from stochnet.drawing.views import VIEWS
from stochnet.media.video import open_video, read_picture, write_video
from stochnet.tasks.frame_forecast import FrameForecast

BLACK = np.zeros((120, 160, 3), np.uint8)
ARM = Skeleton("arm", ("shoulder", "elbow", "wrist"), ((0, 1), (1, 2)))
RESULTS = [
    {"name": "_runs/$a$", "task": "objects", "metrics": {"topk": [3, 2, 1], "topk_ade": [6, 5, 4], "first_n": [3, 3]}},
    {"name": "still", "task": "objects", "metrics": {"topk": [9], "topk_ade": [12], "first_n": None}},
    {"name": "runs/damaged", "error": "damaged"},
]


def shared_fields(frames, picture=BLACK):
    count = len(frames)
    return {
        "source": np.array(["s"] * count),
        "track": np.arange(count).astype(str),
        "frame": np.array(frames),
        "future_frame": np.add.outer(frames, [1, 2]),
        "rank": np.tile([1, 0], (count, 1)),
        "probability": np.tile([0.1, 0.9], (count, 1)),
        "scenes": {"s": Scene(10, picture)},
    }


def objects(frames=(4,)):
    """From (40, 60), the unlikely future goes up and the likely one goes right."""
    points = np.array([[[40, 40], [40, 20]], [[80, 60], [120, 60]]], float)[:, :, None]
    return PointForecast(
        **shared_fields(frames),
        points=np.tile(points, (len(frames), 1, 1, 1, 1)),
        past=np.tile([[[10.0, 60]], [[40, 60]]], (len(frames), 1, 1, 1)),
        truth=np.full((len(frames), 2, 1, 2), np.nan),
    )


def bodies(frames=(4,)):
    forecast, shape = objects(frames), np.array([[0, 0], [20, 0], [20, 20]])
    moved = {name: getattr(forecast, name) + shape for name in ("points", "past", "truth")}
    return dataclasses.replace(forecast, skeleton=ARM, **moved)


def frames(moments=(4,)):
    """A white square that stands still in the unlikely future and moves 3 px a frame to the right in the other."""
    last = np.zeros((len(moments), 33, 47, 3), np.uint8)
    last[:, 10:20, 10:20] = 255
    motion = np.zeros((len(moments), 2, 11, 16, 2), np.float32)
    motion[:, 1, ..., 0] = 3
    observed = np.stack([last[:, ::3, ::3]] * 2, axis=1)
    return FrameForecast(**shared_fields(moments, None), last=last, observed=observed, flow=motion)


@pytest.mark.parametrize("draw", [paths.draw_paths, paths.draw_density])
def test_likelier_futures_are_stronger(draw):
    picture = draw(canvas.on_picture(BLACK, None), objects(), [0]).sum(-1)
    assert picture[60, 100] > picture[30, 40] > picture[100, 100] == 0
    assert picture[60, 20] == 3 * 255


@pytest.mark.parametrize("sign", [1, -1])
def test_metres_land_on_their_pixels(sign):
    homography = sign * np.array([[0.1, 0, 5], [0, -0.1, 0], [0, 0, 1]])
    scene = canvas.on_picture(BLACK, homography, (320, 240))
    np.testing.assert_allclose(scene.project(np.array([9.0, -6])), [80, 120])


def test_metres_without_a_homography_get_a_plain_map():
    points = np.array([[500_000.0, 5_400_000], [500_030, 5_400_020]])
    plain = canvas.whole_scene(Scene(picture=BLACK), points, "m")
    south_west, north_east = pixels = plain.project(points)
    assert ((pixels > 0) & (pixels < plain.size)).all()
    assert (north_east - south_west)[0] / (north_east - south_west)[1] == pytest.approx(-1.5)


def test_a_crowd_is_thinned_to_objects_that_stay_apart():
    forecast = objects(range(300))
    forecast.points[150:] += 500
    forecast.past[150:] += 500
    assert paths.readable_selection(forecast, np.arange(300)) == [0, 150]


def test_limbs_differ_in_colour_and_missing_joints_are_left_out():
    pose = np.array([[20.0, 20], [80, 20], [80, 80]])
    skeletons.draw_skeleton(whole := BLACK.copy(), pose, ARM)
    assert [tuple(whole[20, 50]), tuple(whole[50, 80])] == skeletons.limb_colours(2)
    pose[2] = np.nan
    skeletons.draw_skeleton(partial := BLACK.copy(), pose, ARM)
    assert partial[20, 50].any()
    assert not partial[30:].any()


def test_tiles_go_row_by_row():
    grid = tile([np.full((9, 9, 3), value, np.uint8) for value in (100, 150, 200)], columns=2)
    assert (grid.shape, grid[8, 8, 0], grid[8, 21, 0], grid[21, 8, 0]) == ((30, 30, 3), 100, 150, 200)


def test_flow_colours():
    colours = flow.flow_colours(np.array([[[0.0, 0], [2, 0], [-2, 0], [1, 0]]]), 2)
    assert colours.tolist() == [[[255, 255, 255], [255, 0, 0], [0, 255, 255], [255, 128, 128]]]


def test_disagreement_is_the_weighted_deviation_of_the_whole_displacement():
    np.testing.assert_allclose(flow.spread(frames(), 0), 6 * np.sqrt(0.1 * 0.9), rtol=1e-3)


def test_each_future_comes_by_rank_at_the_source_s_size(tmp_path):
    moving, standing = render(frames(), tmp_path / "f.png", view="futures")
    assert (moving.name, standing.name) == ("f-01", "f-02")
    np.testing.assert_array_equal(list(open_video(moving).read())[1], np.roll(frames().last[0], 6, axis=1))
    np.testing.assert_array_equal(list(open_video(standing).read())[1], frames().last[0])


def test_curves_hold_models_and_baselines():
    velocity, ade, first_n = curves.result_curves(RESULTS).figure.axes
    assert [line.get_ydata().tolist() for line in velocity.lines] == [[3, 2, 1], [9, 9, 9]]
    assert [line.get_ydata().tolist() for line in ade.lines] == [[6, 5, 4], [12, 12, 12]]
    assert len(first_n.get_legend().get_texts()) == 2


def test_results_in_csv(tmp_path):
    (tmp_path / "r.csv").write_text(
        'name,task,n,topk,topk_ade,first_n\na,objects,2,"[3, 2]","[5, null]",[]\nbad,,,,,\n'
    )
    assert read_results(tmp_path / "r.csv")[0]["metrics"] == {"topk": [3, 2], "topk_ade": [5, None], "first_n": []}
    assert render(tmp_path / "r.csv") == [tmp_path / "r-curves.png"]


def test_a_run_that_is_still_writing_its_log(tmp_path):
    lines = [{"step": step, "train": {"loss": 1 / step, "kl": None}, "validation": {"score": 2}} for step in (1, 2)]
    (tmp_path / "log.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines) + '{"step": 3, "tr')
    loss, score = curves.loss_curves({"run": read_log(tmp_path / "log.jsonl")}).figure.axes
    assert (loss.lines[0].get_xydata().tolist(), score.get_title()) == ([[1, 1], [2, 0.5]], "score")
    assert render(tmp_path) == [tmp_path / "training-loss.png"]


@pytest.mark.parametrize(
    ("kind", "view"), [(kind, view) for kind in ("objects", "skeletons", "frames") for view in VIEWS[kind]]
)
def test_every_view_draws_from_the_file_alone(tmp_path, kind, view):
    {"objects": objects, "skeletons": bodies, "frames": frames}[kind]((4, 5)).save(tmp_path / "forecast.h5")
    for path in render(tmp_path, view=view, example=1):
        assert path.name.startswith(f"forecast-{view}")
        assert np.ptp(list(open_video(path).read())[-1]) > 100


@pytest.mark.parametrize("make", [objects, bodies])
def test_a_csv_forecast_is_drawn_without_past_or_scene(tmp_path, make):
    write_csv(make(), tmp_path / "other.csv")
    [path] = render(tmp_path / "other.csv")
    assert np.ptp(next(open_video(path).read())) > 100


@pytest.mark.parametrize("value", [np.nan, np.inf, 1e30, 0])
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_wild_or_motionless_points_are_drawn(tmp_path, value):
    for make, view in (objects, "paths"), (objects, "density"), (bodies, "sheet"):
        forecast = make()
        forecast.points[:], forecast.past[:] = value, 0
        assert render(forecast, tmp_path / f"{view}.png", view=view, example=0)[0].exists()


def test_outputs_are_never_replaced_unasked(tmp_path):
    objects().save(tmp_path / "a.h5")
    [first], [second] = render(tmp_path / "a.h5"), render(tmp_path / "a.h5")
    assert (first.name, second.name) == ("a-paths.png", "a-paths-2.png")
    with pytest.raises(StochnetError, match="already exists"):
        render(tmp_path / "a.h5", first)
    assert render(tmp_path / "a.h5", first, overwrite=True) == [first]


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"view": "densty"}, "Did you mean 'density'"),
        ({"example": 1}, "examples 0 to 0"),
        ({"output": "a.mp4"}, r"must end in one of \.png"),
    ],
)
def test_bad_usage(keywords, message):
    with pytest.raises(StochnetError, match=message):
        render(objects(), **keywords)


@pytest.mark.parametrize(
    "text", ["", "{}", "[1]", '[{"name": "a", "metrics": {"topk": ["x"]}}]', json.dumps(RESULTS[2:])]
)
def test_results_with_nothing_to_draw(tmp_path, text):
    (tmp_path / "r.json").write_text(text)
    with pytest.raises(StochnetError, match=r"r\.json is damaged|nothing to draw"):
        render(tmp_path / "r.json")


def overview(forecast, clip, folder):
    forecast.save(folder / "forecast.h5")
    with ForecastFile(folder / "forecast.h5") as file:
        return write_overview(file, clip, folder, NO_QUESTIONS)


def test_the_overview_draws_each_forecast_on_its_own_frame(tmp_path):
    video = open_video(write_video(tmp_path / "in.png", (BLACK + 20 * index for index in range(10)), 10))
    still, movie = overview(objects((3, 4, 5, 9)), Clip("s", video=video, first_frame=1), tmp_path)
    assert read_picture(still)[700, 900, 0] == round(160 * haze.BRIGHTNESS)
    drawn = np.array(list(open_video(movie).read()), float)
    np.testing.assert_allclose(drawn[:, 600, 900, 0] / haze.BRIGHTNESS, 20 * np.arange(2, 9), atol=5)
    # The last of three forecasts stays up for 0.3 s, in case its object was only missed.
    assert (drawn[:, 360, 600].max(1) > 220).tolist() == [True, True, True, True, True, False, True]


@pytest.mark.parametrize(
    ("make", "names"),
    [(objects, ["futures.png"]), *((make, ["futures-0.mp4", "futures-1.mp4"]) for make in (bodies, frames))],
)
def test_the_overview_without_a_video(tmp_path, make, names):
    assert overview(make((4, 5)), Clip("s"), tmp_path) == [tmp_path / name for name in names]


def test_importing_is_light():
    code = "import sys, stochnet.api.render; assert not {'keras', 'matplotlib', 'av', 'pandas'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
