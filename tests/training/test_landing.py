"""The layered model's training data and loss."""

import numpy as np
import pytest

import stochnet.training  # noqa: F401 (starts Keras quietly)
from stochnet.perception.layering import similarity
from stochnet.perception.layering.layers import measure_layers
from stochnet.perception.layering.rhythm import frames_to_read
from stochnet.synthetic.moving_layers import texture
from stochnet.synthetic.passers_by import SQUARE, Part
from stochnet.tasks.layered import footage, paths
from stochnet.tasks.layered.model import affine_moves
from stochnet.tasks.layered.scene import LAYERS, MeasuredScene
from stochnet.tasks.layered.truth import truth_of
from stochnet.training.landing import landing_error


class Photograph:
    fps, first, last = 25, -99, 99
    picture = texture(np.random.default_rng(0), (320, 160)) // 2

    def frames(self, offsets):
        return [self.picture] * len(offsets)


@pytest.fixture(scope="module")
def scene_and_truth():
    """The picture drifts left by 0.5 pixels a frame, and a box crosses it at 3."""
    times = np.arange(-footage.NOW, footage.NOW + 1)
    views = np.tile(np.eye(3), (len(times), 1, 1))
    views[:, 0, 2] = -40 - 0.5 * times
    parts = [Part(side * SQUARE, [255, 20 * side, 0], 1 + 0j * times, 150 + 80j + 3 * times) for side in (12, 6)]
    shot = footage.Shot(Photograph(), 25, (240, 160), 0 * times, views, parts)
    ago = frames_to_read(40)
    scene = MeasuredScene(measure_layers(shot.frames(ago), ago, 25, LAYERS - 1), 25)
    return scene, truth_of(scene, shot.follow)


def test_a_generated_shot_is_measured_and_followed_as_it_was_made(scene_and_truth):
    scene, truth = scene_and_truth
    velocities = [track.velocities[:6, :2].mean(0) for track in scene.tracks]
    np.testing.assert_allclose(velocities, [[-0.5, 0], [3, 0]], atol=0.1)
    went = truth["target"][4] - truth["points"][:, 0]
    medians = [np.median(went[truth["owners"] == layer], axis=0) for layer in (0, 1)]
    np.testing.assert_allclose(medians, [[-2.5, 0], [12.5, 0]], atol=0.01)


def test_the_loss_moves_points_as_a_forecast_moves_pixels(scene_and_truth):
    scene, truth = scene_and_truth
    output = np.random.default_rng(1).normal(0, 1, (2, LAYERS, len(paths.KNOTS), paths.CHANNELS)).astype(np.float32)
    owners, points = truth["owners"], truth["points"]
    bent = points[:, None, 0] + output[0, owners, :, 5:] @ points[:, 2:]
    moves = affine_moves(scene, output)[0, owners, :, :2]
    landed = similarity.as_complex((moves[..., :2] @ bent[..., None])[..., 0] + moves[..., 2])
    batch = {name: array[None] for name, array in (truth | {"target": similarity.as_pairs(landed.T)}).items()}
    own, other = np.array(landing_error(batch, output[None]))[0]
    assert own < 1e-3 < 0.3 < other
