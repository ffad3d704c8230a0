"""Each loss on a network so simple that its value is known: a future is its latent, and the truth is 1."""

from types import SimpleNamespace

import keras
import numpy as np
import pytest

from stochnet.core.noise import Draws
from stochnet.layers.gaussian import Gaussian
from stochnet.networks.network import Codebook
from stochnet.runs.configs import scheme_of
from stochnet.runs.presets import configure
from stochnet.schemes.scheme import TrainingBatch

CODES, PROBABILITIES = np.float32([[0], [1.5], [4]]), np.float32([0.2, 0.3, 0.5])  # with errors 1, 0.25 and 9
PLAIN = {"k": 3, "latent": 1, "softening": 0, "central": 0, "label_smoothing": 0}


class Toy:
    def __init__(self, examples):
        self.ones = np.ones((examples, 1), np.float32)
        self.codebook = lambda summary: self.ones * np.log(PROBABILITIES)
        self.codebook.codes = CODES

    def prior(self, context):
        return Gaussian(0 * self.ones, self.ones)

    def posterior(self, context, inputs):
        return Gaussian(2 * self.ones, self.ones / 2)

    def teacher_forced(self, context, inputs):
        return context

    def decode(self, context, latents):
        return latents


def terms(scheme, progress=0.0, examples=4, noise=None, parts=None, **settings):
    config = configure("tracks", settings=PLAIN | {"scheme": scheme} | settings)
    scheme, network = scheme_of(config), Toy(examples)
    drawn = Draws(np.arange(examples, dtype=np.uint64)).normal(*scheme.noise_shape(config))
    noise = drawn if noise is None else 0 * drawn + np.float32(noise)
    batch = TrainingBatch(
        {}, noise, np.full(examples, progress, np.float32), lambda futures: (futures[..., 0] - 1) ** 2, parts
    )
    found = scheme.loss(network, {"summary": network.ones}, batch, config)
    return SimpleNamespace(**{name: np.array(term) for name, term in found.items()})


@pytest.mark.parametrize(("doubling", "progress", "weight"), [(False, 0.9, 1), (True, 0.74, 1), (True, 0.75, 2)])
def test_va_is_the_error_of_a_posterior_draw_plus_the_weighted_kl(doubling, progress, weight):
    found = terms("va", progress, noise=2, nu=0.1, kl_doubling=doubling)
    kl = np.log(2) + (0.25 + 4 - 1) / 2
    assert found.error == pytest.approx((2 + 2 * 0.5 - 1) ** 2)
    assert found.kl == pytest.approx(kl)
    assert found.loss == pytest.approx(4 + 0.2 * weight * kl)


def test_codebook_is_the_winners_error_some_of_the_likeliests_and_the_log_loss():
    found = terms("codebook", central=0.1)
    assert found.error == pytest.approx(0.25)
    assert found.log_loss == pytest.approx(-np.log(0.3))
    assert found.loss == pytest.approx(0.25 + 0.1 * 9 - 0.05 * np.log(0.3))


def test_label_smoothing_shares_each_win_with_all_codes():
    found = terms("codebook", label_smoothing=0.3)
    assert found.log_loss == pytest.approx(-np.log(PROBABILITIES) @ [0.1, 0.8, 0.1])


def test_calibration_keeps_the_smoothing():
    config = configure("tracks", settings=PLAIN | {"label_smoothing": 0.3})
    errors = 1 - np.eye(3)[[0] * 8 + [1, 2]]
    learned = np.log(np.tile([0.66, 0.17, 0.17], (10, 1)))  # the smoothed shares of those wins
    weights = {"codebook.temperature": keras.Variable(2.0)}
    scheme_of(config).validate({"errors": errors, "logits": learned}, weights, config)
    assert float(weights["codebook.temperature"]) == pytest.approx(1)


def test_each_part_of_the_error_has_its_own_winner():
    found = terms("codebook", central=0.1, parts=lambda futures: (futures - np.float32([1, 3.9])) ** 2)
    assert found.error == pytest.approx(0.25 + 0.01, rel=1e-4)
    assert found.log_loss == pytest.approx(-np.log(0.3))
    assert found.loss == pytest.approx(0.26 + 0.1 * 9.01 - 0.05 * np.log(0.3), rel=1e-4)


def shares(found):
    return [np.isclose(found.error, error).mean() for error in (1, 0.25, 9)]


def test_stray_trains_any_code_that_often_and_leaves_the_classifier_the_true_winner():
    found = terms("codebook", examples=20_000, stray=0.3)
    assert shares(found) == pytest.approx([0.1, 0.8, 0.1], abs=0.01)
    assert found.log_loss == pytest.approx(-np.log(0.3))


@pytest.mark.parametrize(("progress", "spread"), [(0, 1), (0.25, 0.5), (0.5, 0), (0.9, 0)])
def test_softening_lets_the_second_win_by_log_normal_noise_that_ends_half_way(progress, spread):
    log_errors = np.log([1, 0.25, 9]) + spread * np.random.default_rng(0).normal(size=(10**5, 3))
    expected = np.bincount(log_errors.argmin(1), minlength=3) / 10**5
    assert shares(terms("codebook", progress, 20_000, softening=1)) == pytest.approx(expected, abs=0.01)


def test_an_anchored_codebook_always_finds_its_first_code_likeliest():
    summary = np.random.default_rng(0).normal(0, 5, (200, 4)).astype(np.float32)
    free, anchored = Codebook(5, 2, anchored=False), Codebook(5, 2, anchored=True)
    logits = np.array(free(summary))
    anchored(summary)
    anchored.set_weights(free.get_weights())
    logits[:, 0], first_wins = logits[:, 1:].max(1) + np.logaddexp(0, logits[:, 0]), logits.argmax(1) == 0
    assert not first_wins.all()
    np.testing.assert_allclose(anchored(summary), logits, rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize(
    ("anchored", "futures", "probabilities"), [(False, [9, 0], [0.55, 0.45]), (True, [0, 9], [0.45 / 0.75, 0.3 / 0.75])]
)
def test_fewer_futures_than_codes_are_merged_unless_the_first_is_anchored(anchored, futures, probabilities):
    config = configure("tracks", settings=PLAIN | {"anchored": anchored})
    weights = {"codebook.codes": np.float32([[0], [9], [10]]), "codebook.temperature": 1.0}
    logits, draws = np.log([[0.45, 0.3, 0.25]]), Draws(np.zeros(1, np.uint64))
    found = scheme_of(config).draw(
        lambda noise: {"futures": noise, "logits": logits}, weights, draws, 2, "modes", config
    )
    assert found.output.ravel().tolist() == futures
    assert found.probability[0] == pytest.approx(probabilities)
