"""Forecast from NumPy arrays, as inside a tracker's loop: the model is loaded once, and nothing touches the disk."""

import numpy as np

import stochnet

model = stochnet.load("tracks")

# Two people walk towards each other: [objects, steps, joints, (x, y)], with the model's 0.4 s between steps.
steps = np.arange(8)[:, None]
past = np.stack([steps * [0.5, 0], [12, 0.3] - steps * [0.5, 0]])[:, :, None]

forecast = model.sample(past, n=5)
for track, futures, probabilities in zip(forecast.track, forecast.samples, forecast.probability, strict=True):
    for future, probability in zip(futures, probabilities, strict=True):
        x, y = future[-1, 0]
        print(f"object {track} is near ({x:5.1f}, {y:5.1f}) in 4.8 s with probability {probability:.2f}")
