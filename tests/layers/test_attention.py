import numpy as np
import pytest

from stochnet.layers.attention import Attention

RANDOM = np.random.default_rng(0)
OWN, THINGS = (RANDOM.standard_normal(shape, np.float32) for shape in ((3, 5), (3, 4, 6)))
PRESENT = np.float32([[1, 1, 1, 1], [1, 0, 1, 0], [0, 0, 0, 0]])[..., None]


@pytest.mark.parametrize("depth", [0, 2])
def test_neither_the_order_of_things_nor_a_missing_one_matters(depth):
    attention, order = Attention(8, depth), [2, 0, 3, 1]
    taken = np.array(attention(OWN, THINGS, PRESENT)[0])
    changed = THINGS + 3 * (1 - PRESENT)
    np.testing.assert_allclose(attention(OWN, changed[:, order], PRESENT[:, order])[0], taken, atol=1e-5)
    assert taken[0].any() and not taken[2].any()


@pytest.mark.parametrize("depth", [0, 1])
def test_things_know_of_each_other_only_with_depth(depth):
    attention, changed = Attention(8, depth), THINGS.copy()
    changed[:, 0] += 1
    before, after = (np.array(attention(OWN, things, PRESENT)[1][0, 1:]) for things in (THINGS, changed))
    assert np.allclose(before, after) == (depth == 0)
