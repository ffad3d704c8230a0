"""Forecast inside a tracker's loop, and warn of whatever will soon enter a zone.

    python examples/live_tracks.py street.mp4 [LEFT TOP RIGHT BOTTOM]     # by default the middle of the picture

The tracker is the one behind `--detect objects`. Any other serves, if it gives ids and boxes.
"""

import sys

import cv2

import stochnet
from stochnet.core.options import InputOptions
from stochnet.perception.finding import ObjectFinder

video = cv2.VideoCapture(sys.argv[1])
fps, width, height = map(video.get, (cv2.CAP_PROP_FPS, cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT))
left, top, right, bottom = map(float, sys.argv[2:] or (0.4 * width, 0, 0.6 * width, height))
zone = [(left, top), (right, top), (right, bottom), (left, bottom)]

tracker = ObjectFinder((int(width), int(height)), InputOptions(detect="objects"))
stream = stochnet.load("tracks").stream(fps=fps)
frame, warned = 0, set()
while (picture := video.read()[1]) is not None:
    tracked = tracker.update(cv2.cvtColor(picture, cv2.COLOR_BGR2RGB), frame / fps)
    forecast = stream.update(frame, tracked.ids, boxes=tracked.boxes, classes=tracked.labels)
    for track, label, chance in zip(forecast.track, forecast.label, forecast.chance_in(zone, within=2), strict=True):
        if chance > 0.5 and track not in warned:
            warned.add(track)
            print(f"{frame / fps:6.1f} s: {label} {track} is in the zone within 2 s, with a chance of {chance:.0%}")
    frame += 1
