"""The machine's NVIDIA cards, and why one cannot be used. None of this imports a backend."""

import importlib.metadata
import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

PCI_DEVICES = Path("/sys/bus/pci/devices")
NVIDIA, DISPLAY = "0x10de", "0x03"  # a PCI vendor and a PCI class
OLDEST_DRIVER = 525  # that CUDA 12 runs on
LAST_CUDNN_BEFORE_TURING = "9.10.2.21"
INSTALL = {"tensorflow": 'pip install "tensorflow[and-cuda]"', "jax": 'pip install "jax[cuda12]"'}
CUDA_PACKAGES = {"tensorflow": ["nvidia-cudnn-cu12"], "jax": ["jax-cuda12-plugin", "jax-cuda13-plugin"]}


class Card(NamedTuple):
    name: str
    driver: int = 0  # its major version; 0 if no driver answers


def first_card() -> Card | None:
    query = ["nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"]
    try:
        answer = subprocess.run(query, capture_output=True, text=True, timeout=10, check=True).stdout
        name, driver = answer.splitlines()[0].rsplit(", ", 1)
        return Card(name, int(driver.partition(".")[0]))
    except OSError, subprocess.SubprocessError, ValueError, IndexError:
        return Card("NVIDIA card") if any(map(_is_card, PCI_DEVICES.glob("*"))) else None


def _is_card(device: Path) -> bool:
    try:
        return (device / "vendor").read_text().startswith(NVIDIA) and (device / "class").read_text().startswith(DISPLAY)
    except OSError:
        return False


def why_unused(card: Card, backend: str) -> str:
    """Why a backend that sees no GPU does not see this one, and what to do about it."""
    return f"The {card.name} is not used, because {_cause(card, backend)}"


def _cause(card: Card, backend: str) -> str:
    if card.driver < OLDEST_DRIVER:
        state = f"its driver is version {card.driver}" if card.driver else "no driver answers `nvidia-smi`"
        return f"{state}. Install NVIDIA's driver, version {OLDEST_DRIVER} or later."
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return "CUDA_VISIBLE_DEVICES hides it. Unset that."
    if backend == "jax" and os.environ.get("JAX_PLATFORMS") == "cpu":
        return "JAX_PLATFORMS is 'cpu'. Unset that."
    if sys.platform == "win32":
        return f"{backend} has no GPU build for Windows. Install stochnet under WSL2, and there: {INSTALL[backend]}"
    if not any(map(_version, CUDA_PACKAGES[backend])):
        return f"the CUDA libraries are not installed. Run: {INSTALL[backend]}"
    check = "jax; jax.devices('cuda')" if backend == "jax" else "tensorflow as tf; tf.config.list_logical_devices()"
    return f'{backend} could not start it. For its own message, run: python -c "import {check}"'


def trouble_ahead(capability: float, backend: str) -> str | None:
    """What is known to go wrong on a GPU that the backend does see."""
    cudnn = _version("nvidia-cudnn-cu12")
    if capability < 7.5 and cudnn[:2] > (9, 10):
        return (
            "The installed cuDNN has nothing for cards before Turing, so convolutions will fail. "
            f"Run: pip install nvidia-cudnn-cu12=={LAST_CUDNN_BEFORE_TURING}"
        )
    if capability >= 10 and backend == "tensorflow" and _version("tensorflow")[:2] <= (2, 22):
        return (
            "This TensorFlow has no binaries for Blackwell cards, so it may take long to start, or fail. "
            f"If so, set KERAS_BACKEND=jax after: {INSTALL['jax']}"
        )
    return None


def _version(package: str) -> tuple[int, ...]:
    """Empty if it is not installed."""
    try:
        return tuple(int(part) for part in importlib.metadata.version(package).split(".") if part.isdigit())
    except importlib.metadata.PackageNotFoundError:
        return ()
