"""From many weighted futures to n representative ones, each with the probability of those it stands for."""

import numpy as np

ROUNDS = 10
FEATURES = 512


def representatives(futures: np.ndarray, weights: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Weighted k-means over futures [B, P, ...]. Returns which futures [B, count] to keep, and their probabilities.

    A cluster is represented by its most central member, since its mean may be a future that cannot happen.
    """
    points = futures.reshape(*weights.shape, -1)
    points = points[..., :: points.shape[-1] // FEATURES | 1].astype(np.float32)  # odd, to keep both x and y
    points = points - points.mean(1, keepdims=True)
    examples = np.arange(len(points))[:, None]

    # Start from the heaviest future, and keep adding the one that is worst served.
    seeds = [weights.argmax(1)[:, None]]
    unserved = np.full(weights.shape, np.inf)
    for _ in range(count - 1):
        unserved = np.minimum(unserved, _squared_distances(points, points[examples, seeds[-1]])[..., 0])
        unserved[examples, seeds[-1]] = -1
        seeds.append((unserved * weights).argmax(1)[:, None])
    chosen = np.concatenate(seeds, axis=1)

    centres = points[examples, chosen]
    for _ in range(ROUNDS):
        members = _squared_distances(points, centres).argmin(-1)[..., None] == np.arange(count)  # [B, P, count]
        shares = (members * weights[..., None]).astype(np.float32)
        mass = shares.sum(1)
        means = shares.swapaxes(1, 2) @ points / np.maximum(mass, 1e-30)[..., None]
        centres = np.where(mass[..., None] > 0, means, centres)
    central = np.where(members, _squared_distances(points, centres), np.inf).argmin(1)
    return np.where(mass > 0, central, chosen), mass.astype(np.float64)


def _squared_distances(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    cross = points @ centres.swapaxes(1, 2)
    return (points**2).sum(-1)[..., None] - 2 * cross + (centres**2).sum(-1)[:, None]


def share_out(probability: np.ndarray, count: int, whole: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """More futures than codes: the code [B, count] that each varies, and its equal part of that code's probability.

    The first K are the codes themselves. Each further one goes to the code whose parts are largest,
    except that the first `whole` codes are never divided.
    """
    examples, codes = np.arange(len(probability)), probability.shape[1]
    parts = np.ones_like(probability)
    chosen = [np.full(len(probability), code) for code in range(codes)]
    for _ in range(count - codes):
        chosen.append(whole + (probability / parts)[:, whole:].argmax(1))
        parts[examples, chosen[-1]] += 1
    which = np.stack(chosen, axis=1)
    return which, np.take_along_axis(probability / parts, which, 1)
