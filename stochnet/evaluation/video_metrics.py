"""The Pose Knows' metrics of generated video. They score a set of videos, not each one.

Both take `counts` [R, G]: how often each of G groups of examples (the clips) is in each of R resamples.
"""

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import entr

BANDWIDTHS = 10.0 ** np.arange(-4, 10)  # the variances of the Gaussian kernels


def inception_score(probabilities: np.ndarray, group: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """exp E KL(p(y | x) || p(y)) of class probabilities [N, n, classes], which is exp(H(y) - E H(y | x)): [R]."""
    weights = counts[:, group] / counts[:, group].sum(1, keepdims=True)
    return np.exp(entr(weights @ probabilities.mean(1)).sum(-1) - weights @ entr(probabilities).sum(-1).mean(1))


def mmd(
    generated: np.ndarray, real: np.ndarray, group: np.ndarray, counts: np.ndarray, bandwidths: np.ndarray = BANDWIDTHS
) -> np.ndarray:
    """The unbiased squared MMD between features [N, n, F] and [N, F], at the bandwidth where it is largest: [R].

    It is Gretton's U-statistic: the mean over examples i != j of k(x_i, x_j) + k(y_i, y_j) - 2 k(x_i, y_j).
    Leaving out i = j from the last term too matters here, since a generated video shares its scene with its real one.
    """
    members = np.eye(counts.shape[1])[group]

    def by_groups(pairs: np.ndarray) -> np.ndarray:
        np.fill_diagonal(pairs, 0)
        return members.T @ pairs @ members

    def kernel_sums(first: np.ndarray, second: np.ndarray) -> np.ndarray:
        squared = cdist(first, second, "sqeuclidean")
        return np.array([by_groups(np.exp(-squared / (2 * bandwidth))) for bandwidth in bandwidths])

    def resampled(sums: np.ndarray) -> np.ndarray:
        """Two copies of one clip are not paired, since their likeness would raise every resample."""
        return (counts @ sums * counts).sum(-1) - (counts * (counts - 1)) @ sums.diagonal()

    futures = generated.swapaxes(0, 1)
    sums = kernel_sums(real, real) + sum(kernel_sums(x, x) - 2 * kernel_sums(x, real) for x in futures) / len(futures)
    pairs = resampled(by_groups(np.ones((len(real), len(real)))))
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.max([resampled(each) for each in sums], axis=0) / pairs
