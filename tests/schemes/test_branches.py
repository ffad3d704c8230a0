"""At a crossing, walkers go straight, left or right with known probabilities, and nothing tells which."""

import numpy as np
import pytest

import stochnet
from stochnet.store.splits import assign_splits
from stochnet.store.store import write_store
from stochnet.synthetic.crossings import BRANCHES, TURNS, crossings

pytestmark = pytest.mark.slow

SETTINGS = {"glimpses": 0, "neighbours": 0, "width": 64, "steps": 700, "reverse": 0, "slide": 0, "validations": 2}
SETTINGS |= {"compass": False}  # or each heading's shares would be learned from its own few walkers


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    """Each track is one example, observed right up to the crossing."""
    dataset = crossings(scenes=4, walkers=800, approach=12, leave=72, frame_step=6)
    assign_splits(dataset)
    write_store(dataset, path := tmp_path_factory.mktemp("crossings") / "crossings.h5")
    return path


def forecast_by_branch(store, scheme, n, **settings):
    """The forecast of 16 new walkers, and [16, n, 3]: whether each future ends on each branch."""
    settings = SETTINGS | {"mirror": False} | settings
    run = stochnet.train("tracks", store, store.with_name(scheme), scheme=scheme, history=3, settings=settings)
    headings = np.exp(1j * np.linspace(0, 6, 16))[:, None]
    past = headings * 12 * np.arange(-2, 1)
    forecast = stochnet.load(run).sample(np.stack([past.real, past.imag], -1)[:, :, None], n=n)
    ends = (forecast.samples[:, :, -1, 0] @ [1, 1j]) / headings
    turns = np.array(list(TURNS.values()))
    true_ends = 2 * np.exp(1j * turns * np.clip(np.arange(1, 73) / 16, 0, 1)[:, None]).sum(0)
    return forecast, np.abs(ends[..., None] - true_ends) < 40


@pytest.mark.parametrize("scheme", ["mcml", "va", "mcbest"])
def test_stochastic_schemes_find_every_branch(store, scheme):
    _, on_branch = forecast_by_branch(store, scheme, n=400, error="velocity", nu=0.02, latent=4)  # as in `drone`
    assert on_branch.mean((0, 1)).min() > 0.04
    assert on_branch.any(1).all()
    assert on_branch.any(-1).mean() > 0.6


def test_regression_falls_between_the_branches(store):
    _, on_branch = forecast_by_branch(store, "regression", n=1, error="velocity")
    assert not on_branch.any()


def test_codebook_gives_each_branch_its_probability(store):
    forecast, on_branch = forecast_by_branch(store, "codebook", n=20)
    totals = (forecast.probability[..., None] * on_branch).sum(1)
    np.testing.assert_allclose(totals, np.tile(list(BRANCHES.values()), (16, 1)), atol=0.05)
