"""A stream gives what `sample` gives for the same rows, and keeps nothing that it no longer needs."""

import pickle

import numpy as np
import pandas as pd
import pytest

import stochnet
from stochnet.tasks import memory, rolling_memory


@pytest.fixture(scope="module")
def model():
    return stochnet.load("tracks")


def traffic(seed, frames, frame_step=1):
    """Objects on one bend, with a tracker's noise, short and long gaps, and changes of class."""
    random, rows = np.random.default_rng(seed), []
    for number, start in enumerate(range(0, frames, 9)):
        ages = np.arange(0, min(random.integers(1, 160), frames - start))
        path = 400 + (300 + random.normal(0, 6)) * np.exp(1j * ages * random.uniform(0.012, 0.02))
        path += random.normal(0, 0.5, (len(ages), 2)) @ (1, 1j)
        seen = (random.random(len(ages)) > 0.1) & (np.abs(ages - random.integers(160)) > random.integers(12))
        for age, place in zip(ages[seen], path[seen], strict=True):
            box = place.real - 15, place.imag - 10 - age / 20, place.real + 15, place.imag + 10 + age / 20
            rows.append((frame_step * (start + age), 100 - number, *box, "car" if number % 3 else "person"))
    return pd.DataFrame(rows, columns=["frame", "id", "left", "top", "right", "bottom", "class"])


def streamed(stream, table):
    for frame, rows in table.groupby("frame"):
        boxes = rows[["left", "top", "right", "bottom"]].to_numpy()
        yield frame, stream.update(frame, rows["id"], boxes=boxes, classes=rows["class"])


def assert_same(live, whole):
    order = [whole.track.tolist().index(name) for name in live.track]
    assert len(live) == len(whole)
    for name in ("frame", "future_frame", "label"):
        np.testing.assert_array_equal(getattr(live, name), getattr(whole, name)[order])
    for name in {"points", "probability", "past", "box", "future_seconds"} & whole._arrays().keys():
        np.testing.assert_allclose(
            getattr(live, name), getattr(whole, name)[order], atol=1e-2 if name == "points" else 1e-4
        )


@pytest.mark.parametrize(
    ("fps", "frame_step", "options"), [(10, 1, {}), (7, 1, {"n": 5}), (30, 3, {"n": 30}), (25, 1, {"draw": "random"})]
)
def test_it_gives_the_futures_of_sample(model, fps, frame_step, options):
    table = traffic(fps, 200, frame_step)
    whole = model.sample(table, at="every:1", fps=fps, **options)
    for frame, live in streamed(model.stream(fps, **options), table):
        if frame > 3 * frame_step:  # from then on, the rows' usual distance is known
            assert_same(live, whole.take(whole.frame == frame))


def test_it_still_does_once_the_scene_memory_is_full(model, monkeypatch):
    for module in (memory, rolling_memory):
        monkeypatch.setattr(module, "CAPACITY", 150)
    table = traffic(0, 600)
    whole, stream = model.sample(table, at=list(range(500, 600)), fps=10), model.stream(10)
    for frame, live in streamed(stream, table):
        if frame >= 500:
            assert_same(live, whole.take(whole.frame == frame))
    assert len(stream._memory._rows) < 0.5 * len(table) / 4


def test_it_does_not_grow_while_ids_come_and_go(model, monkeypatch):
    monkeypatch.setattr(rolling_memory, "CAPACITY", 50)
    stream, sizes = model.stream(5, n=1), []
    for frame in range(1, 601):
        ids = (frame + np.arange(6)) // 6 * 6 - np.arange(6)
        stream.update(frame, ids, points=np.column_stack([3.0 * (frame - ids), ids % 6]))
        if frame % 300 == 0:
            sizes.append(len(pickle.dumps((stream._recent, stream._memory))))
    assert sizes[1] < 1.02 * sizes[0]


def test_a_frame_without_objects_has_an_empty_forecast(model):
    stream = model.stream(25)
    for frame, ids, boxes in [(0, None, None), (1, [], np.empty((0, 4))), (2, [-1, 4], [[0, 0, 1, 1], [np.nan] * 4])]:
        forecast = stream.update(frame, ids, boxes=boxes)
        assert forecast.samples.shape == (0, 20, 12, 1, 2)
        assert forecast.chance_in([[0, 0], [1, 0], [1, 1]], within=1).shape == (0,)
        assert forecast.chance_near(1).shape == (0, 0)
        assert forecast.to_dataframe().empty


def test_ids_in_an_array_of_floats_are_whole_numbers(model):
    assert model.stream(25).update(0, np.array([7.0, 2.0]), points=np.eye(2)).track.tolist() == ["7", "2"]


@pytest.mark.parametrize(
    ("frame", "given", "message"),
    [
        (5, {"boxes": [[0, 0, 2, 2]] * 2}, "Frame 5 comes after frame 5"),
        (np.zeros((4, 4, 3)), {"boxes": [[0, 0, 2, 2]] * 2}, "the frame's number"),
        (6, {}, "either `boxes` or `points`"),
        (6, {"points": np.eye(2)}, "in every frame"),
        (6, {"boxes": [[0, 0, 2, 2]]}, r"must have \(2, 4\)"),
        (6, {"boxes": [[50, 50, 2, 2]] * 2}, "left, top, right and bottom"),
        (6, {"boxes": [[0, 0, 2, 2]] * 2, "classes": ["car"]}, "2 ids and 1 classes"),
        (6, {"boxes": [[0, 0, 2, 2]] * 2, "ids": [3, 3]}, "id 3 is in one frame twice"),
    ],
)
def test_a_wrong_update_is_refused_and_changes_nothing(model, frame, given, message):
    stream = model.stream(25)
    stream.update(5, [1], boxes=[[0, 0, 2, 2]])
    with pytest.raises(stochnet.StochnetError, match=message):
        stream.update(frame, **{"ids": [1, 2]} | given)
    assert len(stream.update(6, [1], boxes=[[1, 0, 3, 2]])) == 1


def test_what_cannot_stream_is_refused(model):
    with pytest.raises(stochnet.StochnetError, match="frame rate"):
        model.stream()
    with pytest.raises(stochnet.StochnetError, match="forecasts pictures"):
        stochnet.load("frames").stream(25)
