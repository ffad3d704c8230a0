"""`stochnet watch`, on files, a pipe, and streams that are served on loopback."""

import base64
import io
import itertools
import json
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import av
import cv2
import numpy as np
import pandas as pd
import pytest

import stochnet
from stochnet.media import live
from stochnet.media.video import open_video, write_video
from stochnet_cli import watch

MOTION = "--detect", "motion"
PASSWORD = "s3cret-Pw"
FPS = 25


@pytest.fixture(scope="module")
def frames(lawn):
    return list(lawn.frames(60))


@pytest.fixture(scope="module")
def packets(frames):
    """The bytes of an MPEG-TS stream, a frame at a time."""
    file, ends = io.BytesIO(), [0]
    with av.open(file, "w", format="mpegts", options={"flush_packets": "1"}) as container:
        stream = container.add_stream("libx264", FPS, {"tune": "zerolatency", "preset": "ultrafast"})
        encoder = stream.codec_context
        encoder.height, encoder.width = frames[0].shape[:2]
        for frame in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame)))
            ends.append(file.tell())
    return [file.getvalue()[start:stop] for start, stop in itertools.pairwise(ends)]


@pytest.fixture
def serve(monkeypatch):
    """Starts a server that asks for a password. `answer` gets each later request, and its number."""
    for name in ("http_proxy", "HTTP_PROXY"):
        monkeypatch.delenv(name, raising=False)
    servers = []

    def start(answer, path="cam"):
        paths = []

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                if self.headers["Authorization"] != f"Basic {base64.b64encode(f'me:{PASSWORD}'.encode()).decode()}":
                    return reply(self, 401, **{"WWW-Authenticate": 'Basic realm="camera"', "Content-Length": "0"})
                paths.append(self.path)
                with suppress(ConnectionError):
                    answer(self, len(paths))

            def log_message(self, *_):
                pass

        servers.append(ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        threading.Thread(target=servers[-1].serve_forever, args=(0.05,), daemon=True).start()
        return f"http://me:{PASSWORD}@127.0.0.1:{servers[-1].server_port}/{path}", paths

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


def reply(request, status=200, body=b"", **headers):
    request.send_response(status)
    for name, value in headers.items():
        request.send_header(name, value)
    request.end_headers()
    request.wfile.write(body)


def play(request, packets):
    reply(request)
    for packet in packets:
        request.wfile.write(packet)
        time.sleep(1 / FPS)


def lines_of(outcome):
    assert outcome.status == 0, outcome.err
    return [json.loads(line) for line in outcome.out.splitlines()]


def until(monkeypatch, is_last, pause=0.0):
    """Presses Ctrl-C after the first line that `is_last` accepts."""
    printed = watch._print

    def print_line(line):
        printed(line)
        time.sleep(pause)
        assert line["frame"] < 60 * FPS, "the last line never came"
        if is_last(line):
            raise KeyboardInterrupt

    monkeypatch.setattr(watch, "_print", print_line)


@pytest.mark.parametrize("more", [(), ("--homography", "H.txt")])
def test_a_file_gives_the_futures_and_events_of_sample(cli, lawn, more):
    video = write_video("pan.mp4", lawn.frames(50, pan=2), 10)
    Path("H.txt").write_text("0.1 0 0\n0 -0.1 30\n0 0 1\n")
    Path("zones.json").write_text(json.dumps({"left": [[-900, -900], [100, -900], [100, 900], [-900, 900]]}))
    asked = *MOTION, *more, "--zones", "zones.json", "--near", 60
    assert cli("sample", video, *asked, "--at", "every:1", "-o", "all").status == 0
    forecast, events = stochnet.Forecast.load("all/forecast.h5"), pd.read_csv("all/events.csv")
    lines = lines_of(cli("watch", video, *asked, "-o", "seen.mp4"))
    assert [line["frame"] for line in lines] == list(range(50))
    assert len(open_video(Path("seen.mp4"))) == 50
    watched = {(line["frame"], each["id"]): each for line in lines for each in line["objects"]}
    assert set(watched) == set(zip(forecast.frame.tolist(), forecast.track.tolist(), strict=True))
    for row in np.flatnonzero(forecast.frame == 49):
        own = watched[49, forecast.track[row]]
        top = np.array(own["futures"][0])
        np.testing.assert_allclose(top, forecast.points[row, 0, :, 0], atol=0.5)  # `sample` rounds the boxes
    last = events[events.last_frame == 49]
    assert len(last) > 0
    assert sum(event["probability"] for event in lines[-1]["events"]) == pytest.approx(last.probability.sum(), abs=0.1)


ROWS = [(frame, id, 10 * frame + 40 * id, 50 + id, 20, 30) for frame in range(1, 9) for id in (1, 2)]


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("", "{},{},{},{},{},{},0.9,-1,-1,-1\n"),
        ("frame,track_id,left,top,width,height\n", "{},{},{},{},{},{}\n"),
        ("\ufeffMy tracker\r\nFrame;ID;Left;Top;Width;Height\r\n", "{};{};{},0;{};{};{}\r\n"),
        ("# a comment\n", "{} {} {} {}\n"),
    ],
)
def test_rows_on_stdin_give_what_their_file_does(cli, monkeypatch, header, row):
    Path("rows.txt").write_text(text := header + "".join(row.format(*each) for each in ROWS))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
    piped, replayed = (lines_of(cli("watch", source, "--fps", 5)) for source in ("-", "rows.txt"))
    assert [line["objects"] for line in piped] == [line["objects"] for line in replayed]
    forecast = stochnet.load("tracks").sample("rows.txt", fps=5)
    np.testing.assert_allclose(
        [each["futures"] for each in piped[-1]["objects"]], forecast.points[..., 0, :], atol=0.02
    )


