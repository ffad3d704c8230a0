"""How generated video is scored: the paper's Table 1, beside the real video and the frozen last frame."""

from typing import TYPE_CHECKING, Any

import numpy as np

from ..core import pictures
from ..core.errors import StochnetError
from ..core.progress import log
from ..tasks.task import Arrays, Windows
from ..tasks.video import VideoTask
from ..tasks.video_forecast import VideoForecast
from .bootstrap import ALWAYS, Result, Scores, headline, interval, number, resamples
from .evaluators import Evaluator
from .video_metrics import inception_score, mmd

if TYPE_CHECKING:
    from .classifier import ActionClassifier

SCORED_SIDE = 384


def classifier_for(task: VideoTask, encoder: str, data: str) -> ActionClassifier | None:
    if encoder == "none":
        return None
    if len(task.classes) < 2:
        log.warning("Inception score and MMD need clips of two or more classes, so only the L1 error is given.")
        return None
    from .classifier import ActionClassifier

    return ActionClassifier(task, encoder, data)


class VideoEvaluator(Evaluator):
    def __init__(self, task: VideoTask, classifier: ActionClassifier | None) -> None:
        self.task, self.classifier = task, classifier

    def score(self, forecast: VideoForecast, windows: Windows, with_baselines: bool) -> dict[str, Arrays]:
        """These metrics are of a whole set, so one example gives only what they need of it."""
        own, wanted = pictures.size_of(forecast.last[0]), self.task.size_of(windows)
        if own != wanted:
            raise StochnetError("The forecast's frames are {}x{}, and the data's are {}x{}.".format(*own, *wanted))
        size, horizon = pictures.fitted(own, SCORED_SIDE), forecast.future_frame.shape[1]
        frames = np.array([pictures.resize(frame, size) for frame in self.task.source_frames(windows, 0, horizon)])
        real = frames[1:]
        videos = {"": [np.array(list(forecast.pictures(0, future, size))) for future in range(forecast.rank.shape[1])]}
        if with_baselines:
            videos["frozen-frame"] = [np.broadcast_to(frames[0], real.shape)]
        scores = {name: self._measure(futures, real) for name, futures in videos.items()}
        if with_baselines and self.classifier:
            scores["real"] = self._measure([real], real)
            del scores["real"]["real_features"]
        return scores

    def _measure(self, futures: list[np.ndarray], real: np.ndarray) -> Arrays:
        measured = {"l1": np.mean([np.abs(video.astype(np.int16) - real).mean() for video in futures], keepdims=True)}
        if self.classifier:
            measured |= {name: array[None] for name, array in self.classifier.classify(futures).items()}
            measured["real_features"] = self.classifier.classify([real])["features"]
        return measured

    def scores(self) -> VideoScores:
        return VideoScores(self.classifier)


class VideoScores(Scores):
    def __init__(self, classifier: ActionClassifier | None) -> None:
        super().__init__()
        self.classifier = classifier

    def result(self, n: int, **described: Any) -> Result:
        values, group, digest = self.gathered()
        clips = group.max() + 1
        counts = np.array([np.ones(clips), *resamples(clips)])  # the first is the set as it is
        figures = {"l1": counts @ np.bincount(group, values["l1"]) / (counts @ np.bincount(group))}
        if self.classifier:
            figures["inception_score"] = inception_score(values["probabilities"], group, counts)
            if "real_features" in values:
                figures["mmd"] = mmd(values["features"], values["real_features"], group, counts)
            else:
                # A set is at no distance from itself, so the real videos are dealt in turn into two sets.
                odd, even = slice(1, None, 2), slice(0, len(group) - 1, 2)
                figures["mmd"] = mmd(values["features"][odd], values["features"][even, 0], group[odd], counts)
        row = {
            **{"examples": len(group), "n": n, **described, "units": "levels"},
            "classifier": self.classifier and self.classifier.name,
            "classifier_accuracy": self.classifier and self.classifier.accuracy,
            "metrics": dict.fromkeys((*ALWAYS, "inception_score", "mmd"))
            | {name: number(each[0]) for name, each in figures.items()},
            "intervals": {name: interval(each[1:]) if clips > 1 else None for name, each in figures.items()},
        }
        resampled = figures[headline(row)][1:].tolist() if clips > 1 else []
        # Rows are compared only under one classifier, and with very few examples some have no MMD.
        return Result(row, f"{digest} {row['classifier']} {headline(row)}", resampled)
