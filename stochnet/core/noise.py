"""Randomness as a function of who it is for.

Every number comes from an example's key and a counter, so it does not depend on batch size, order, backend or
worker, and nothing needs saving for a resumed run to continue alike.
"""

import hashlib

import numpy as np

GOLDEN = np.uint64(0x9E3779B97F4A7C15)


def key_of(*parts: object) -> int:
    """A 64-bit digest of arrays and printable values, the same in every process."""
    digest = hashlib.blake2b(digest_size=8)
    for part in parts:
        digest.update(part.tobytes() if isinstance(part, np.ndarray) else f"{part}\0".encode(errors="backslashreplace"))
    return int.from_bytes(digest.digest(), "little")


def mix(keys: np.ndarray, salt: np.ndarray | int) -> np.ndarray:
    """New uint64 keys, by the SplitMix64 finaliser."""
    bits = keys + (np.atleast_1d(salt).astype(np.uint64) + np.uint64(1)) * GOLDEN
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits ^= bits >> np.uint64(shift)
        bits *= np.uint64(factor)
    bits ^= bits >> np.uint64(31)
    return bits


class Draws:
    """Random arrays [B, ...] with one stream per example. A longer first axis only appends to a shorter one."""

    def __init__(self, keys: np.ndarray) -> None:
        self.keys = keys
        self._calls = 0

    def _next_keys(self) -> np.ndarray:
        self._calls += 1
        return mix(self.keys, self._calls)

    def _halves(self, shape: tuple[int, ...]) -> np.ndarray:
        """[2, B, ...]: two uniform numbers in (0, 1) for each place."""
        bits = mix(self._next_keys()[:, None], np.arange(int(np.prod(shape))))
        halves = np.moveaxis(bits.view(np.uint32).reshape(len(self.keys), *shape, 2) >> 9, -1, 0)
        return (halves.view(np.int32).astype(np.float32, order="C") + 0.5) * 2.0**-23

    def uniform(self, *shape: int, low: float = 0.0, high: float = 1.0) -> np.ndarray:
        return low + (high - low) * self._halves(shape)[0]

    def normal(self, *shape: int) -> np.ndarray:
        radius, turn = self._halves(shape)
        return np.sqrt(-2 * np.log(radius)) * np.cos(2 * np.pi * turn)

    def chance(self, probability: float, *shape: int) -> np.ndarray:
        return self.uniform(*shape) < probability

    def generators(self) -> list[np.random.Generator]:
        """One generator per example, for work that goes example by example."""
        return [np.random.default_rng(int(key)) for key in self._next_keys()]
