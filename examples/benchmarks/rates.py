"""Reading and drawing, beside the least that they could take."""

import shutil
import time
from collections.abc import Callable, Iterator
from csv import QUOTE_NONNUMERIC
from pathlib import Path
from typing import Any

import av
import pandas as pd

import stochnet
from stochnet.core.clip import Clip
from stochnet.core.forecast import PointForecast
from stochnet.drawing.on_video import animation
from stochnet.media.video import is_video, open_video

PETS = Path("tracks/pets09_s2l1")
VIDEOS = {
    "PETS, MPEG-4, 768x576": PETS / "vtest.avi",
    "UCF-101, MPEG-4, 320x240": Path("video/ucf101/UCF-101"),
    "J-HMDB, H.264, 320x240": Path("video/jhmdb/golf"),
}
DRONE = Path("tracks/sdd")


def least_seconds(*actions: Callable[[], Any], turns: int = 3) -> list[float]:
    """In turns, so that a busy moment of the machine does not fall on one of them alone."""

    def seconds(action: Callable[[], Any]) -> float:
        started = time.perf_counter()
        action()
        return time.perf_counter() - started

    return list(map(min, zip(*([seconds(action) for action in actions] for _ in range(turns)), strict=True)))


def decode(source: Path) -> None:
    for path in filter(is_video, source.rglob("*.*")) if source.is_dir() else [source]:
        with av.open(path) as container:
            container.streams.video[0].thread_type = "AUTO"
            for frame in container.decode(video=0):
                frame.to_ndarray(format="rgb24")


def read_text(source: Path) -> None:
    for path in source.rglob("*.txt") if source.is_dir() else [source]:
        pd.read_csv(path, sep=" ", header=None)


def text_sources(data: Path, folder: Path) -> dict[str, Path]:
    """Stanford Drone's annotations without its pictures, and all of them as one file with distinct ids."""
    separate = shutil.copytree(data / DRONE, folder / "drone", ignore=shutil.ignore_patterns("*.jpg"))
    tables = [pd.read_csv(path, sep=" ", header=None) for path in sorted(separate.rglob("*.txt"))]
    for number, table in enumerate(tables):
        table[0] += 10_000 * number
    pd.concat(tables).to_csv(
        joined := folder / "joined.txt", sep=" ", header=False, index=False, quoting=QUOTE_NONNUMERIC
    )
    return {f"Stanford Drone, {len(tables)} files": separate, "the same as one file": joined}


def row(name: str, reference: str, ours: float, theirs: float) -> dict[str, Any]:
    """`rate` is the share of the reference's speed."""
    return {"name": name, "seconds": ours, "reference": reference, "reference_seconds": theirs, "rate": theirs / ours}


def rates(data: Path, folder: Path) -> Iterator[dict[str, Any]]:
    def beside_prep(reference: Callable[[Path], None], source: Path) -> list[float]:
        return least_seconds(
            lambda: stochnet.prep(source, folder / "rate.h5", overwrite=True), lambda: reference(source)
        )

    for name, source in VIDEOS.items():
        yield row(f"prep: {name}", "decoding", *beside_prep(decode, data / source))
    for name, source in text_sources(data, folder).items():
        yield row(f"prep: {name}", "pandas.read_csv", *beside_prep(read_text, source))

    forecast = stochnet.load("tracks").sample(data / PETS, at="every:1")
    assert isinstance(forecast, PointForecast)
    video, (scene,) = open_video(data / PETS / "vtest.avi"), forecast.scenes.values()
    drawn = animation(forecast.frame, forecast.take, Clip("pets", video=video, first_frame=1, fps=scene.fps), scene)
    (drawing,) = least_seconds(lambda: drawn.save(folder / "drawn.mp4"), turns=1)
    yield row("20 futures a person on video, 768x576", "real time at 30 fps", drawing, len(video) / 30)
