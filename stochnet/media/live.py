"""Frames of a camera or a URL. A thread keeps up with the source, and only the latest frame is handed on."""

import itertools
import re
import ssl
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from threading import Condition, Event, Thread
from typing import Any

import cv2
import numpy as np

from ..core import pictures
from ..core.errors import StochnetError
from ..core.parallel import LAST_ITEM_SECONDS
from ..core.progress import log
from ..core.sighting import Sighting
from .orientation import orientation_of
from .picture_decoding import check_size
from .video_stream import CONTAINERS, DECODING

# What each scheme needs. None of the formats is a playlist, so no other URL is opened.
PROTOCOLS = {
    "http": "http,tcp",
    "https": "https,tls,tcp",
    "rtsp": "rtp,udp,tcp",
    "rtsps": "tls,rtp,tcp",
    "rtmp": "rtmp,tcp",
    "tcp": "tcp",
    "udp": "udp",
}
FORMATS = f"{CONTAINERS},rtsp,mpjpeg,mjpeg,live_flv"
UNTIMED = {"mpjpeg", "mjpeg", "h264", "hevc"}  # their timestamps are made up
OPENING_SECONDS, STALLED_SECONDS = 10, 3
FIRST_PAUSE, LONGEST_PAUSE = 0.2, 5.0  # seconds between attempts to reconnect
LONGEST_JUMP = 5.0  # seconds, by which timestamps may run ahead of the clock before they count as restarted
URL, CAMERA = re.compile(r"([a-z][a-z0-9+]+)://(.*)", re.IGNORECASE | re.DOTALL), re.compile(r"\d{1,2}|/dev/video\d+")


class Broken(Exception):
    """The connection failed. The message is the cause, without the URL."""


@dataclass
class _Frame:
    stamp: float | None  # seconds on the source's own clock
    picture: Callable[[], np.ndarray]  # a frame that is dropped is never converted


def is_live(source: str) -> bool:
    """A file or a folder that is named like a camera is no camera."""
    return bool(
        URL.fullmatch(source) or (CAMERA.fullmatch(source) and not (source.isdecimal() and Path(source).exists()))
    )


