import random

import numpy as np
import pytest
import tensorflow as tf
from scipy import integrate, stats

import stochnet.training  # noqa: F401 (starts Keras quietly)
from stochnet import backend
from stochnet.core.noise import Draws
from stochnet.core.registry import TASKS
from stochnet.layers.gaussian import Gaussian
from stochnet.networks.weights import get_weights
from stochnet.runs.presets import configure
from stochnet.schemes.papers import MCML
from stochnet.schemes.scheme import TrainingBatch
from stochnet.store.splits import assign_splits
from stochnet.synthetic.crossings import crossings
from stochnet.training.setup import objective_for

SMALL = {
    "drone": {"horizon": 10, "history": 2, "width": 16, "glimpse_pixels": 16},
    "frames": dict(network="flow", crop_height=24, crop_width=40, width=16, encoder_width=0.05, encoder_stages=1),
}


def objective_and_batch(preset, **settings):
    config = configure(preset, settings=SMALL[preset] | {"scheme": "mcbest", "k": 5, "batch_size": 6} | settings)
    kind = TASKS[config.task]
    dataset = crossings(scenes=2, walkers=8) if preset == "drone" else kind.simulated(config)
    assign_splits(dataset)
    random.seed(0)
    objective = objective_for(kind.fitted(config, dataset.clips))
    return objective, objective.batch(objective.training.spread(6), Draws(np.arange(6, dtype=np.uint64)), 0.0)


def every_error(objective, batch):
    network = objective.model
    context = network.encode(batch)
    return objective.error(batch, network.decode(context, network.prior(context).draw(batch["noise"])))


@pytest.mark.parametrize("preset", SMALL)
def test_two_pass_mcbest_has_the_gradients_of_the_literal_loss(preset):
    objective, batch = objective_and_batch(preset)
    batch = {name: tf.constant(array) for name, array in batch.items()}
    weights = [weight.value for weight in objective.model.trainable_variables]
    with tf.GradientTape(persistent=True) as tape:
        ours = tf.reduce_mean(objective.losses(batch)["loss"])
        errors = every_error(objective, batch)
        literal = tf.reduce_mean(tf.reduce_min(errors, axis=1))
    assert len(set(np.argmin(errors, axis=1))) > 1
    assert float(ours) == pytest.approx(float(literal), rel=1e-5)
    for got, wanted in zip(tape.gradient(ours, weights), tape.gradient(literal, weights), strict=True):
        np.testing.assert_allclose(got, wanted, rtol=1e-3, atol=1e-4 * np.abs(wanted).max())


def test_mcml_runs_from_the_least_error_to_the_mean_error():
    objective, batch = objective_and_batch("drone", scheme="mcml")
    batch = {name: tf.constant(array) for name, array in batch.items()}
    errors, network = every_error(objective, batch).numpy(), objective.model

    def loss(nu):
        given = TrainingBatch(batch, batch["noise"], batch["progress"], lambda futures: objective.error(batch, futures))
        return MCML().loss(network, network.encode(batch), given, objective.config.updated({"nu": float(nu)}))["loss"]

    gap = (errors.mean(1) - errors.min(1)).min()
    np.testing.assert_allclose(loss(1e-8), errors.min(1), atol=gap / 20)
    np.testing.assert_allclose(loss(20 * errors.max()), errors.mean(1), atol=gap / 20)


def test_kl_matches_the_closed_form_and_the_integral():
    def gaussian(mean, sigma):
        return Gaussian(tf.constant([mean]), tf.constant([sigma]))

    assert float(gaussian([1.0, 0.0], [1.0, 2.0]).kl(gaussian([0.0, 0.0], [1.0, 1.0]))[0]) == pytest.approx(
        2 - np.log(2)
    )
    q, p = stats.norm(0.3, 0.5), stats.norm(-1, 2)
    integral, _ = integrate.quad(lambda z: q.pdf(z) * (q.logpdf(z) - p.logpdf(z)), -8, 8)
    assert float(gaussian([0.3], [0.5]).kl(gaussian([-1.0], [2.0]))[0]) == pytest.approx(integral, rel=1e-5)


def one_step(precision):
    """The loss and the change of all weights, under plain SGD so that a wrongly scaled gradient shows."""
    import keras

    objective, batch = objective_and_batch("drone", precision=precision, k=1)
    assert objective.model.dtype_policy.name == precision
    before = get_weights(objective.model)
    group = objective.group("loss", objective.model.trainable_variables, keras.optimizers.SGD(0.1))
    loss = float(backend.Step(objective.model, objective.losses, [group], xla=True)(batch)["loss"])
    return loss, np.concatenate(
        [(after - before[name]).ravel() for name, after in get_weights(objective.model).items()]
    )


def test_a_mixed_precision_step_under_xla_agrees_with_float32():
    exact_loss, exact_change = one_step("float32")
    for precision, tolerance in (("mixed_bfloat16", 0.15), ("mixed_float16", 0.05)):
        loss, change = one_step(precision)
        assert loss == pytest.approx(exact_loss, rel=0.02)
        assert np.linalg.norm(change - exact_change) < tolerance * np.linalg.norm(exact_change)