def test_a_frame_is_printed_as_soon_as_it_is_over(cli, monkeypatch):
    printed = []

    def rows():
        yield from ["frame,id,x,y\n", "1,a,5,5\n", "1,b,9,5\n", "\n"]
        assert [len(line["objects"]) for line in printed] == [2]
        yield from ["2,a,6,5\n", "3,a,7,5\n"]
        assert len(printed) == 2
        yield "2,b,8,5\n"

    monkeypatch.setattr(sys, "stdin", rows())
    monkeypatch.setattr(watch, "_print", printed.append)
    status, _, err = cli("watch", "-", "--fps", 5)
    assert status == 2 and "line 7: frame 2 is over" in err


def test_it_reconnects_to_a_stream_that_stalls_and_drops(cli, serve, packets, monkeypatch):
    def answer(request, number):
        if number == 3:
            return reply(request, 503)
        play(request, packets[: 20 if number < 3 else None])
        time.sleep(2 if number == 1 else 0)

    url, paths = serve(answer)
    monkeypatch.setattr(live, "STALLED_SECONDS", 0.7)
    until(monkeypatch, lambda line: len(paths) >= 4 and line["frame"] > 70 and line["objects"])
    outcome = cli("watch", url, *MOTION, "-o", "seen.mp4")
    lines = lines_of(outcome)
    seconds = np.array([line["seconds"] for line in lines])
    assert (np.diff(seconds) > 0).all() and np.diff(seconds).max() > 0.7
    assert outcome.err.count("broke off") >= outcome.err.count("is back") >= 2
    assert len(list(open_video(Path("seen.mp4")).read())) > 60
    assert PASSWORD not in outcome.out + outcome.err + Path("seen.mp4").read_text("latin-1")


def test_a_slow_reader_gets_the_latest_frames(cli, serve, frames, monkeypatch):
    parts = [
        b"--part\r\nContent-Type: image/jpeg\r\n\r\n" + cv2.imencode(".jpg", each)[1].tobytes() + b"\r\n"
        for each in frames
    ]
    url, _ = serve(lambda request, _: play(request, parts))
    until(monkeypatch, lambda line: line["frame"] > 40, pause=0.2)
    lines = lines_of(cli("watch", url, *MOTION))
    assert len(lines) < 20
    assert len(lines) + sum(line["dropped"] for line in lines) == lines[-1]["frame"] + 1


def test_a_stream_of_unknown_size_is_live(cli, serve, frames, monkeypatch):
    with av.open(file := io.BytesIO(), "w", format="flv") as container:
        stream = container.add_stream("libx264", FPS, {"tune": "zerolatency", "preset": "ultrafast"})
        encoder = stream.codec_context
        encoder.height, encoder.width = frames[0].shape[:2]
        for frame in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame)))
    data = file.getvalue()
    url, paths = serve(
        lambda request, _: play(request, [data[start : start + 4096] for start in range(0, len(data), 4096)][:40])
    )
    until(monkeypatch, lambda _: len(paths) > 1)
    assert lines_of(cli("watch", url, *MOTION))


