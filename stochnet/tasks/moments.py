"""`--at`: the last observed frames from which to forecast."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..core.errors import StochnetError

When = str | int | Sequence[int] | np.ndarray | None


@dataclass(frozen=True)
class Moments:
    frames: tuple[int, ...] = ()
    every: int = 0
    track_end: bool = False

    @classmethod
    def parse(cls, at: When) -> Moments:
        text = "last" if at is None else at if isinstance(at, str) else ",".join(map(str, np.atleast_1d(at).tolist()))
        text = text.strip().lower()
        if text in ("last", "track-end"):
            return cls(track_end=text == "track-end")
        try:
            if not text.startswith("every:"):
                return cls(frames=tuple(sorted({int(np.int64(frame)) for frame in text.split(",")})))
            if (every := int(text.removeprefix("every:"))) > 0:
                return cls(every=every)
        except ValueError, OverflowError:
            pass
        raise StochnetError(f"--at is '{text}'. Give last, track-end, every:10, or frame numbers such as 120,240.")

    def among(self, frames: np.ndarray, source: str) -> np.ndarray:
        """Those of a source's frames, in rising order, that are meant."""
        for frame in self.frames:
            if frame not in frames:
                nearest = frames[np.abs(frames - frame).argmin()]
                raise StochnetError(
                    f"{source} has nothing at frame {frame}. Its frames run from {frames[0]} to {frames[-1]}, "
                    f"and the nearest is {nearest}."
                )
        if self.every:
            # The first frame at or after each multiple, since a track file need not have every frame.
            return frames[np.unique((frames - frames[0]) // self.every, return_index=True)[1]]
        return np.array(self.frames) if self.frames else frames[-1:]
