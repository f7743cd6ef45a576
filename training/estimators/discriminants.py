"""Class probabilities from a model's scores, by discriminant analysis or temperature scaling.

Taking the largest of PLS's own outputs would hide any class that lies between two others.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, optimize, special

from app.spectra.spectrum import Floats
from training.graph.operations import softmax

# Of each score's variance: keeps perfectly separated classes from dividing by zero.
RIDGE = 1e-3
ABSENT = -1e4  # The log prior of a class that a fold did not see.


@dataclass(frozen=True)
class LinearDiscriminant:
    """`whitening` is triangular, so the leading part of each array serves fewer components.

    `centres` [components, classes] are the class means after whitening.
    """

    whitening: Floats
    centres: Floats
    priors: Floats

    @classmethod
    def fit(cls, scores: Floats, members: Floats) -> "LinearDiscriminant":
        """`members` [n, classes] is one-hot."""
        means, within, priors = _classes(scores, members)
        variances = scores.var(axis=0)
        ridge = np.diag(np.where(variances > 0, RIDGE * variances, 1))
        lower = np.linalg.cholesky(within.T @ within / len(scores) + ridge)
        whitening = linalg.solve_triangular(lower, np.eye(len(lower)), lower=True).T
        return cls(whitening, (means @ whitening).T, priors)

    def evidence(self, scores: Floats) -> Floats:
        """Log-likelihoods [components, n, classes]; entry 0 uses one component."""
        whitened = (scores @ self.whitening).T[:, :, None]
        centres = self.centres[:, None]
        terms: Floats = (whitened - centres / 2) * centres
        return terms.cumsum(axis=0)

    def linear(self, components: int) -> tuple[Floats, Floats]:
        """Weights [components, classes] and offsets [classes] that give one row of `evidence`."""
        centres = self.centres[:components]
        weights = self.whitening[:components, :components] @ centres
        return weights, -np.square(centres).sum(axis=0) / 2


@dataclass(frozen=True)
class QuadraticDiscriminant:
    """Scores -> probabilities, where each class has a covariance of its own. Traceable.

    `whitening` is [d, classes * d], one block a class, and `centres` the whitened class means.
    """

    whitening: Floats
    centres: Floats
    offsets: Floats

    @classmethod
    def fit(cls, scores: Floats, members: Floats) -> "QuadraticDiscriminant":
        """Each class's covariance is shrunk towards the pooled one, by d rows' worth."""
        (means, within, priors), d = _classes(scores, members), scores.shape[1]
        pooled = within.T @ within / len(scores)
        pooled += (RIDGE * scores.var(axis=0).mean() + 1e-12) * np.eye(d)
        own = [within[inside] for inside in members.T > 0]
        roots = np.linalg.cholesky([(each.T @ each + d * pooled) / (len(each) + d) for each in own])
        whitenings = np.linalg.inv(roots).swapaxes(1, 2)
        offsets = priors - np.log(roots.diagonal(axis1=1, axis2=2)).sum(axis=1)
        return cls(np.hstack(list(whitenings)), (means[:, None] @ whitenings).ravel(), offsets)

    def __call__(self, scores: Floats) -> Floats:
        squares = np.square(scores @ self.whitening - self.centres)
        apart = squares.reshape(-1, len(self.offsets), len(self.whitening)).sum(axis=2)
        # Halved, as PLS scores part the fitted rows' classes better than they will new rows'.
        return softmax((self.offsets - apart / 2) / 2)


def fit_inverse_temperature(logits: Floats, members: Floats) -> float:
    """The factor on `logits` with the least log loss. Softened labels keep it finite."""
    doubt = 1 / (len(members) + 2)
    softened = members * (1 - doubt) + doubt / members.shape[1]

    def loss(log_factor: float) -> float:
        return -float(np.vdot(softened, special.log_softmax(logits * np.exp(log_factor), 1)))

    return float(np.exp(optimize.minimize_scalar(loss, bounds=(0, 5), method="bounded").x))


def _classes(scores: Floats, members: Floats) -> tuple[Floats, Floats, Floats]:
    """The class means, each row less its class's mean, and the classes' log priors."""
    sizes = members.sum(axis=0)
    means = members.T @ scores / np.maximum(sizes, 1)[:, None]
    priors = np.where(sizes > 0, np.log(np.maximum(sizes, 1) / len(scores)), ABSENT)
    return means, scores - members @ means, priors
