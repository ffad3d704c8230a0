"""What the bundled model does with mixed traffic."""

import numpy as np
import pandas as pd
import pytest

import stochnet


@pytest.fixture(scope="module")
def model():
    return stochnet.load("tracks")


def rows(name, points, first=0, **columns):
    frames = first + np.arange(len(points))
    return pd.DataFrame({"frame": frames, "id": name, "x": points.real, "y": points.imag, **columns})


def ends(forecast, track):
    return forecast.points[list(forecast.track).index(track), :, -1, 0] @ [1, 1j]


def test_a_distant_car_does_not_change_a_walkers_futures(model):
    walker = rows("walker", 0.13 * np.arange(40) + 0j)
    car = rows("car", 1.5 * (np.arange(40) - 39) + 35j)
    alone, together = (model.sample(table, fps=10) for table in (walker, pd.concat([walker, car])))
    np.testing.assert_allclose(ends(together, "walker"), ends(alone, "walker"), atol=1e-4)
    np.testing.assert_allclose(together.probability[list(together.track).index("walker")], alone.probability[0], 1e-4)
    assert alone.probability[0] @ (np.abs(ends(alone, "walker") - 5.07) > 12) < 0.03


@pytest.mark.parametrize("count", [2, 3, 7])
def test_a_young_track_moves(model, count):
    forecast = model.sample(rows("a", 10.0 * np.arange(count) + 100j), fps=25)
    travelled = ends(forecast, "a") - (10 * (count - 1) + 100j)
    assert abs(travelled[0] - 1200) < 500
    assert forecast.probability[0, 0] < 0.9
    assert np.ptp(travelled.imag) > 200


def test_a_point_that_is_seen_for_the_first_time_stands_still(model):
    forecast = model.stream(fps=10).update(0, ["a"], points=[[3, 4]])
    assert (forecast.points == (3, 4)).all()


def bend(side, count):
    """A car's path at 10 rows a second: east, and after 4 s around a quarter circle."""
    heading = side * np.clip((np.arange(count) - 40) / 25, 0, 1) * np.pi / 2
    return (8 * np.exp(1j * heading)).cumsum()


@pytest.mark.parametrize("side", [-1, 1])
def test_a_car_follows_the_bend_that_earlier_cars_took(model, side):
    earlier = [rows(f"car-{number}", bend(side, 100) + 2j * (number - 2), 50 * number) for number in range(5)]
    last = rows("last", bend(side, 36), 320)
    truth = bend(side, 84)[-1]
    alone, remembering = (ends(model.sample(pd.concat(each), fps=10), "last")[0] for each in ([last], [*earlier, last]))
    assert abs(remembering - truth) < 0.3 * abs(alone - truth)


def test_later_cars_are_not_remembered(model):
    first = rows("first", bend(1, 100))
    later = [rows(f"car-{number}", bend(1, 100) + 2j * number, 10 + 12 * number) for number in range(5)]
    whole = pd.concat([first, *later])
    for frame in (36, 37, 39, 40, 63):
        cut, uncut = (model.sample(table, fps=10, at=frame) for table in (whole[whole.frame <= frame], whole))
        np.testing.assert_array_equal(cut.points, uncut.points)
