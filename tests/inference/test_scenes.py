"""Futures of whole scenes: people avoid each other, and companions stay together."""

import numpy as np
import pandas as pd
import pytest

import stochnet
from stochnet.inference.compatibility import SHAPE, Crowd, fitted_weights
from stochnet.inference.scenes import scenes_of


@pytest.fixture(scope="module")
def model():
    return stochnet.load("tracks")


def walking(**people):
    """3 s at 10 rows a second, of people who each end at a place with a velocity, in metres."""
    times = np.arange(-30, 1) / 10
    paths = {name: place + velocity * times for name, (place, velocity) in people.items()}
    rows = [(frame, name, each.real, each.imag) for name, path in paths.items() for frame, each in enumerate(path + 0j)]
    return pd.DataFrame(rows, columns=["frame", "id", "x", "y"])


def test_people_who_walk_at_each_other_step_aside(model):
    table = walking(a=(-3, 1.3), b=(3, -1.3))
    alone, together = (model.sample(table, fps=10, draw=draw) for draw in ("modes", "scenes"))
    assert alone.chance_near(0.2)[0, 1] > 0.2
    assert together.chance_near(0.2)[0, 1] < 0.25 * alone.chance_near(0.2)[0, 1]
    assert together.chance_near(3)[0, 1] > 0.7
    assert together.top(1).chance_near(0.2)[0, 1] == 0


def test_companions_stay_together(model):
    table = walking(a=(0, 1.3), b=(0.7j, 1.3))
    alone, together = (model.sample(table, fps=10, draw=draw) for draw in ("modes", "scenes"))
    ends, joint_ends = (each.points[:, :, -1, 0] @ (1, 1j) for each in (alone, together))
    independent = alone.probability[0] @ np.abs(ends[0, :, None] - ends[1]) @ alone.probability[1]
    assert together.probability[0] @ np.abs(joint_ends[0] - joint_ends[1]) < 0.75 * independent
    assert np.ptp(joint_ends[0].imag) > 1.5


@pytest.mark.parametrize("n", [1, 7, 20, 45])
def test_a_scene_has_one_probability_and_is_made_of_its_objects_own_futures(model, walks, n):
    scenes = model.sample(walks, n, fps=2.5, at=[3, 30, 31], draw="scenes", horizon=9)
    own = model.sample(walks, fps=2.5, at=[3, 30, 31], horizon=9)
    assert scenes.points.shape == (len(own), n, 9, 1, 2) and scenes.truth.shape[1] == scenes.seconds().shape[1] == 9
    assert (np.abs(scenes.points[:, :, None] - own.points[:, None]).max((3, 4, 5)).min(2) < 1e-3).all()
    for members in scenes.moments():
        probability = scenes.probability[members]
        assert (probability == probability[0]).all() and (np.diff(probability[0]) <= 0).all()
        assert probability[0].sum() == pytest.approx(1)


def test_scenes_do_not_depend_on_the_order_of_rows_on_other_moments_or_on_being_streamed(model):
    table = walking(a=(-3, 1.3), b=(3, -1.3), c=(3 + 0.7j, -1.3), d=(-2j, 1j))
    first = model.sample(table, fps=10, draw="scenes")
    stream = model.stream(fps=10, draw="scenes")
    for frame, rows in table[::-1].groupby("frame"):
        live = stream.update(frame, rows["id"], points=rows[["x", "y"]])
    among_others = model.sample(table, fps=10, draw="scenes", at="every:1").take(slice(-4, None))
    for other in (live, among_others):
        np.testing.assert_allclose(other.points[other.track.argsort()], first.points[first.track.argsort()], atol=1e-3)


def test_a_moment_that_is_decoded_in_several_parts_is_still_one_scene(model):
    places = 4 * (np.arange(300) % 20 + 1j * (np.arange(300) // 20))
    table = walking(**{f"p{number}": (place, 1.3 * 1j**number) for number, place in enumerate(places)})
    scenes = model.sample(table, 5, fps=10, draw="scenes")
    assert len(scenes) == 300 and (scenes.probability == scenes.probability[0]).all()


def forks(chance_of_left):
    """Two side by side, each of whom goes left or right."""
    steps = np.arange(13)
    paths = np.array([[start + steps * (1 + 0.5j * side) for side in (1, -1)] for start in (0, 2j)], np.complex64)
    return Crowd(
        paths,
        np.tile([chance_of_left, 1 - chance_of_left], (2, 1)),
        np.ones(2, complex),
        np.ones(2),
        np.zeros((2, 2), bool),
    )


@pytest.mark.parametrize("agreeing", [0.5, 0.9])
def test_learned_scenes_agree_as_often_as_the_data(agreeing):
    winners = [np.array([side, side if turn < 100 * agreeing else 1 - side]) for side in (0, 1) for turn in range(100)]
    crowd = forks(0.5)
    scenes, probability = scenes_of(crowd, fitted_weights((crowd, each) for each in winners), np.uint64([1, 2]), 4)
    assert probability @ (scenes[0] == scenes[1]) == pytest.approx(agreeing, abs=0.04)
    assert probability @ scenes.T == pytest.approx([0.5, 0.5], abs=0.04)


def test_without_compatibility_a_scenes_probability_is_the_product():
    scenes, probability = scenes_of(forks(0.8), np.zeros(SHAPE), np.uint64([1, 2]), 4)
    np.testing.assert_allclose(probability, np.where(scenes, 0.2, 0.8).prod(0), atol=0.02)


def test_the_commands_draw_and_score_scenes(cli, walks, walks_run):
    assert cli("sample", walks, "--run", walks_run, "--at", 30, "--draw", "scenes", "--near", 30, "-o", "f").status == 0
    assert stochnet.Forecast.load("f/forecast.h5").draw == "scenes"
    assert "JADE" in cli("evaluate", "f/forecast.h5", "--data", walks).out


def test_bodies_have_no_scenes():
    with pytest.raises(stochnet.StochnetError, match="objects"):
        stochnet.load("pose").sample(np.random.default_rng(0).normal(size=(1, 20, 13, 2)), fps=30, draw="scenes")
