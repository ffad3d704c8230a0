import dataclasses

import numpy as np
import pytest

from stochnet.core.noise import Draws
from stochnet.core.registry import TASKS
from stochnet.core.skeleton import Skeleton
from stochnet.networks.configured import make_network
from stochnet.networks.joints import read_at
from stochnet.networks.weights import named_weights
from stochnet.runs.presets import configure
from stochnet.skeletons import PENN_ACTION
from stochnet.store.splits import assign_splits
from stochnet.synthetic.poses import synthetic_poses
from stochnet.training.bodies import velocity_spread
from stochnet.training.setup import objective_for

TINY = {"width": 8, "k": 2, "crop_pixels": 16, "history": 2, "horizon": 3}
TINY_POSE = TINY | {"crops": 0, "depth": 1, "lstm_width": 8, "lstm_layers": 1, "recognition_width": 8}
NETWORKS = {
    **{name: ("pose", TINY_POSE | {"network": name}) for name in ("recurrent", "structural", "feedforward")},
    **{name: ("joints", TINY | {"decoder": name, "map_width": 4}) for name in ("indexed", "dense")},
}


def task_of(preset, size="small", change=lambda clip: clip, **settings):
    data, kind = synthetic_poses(4), TASKS[preset]
    assign_splits(data)
    clips = [change(clip) for clip in data.clips]
    return kind.fitted(configure(preset, size, settings), clips)


def batch_of(task, draws=3):
    noise = Draws(np.arange(2, dtype=np.uint64)).normal(draws, task.config.latent)
    return task.examples(task.windows("train")[:2]) | {"noise": noise}


def network_of(name, **settings):
    preset, own = NETWORKS[name]
    task = task_of(preset, **own | settings)
    return make_network(task.config), batch_of(task)


@pytest.mark.parametrize("name", NETWORKS)
def test_each_draw_depends_only_on_its_own_example_and_noise(name):
    network, batch = network_of(name, scheme="mcbest")
    del batch["target"]
    futures = np.array(network.call(batch)["futures"])
    assert futures.shape == (2, 3, 3, 13, 2)
    assert np.abs(futures[:, 0] - futures[:, 1]).max() > 1e-5
    alone = {key: value[1:] for key, value in batch.items()} | {"noise": batch["noise"][1:, 2:]}
    np.testing.assert_allclose(network.call(alone)["futures"][0, 0], futures[1, 2], atol=1e-6)


@pytest.mark.parametrize(
    ("name", "scheme"), list(zip(NETWORKS, ("va", "mcml", "regression", "codebook", "mcbest"), strict=True))
)
def test_what_is_masked_is_not_in_the_loss(name, scheme):
    preset, settings = NETWORKS[name]
    objective = objective_for(task_of(preset, scheme=scheme, **settings))
    batch = objective.batch(objective.training[:2], Draws(np.arange(2, dtype=np.uint64)), 0.0)
    batch["mask"][:, 1:, 4] = 0
    loss = np.array(objective.losses(batch)["loss"])
    batch["target"][:, 1:, 4] += 5
    np.testing.assert_allclose(objective.losses(batch)["loss"], loss, rtol=1e-5)
    batch["target"][:, 1:, 5] += 5
    assert (np.array(objective.losses(batch)["loss"]) > 2 * loss).all()


def test_a_steps_latent_and_true_pose_reach_only_later_steps():
    network, batch = network_of("recurrent", scheme="va", error="velocity", teacher_forcing=True)
    context = network.encode(batch)

    def changed_steps(one, other):
        return (np.abs(np.array(one) - np.array(other)).max((0, 1, 3, 4)) > 1e-7).tolist()

    second = batch["noise"] + np.repeat(np.float32([0, 1, 0]), 4)
    assert changed_steps(network.decode(context, batch["noise"]), network.decode(context, second)) == [
        False,
        True,
        True,
    ]
    moved = batch | {"target": batch["target"] + np.float32([0, 1, 0])[:, None, None]}
    taught = [network.decode(network.teacher_forced(context, each), batch["noise"]) for each in (batch, moved)]
    assert changed_steps(*taught) == [False, False, True]


def test_the_past_decoder_replays_the_past_backwards():
    network, batch = network_of("recurrent", history=3)
    offsets, wanted = network.reconstruct_past(network.encode(batch), batch)
    assert offsets.shape == (2, 1, 2, 13, 2)
    np.testing.assert_allclose(wanted["target"], (batch["past"][:, [1, 0]] - batch["past"][:, 2:])[..., :2])


def test_in_one_step_the_structural_arm_does_not_see_the_legs():
    network, _ = network_of("structural")
    joints = np.random.default_rng(0).normal(size=(1, 13, 5)).astype(np.float32)
    kicked = joints.copy()
    kicked[:, PENN_ACTION.joints.index("left_ankle")] += 3
    before, after = (
        np.array(network.future_decoder(each, [np.zeros((1, 4), np.float32)], [])[0]) for each in (joints, kicked)
    )
    unmoved = np.flatnonzero((before == after).all((0, 2)))
    assert set(unmoved) == {*PENN_ACTION.parts["left_arm"], *PENN_ACTION.parts["right_arm"]}


def test_the_structural_network_takes_a_skeleton_without_limbs():
    mouse = Skeleton.from_names("mouse", [f"mark{number}" for number in range(13)])
    task = task_of("pose", change=lambda clip: dataclasses.replace(clip, skeleton=mouse), **NETWORKS["structural"][1])
    assert make_network(task.config).call(batch_of(task))["futures"].shape == (2, 3, 3, 13, 2)


def test_maps_are_read_at_the_crops_pixels():
    pixels = np.stack(np.meshgrid(np.arange(16), np.arange(16)), -1).astype(np.float32)
    pooled = pixels.reshape(1, 4, 4, 4, 4, 2).mean((2, 4))
    places = np.float32([[[2, 9.5, 1], [12.25, 3, 1]]])
    np.testing.assert_allclose(read_at(pooled, places, 16), places[..., :2], atol=1e-5)


def test_the_noise_is_as_large_as_the_known_velocity_errors():
    miss, mask = np.zeros((3, 2, 1, 2)), np.ones((3, 2, 1))
    miss[:, :, 0, 0], mask[2, 0] = [[3, 4], [-3, -2], [50, 70]], 0
    assert velocity_spread(miss, mask)[:, 0].tolist() == [[3, 0], [1, 0]]


def test_pose_vae_has_the_papers_dimensions():
    task = task_of("pose", "paper")
    network = make_network(task.config)
    shapes = {name: tuple(weight.shape) for name, weight in named_weights(network).items()}
    assert task.config.latent == 20
    assert shapes["alexnet.convolutions.0.kernel"] == (7, 7, 3, 96)
    assert shapes["future_encoder.kernel"][1] == 512
    for part in ("past_encoder", "past_decoder", "future_decoder"):
        assert [shapes.get(f"{part}.cells.cells.{level}.recurrent_kernel") for level in range(3)] == [
            (1024, 4096)
        ] * 2 + [None]
