"""The chances of entering a zone and of coming near, on forecasts whose answers are known."""

import cv2
import numpy as np
import pytest

from stochnet import StochnetError
from stochnet.core.events import Questions, whole_moments
from stochnet.core.forecast import PointForecast
from stochnet.evaluation.event_metrics import calibration, event_metrics

SQUARE = [[4, -1], [6, -1], [6, 1], [4, 1]]


def forecast_of(paths, probability=None, frames=None, truth=None):
    """From complex paths [N, n, 1 + T], which begin at the present. A step is a second."""
    paths = np.array(paths, complex)
    points = np.stack([paths.real, paths.imag], -1)[:, :, :, None]
    count, n, steps = paths.shape
    frame = np.zeros(count, int) if frames is None else np.array(frames)
    return PointForecast(
        source=np.full(count, "a"),
        track=np.arange(count).astype(str),
        frame=frame,
        future_frame=frame[:, None] + np.arange(1, steps),
        future_seconds=np.tile(np.arange(1.0, steps), (count, 1)),
        rank=np.tile(np.arange(n), (count, 1)),
        probability=None if probability is None else np.array(probability),
        points=points[:, :, 1:],
        past=points[:, 0, :1],
        truth=points[np.arange(count), truth or 0, 1:],
    )


def test_a_path_counts_between_its_steps():
    forecast = forecast_of([[[0, 10, 20], [0, 2, 6], [0, 10j, 20j]]], [[0.5, 0.3, 0.2]])
    chances = [forecast.chance_in(SQUARE, within).item() for within in (None, 0.39, 0.4, 1.49, 1.5)]
    np.testing.assert_allclose(chances, [0.8, 0, 0.5, 0.5, 0.8])
    [event] = Questions({"road": np.array(SQUARE)}).events(forecast)
    assert event[:3] == (0, "enters", "road")
    assert event.seconds == pytest.approx((0.5 * 0.4 + 0.3 * 1.5) / 0.8)


def test_what_is_in_a_zone_or_on_its_border_is_there_at_once():
    forecast = forecast_of([[[place] * 3] for place in (5, 4, 6 + 1j, 3, 5 + 2j, 7 + 1j)])
    assert forecast.chance_in(SQUARE, 0).tolist() == forecast.chance_in(SQUARE).tolist() == [1, 1, 1, 0, 0, 0]


@pytest.mark.parametrize("seed", range(4))
def test_both_chances_agree_with_finely_divided_paths(seed):
    random = np.random.default_rng(seed)
    moves = random.normal(0, 2, (5, 6, 4, 2)) @ (1, 1j)
    paths = (random.normal(0, 4, (5, 1, 1, 2)) @ (1, 1j)) + np.cumsum(moves, -1) - moves[..., :1]
    weights = random.dirichlet(np.ones(6), 5)
    star = random.uniform(1, 5, 9) * np.exp(2j * np.pi * np.arange(9) / 9)
    polygon = np.column_stack([star.real, star.imag]).astype(np.float32)
    fine = np.apply_along_axis(lambda path: np.interp(np.linspace(0, 2.5, 600), range(4), path), -1, paths)
    inside = np.vectorize(lambda point: cv2.pointPolygonTest(polygon, (point.real, point.imag), False) >= 0)(fine)
    meets = (np.abs(fine[:, None, :, None] - fine[None, :, None]) <= 1.5).any(-1)
    near = np.einsum("abkl,ak,bl->ab", meets, weights, weights) * (1 - np.eye(5))

    forecast = forecast_of(paths, weights)
    np.testing.assert_allclose(forecast.chance_in(polygon, 2.5), (inside.any(-1) * weights).sum(1))
    np.testing.assert_allclose(forecast.chance_near(1.5, 2.5), near)
    assert near.any() and inside.any()


def test_only_objects_in_one_place_at_one_time_are_near():
    head_on, later = [[[0, 10]], [[10, 0]]], [[[5 - 9j, 5]]]
    forecast = forecast_of([*head_on, *later, *head_on], frames=[0, 0, 0, 1, 2])
    assert np.argwhere(forecast.chance_near(2)).tolist() == [[0, 1], [1, 0]]
    assert [event[1:] for event in Questions(near=2).events(forecast)] == [("near", "1", 1, 0.4), ("near", "0", 1, 0.4)]


def test_no_moment_is_cut_in_two():
    forecast = forecast_of([[[0, 1]]] * 7, frames=[0, 1, 1, 1, 1, 2, 2])
    parts = whole_moments(forecast.take(slice(start, start + 2)) for start in range(0, 7, 2))
    assert [part.frame.tolist() for part in parts] == [[0], [1] * 4, [2, 2]]


def test_brier_scores_leave_out_what_is_so_already():
    paths = [[[0, 10], [0, 0]], [[10, 0], [10, 20]], [[5, 5 + 50j]] * 2]
    forecast = forecast_of(paths, [[0.8, 0.2], [0.5, 0.5], [1, 0]], truth=[0, 1, 0])
    metrics = event_metrics(forecast, Questions({"road": np.array(SQUARE)}, 1))
    np.testing.assert_allclose(metrics["zone_brier"], [0.2**2, 0.5**2, np.nan])
    np.testing.assert_allclose(metrics["near_brier"], [0.5**2 / 2, 0.5**2 / 2, 0])
    assert calibration("zone", metrics["zone_claims"])["zone_ece"] == pytest.approx((0.2 + 0.5) / 2)


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda forecast: forecast.chance_in(SQUARE, 9), "horizon of 1 s"),
        (lambda forecast: forecast.chance_in([0, 0, 5, 5]), "list of corners"),
        (lambda forecast: forecast.chance_in([[0, 0], [5, 5]]), "no area"),
        (lambda forecast: forecast.chance_near(-1), "above 0"),
    ],
)
def test_a_question_without_an_answer_is_refused(ask, message):
    with pytest.raises(StochnetError, match=message):
        ask(forecast_of([[[0, 1]]]))
