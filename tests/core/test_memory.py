import multiprocessing
import sys
import tracemalloc

import numpy as np
import pytest

from stochnet.core import memory
from stochnet.core.clip import Clip, Dataset, Track
from stochnet.core.config import Shape
from stochnet.core.registry import TASKS
from stochnet.runs.presets import configure
from stochnet.skeletons import SKELETONS
from stochnet.store.identity import marks_of_tracks
from stochnet.store.shared_examples import SharedExamples
from stochnet.store.splits import ALWAYS
from stochnet.store.store import read_store, write_store

WHOLE = np.arange(24.0).reshape(12, 2).copy()


@pytest.mark.parametrize(
    ("parts", "is_view"),
    [
        ([WHOLE[2:5], WHOLE[5:9]], True),
        ([WHOLE[2:5], WHOLE[6:9]], False),
        ([WHOLE[5:9], WHOLE[2:5]], False),
        ([WHOLE[2:5, ::-1], WHOLE[5:9, ::-1]], False),
        ([WHOLE[2:5], WHOLE[5:9].astype(np.float32)], False),
    ],
)
def test_only_neighbouring_parts_are_joined_without_a_copy(parts, is_view):
    np.testing.assert_array_equal(memory.joined(parts), np.concatenate(parts), strict=True)
    assert np.shares_memory(memory.joined(parts), WHOLE) == is_view


def bodies(count, rows):
    skeleton, random = max(SKELETONS.values(), key=lambda each: len(each.joints)), np.random.default_rng(0)
    tracks = (Track("0", np.arange(rows), random.normal(size=(rows, len(skeleton.joints), 2))) for _ in range(count))
    return [Clip(str(number), [track], skeleton, fps=5, split="train") for number, track in enumerate(tracks)]


def test_a_large_store_gives_the_same_examples_without_its_points_in_memory(tmp_path, monkeypatch):
    clips, config = bodies(100, 1000), configure("pose", settings={"scale": 1, "speed": 1})
    write_store(Dataset("bodies", clips), tmp_path / "store.h5")
    config = TASKS["pose"].fit_config(config, clips[:1])

    def examples(clips):
        task = TASKS["pose"](config, clips)
        return task.examples(task.training_windows("train").spread(8))

    monkeypatch.setattr(memory, "HELD_BYTES", 2**16)
    monkeypatch.setattr("stochnet.tasks.timeline.BLOCK_ROWS", 2**10)
    tracemalloc.start()
    read = examples(read_store(tmp_path / "store.h5").clips)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    np.testing.assert_equal(read, examples(clips))
    assert peak < sum(clip.tracks[0].points.nbytes for clip in clips) / 2


def test_marks_do_not_depend_on_the_blocks_that_they_are_found_in(monkeypatch):
    tracks = [clip.tracks[0] for clip in bodies(7, 50)]
    at_once = marks_of_tracks(tracks, [ALWAYS] * 7)
    monkeypatch.setattr(memory, "BLOCK_ROWS", 120)
    assert set(at_once[1]) == set(range(7))
    np.testing.assert_equal(marks_of_tracks(tracks, [ALWAYS] * 7), at_once)


@pytest.mark.skipif(sys.platform != "linux", reason="processes are forked on Linux only")
def test_an_example_that_another_process_made_is_not_made_again():
    made = []
    examples = SharedExamples(lambda number: made.append(number) or {"x": [number, 1]}, {"x": Shape((2,))}, room=2)
    (process := multiprocessing.get_context("fork").Process(target=examples, args=(5,))).start()
    process.join()
    assert [examples(number)["x"][0] for number in (5, 6, 7, 6, 7)] == [5, 6, 7, 6, 7]
    assert made == [6, 7, 7]  # there is no room for the third