def test_a_file_at_a_url_is_read_whole(cli, serve, frames):
    data = write_video("clip.mp4", frames[:30], FPS).read_bytes()

    def answer(request, _):
        start = int(request.headers["Range"].removeprefix("bytes=").split("-")[0])
        span = {"Content-Range": f"bytes {start}-{len(data) - 1}/{len(data)}", "Content-Length": len(data) - start}
        reply(request, 206, data[start:], **span)

    lines = lines_of(cli("watch", serve(answer, "clip.mp4")[0], *MOTION))
    assert [line["seconds"] for line in lines] == [frame / FPS for frame in range(30)]


@pytest.mark.parametrize("way", ["redirect", "playlist"])
def test_only_the_url_that_was_typed_is_opened(cli, serve, packets, way):
    other, asked = serve(lambda request, _: play(request, packets), "other.ts")
    playlist = f"#EXTM3U\n#EXT-X-TARGETDURATION:3\n#EXTINF:2,\n{other}\n#EXT-X-ENDLIST\n".encode()
    url, _ = serve(
        lambda request, _: reply(request, 302, Location=other) if way == "redirect" else reply(request, body=playlist),
        "list.m3u8",
    )
    status, _, err = cli("watch", url, *MOTION)
    assert status == 2 and "cannot be read" in err and PASSWORD not in err
    assert not asked


@pytest.mark.parametrize(
    "arguments",
    [
        "watch {wrong} --detect motion",
        "watch {missing}?user=me&password={password} --detect motion",
        "watch {missing} {missing}",
        "watch 0 --detect {missing}",
        "watch {missing} --zones {missing}",
        "sample {missing}",
        "prep {missing}",
    ],
)
def test_no_message_has_a_password(cli, serve, arguments):
    url, _ = serve(lambda request, _: reply(request, 404))
    wrong = url.replace("me:", "you:")
    status, out, err = cli(*arguments.format(missing=url, wrong=wrong, password=PASSWORD).split())
    assert status == 2 and err and PASSWORD not in out + err


def test_a_camera_is_opened_by_its_number(cli, frames, monkeypatch):
    class Camera:
        def __init__(self, number):
            self.frames = iter(frames if number == 1 else [])

        def read(self):
            time.sleep(1 / FPS)
            return (frame := next(self.frames, None)) is not None, frame

        def get(self, _):
            return FPS

        def release(self):
            pass

    monkeypatch.setattr(cv2, "VideoCapture", Camera)
    until(monkeypatch, lambda line: line["objects"])
    assert lines_of(cli("watch", 1, *MOTION))[-1]["objects"]
    assert "Camera 0 cannot be read" in cli("watch", 0, *MOTION).err


@pytest.mark.skipif(sys.platform == "win32", reason="it sends a signal")
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_ctrl_c_leaves_a_playable_video(serve, packets, tmp_path, number):
    url, _ = serve(lambda request, _: play(request, packets))
    command = [Path(sys.executable).with_name("stochnet"), "watch", url, *MOTION, "-o", tmp_path / "seen.mp4"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        for _ in range(15):
            assert json.loads(process.stdout.readline())
        process.send_signal(number)
        _, err = process.communicate(timeout=60)
    assert process.returncode == (0 if number == signal.SIGINT else 128 + number) and "Traceback" not in err
    assert [path.name for path in tmp_path.iterdir()] == ["seen.mp4"]
    assert len(list(open_video(tmp_path / "seen.mp4").read())) >= 14


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("clip.mp4 --detect motion -o clip.mp4 --overwrite", "is an input"),
        ("clip.mp4 --detect motion -o seen.avi", "must end in .mp4"),
        ("clip.mp4 --run frames", "follows objects"),
        ("clip.mp4 --detect poses", "follows objects"),
        ("rows.csv --fps 5 -o seen.mp4", "draws on a video"),
        ("rows.csv", "frame rate"),
        ("- --detect objects", "cannot apply"),
    ],
)
def test_what_cannot_work_is_refused(cli, frames, arguments, message):
    write_video("clip.mp4", frames[:3], FPS)
    Path("rows.csv").write_text("frame,id,x,y\n1,1,0,0\n2,1,1,1\n")
    status, out, err = cli("watch", *arguments.split())
    assert status == 2 and message in err and not out
