"""Drawing futures from a stochastic network, as its scheme does."""

import shutil
from collections.abc import Iterator
from functools import cached_property, partial
from typing import Any, cast

import numpy as np

from ..core.config import StochasticConfig
from ..core.errors import StochnetError
from ..core.forecast import Forecast, PointForecast
from ..core.noise import Draws, key_of, mix
from ..core.progress import track
from ..runs.configs import scheme_of
from ..runs.run import BUNDLED
from ..schemes.scheme import Weights
from ..tasks.objects import ObjectsTask, lengths_in
from ..tasks.task import Arrays, Batch, Task, Windows
from .compatibility import COMPATIBILITY, OWN_FUTURES
from .forecaster import Forecaster
from .litert import LiteRTNetwork
from .request import Request
from .scenes import as_scenes

WORTH_A_GPU = 2e8  # numbers in a job's inputs. LiteRT needs about as long for these as a GPU does to start


class Sampler(Forecaster):
    """An exported run is run by LiteRT, and any other by Keras."""

    config: StochasticConfig

    def forecasts(self, task: Task[Any], windows: Windows, request: Request) -> Iterator[Forecast]:
        horizon = request.horizon or task.horizon(windows)
        draw = request.draw or scheme_of(self.config).ways_to_draw[0]
        task.check_horizon(horizon)
        if draw == "noisy" and "error_spread" not in self.weights:
            raise StochnetError("--draw noisy is for `pose` and `joints` runs of the scheme `regression`.")
        if draw == "scenes":
            yield from self._scenes(task, windows, request, horizon)
            return
        for forecast, _ in self._forecasts(task, windows, request.n, draw, request.seed, horizon):
            yield forecast

    def _forecasts(
        self, task: Task[Any], windows: Windows, n: int, draw: str, seed: int, horizon: int
    ) -> Iterator[tuple[Forecast, Batch]]:
        """Each with the inputs that it was made from."""
        config, scheme = self.config, scheme_of(self.config)
        decoded = max(scheme.decoded(n, draw, config), self.litert.draws if self.on_litert else 1)
        chunks = list(task.chunks(windows, max(1, config.decode_batch // decoded)))
        for chunk in track(task.prepared(chunks), "Forecasting", len(chunks)) if len(chunks) > 1 else chunks:
            inputs = task.inputs(chunk)
            if chunk is chunks[0] and self._is_for_gpu(inputs, len(windows)):
                self.on_litert = False
            output, rank, probability = scheme.draw(
                partial(self.decode, inputs), self.variables, Draws(_keys(task, chunk, seed)), n, draw, config
            )
            described = {"rank": rank, "probability": probability, "draw": draw, "scheme": config.scheme}
            yield task.forecast(chunk, inputs, output, horizon, **described), inputs

    def _scenes(self, task: Task[Any], windows: Windows, request: Request, horizon: int) -> Iterator[Forecast]:
        """In the order of the windows. A part is given once it has all the objects of its moments."""
        if not isinstance(task, ObjectsTask) or scheme_of(self.config).deterministic:
            raise StochnetError("--draw scenes is for models of objects that have several futures.")
        if COMPATIBILITY not in self.weights:
            raise StochnetError(
                f"{self.run.name} has not learned which futures go together, which is a training's last part. "
                "Repeat its `train` command with --resume, or train on from it with --init."
            )
        last_of_moment = np.empty(len(windows), int)
        for members in windows.moments():
            last_of_moment[members] = members.max()
        is_whole = np.maximum.accumulate(last_of_moment) == np.arange(len(windows))
        count = min(self.config.k, OWN_FUTURES) if scheme_of(self.config).uses_codebook else OWN_FUTURES
        start, lengths = 0, np.empty(0)
        waiting: list[Forecast] = []
        # Compatibility was learned over the model's whole horizon.
        for part, inputs in self._forecasts(task, windows, count, "modes", request.seed, self.config.horizon):
            waiting, lengths = [*waiting, part], np.append(lengths, lengths_in(inputs))
            ends = np.flatnonzero(is_whole[start : start + len(lengths)])
            if len(ends):
                ready, own = ends[-1] + 1, cast(PointForecast, part.join(waiting))
                keys = mix(_keys(task, windows[start : start + ready], request.seed), 0)
                weights = self.weights[COMPATIBILITY]
                yield as_scenes(own.take(slice(ready)), lengths[:ready], keys, weights, request.n).until(horizon)
                start, waiting, lengths = start + ready, [own.take(slice(ready, None))], lengths[ready:]

    def _is_for_gpu(self, inputs: Batch, examples: int) -> bool:
        """Whether this is a large job for a bundled model, with a GPU at hand. Asking the backend takes seconds."""
        numbers = examples * sum(array[0].size for array in inputs.values())
        if numbers < WORTH_A_GPU or self.run.path.parent != BUNDLED or not shutil.which("nvidia-smi"):
            return False
        from .. import backend

        return bool(backend.gpu())

    @cached_property
    def litert(self) -> LiteRTNetwork:
        assert self.run.exported
        return LiteRTNetwork(self.run.exported)

    @property
    def variables(self) -> Weights:
        return self.weights if self.on_litert else self._keras_variables

    @cached_property
    def _keras_variables(self) -> Weights:
        """The network's own, which a user may have changed since they were loaded."""
        from ..networks.weights import named_weights

        return named_weights(self.network)

    def decode(self, inputs: Batch, noise: np.ndarray) -> Arrays:
        """The network's outputs for noise [B, K, d]."""
        return self.litert(inputs, noise) if self.on_litert else self._decode_on_keras(inputs, noise)

    def _decode_on_keras(self, inputs: Batch, noise: np.ndarray) -> Arrays:
        """Examples are padded to one of three counts, so that a changing number compiles at most three times."""
        from .. import backend

        (examples, count, _), at_once = noise.shape, self.config.decode_batch
        most = max(1, at_once // count)
        size = next(size for size in (most // 16, most // 2, most, examples) if size >= examples)
        padded = np.minimum(np.arange(size), examples - 1)
        batch = {name: array[padded] for name, array in inputs.items()}
        with backend.memory_advice("Lower -n."):
            parts = [
                self.forward(batch | {"noise": noise[padded, first : first + at_once]})
                for first in range(0, count, at_once)
            ]
        futures = parts[0]["futures"] if len(parts) == 1 else np.concatenate([part["futures"] for part in parts], 1)
        return {name: array[:examples] for name, array in (parts[0] | {"futures": futures}).items()}


def _keys(task: Task[Any], windows: Windows, seed: int) -> np.ndarray:
    return mix(task.keys(windows), np.array(key_of(seed), np.uint64))
