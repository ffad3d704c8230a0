import cv2
import numpy as np
import pytest

import stochnet
from stochnet.media.video import open_video, write_video
from stochnet.synthetic.moving_layers import texture
from stochnet.tasks.frame_forecast import FrameForecast


@pytest.fixture(scope="module")
def model():
    return stochnet.load("frames")


def panning(count, size=(75, 51), speed=2):
    """The picture moves right by `speed` pixels a frame."""
    wide = texture(np.random.default_rng(0), (size[0] + speed * count, size[1]))
    return np.array([wide[:, speed * (count - index) :][:, : size[0]] for index in range(count)])


def error(a, b):
    return np.abs(a.astype(float) - b)[..., 20:, :].mean()


def test_a_pan_goes_on_at_the_source_size(model):
    frames = panning(11)
    forecast = model.sample(frames[:8], n=20, horizon=3)
    assert forecast.samples.shape == (1, 20, 3, 51, 75, 3)
    assert forecast.future_frame.tolist() == [[8, 9, 10]]
    assert error(forecast.samples[0, 0], frames[8:]) < error(frames[7:8], frames[8:]) / 2
    assert len({future.tobytes() for future in forecast.samples[0]}) == 20


def test_a_still_scene_stays_still(model):
    frames = panning(8, speed=0)
    assert (model.sample(frames, horizon=10).samples == frames[0]).all()


def test_one_frame_is_enough(model):
    assert np.ptp(model.sample(panning(1), horizon=5).samples[0, :, -1], axis=0).mean() > 2


def test_later_frames_change_nothing(model):
    frames = panning(12)
    other = np.concatenate([frames[:8], 255 - frames[8:]])
    np.testing.assert_array_equal(model.sample(frames, at=7).samples, model.sample(other, at=7).samples)


@pytest.mark.parametrize("name", ["clip.mp4", "clip.gif", "clip.png"])
def test_files_and_folders_come_out_at_their_own_odd_size(model, cli, tmp_path, name):
    written = write_video(tmp_path / name, panning(8), 12)
    status, out, err = cli("sample", written, "-n", 3)
    assert (status, out.split()) == (0, ["forecasts/clip/forecast.h5", "forecasts/clip/futures.mp4"])
    assert err.strip().endswith(f"stochnet sample {written} --detect objects")
    forecast = stochnet.Forecast.load("forecasts/clip/forecast.h5")
    assert forecast.samples.shape[-3:] == (51, 75, 3)
    assert cli("render", "forecasts/clip", "--view", "futures", "-o", "each.mp4").status == 0
    assert [open_video(path).size for path in tmp_path.glob("each*")] == [(75, 51)] * 3


def test_rotated_clips_come_out_upright(model, real_data):
    paths = list((real_data / "video/rotated").glob("*.mov"))
    assert len(paths) == 4
    for path in paths:
        upright = list(open_video(path).read())[-1]
        future = model.sample(path, n=1, horizon=1).samples[0, 0, 0]
        assert future.shape == upright.shape
        assert cv2.PSNR(future, upright) > cv2.PSNR(future, upright[::-1, ::-1].copy()) + 5


def test_flows_compose_so_that_a_square_keeps_moving():
    last, flow = np.zeros((1, 40, 60, 3), np.uint8), np.zeros((1, 1, 40, 60, 2), np.float16)
    last[0, 12:28, 10:26], flow[0, 0, 8:32, 8:30, 0] = 255, 2
    names = {"source": np.array(["a"]), "track": np.array([""]), "frame": np.array([0]), "rank": np.zeros((1, 1), int)}
    forecast = FrameForecast(last=last, observed=last[None], flow=flow, future_frame=np.arange(1, 9)[None], **names)
    right_edges = [np.flatnonzero(picture[20, :, 0] > 127)[-1] for picture in forecast.samples[0, 0]]
    assert right_edges == pytest.approx(25 + 2 * np.arange(1, 9), abs=1)


def test_training_starts_from_the_bundled_model(model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    clip = write_video("clip.mp4", panning(60, (48, 40), 1), 10)
    settings = {"steps": 2, "batch_size": 2, "validations": 1, "validation_examples": 2}
    adapted = stochnet.load(stochnet.train("frames", clip, init="frames", settings=settings))
    changes = [
        np.abs(adapted.forecaster.weights[name] - value).max()
        for name, value in model.forecaster.weights.items()
        if value.ndim
    ]
    assert 0 < max(changes) < 0.01
