"""An exported network, run on the CPU by LiteRT. Neither Keras nor TensorFlow is imported."""

import threading

import numpy as np

from ..core import hdf
from ..core.errors import StochnetError
from ..core.parallel import CORES
from ..core.runtime import muted
from ..runs.litert_file import LiteRTFile
from ..tasks.task import Arrays, Batch


class LiteRTNetwork:
    """It takes any number of examples, unpadded: a change of that number costs some tens of microseconds."""

    def __init__(self, file: LiteRTFile) -> None:
        from ai_edge_litert.interpreter import Interpreter

        self.file = file
        self.draws = int(file.inputs["noise"].shape[1] or 1)  # in one call
        # Without convolutions, waking a second thread takes longer than it saves.
        takes_pictures = any(tensor.dtype == "uint8" for tensor in file.inputs.values())
        with hdf.reading(file.path, (ValueError, RuntimeError)), muted():  # LiteRT announces its CPU delegate
            interpreter = Interpreter(model_content=file.content, num_threads=min(CORES, 8) if takes_pictures else 1)
            interpreter.allocate_tensors()
            self._run = interpreter.get_signature_runner()
        self._lock = threading.Lock()  # an interpreter serves one thread at a time

    def __call__(self, inputs: Batch, noise: np.ndarray) -> Arrays:
        """The network's outputs for noise [B, K, d], with any K."""
        batch = {name: self._fitting(name, inputs[name]) for name in self.file.inputs if name != "noise"}
        examples, count, latent = noise.shape
        padded = np.zeros((examples, count + -count % self.draws, latent), np.float32)
        padded[:, :count] = noise
        with self._lock:
            parts = [
                self._run(**batch, noise=padded[:, first : first + self.draws]) for first in range(0, count, self.draws)
            ]
        futures = parts[0]["futures"] if len(parts) == 1 else np.concatenate([part["futures"] for part in parts], 1)
        return parts[0] | {"futures": futures[:, :count]}

    def _fitting(self, name: str, array: np.ndarray) -> np.ndarray:
        tensor = self.file.inputs[name]
        if any(side not in (None, given) for side, given in zip(tensor.shape, array.shape, strict=True)):
            raise StochnetError(
                f"{self.file.path} takes '{name}' as {tensor}, and this input gives {list(array.shape)}. "
                "Use the run that it was exported from."
            )
        return np.asarray(array, tensor.dtype)
