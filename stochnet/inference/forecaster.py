"""A run's network with its trained weights. Keras is imported only once the network is needed."""

import re
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

from ..core.errors import StochnetError
from ..core.forecast import Forecast
from ..core.noise import key_of
from ..runs.run import TRAINED_ON, WEIGHTS, Run
from ..tasks.task import Arrays, Batch, Task, Windows
from .request import Request


class Forecaster:
    def __init__(self, run: Run) -> None:
        self.run, self.config = run, run.config
        self.weights, _ = run.load(WEIGHTS)
        if TRAINED_ON not in self.weights:
            raise StochnetError(f"{run.path / WEIGHTS} is damaged: it does not say what trained it.")
        self.trained_on = self.weights.pop(TRAINED_ON)
        self.on_litert = run.exported is not None

    @cached_property
    def network(self) -> Any:
        from ..networks.configured import make_network
        from ..networks.weights import set_weights

        network = make_network(self.config)
        set_weights(network, self.weights)
        return network

    @cached_property
    def forward(self) -> Callable[[Batch], Arrays]:
        from .. import backend

        return backend.compile_forward(self.network, self.network, backend.uses_xla(self.config.xla))

    def check(self) -> None:
        """Refuse if it cannot forecast from the past alone."""

    def request_to_score(self, request: Request) -> Request:
        return request

    def describe(self) -> dict[str, Any]:
        """Fields for its row of results. Runs that differ only by their seeds have one `variant`."""
        settings = self.config.model_dump(exclude={"seed", "init"})
        parent = re.sub(r"seed\W?\d+", "", self.config.init)
        return {"seed": self.config.seed, "variant": f"{key_of(settings, parent, self.run.data['fingerprint']):016x}"}

    def forecasts(self, task: Task[Any], windows: Windows, request: Request) -> Iterator[Forecast]:
        """The forecast of many windows, a few at a time."""
        raise NotImplementedError
