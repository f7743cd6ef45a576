"""From a model's scores to class probabilities."""

from dataclasses import dataclass

import numpy as np
from scipy import optimize, special

from app.spectra.spectrum import Floats
from training.graph.operations import softmax

# The log prior of a class that the fitted rows lack.
ABSENT = -30.0


@dataclass(frozen=True)
class Discriminant:
    """Each class is a normal distribution of scores. Traceable.

    `whitening` is [d, classes * d], one block a class, and `centres` the whitened class means.
    """

    whitening: Floats
    centres: Floats
    offsets: Floats

    def __call__(self, scores: Floats) -> Floats:
        squares = np.square(scores @ self.whitening - self.centres)
        apart = squares.reshape(-1, len(self.offsets), len(self.whitening)).sum(axis=2)
        # Halved, as PLS scores part the fitted rows' classes better than they will new rows'.
        return softmax((self.offsets - apart / 2) / 2)


def fit_discriminant(scores: Floats, members: Floats) -> Discriminant:
    """`members` is one-hot. Each class's covariance borrows d rows' worth of the pooled one."""
    sizes, dimensions = members.sum(axis=0), scores.shape[1]
    means = members.T @ scores / np.maximum(sizes, 1)[:, None]
    deviations = scores - members @ means
    pooled = deviations.T @ deviations / len(scores)
    pooled += (1e-3 * scores.var(axis=0).mean() + 1e-12) * np.eye(dimensions)
    whitenings, offsets = [], []
    for inside, size in zip(members.T > 0, sizes, strict=True):
        own = deviations[inside].T @ deviations[inside]
        root = np.linalg.cholesky((own + dimensions * pooled) / (size + dimensions))
        whitenings.append(np.linalg.inv(root).T)
        offsets.append((np.log(size) if size else ABSENT) - np.log(root.diagonal()).sum())
    centres = np.concatenate([mean @ each for mean, each in zip(means, whitenings, strict=True)])
    return Discriminant(np.hstack(whitenings), centres, np.array(offsets))


def fit_sharpness(logits: Floats, members: Floats) -> float:
    """The factor on `logits` with the least log loss. Softened labels keep it finite."""
    doubt = 1 / (len(members) + 2)
    softened = members * (1 - doubt) + doubt / members.shape[1]

    def loss(log_sharpness: float) -> float:
        return -float(np.vdot(softened, special.log_softmax(logits * np.exp(log_sharpness), 1)))

    return float(np.exp(optimize.minimize_scalar(loss, bounds=(0, 5), method="bounded").x))
