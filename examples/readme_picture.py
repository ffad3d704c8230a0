"""The README's picture of `--detect objects`: one frame of the demo video of Sports2D (BSD-3-Clause).

python examples/readme_picture.py sports2d/demo.mp4 docs/detection.jpg [--frame N] [--run RUN]
"""

import argparse

import numpy as np

import stochnet
from stochnet.core import pictures
from stochnet.media.video import open_video

WIDTH = 960  # about that of a README, so that the text stays legible

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("video")
parser.add_argument("output")
parser.add_argument("--frame", type=int, default=92)
parser.add_argument("--run", default="tracks")
arguments = parser.parse_args()

video = open_video(arguments.video)
size = pictures.fitted(video.size, WIDTH)
frames = np.array([pictures.resize(frame, size) for frame in video.read(0, arguments.frame + 1)])
forecast = stochnet.load(arguments.run).sample(frames, detect="objects", fps=video.fps)
print(*stochnet.render(forecast, arguments.output, view="overlay", overwrite=True))
