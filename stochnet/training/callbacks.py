"""Who hears of a training: Keras callbacks, for which an epoch is the time between two validations, and functions."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import keras

from ..core.config import Config
from ..core.errors import StochnetError

Entry = dict[str, Any]  # a line of the run's log
Callback = Any  # a `keras.callbacks.Callback`, or a function of an `Entry`


class Callbacks:
    def __init__(self, callbacks: Sequence[Callback], model: keras.Model, config: Config, epoch: int) -> None:
        of_keras: list[Any] = [each for each in callbacks if isinstance(each, keras.callbacks.Callback)]
        self._functions = [each for each in callbacks if each not in of_keras]
        self._keras = keras.callbacks.CallbackList(of_keras, model=model, epochs=config.validations, verbose=0)
        self.hear_steps = bool(of_keras)  # it makes the host wait for the device
        self._first_epoch, self._last_step = epoch, config.steps
        self._model = model
        model.stop_training = False

    def __enter__(self) -> None:
        self._keras.on_train_begin()
        self._keras.on_epoch_begin(self._first_epoch)

    def __exit__(self, *_: object) -> None:
        self._keras.on_train_end()

    def after_step(self, step: int, terms: dict[str, float]) -> None:
        self._keras.on_train_batch_end(step - 1, dict(terms))

    def after_validation(self, log: list[Entry]) -> None:
        entry = log[-1]
        figures = {f"val_{name}": value for name, value in entry["validation"].items()}
        self._keras.on_epoch_end(len(log) - 1, entry["train"] | figures | {"val_loss": figures["val_score"]})
        for function in self._functions:
            function(entry)
        if entry["step"] < self._last_step and not self._model.stop_training:
            self._keras.on_epoch_begin(len(log))


@contextmanager
def tensorboard_log(folder: Path) -> Iterator[Callback]:
    """Keras' own callback needs TensorFlow, and counts epochs in place of steps."""
    try:
        from tensorboard.summary import Writer
    except ImportError as error:
        raise StochnetError("--tensorboard needs the `tensorboard` extra: pip install '.[tensorboard]'.") from error

    def write(entry: Entry) -> None:
        for part in ("train", "validation"):
            for name, value in entry[part].items():
                writer.add_scalar(f"{part}/{name}", value, entry["step"])
        writer.flush()

    with closing(Writer(str(folder))) as writer:
        yield write
