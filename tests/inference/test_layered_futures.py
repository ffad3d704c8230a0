"""What must hold in all twenty futures of the bundled frame model, on scenes whose truth is known."""

import logging

import cv2
import numpy as np
import pytest

import stochnet
from stochnet.evaluation.frame_metrics import detail
from stochnet.media.video import write_video
from stochnet.perception.layering.masks import Patch, patch_of
from stochnet.perception.layering.surfaces import own_surfaces
from stochnet.perception.layering.tracking import Mover, points_of
from stochnet.synthetic.moving_layers import texture

WIDTH, HEIGHT, FPS = 240, 160, 25


@pytest.fixture(scope="module")
def model():
    return stochnet.load("frames")


def photograph(seed=0, size=(WIDTH, HEIGHT)):
    return (texture(np.random.default_rng(seed), size) * [0.5, 0.8, 0.8] + 20).astype(np.uint8)


def thing(seed=1, size=(36, 26)):
    """Red, which the photographs are not."""
    picture = cv2.resize(np.random.default_rng(seed).integers(0, 150, (5, 6, 3), np.uint8), size)
    picture[..., 0] = 255 - picture[..., 0] // 2
    return picture


def with_things(count, *paths, background=None):
    """Each path is a thing, the place of its corner in the last frame, and its velocity."""
    frames = np.repeat((photograph() if background is None else background)[None], count, 0)
    for age, frame in enumerate(frames[::-1]):
        for picture, place, velocity in paths:
            shift = np.c_[np.eye(2), np.subtract(place, np.multiply(age, velocity))]
            cv2.warpAffine(picture, shift, (WIDTH, HEIGHT), frame, borderMode=cv2.BORDER_TRANSPARENT)
    return frames


