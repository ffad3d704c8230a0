"""Time a stream's update, follow its memory, and time `watch` on a video that is served live on loopback.

    python examples/benchmarks/live.py [--updates 1000000] [--objects 50] [--video FILE] [--container flv]

The stream gets 50 wandering boxes at 25 fps, each of which takes a new id about every 10 s. The video is sent as H.264
at 720p and 25 fps, and a frame's delay is from its last byte being sent to its line being read. In MPEG-TS, FFmpeg
knows that a frame is over only from later ones, which adds to that.
"""

import argparse
import io
import itertools
import json
import resource
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

import av
import numpy as np

import stochnet

OBJECTS, FPS, SIZE = 50, 25, (1280, 720)
WARMING = 500  # updates, after which the tracks have whole histories and the scene has a memory


def tracker_output(objects):
    random, ids = np.random.default_rng(0), np.arange(objects)
    places, velocities = random.uniform(0, SIZE, (objects, 2)), random.normal(0, 2, (objects, 2))
    while True:
        velocities = 0.995 * velocities + random.normal(0, 0.2, velocities.shape)
        places += velocities
        new = (random.random(objects) < 0.1 / FPS) | (places < 0).any(1) | (places > SIZE).any(1)
        ids, places[new] = ids + objects * new, random.uniform(0, SIZE, (new.sum(), 2))
        yield ids, np.hstack([places - (10, 25), places + np.array((10, 25))])


def time_stream(updates, objects):
    stream, seconds = stochnet.load("tracks").stream(fps=FPS), []
    for frame, (ids, boxes) in enumerate(itertools.islice(tracker_output(objects), WARMING + updates), 1 - WARMING):
        started = time.thread_time()
        stream.update(WARMING + frame, ids, boxes=boxes)
        seconds += [time.thread_time() - started] * (frame > 0)
        if frame > 0 and frame % (updates // 5) == 0:
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
            print(f"{frame:9,} updates: median {1000 * np.median(seconds):.2f} ms, peak {peak:.1f} MB", flush=True)
            seconds.clear()


def packets_of(path, kind):
    file, ends = io.BytesIO(), [0]
    with av.open(path) as source, av.open(file, "w", format=kind, options={"flush_packets": "1"}) as container:
        stream = container.add_stream("libx264", FPS, {"tune": "zerolatency", "preset": "veryfast"})
        encoder = stream.codec_context
        encoder.width, encoder.height = SIZE
        for frame in source.decode(video=0):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame.to_ndarray(format="rgb24"))))
            ends.append(file.tell())
    return [file.getvalue()[start:stop] for start, stop in itertools.pairwise(ends)]


def time_watch(path, kind):
    packets, sent, delays = packets_of(path, kind), [], {}

    def serve(server):
        with server.accept()[0] as connection:
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            started = time.perf_counter()
            for number, packet in enumerate(packets):
                time.sleep(max(0, started + number / FPS - time.perf_counter()))
                sent.append(time.perf_counter())
                connection.sendall(packet)

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=serve, args=(server,), daemon=True).start()
        command = [Path(sys.executable).with_name("stochnet"), "watch", f"tcp://127.0.0.1:{server.getsockname()[1]}"]
        with subprocess.Popen([*command, "--detect", "objects"], stdout=subprocess.PIPE) as process:
            for line in process.stdout:
                frame = json.loads(line)["frame"]
                delays[frame] = time.perf_counter() - sent[frame]
                if frame >= len(packets) - FPS:
                    process.terminate()
                    break
    steady = 1000 * np.array([delay for frame, delay in delays.items() if frame >= FPS])
    median, most = np.percentile(steady, (50, 99))
    print(f"After the first second: {len(steady)} of {max(delays) + 1 - FPS} frames have a line.")
    print(f"Delay: median {median:.0f} ms, 99th percentile {most:.0f} ms, longest {steady.max():.0f} ms")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--updates", type=int, default=5000)
    parser.add_argument("--objects", type=int, default=OBJECTS)
    parser.add_argument("--video", type=Path)
    parser.add_argument("--container", choices=("flv", "mpegts"), default="flv")
    arguments = parser.parse_args()
    if arguments.video:
        time_watch(arguments.video, arguments.container)
    else:
        time_stream(arguments.updates, arguments.objects)
