import numpy as np
import pytest

from stochnet.schemes.modes import representatives, share_out


def test_representatives_are_one_real_future_per_cluster_with_its_share():
    random = np.random.default_rng(0)
    futures = np.repeat([[0, 0], [10, 0], [0, 10]], [500, 300, 200], axis=0) + random.normal(0, 0.5, (1000, 2))
    kept, mass = representatives(futures[None], np.ones((1, 1000)), 3)
    order = np.argsort(-mass[0])
    assert mass[0, order].tolist() == [500, 300, 200]
    np.testing.assert_allclose(futures[kept[0, order]], [[0, 0], [10, 0], [0, 10]], atol=0.2)


def test_identical_futures_keep_all_the_probability():
    kept, mass = representatives(np.zeros((2, 8, 4)), np.full((2, 8), 1 / 8), 3)
    assert kept.shape == (2, 3)
    assert mass.sum(1) == pytest.approx(1)


def test_further_futures_divide_the_likeliest_codes():
    which, probability = share_out(np.array([[0.6, 0.35, 0.05]]), 6)
    assert np.bincount(which[0]).tolist() == [3, 2, 1]
    assert np.bincount(which[0], probability[0]) == pytest.approx([0.6, 0.35, 0.05])
