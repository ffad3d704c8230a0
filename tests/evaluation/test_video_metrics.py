"""Inception score and MMD, on cases whose answers are known."""

import numpy as np
import pytest

from stochnet.evaluation.video_metrics import BANDWIDTHS, inception_score, mmd


def whole(count):
    """Every example as a group of its own, and each group once."""
    return np.arange(count), np.ones((1, count))


@pytest.mark.parametrize(
    ("probabilities", "expected"),
    [
        (np.eye(5), 5),
        (np.eye(5)[[0, 0, 3, 3]], 2),
        (np.eye(5)[[2, 2, 2]], 1),
        (np.full((4, 5), 0.2), 1),
        (np.array([[0.9, 0.1], [0.1, 0.9]]), np.exp(0.9 * np.log(1.8) + 0.1 * np.log(0.2))),
    ],
)
def test_inception_score(probabilities, expected):
    assert inception_score(probabilities[:, None], *whole(len(probabilities))) == pytest.approx(expected)


def test_inception_score_counts_every_future_and_follows_the_resample():
    assert inception_score(np.eye(3)[None], *whole(1)) == pytest.approx(3)
    counts = np.array([[1, 1, 1], [3, 0, 0], [0, 2, 2]])
    assert inception_score(np.eye(3)[:, None], np.arange(3), counts) == pytest.approx([3, 1, 2])


def test_mmd_by_hand():
    generated, real = np.array([[[0.0]], [[1.0]]]), np.array([[3.0], [5.0]])
    expected = np.exp(-1 / 2) + np.exp(-4 / 2) - np.exp(-25 / 2) - np.exp(-4 / 2)
    assert mmd(generated, real, *whole(2), np.ones(1)) == pytest.approx(expected)


def test_mmd_of_two_gaussians_matches_the_closed_form_at_the_best_bandwidth():
    random, shift = np.random.default_rng(0), 2.0
    exact = 2 * np.sqrt(BANDWIDTHS / (BANDWIDTHS + 2)) * (1 - np.exp(-(shift**2) / (2 * (BANDWIDTHS + 2))))
    group = np.arange(600) % 3
    found = mmd(random.normal(shift, 1, (600, 2, 1)), random.normal(0, 1, (600, 1)), group, np.ones((1, 3)))
    assert found == pytest.approx(exact.max(), abs=0.04)
    assert (BANDWIDTHS[0], BANDWIDTHS[-1]) == pytest.approx((1e-4, 1e9))


def test_mmd_is_unbiased_on_small_sets():
    """The biased estimator would average 0.2 here."""
    random = np.random.default_rng(0)
    sets = [(random.normal(size=(4, 1, 1)), random.normal(size=(4, 1))) for _ in range(2000)]
    assert abs(np.mean([mmd(*pair, *whole(4), np.ones(1)) for pair in sets])) < 0.015


def test_a_perfect_forecast_is_at_no_distance():
    real = np.random.default_rng(0).normal(size=(10, 3))
    assert mmd(real[:, None], real, *whole(10)) == pytest.approx(0, abs=1e-12)


def test_a_resample_without_a_clip_equals_the_set_without_it():
    generated, real = np.random.default_rng(0).normal(size=(2, 9, 2)) + np.array([1, 0])[:, None, None]
    resampled = mmd(generated[:, None], real, np.arange(9) // 3, np.array([[1, 1, 0]]))
    assert resampled == pytest.approx(mmd(generated[:6, None], real[:6], *whole(6)))
    thrice = mmd(generated[:, None], real, np.arange(9) // 3, np.array([[3, 0, 0]]))
    assert thrice == pytest.approx(mmd(generated[:3, None], real[:3], *whole(3)))
