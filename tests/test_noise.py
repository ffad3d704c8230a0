import numpy as np
from scipy import stats

from stochnet.core.noise import Draws

KEYS = np.arange(500, dtype=np.uint64)


def test_draws_have_their_distributions_and_are_independent():
    draws = Draws(KEYS)
    normal, again, uniform = draws.normal(40), draws.normal(40), draws.uniform(40, low=2, high=5)
    assert stats.kstest(normal.ravel(), "norm").pvalue > 0.01
    assert stats.kstest(uniform.ravel(), "uniform", (2, 3)).pvalue > 0.01
    for a, b in ((normal, again), (normal[1:], normal[:-1]), (normal[:, 1:], normal[:, :-1])):
        assert abs(np.corrcoef(a.ravel(), b.ravel())[0, 1]) < 0.03


def test_an_example_draws_the_same_in_any_company_and_more_only_appends():
    np.testing.assert_array_equal(Draws(KEYS[7:9]).normal(5, 3), Draws(KEYS).normal(20, 3)[7:9, :5])
