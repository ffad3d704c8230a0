import numpy as np
import pytest
import skimage

from stochnet import StochnetError
from stochnet.core.forecast import PointForecast
from stochnet.evaluation.bootstrap import Scores
from stochnet.evaluation.frame_baselines import Pace, many_paces, traced_flows
from stochnet.evaluation.frame_metrics import frame_metrics, similarity
from stochnet.evaluation.functions import GivenPictures
from stochnet.evaluation.point_metrics import calibration_error, closest, point_metrics
from stochnet.tasks.frame_forecast import FrameForecast

ONE = {"source": np.array(["a"]), "track": np.array([""]), "frame": np.array([0])}


def along_x(*futures, **fields):
    """One example that truly stays at the origin."""
    points = np.zeros((1, len(futures), len(futures[0]), 1, 2))
    points[0, :, :, 0, 0] = futures
    fields = {"rank": np.arange(len(futures))[None], "truth": np.zeros_like(points[:, 0])} | fields
    return PointForecast(points=points, past=np.zeros((1, 1, 1, 2)), future_frame=np.array([[1, 2]]), **ONE, **fields)


def test_ade_and_fde_each_take_their_own_minimum():
    metrics = point_metrics(along_x([0, 4], [5, 1]))
    assert (metrics["min_ade"].item(), metrics["min_fde"].item()) == (2, 1)


def test_top_k_goes_by_rank_and_first_n_as_drawn():
    metrics = point_metrics(along_x([1, 2], [3, 0], [2, 4], rank=np.array([[2, 0, 1]])))
    assert metrics["topk"].tolist() == [[3, 2, 1]]
    assert metrics["topk_ade"].tolist() == [[1.5, 1.5, 1.5]]
    assert metrics["first_n"].tolist() == [[1, 1, 1]]


def test_energy_is_weighted_by_probability():
    metrics = point_metrics(along_x([1, 1], [-3, -3], probability=np.array([[0.75, 0.25]])))
    assert metrics["energy"].item() == pytest.approx(0.75 * 1 + 0.25 * 3 - 0.75 * 0.25 * 4)
    assert (metrics["apd"].item(), metrics["log_loss"].item()) == pytest.approx((4, -np.log(0.75)))


def test_unknown_truth_is_masked_but_a_missing_forecast_is_not_forgiven():
    truth = np.array([[[[np.nan, np.nan]], [[0, 0]]]])
    assert point_metrics(along_x([100, 2], truth=truth))["min_ade"].item() == 2
    with pytest.raises(StochnetError, match="leaves out"):
        point_metrics(along_x([np.nan, 2]))


def test_calibration_error_is_the_gap_between_claim_and_frequency():
    claimed, first_won = np.tile([0.9, 0.1], (100, 1)), np.arange(100)
    assert calibration_error(claimed, np.c_[first_won < 90, first_won >= 90]) == pytest.approx(0)
    assert calibration_error(claimed, np.c_[first_won < 60, first_won >= 60]) == pytest.approx(0.3)


def frame_scores(*differences):
    scores, last = Scores(), np.full((1, 16, 16, 3), 100, np.uint8)
    fields = {"flow": np.zeros((1, 1, 2, 2, 2)), "rank": np.zeros((1, 1), int), "future_frame": np.array([[1]])}
    forecast = FrameForecast(last=last, observed=last[None], **fields, **ONE)
    for difference in differences:
        scores.add(forecast, frame_metrics(forecast, last[None] + difference))
    return scores.result(1).row["metrics"]


def test_psnr_pools_a_clip_before_the_logarithm_and_stays_finite():
    assert frame_scores(0, 20)["psnr"] == pytest.approx(10 * np.log10(255**2 / 200))
    assert (frame_scores(0)["psnr"], frame_scores(0)["ssim"]) == pytest.approx((100, 1))


def test_psnr_is_given_for_each_step_and_sharpness_for_the_last():
    last = np.random.default_rng(0).integers(50, 100, (1, 16, 16, 3), np.uint8) * 2
    given = np.stack([last, last, last // 2], 1)
    fields = {"rank": np.zeros((1, 1), int), "future_frame": np.array([[1, 2, 3]])}
    forecast, scores = GivenPictures(last=last, observed=last[None], given=given[None], **fields, **ONE), Scores()
    scores.add(forecast, frame_metrics(forecast, given + np.array([1, 2, 10], np.uint8)[:, None, None, None]))
    metrics = scores.result(1).row["metrics"]
    assert metrics["psnr_by_step"] == pytest.approx(20 * np.log10(255 / np.array([1, 2, 10])))
    assert [metrics["psnr_1"], metrics["psnr_3"]] == pytest.approx(metrics["psnr_by_step"][::2])
    assert metrics["sharpness"] == pytest.approx(0.5)


def test_flow_baselines_follow_a_pan_at_their_paces():
    last = np.tile(np.arange(0, 240, 4, dtype=np.uint8)[:, None], (1, 8, 1, 3))  # four levels a pixel
    fields = {"rank": np.zeros((1, 1), int), "future_frame": np.array([[1, 2, 3]])}
    like = GivenPictures(last=last, observed=last[None], given=last, **fields, **ONE)
    flow = np.tile(np.array([4, 0], np.float32), (1, 8, 60, 1))
    paces = many_paces(Pace(1, 0.5), 15)
    shifts = (last[0, 4, 50, 0] - traced_flows(like, flow, paces).samples[0, :, :, 4, 50, 0]) / 4
    assert shifts[:2].tolist() == [[4, 6, 7], [0, 0, 0]]
    assert len(np.unique(shifts, axis=0)) == 15


def test_futures_that_tie_count_as_one():
    found = closest(np.array([[0.9, 0.1, 0]]), np.array([[1, 1, 1]]))
    assert calibration_error(found["claimed"], found["won"]) == pytest.approx(0, abs=1e-9)


def test_ssim_equals_scikit_images():
    picture, true = skimage.data.chelsea()[:90, :120], skimage.data.chelsea()[2:92, 1:121]
    wanted = skimage.metrics.structural_similarity(picture, true, data_range=255, channel_axis=-1)
    assert similarity(picture, true) == pytest.approx(wanted, abs=1e-4)
