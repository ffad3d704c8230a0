import pickle
from pathlib import Path

import numpy as np
import pytest

import stochnet
from stochnet.core.forecast import PointForecast
from stochnet.drawing import routes, tags
from stochnet.drawing.figures import COLOURS
from stochnet.drawing.overlay import Overlay
from stochnet.media.video import open_video, write_video

GREY = np.full((540, 960, 3), 100, np.uint8)
STEPS = np.arange(1, 13)
SIGHT = routes.Sight(20, np.full(4, 1e4))


def forecast(places, velocities=(20,), chances=(1.0,), names=None):
    """Objects at complex places, whose futures go on at these velocities for 12 steps of 0.4 s."""
    places = np.array(places, complex)
    count, paths = len(places), places[:, None, None] + np.multiply.outer(velocities, STEPS)
    now = np.column_stack([places.real, places.imag])
    return PointForecast(
        source=np.full(count, "s"),
        track=np.array(names or list(map(str, range(count)))),
        frame=np.zeros(count, int),
        future_frame=np.tile(10 * STEPS, (count, 1)),
        future_seconds=np.tile(0.4 * STEPS, (count, 1)),
        rank=np.tile(np.arange(len(chances)), (count, 1)),
        probability=np.tile(chances, (count, 1)),
        points=np.stack([paths.real, paths.imag], -1)[:, :, :, None],
        past=now[:, None, None],
        truth=np.full((count, 12, 1, 2), np.nan),
        label=np.full(count, "car"),
        box=np.hstack([now - 20, now + 20]),
    )


@pytest.fixture
def texts(monkeypatch):
    """The texts of the latest frames."""
    written, sprite = [], tags._sprite
    monkeypatch.setattr(tags, "_sprite", lambda text, *look: written.append(text) or sprite(text, *look))
    return written


def test_near_copies_share_one_percentage(texts):
    picture = Overlay((960, 540)).draw(
        GREY, 0, forecast([100 + 100j], (30, 31 + 1j, 29 - 1j, 30j), (0.2, 0.2, 0.3, 0.3))
    )
    assert texts == ["0 car", "70%", "30%", "1 s", "2 s", "3 s", "4 s"]
    assert picture[300, 100, 0] > 200 and tuple(picture[100, 80]) == COLOURS[0]
    assert tuple(picture[500, 900]) == (88, 88, 88)


def test_routes_stay_steady_while_the_futures_jitter():
    random, shown, keys = np.random.default_rng(0), [], set()
    for frame in range(100):
        futures = np.multiply.outer(np.repeat([10, 10j], 10) + random.normal(0, 0.5, (20, 2)) @ (1, 1j), STEPS)
        before, shown = shown, routes.updated(shown, futures, random.dirichlet([4] * 20), SIGHT, 0.04)
        keys |= {route.key for route in shown}
        assert 0.95 < sum(route.chance for route in shown) <= 1 + 1e-9
        ends = {route.key: route.path[-1] for route in before}
        assert not frame or max(abs(route.path[-1] - ends[route.key]) for route in shown) < 2
    assert len(keys) == 2


def test_neighbours_differ_in_colour_whatever_their_ids_and_keep_it():
    overlay, places, names = Overlay((960, 540)), 100 + 1j * np.arange(60, 540, 80), [str(10 * k) for k in range(6)]
    colours = []
    for frame, order in enumerate((slice(None), slice(None, None, -1))):
        picture = overlay.draw(GREY, frame / 25, forecast(places[order], names=names[order]))
        colours.append([tuple(picture[int(place.imag), 80]) for place in places])
    assert colours[0] == colours[1] and len(set(colours[0])) == 6


def test_a_missed_object_stays_up_for_a_moment_and_is_then_forgotten():
    overlay = Overlay((960, 540))
    overlay.draw(GREY, 0, forecast([100 + 100j]))
    assert overlay.draw(GREY, 0.2, None)[100, 90, 0] > 200  # its box has moved on by half a step
    assert np.ptp(overlay.draw(GREY, 2, None)) == 0
    sizes = []
    for frame in range(40):
        overlay.draw(GREY, 3 + frame, forecast([100 + 100j], names=[f"{frame:02}"]))
        sizes.append(len(pickle.dumps(overlay)))
    assert sizes[-1] <= sizes[10] + 100


def test_a_forecast_stays_on_its_ground_as_the_camera_moves():
    overlay = Overlay((960, 540), lifetime=2)
    overlay.draw(GREY, 0, forecast([100 + 100j]))
    picture = overlay.draw(GREY, 1, None, np.array([[1.0, 0, 0], [0, 1, -50], [0, 0, 1]]))
    assert picture[150, 230, 0] > 200 > picture[100, 230, 0]


@pytest.mark.parametrize("value", [np.nan, np.inf, 1e30, -5000, 0])
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_wild_futures_leave_the_object_drawn(texts, value):
    wild = forecast([100 + 100j], (30, 30j), (0.9, 0.1))
    wild.points[:] = value
    Overlay((960, 540)).draw(GREY, 0, wild)
    assert texts[0] == "0 car"


def test_a_forecast_of_format_version_1_is_drawn_on_a_video(tmp_path):
    path = Path(__file__).parents[1] / "fixtures/version-1/objects-forecast.h5"
    old = stochnet.Forecast.load(path)
    old = old.take(old.source == old.source[0])
    frames = [old.scenes[old.source[0]].picture] * (old.frame.max() + 1)
    [drawn] = stochnet.render(old, tmp_path / "drawn.mp4", video=write_video(tmp_path / "in.mp4", frames, 10))
    assert len(open_video(drawn)) > 0
    assert stochnet.render(path, tmp_path / "still.png", view="overlay")[0].exists()
