import numpy as np
import pytest
from scipy.stats import gaussian_kde

from stochnet.core.forecast import PointForecast
from stochnet.evaluation.point_metrics import point_metrics
from stochnet.evaluation.scene_metrics import scene_metrics
from stochnet.tasks.own_frame import pairs


def forecast_of(futures, truth, frames, units="m", **fields):
    """From complex futures [N, n, T] and true paths [N, T]."""
    points, truth = (pairs(np.array(each, complex))[..., None, :] for each in (futures, truth))
    examples, n, horizon = points.shape[:3]
    return PointForecast(
        source=np.full(examples, "a"),
        track=np.arange(examples).astype(str),
        frame=np.array(frames),
        future_frame=np.add.outer(frames, np.arange(horizon) + 1),
        rank=np.tile(np.arange(n), (examples, 1)),
        points=points,
        past=truth[:, :1],
        truth=truth,
        units=units,
        **fields,
    )


def means(forecast, near=None):
    return {name: np.nanmean(values) for name, values in scene_metrics(forecast, near).items()}


def test_jade_takes_one_future_for_all_and_counts_each_moment_once():
    futures = [[[0, 0], [2, 6]], [[14, 12], [10, 11]], [[7, 7], [5, 5]]]
    metrics = means(forecast_of(futures, [[0, 0], [10, 10], [0, 0]], [0, 0, 1]))
    assert (metrics["jade"], metrics["jfde"]) == pytest.approx(((1.5 + 5) / 2, (1 + 5) / 2))


def test_people_collide_between_steps_and_only_within_their_scene():
    futures = [[[-1, 1], [5j - 1, 5j + 1]], [[1 + 0.1j, -1 + 0.1j], [1, -1]], [[9, 9], [9, 9]]]
    forecast = forecast_of(futures, [[-1, 1], [1 + 0.3j, -1 + 0.3j], [9, 9]], [0, 0, 0])
    assert (means(forecast)["collisions"], means(forecast)["true_collisions"]) == pytest.approx((2 / 6, 0))
    assert means(forecast, near=0.4)["true_collisions"] == pytest.approx(2 / 3)
    assert "collisions" not in means(forecast_of(futures, np.zeros((3, 2)), [0, 0, 0], "px"))


def test_a_miss_is_a_best_last_point_more_than_two_metres_off():
    forecast = forecast_of([[[9, 1.9], [0, 5]], [[0, 2.1], [0, 5]]], np.zeros((2, 2)), [0, 1])
    assert point_metrics(forecast)["miss_rate"].tolist() == [0, 1]


def test_the_density_is_scipys_and_has_a_floor():
    random = np.random.default_rng(0)
    futures, probability = random.normal(size=(3, 20, 4, 2)) @ (1 + 0.5j, 2j), random.dirichlet(np.ones(20), 3)
    futures[1], futures[2] = futures[1] + 100, 1
    forecast = forecast_of(futures, np.zeros((3, 4)), [0, 1, 2], probability=probability)
    densities = [gaussian_kde([step.real, step.imag], weights=probability[0]).logpdf([0, 0]) for step in futures[0].T]
    assert point_metrics(forecast)["kde_nll"] == pytest.approx([-np.mean(densities), 20, 20], rel=1e-4)


def test_futures_on_one_line_get_the_floor_wherever_the_truth_is():
    random = np.random.default_rng(0)
    directions = np.exp(2j * np.pi * random.random((500, 1, 1)))
    futures = directions * random.normal(size=(500, 15, 4))
    futures[250:] = futures[250:, :1]
    truth = directions[:, 0] * random.normal(size=(500, 4)) * random.choice([1, 1j], (500, 1))
    assert point_metrics(forecast_of(futures, truth, range(500)))["kde_nll"] == pytest.approx(np.full(500, 20))
