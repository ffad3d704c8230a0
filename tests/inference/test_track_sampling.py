import numpy as np
import pandas as pd
import pytest

import stochnet
from stochnet import StochnetError
from stochnet.media.video import write_video


@pytest.fixture(scope="module")
def bundled():
    return stochnet.load("tracks")


@pytest.fixture(scope="module")
def model(walks_run):
    return stochnet.load(walks_run)


def scene(objects=5, steps=8):
    random = np.random.default_rng(1)
    velocity = random.normal(0, 1, (objects, 1, 1, 2)) + random.normal(0, 0.1, (objects, steps, 1, 2))
    return random.uniform(0, 20, (objects, 1, 1, 2)) + velocity.cumsum(1)


def test_twenty_random_draws_begin_with_the_five(model, bundled, walks):
    for forecaster, fps in ((model, None), (bundled, 2.5)):
        few, many = (forecaster.sample(walks, n, at=40, draw="random", fps=fps) for n in (5, 20))
        np.testing.assert_allclose(many.samples[:, :5], few.samples, atol=1e-3)
        assert many.probability is None
        seen_twice = np.isfinite(many.past[:, -2, 0, 0])
        assert np.ptp(many.samples[seen_twice, :, -1], axis=1).min() > 0
        assert not np.allclose(forecaster.sample(walks, 5, at=40, draw="random", fps=fps, seed=1).samples, few.samples)


def test_a_seed_gives_the_same_futures_at_any_batch_size(model, walks_run, walks):
    small = stochnet.load(walks_run)
    small.forecaster.config = small.config.updated({"decode_batch": 7})
    np.testing.assert_allclose(small.sample(walks, at=40).samples, model.sample(walks, at=40).samples, atol=1e-3)
    together = model.sample(walks, at=[30, 40])
    np.testing.assert_allclose(together.samples[together.frame == 40], model.sample(walks, at=40).samples, atol=1e-3)


@pytest.mark.parametrize("n", [1, 7, 20, 33])
def test_modes_come_likeliest_first_for_any_n_and_scheme(model, bundled, n):
    for forecaster in (model, bundled):
        forecast = forecaster.sample(scene(), n, draw="modes")
        assert forecast.samples.shape == (5, n, 12, 1, 2)
        assert forecast.probability.sum(1) == pytest.approx(1)
        assert (np.diff(forecast.probability) <= 0).all()
        assert (forecast.rank == np.arange(n)).all()
        assert len(np.unique(forecast.samples[0, :, -1], axis=0)) == n


def test_moving_turning_and_rescaling_a_scene_does_the_same_to_the_forecast(bundled):
    turn = 37.0 * np.array([[np.cos(2), np.sin(2)], [-np.sin(2), np.cos(2)]])
    plain, changed = bundled.sample(scene()), bundled.sample(scene() @ turn + [5e6, -300])
    np.testing.assert_allclose(changed.points, plain.points @ turn + [5e6, -300], atol=0.02, rtol=0)
    np.testing.assert_allclose(changed.probability, plain.probability, atol=1e-4)


def test_a_short_history_and_a_lone_object_are_enough(bundled):
    forecast = bundled.sample(np.array([[[[0.0, 0.0]], [[1.0, 0.0]]]]))
    assert (forecast.probability[0] @ forecast.samples[0, :, -1, 0]) == pytest.approx([12, 0], abs=4)
    assert np.isfinite(bundled.sample(np.ones((1, 1, 1, 2))).samples).all()


def test_a_changing_number_of_objects_compiles_at_most_three_times(monkeypatch):
    model, traces = stochnet.load("tracks"), []
    encode = model.network.encode  # from here on it runs on Keras
    model.sample(scene(1))
    monkeypatch.setattr(model.network, "encode", lambda inputs, training: traces.append(1) or encode(inputs))
    for objects in range(2, 260, 9):
        assert len(model.sample(scene(objects))) == objects
    assert len(traces) == 2


def test_tracks_at_another_rate_are_resampled_by_time(bundled, tmp_path):
    def walk(fps):
        frames = np.arange(4 * fps + 1)
        rows = {"frame": frames, "id": "a", "x": 40 * frames / fps, "y": 10 * frames / fps}
        pd.DataFrame(rows).to_csv(path := tmp_path / f"{fps}.csv", index=False)
        return path

    slow, fast, odd = (bundled.sample(walk(fps), fps=fps) for fps in (5, 30, 7))
    # The model is told the rate of the rows, so its futures agree only roughly. It walks 200 pixels.
    np.testing.assert_allclose(fast.past, slow.past, atol=1e-6)
    np.testing.assert_allclose(odd.past, slow.past, atol=1e-6)
    np.testing.assert_allclose(fast.samples[:, 0], slow.samples[:, 0], atol=10)
    assert fast.future_frame[0].tolist() == list(range(132, 265, 12))
    assert odd.future_frame[0, :5].tolist() == [31, 34, 36, 39, 42]
    np.testing.assert_allclose(odd.samples[:, 0, 4], slow.samples[:, 0, 4], atol=2)
    with pytest.raises(StochnetError, match=r"frame rate.*unknown.*--fps"):
        bundled.sample(walk(30))


def test_nothing_after_the_last_observed_frame_changes_the_forecast(walks, tiny, tmp_path):
    random, table = np.random.default_rng(0), pd.read_csv(walks, dtype={"id": str})
    frames = random.integers(0, 255, (95, 16, 16, 3), np.uint8).repeat(32, 1).repeat(32, 2)
    write_video(tmp_path / "a.png", frames, 10)
    store = stochnet.prep(tmp_path / "a", tmp_path / "a.h5", tracks=walks, fps=10)
    model = stochnet.load(
        stochnet.train("tracks", store, tmp_path / "run", settings=tiny | {"glimpse_pixels": 16, "width": 64})
    )

    def forecast(name, frames, table):
        write_video(tmp_path / f"{name}.png", frames, 10)
        table.to_csv(tmp_path / f"{name}.csv", index=False)
        return model.sample(tmp_path / name, tracks=tmp_path / f"{name}.csv", fps=10, at=40).samples

    original = model.sample(tmp_path / "a", tracks=walks, fps=10, at=40).samples
    later = table.frame > 40
    other = table.assign(x=table.x.mask(later, 500 - table.y), y=table.y.mask(later, table.x))[
        ~later | (table.frame % 7 > 0)
    ]
    np.testing.assert_array_equal(forecast("b", np.concatenate([frames[:41], 255 - frames[41:]]), other), original)
    assert not np.allclose(forecast("c", 255 - frames, table), original)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"n": 0}, "equal to 1"),
        ({"n": 10**6}, "equal to 1000"),
        ({"horizon": 13}, "limit is 12"),
        ({"at": 5000}, "nearest is 88"),
        ({"at": "soon"}, "every:10"),
        ({"draw": "mode"}, "Did you mean 'modes'"),
        ({"track": "a.txt"}, "Did you mean 'tracks'"),
    ],
)
def test_bad_requests_name_their_cause(model, walks, keywords, message):
    with pytest.raises(StochnetError, match=message):
        model.sample(walks, **keywords)