class LiveVideo:
    """Iterate over it once. After a break it reconnects, and a file that a URL serves is read whole."""

    def __init__(self, source: str, fps: float | None = None) -> None:
        """With `fps`, frames are that far apart whatever their timestamps say."""
        self.name, self.fps, self.is_file = _name_of(source), fps, False
        self._given_fps = fps
        self._connect = partial(self._from_url if URL.fullmatch(source) else self._from_camera, source)
        self._latest: tuple[int, float, _Frame] | None = None
        self._error: Exception | None = None
        self._changed, self._stopped = Condition(), Event()
        self._thread = Thread(target=self._read, daemon=True)

    def __iter__(self) -> Iterator[Sighting]:
        self._thread.start()
        before, size = -1, None
        while latest := self._take():
            number, seconds, frame = latest
            picture = frame.picture()
            check_size(self.name, size := size or pictures.size_of(picture))
            yield Sighting(number, seconds, pictures.resize(picture, size), dropped=number - before - 1)
            before = number
        if self._error:
            raise self._error

    def close(self) -> None:
        with self._changed:
            self._stopped.set()
            self._changed.notify_all()
        if self._thread.is_alive():
            self._thread.join(LAST_ITEM_SECONDS)

    def _take(self) -> tuple[int, float, _Frame] | None:
        with self._changed:
            self._changed.wait_for(lambda: self._latest or self._stopped.is_set())
            latest, self._latest = self._latest, None
            self._changed.notify_all()
        return latest

    def _read(self) -> None:
        try:
            for number, (seconds, frame) in enumerate(self._timed_frames()):
                with self._changed:
                    self._changed.wait_for(lambda: not (self.is_file and self._latest) or self._stopped.is_set())
                    if self._stopped.is_set():
                        return
                    self._latest = number, seconds, frame
                    self._changed.notify_all()
        except Exception as error:
            self._error = error
        finally:
            with self._changed:
                self._stopped.set()
                self._changed.notify_all()

    def _timed_frames(self) -> Iterator[tuple[float, _Frame]]:
        """With rising seconds since the first frame, which count a break too."""
        seconds, arrival, pause = 0.0, None, 0.0
        while not self._stopped.wait(pause):
            stamp, cause = None, "it ended"
            try:
                for count, frame in enumerate(self._connect()):
                    now, own = time.monotonic(), count / self._given_fps if self._given_fps else frame.stamp
                    waited = 0.0 if arrival is None else now - arrival
                    stepped = -1.0 if stamp is None or own is None else own - stamp
                    seconds += stepped if stepped > 0 and (self.is_file or stepped < waited + LONGEST_JUMP) else waited
                    if pause:
                        log.info(f"{self.name} is back.")
                    stamp, arrival, pause = own, now, 0.0
                    yield seconds, frame
                if self.is_file and arrival is not None:
                    return
            except Broken as error:
                cause = str(error)
            if arrival is None or self.is_file:
                raise StochnetError(f"{self.name} cannot be read: {cause}.")
            if not pause:
                log.warning(f"{self.name} broke off ({cause}). Reconnecting until Ctrl-C.")
            pause = min(2 * pause or FIRST_PAUSE, LONGEST_PAUSE)

    def _from_camera(self, source: str) -> Iterator[_Frame]:
        cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
        capture = cv2.VideoCapture(int(source.removeprefix("/dev/video")))
        try:
            self.fps = self.fps or max(0, capture.get(cv2.CAP_PROP_FPS)) or None
            while (read := capture.read())[0]:
                yield _Frame(None, partial(cv2.cvtColor, read[1], cv2.COLOR_BGR2RGB))
            raise Broken("it is not there, is in use, or is not permitted")
        finally:
            capture.release()

    def _from_url(self, url: str) -> Iterator[_Frame]:
        import av

        scheme, rest = url.split("://", 1)
        if (scheme := scheme.lower()) not in PROTOCOLS:
            raise StochnetError(f"A URL must begin with one of {', '.join(PROTOCOLS)}.")
        options = {"protocol_whitelist": PROTOCOLS[scheme], "format_whitelist": FORMATS, "max_redirects": "0"}
        options |= {"analyzeduration": "200000", "fpsprobesize": "3", "rtsp_transport": "tcp", "tls_verify": "1"}
        if certificates := ssl.get_default_verify_paths().cafile:
            options["ca_file"] = certificates
        try:
            timeout = OPENING_SECONDS, STALLED_SECONDS
            with av.open(f"{scheme}://{rest}", options=options | DECODING, timeout=timeout) as container:
                yield from self._decoded(container)
        except av.ExitError:
            raise Broken("it sends nothing") from None
        except (av.FFmpegError, OSError) as error:
            raise Broken(error.strerror) from None  # the error itself quotes the URL

    def _decoded(self, container: Any) -> Iterator[_Frame]:
        import av

        stream = container.streams.best("video")
        if stream is None or stream.codec_context is None:
            raise Broken("it holds no video")
        is_timed = container.format.name not in UNTIMED
        self.is_file = bool(container.duration and (container.size or 0) > 0)
        self.fps = self.fps or (float(stream.guessed_rate) if is_timed and stream.guessed_rate else None)
        stream.codec_context.options, stream.codec_context.thread_type = dict(DECODING), "SLICE"
        for packet in itertools.takewhile(lambda _: not self._stopped.is_set(), container.demux(stream)):
            try:
                frames = packet.decode()
            except av.InvalidDataError:
                if self.is_file:
                    raise
                continue  # a network loses packets, and the picture heals at the next key frame
            yield from (_Frame(frame.time if is_timed else None, partial(_upright, frame)) for frame in frames)


def _upright(frame: Any) -> np.ndarray:
    return orientation_of(frame).apply(frame.reformat(format="rgb24", threads=1).to_ndarray())


def _name_of(source: str) -> str:
    """Of a URL only the host, since cameras take passwords in the path and the query too."""
    if not (url := URL.fullmatch(source)):
        return f"Camera {source}"
    authority, *rest = re.split(r"[/?#]", url[2], maxsplit=1)
    return "The stream" if "@" in "".join(rest) else f"The stream of {authority.rpartition('@')[2]}"
