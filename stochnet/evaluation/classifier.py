"""Training and using the two-stream action classifier. It is trained once for each data set, and then cached."""

import itertools
from collections.abc import Iterable

import numpy as np
from scipy.special import softmax

from .. import __version__, backend
from ..core import hdf, pictures
from ..core.errors import StochnetError
from ..core.noise import key_of
from ..core.progress import log, track
from ..layers.imagenet import load_imagenet
from ..networks.actions import STREAMS, StreamEncoder, StreamHeads
from ..networks.network import Tensors
from ..networks.weights import get_weights, set_weights
from ..perception.optical_flow import measure_flow
from ..runs.sources import CACHE
from ..store.splits import period
from ..tasks.task import Arrays, Windows
from ..tasks.video import VideoTask

import keras  # isort: skip
from keras import ops  # isort: skip

SIZE = (96, 96)
SEGMENTS = 3  # a video is seen as the frame that ends each of so many parts, and the flow across each
FLOW_SCALE = 4.0  # pixels; faster motion saturates
STRIDE = 8  # frames between the stretches of a clip that it learns from
MOST_STRETCHES = 4000
STEPS, VALIDATE_EVERY = 300, 10


def streams(video: np.ndarray) -> Arrays:
    """uint8 frames [T, H, W, 3] to each stream's pictures in [-1, 1]. A flow's channels are dx, dy and the speed."""
    ends = [pictures.resize(video[at], SIZE) for at in np.linspace(0, len(video) - 1, SEGMENTS + 1).round().astype(int)]
    flows = np.array([measure_flow(*pair) for pair in itertools.pairwise(map(pictures.grey, ends))])
    flows = np.concatenate([flows, np.linalg.norm(flows, axis=-1, keepdims=True)], axis=-1)
    return {"rgb": np.array(ends[1:], np.float32) / 127.5 - 1, "flow": np.tanh(flows / FLOW_SCALE)}


class ActionClassifier:
    """Learns from the real videos of the training split, and stops by those of the validation split."""

    def __init__(self, task: VideoTask, encoder: str, data: str) -> None:
        self.task, self.classes = task, task.classes
        key = f"{key_of(__version__, data, encoder, task.config.horizon, task.step):016x}"
        self.name = f"two-stream-{encoder}-{key[:8]}"
        self._encoded: dict[int, Arrays] = {}  # by content, since every run is compared with the same real videos

        keras.utils.set_random_seed(0)
        network, self.heads = StreamEncoder(whole=encoder == "imagenet"), StreamHeads(len(self.classes))
        blank = np.zeros((1, *SIZE, 3), np.uint8)
        network({stream: keras.KerasTensor((1, *array.shape)) for stream, array in streams(blank).items()})
        if encoder == "imagenet":
            load_imagenet(network.inception)
        self._encoder = backend.compile_forward(network, network, backend.uses_xla(task.config.xla))
        self.heads(self._encode([blank]))
        self._heads = backend.compile_forward(self.heads, self.heads, xla=False)

        self.path = CACHE / f"classifier-{key}.h5"
        try:
            self._load()
        except StochnetError:  # not there yet, or damaged: a cache can always be made again
            log.info(f"Training the action classifier {self.name} on {len(self.classes)} classes.")
            self._train()
            self._save()

    def classify(self, videos: Iterable[np.ndarray]) -> Arrays:
        """The mean of the streams' class `probabilities`, and their joined last hidden `features`."""
        return self._classify(self._encode(videos))

    def _classify(self, encoded: Arrays) -> Arrays:
        output = self._heads(self._standardised(encoded))
        return {"probabilities": softmax(output["logits"].astype(float), -1).mean(1), "features": output["features"]}

    def _encode(self, videos: Iterable[np.ndarray]) -> Arrays:
        found = []
        for seen in map(streams, videos):
            if (key := key_of(*seen.values())) not in self._encoded:
                self._encoded[key] = self._encoder({stream: array[None] for stream, array in seen.items()})
            found.append(self._encoded[key])
        return {stream: np.concatenate([each[stream] for each in found]) for stream in STREAMS}

    def _standardised(self, encoded: Arrays) -> Arrays:
        return {stream: (encoded[stream] - mean) / spread for stream, (mean, spread) in self.statistics.items()}

    def _labelled(self, split: str) -> tuple[Arrays, np.ndarray] | None:
        """Encoded stretches of every labelled clip, whether or not a person was found in it, and their classes."""
        task, horizon, found = self.task, self.task.config.horizon, []
        for index, clip in enumerate(task.clips):
            if clip.label and (frames := period(clip, None, split)):
                first = int(max(frames[0], clip.first_frame))
                last = min(frames[1], clip.first_frame + len(clip.video or ()) - 1) - (horizon - 1) * task.step[index]
                found += [(index, -1, frame) for frame in range(first, int(last) + 1, STRIDE)]
        if not found:
            return None
        windows = Windows(*np.array(found).T).spread(MOST_STRETCHES)
        videos = (task.source_frames(window, 0, horizon - 1) for window in windows.chunks(1))
        labels = np.array([self.classes.index(str(task.clips[clip].label)) for clip in windows.clip], np.int32)
        return self._encode(track(videos, f"Encoding {split} clips", len(windows))), labels

    def _train(self) -> None:
        training, validation = self._labelled("train"), self._labelled("val")
        if not (training and validation):
            raise StochnetError(
                "The action classifier needs labelled training and validation clips, and the data lacks them. "
                "--classifier none scores without it."
            )
        self.statistics = {name: np.array([array.mean(0), array.std(0) + 1e-3]) for name, array in training[0].items()}

        def losses(batch: Tensors) -> Tensors:
            truth = ops.one_hot(batch["label"], len(self.classes))[:, None]
            logits = self.heads({stream: batch[stream] for stream in STREAMS})["logits"]
            return {"loss": -ops.sum(truth * ops.log_softmax(logits), axis=(1, 2))}

        optimizer = keras.optimizers.Adam(1e-3, weight_decay=1.0)
        group = backend.OptimiserGroup("loss", self.heads.trainable_variables, optimizer)
        step, random, kept = backend.Step(self.heads, losses, [group], False), np.random.default_rng(0), []
        features, labels = self._standardised(training[0]), training[1]
        for number in range(1, STEPS + 1):
            chosen = random.integers(len(labels), size=128)
            # Dropout: there are fewer clips than features.
            dropped = {name: 2 * array[chosen] for name, array in features.items()}
            dropped = {name: array * (random.random(array.shape) < 0.5) for name, array in dropped.items()}
            step(dropped | {"label": labels[chosen]})
            if number % VALIDATE_EVERY == 0:
                right = self._classify(validation[0])["probabilities"][np.arange(len(validation[1])), validation[1]]
                kept.append((-np.log(right + 1e-12).mean(), get_weights(self.heads)))
        set_weights(self.heads, min(kept, key=lambda pair: pair[0])[1])

        self.accuracy = None
        if test := self._labelled("test"):
            self.accuracy = float((self._classify(test[0])["probabilities"].argmax(1) == test[1]).mean())

    def _save(self) -> None:
        hdf.save(self.path, "classifier", get_weights(self.heads) | self.statistics, {"accuracy": self.accuracy})

    def _load(self) -> None:
        arrays, header = hdf.load(self.path, "classifier")
        set_weights(self.heads, arrays)
        self.statistics, self.accuracy = {stream: arrays[stream] for stream in STREAMS}, header["accuracy"]
