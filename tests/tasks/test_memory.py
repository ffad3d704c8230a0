import numpy as np
import pytest

from stochnet.tasks.memory import BEFORE, Asking, Memory


def memory_of(*tracks):
    """From (scene, first step, points at each step)."""
    rows = [
        (scene, n, first + step, point)
        for n, (scene, first, path) in enumerate(tracks)
        for step, point in enumerate(path)
    ]
    return Memory(*map(np.array, zip(*rows, strict=True)), np.full(len(rows), -1))


def recall(memory, time, place, velocity, scene=0):
    asking = Asking(*(np.array([each]) for each in (scene, -1, -1, time, place, velocity, abs(velocity))))
    recalled = memory.recall(asking, 3, 6)
    found = np.isfinite(recalled.paths[0, :, 0])
    return recalled.paths[0, found, len(BEFORE) :], recalled.known[0, found, len(BEFORE) :]


CORNER = np.concatenate([np.arange(8), 7 + 1j * np.arange(1, 9)])


def test_an_earlier_path_is_recalled_once_from_where_it_passed():
    paths, known = recall(memory_of((0, 0, CORNER)), 30.0, 4.25 + 0.1j, 1 + 0j)
    expected = np.array([5.25, 6.25, 7 + 0.25j, 7 + 1.25j, 7 + 2.25j, 7 + 3.25j]) - (4.25 + 0.1j)
    np.testing.assert_allclose(paths, [expected])
    assert known.all()


@pytest.mark.parametrize(
    ("place", "velocity", "scene"), [(4 + 9j, 1, 0), (4, -1, 0), (4, 1, 1)], ids=["far", "oncoming", "other scene"]
)
def test_what_does_not_fit_is_not_recalled(place, velocity, scene):
    assert not len(recall(memory_of((0, 0, CORNER)), 30.0, complex(place), complex(velocity), scene)[0])


def test_a_path_that_is_still_going_on_is_known_only_so_far():
    paths, known = recall(memory_of((0, 0, CORNER)), 7.5, 4 + 0j, 1 + 0j)
    np.testing.assert_allclose(paths, [np.arange(1, 7)])
    assert known[0].tolist() == [True, True, False, False, False, False]


def test_the_best_fitting_paths_come_first():
    lanes = [(0, 0, np.arange(15) + 1j * offset) for offset in (1.5, -0.2, 0.7, -1.0)]
    paths, _ = recall(memory_of(*lanes), 30.0, 4 + 0j, 1 + 0j)
    np.testing.assert_allclose(paths[:, 0].imag, [-0.2, 0.7, -1.0])