def shaken(count, repeats=True):
    """A photograph under a trembling camera. Every sixth frame repeats the one before."""
    wide, random = photograph(size=(WIDTH + 80, HEIGHT + 80)), np.random.default_rng(2)
    shifts = 40 + cv2.GaussianBlur(random.normal(0, 6, (count, 2)), (1, 7), 0)
    shifts = shifts[np.arange(count) - repeats * (np.arange(count) // 6)]
    frames = [cv2.getRectSubPix(wide, (WIDTH, HEIGHT), (x + WIDTH / 2, y + HEIGHT / 2)) for x, y in shifts]
    return np.array(frames), wide


def found(picture, wanted):
    """Where a thing's corner is in a picture, and how alike it looks there."""
    _, likeness, _, place = cv2.minMaxLoc(cv2.matchTemplate(picture, wanted, cv2.TM_CCOEFF_NORMED))
    return np.array(place), likeness


def best_likeness(picture, wanted):
    """The same, allowing for a slight turn and zoom of the whole thing."""
    middle = wanted.shape[1] / 2, wanted.shape[0] / 2
    turns = [cv2.getRotationMatrix2D(middle, turn, zoom) for turn in (-3, 0, 3) for zoom in (0.95, 1, 1.05)]
    return max(found(picture, cv2.warpAffine(wanted, each, wanted.shape[1::-1])[4:-4, 5:-5])[1] for each in turns)


@pytest.mark.parametrize(("count", "velocity"), [(8, (2, 0)), (25, (3, 1)), (70, (1.2, -0.8))])
def test_a_rigid_thing_goes_on_and_keeps_its_look_and_the_background_stays(model, count, velocity):
    start = np.array([80, 70])
    forecast = model.sample(with_things(count, (thing(), start, velocity)), fps=FPS)
    assert forecast.samples.shape[1:3] == (20, FPS)
    travelled = FPS * np.array(velocity)
    place, _ = found(forecast.samples[0, 0, -1], thing())
    assert np.linalg.norm(place - start - travelled) < 0.25 * np.linalg.norm(travelled)
    # A cut-out has a rim of ground. Eight frames have not seen behind the thing, nor told it from its trail.
    rim, seen = 5, np.ones((HEIGHT, WIDTH), bool)
    if count == 8:
        rim, seen[64:100, 68:116] = 13, False
    for future in forecast.samples[0]:
        assert best_likeness(future[-1], thing()) > 0.9
        for picture in future[[0, 4, 12, -1]]:
            away = cv2.dilate((picture[..., 0] > 165).astype(np.uint8), np.ones((2 * rim + 1,) * 2)) == 0
            assert np.abs(picture.astype(int) - photograph())[away & seen].max() <= 1


def test_what_a_thing_uncovers_is_shown_from_earlier_frames_at_the_source_size(model):
    frames = with_things(50, (thing(), (120, 70), (2, 0))).repeat(4, 1).repeat(4, 2)
    *_, picture = model.sample(frames, n=1, fps=FPS).pictures(0, 0)
    uncovered = np.s_[280:384, 480:600]
    assert np.abs(picture.astype(int) - frames[0])[uncovered].mean() < 1


def test_a_plain_surface_that_a_mask_half_misses_is_added_to_it():
    picture, mask = photograph(), np.zeros((HEIGHT, WIDTH), np.uint8)
    picture[60:110, :120] = thing(size=(120, 50))
    picture[70:100, :110] = 235
    mask[60:110, :120] = 255
    mask[70:100, :60] = 0  # it was white there before, too
    patch = patch_of(mask, 12)
    mover = Mover(patch, points_of(patch, np.ones(mask.shape)), path=None)
    added = Patch(own_surfaces(mover, picture, mask // 4, mask), patch.box).placed(mask.shape)
    assert added[70:100, :60].all() and not added[:58].any() and not added[112:].any()


def test_two_things_have_paths_of_their_own_and_the_lower_one_passes_in_front(model):
    far, near = thing(), thing(3)[..., ::-1].copy()
    forecast = model.sample(with_things(40, (far, (50, 60), (2, 0)), (near, (150, 70), (-2, 0))), fps=FPS)
    met = forecast.samples[0, 0, -1]
    assert best_likeness(met, near) > 0.9 > best_likeness(met, far)
    first, second = (np.abs(forecast.moves[0, :, layer, -1, 0] @ [120, 80, 1] - 120) for layer in (1, 2))
    assert min(np.ptp(first), np.ptp(second)) > 5
    assert abs(np.corrcoef(first, second)[0, 1]) < 0.6


def test_a_body_that_acts_on_the_spot_stays_whole(model):
    """A trunk rises from legs that stand still, so the past shows its earlier pose where the background should be."""
    legs, trunk = thing(3, (26, 50)), thing(size=(30, 50))
    frames = with_things(30, (legs, (102, 95), (0, 0)), (trunk, (100, 50), (0, -0.7)))
    forecast = model.sample(frames, fps=FPS)
    assert next(forecast.flows(0, 0))[75, 115, 1] < -0.3
    assert (forecast.samples[0, :, -1] == frames[-1]).all()


def test_beyond_a_pan_the_horizon_goes_out_of_focus_and_the_ground_has_grain(model):
    wide = photograph(size=(WIDTH + 60, HEIGHT)) // 2
    wide[:60] += 120
    frames = np.array([wide[:, 4 * index :][:, :WIDTH] for index in range(12)])
    *_, picture = model.sample(frames, n=1, fps=FPS).pictures(0, 0)
    assert found(picture, frames[-1, 40:120, -60:])[0][0] < WIDTH - 60 - 25
    unseen = picture[:, -12:]
    assert unseen[:24].mean() - unseen[-60:].mean() > 60
    assert np.abs(np.diff(unseen.mean((1, 2)))).max() < 15  # the horizon itself is a step of 120
    assert detail(unseen[80:]) > 0.5 * detail(frames[-1, 80:])


def test_a_shaken_photograph_with_repeated_frames_stays_a_photograph(model):
    frames, _ = shaken(36)
    forecast = model.sample(frames, fps=30)
    points = cv2.goodFeaturesToTrack(
        frames[-1, ..., 1], 200, 0.01, 6, mask=np.pad(np.ones((80, 140), np.uint8), [[40], [50]])
    )
    for future in forecast.samples[0]:
        moved, before = points, frames[-1]
        for picture in future:
            moved, before = cv2.calcOpticalFlowPyrLK(before, picture, moved, None)[0], picture
            rigid, _ = cv2.estimateAffinePartial2D(points, moved)
            expected = cv2.transform(points, rigid)
            in_view = ((expected > 10) & (expected < [WIDTH - 10, HEIGHT - 10])).all(-1)
            assert np.linalg.norm(expected - moved, axis=-1)[in_view].max() < 1
    assert cv2.PSNR(forecast.samples[0, 0, 0], frames[-1]) > 40  # the next frame is due to be a repeat
    assert np.ptp(forecast.moves[0, :, 0, -1, :, 2], axis=0).min() > 2


def test_black_bars_and_captions_stay_put_under_a_moving_camera(model):
    wide = photograph(size=(WIDTH + 60, HEIGHT))
    frames = np.array([wide[:, 2 * index :][:, :WIDTH] for index in range(20)])
    frames[:, :20] = frames[:, -20:] = frames[:, :, :12] = 0
    letters = cv2.putText(np.zeros((HEIGHT, WIDTH), np.uint8), "LIVE 12:45", (70, 125), 0, 0.6, 255, 2) == 255
    frames[:, letters] = 255
    samples = model.sample(frames, fps=FPS).samples[0]
    assert not (samples[:, :, :20].any() or samples[:, :, -20:].any() or samples[:, :, :, :12].any())
    assert samples[:, :, 22:-22, 14:].max(-1).min() > 0  # nor do they spread
    assert (samples[:, :, letters] == 255).mean() > 0.99
    assert np.abs(samples[0, 9, 30:100, 20:200].astype(int) - wide[30:100, 78:258]).mean() < 12


def test_probabilities_follow_the_scene(model):
    still = model.sample(with_things(20), fps=FPS).probability[0]
    busy = model.sample(shaken(20, repeats=False)[0], fps=FPS).probability[0]
    assert still[0] == 1 and busy[0] < 0.25


def test_a_still_moment_is_told_of_with_one_that_moves(model, caplog):
    frames = np.concatenate([with_things(30, (thing(), (400, 70), (12, 0))), with_things(70)])
    noise = np.random.default_rng(0).integers(-2, 3, frames.shape)
    frames = np.clip(frames + noise, 0, 255).astype(np.uint8)
    with caplog.at_level(logging.INFO, "stochnet"):
        assert (model.sample(frames, fps=FPS).samples == frames[-1]).all()
        lively = int(caplog.text.rpartition("--at ")[2].split(".")[0])
        assert "Nothing is moving" in caplog.text and lively < 25
        caplog.clear()
        model.sample(frames, fps=FPS, at=lively)
        assert not caplog.text


def test_nothing_before_a_cut_is_used(model):
    after = with_things(6, (thing(), (80, 70), (2, 0)))
    cut = model.sample(np.concatenate([with_things(30, background=photograph(7)), after]), fps=FPS)
    assert np.abs(cut.background.astype(int) - model.sample(after, fps=FPS).background).mean() < 0.1


def test_ripples_fall_back_on_flow_and_do_not_melt(model):
    y, x = np.indices((HEIGHT, WIDTH), np.float32)
    waves = [
        (x + 4 * np.sin(y / 9 + time / 5), y + 4 * np.cos(x / 11 + time / 6)) for time in np.arange(21, dtype="f4")
    ]
    frames = np.array(
        [cv2.remap(photograph(), *wave, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT) for wave in waves]
    )
    forecast = model.sample(frames[:-1], fps=FPS)
    assert cv2.PSNR(forecast.samples[0, 0, 0], frames[-1]) > cv2.PSNR(frames[-2], frames[-1]) + 2
    for future in range(20):
        *_, flow = forecast.flows(0, future)
        assert np.quantile(np.abs(np.gradient(flow, axis=(0, 1))), 0.98) < 0.3


def test_only_the_frames_that_are_used_are_read(model):
    class Watched:
        size, fps, first = (WIDTH, HEIGHT), FPS, np.inf
        frames = with_things(200, (thing(), (80, 70), (1, 0)))

        def __len__(self):
            return 300

        def read(self, start=0, stop=None):
            assert stop <= 200
            self.first = min(self.first, start)
            return iter(self.frames[start:stop])

    (clip,) = stochnet.read(Watched.frames[:1], fps=FPS)
    clip.video = Watched()
    model.sample([clip], at=199)
    assert clip.video.first == 139


@pytest.mark.parametrize("size", [(1, 1), (3, 40), (40, 2), (17, 17), (900, 20)])
@pytest.mark.parametrize("count", [1, 2, 45])
def test_noise_of_any_size_is_forecast(model, size, count):
    frames = np.random.default_rng(0).integers(0, 256, (count, size[1], size[0], 3), np.uint8)
    assert model.sample(frames, n=2, horizon=70).samples.shape == (1, 2, 70, size[1], size[0], 3)


def test_a_forecast_file_gives_the_same_pictures_and_every_view(model, cli):
    write_video("clip.mp4", with_things(30, (thing(), (80, 70), (2, 0))), FPS)
    status, _, err = cli("sample", "clip.mp4", "-n", 4, "--at", 23, "--horizon", 5)
    assert status == 0 and err.strip().endswith("stochnet sample clip.mp4 --detect objects")
    saved = stochnet.Forecast.load("forecasts/clip/forecast.h5")
    np.testing.assert_array_equal(saved.samples, model.sample("clip.mp4", 4, at=23, horizon=5).samples)
    assert next(saved.flows(0, 0))[80, 85] == pytest.approx([2, 0], abs=0.4)
    for view in ("grid", "sheet", "futures", "flow", "disagreement"):
        assert cli("render", "forecasts/clip", "--view", view).status == 0
    own, copied, *_ = stochnet.evaluate("forecasts/clip", "clip.mp4")
    assert own["metrics"]["psnr_5"] > copied["metrics"]["psnr_5"] + 3


def test_scenes_that_are_measured_ahead_give_the_forecasts_of_each_moment_alone(model, monkeypatch):
    monkeypatch.setattr("stochnet.tasks.layered.model.CORES", 3)
    frames = with_things(40, (thing(), (150, 70), (3, 1)))
    together = model.sample(frames, fps=FPS, at="every:4", horizon=3)
    assert len(together) > 7  # more than are ever held at once
    for example in (1, 4, -1):
        alone = model.sample(frames, fps=FPS, at=int(together.frame[example]), horizon=3)
        np.testing.assert_array_equal(together.owners[example], alone.owners[0])
        np.testing.assert_array_equal(together.moves[example], alone.moves[0])
