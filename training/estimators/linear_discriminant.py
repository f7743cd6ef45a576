"""Class probabilities from PLS scores, by linear discriminant analysis.

Taking the largest of PLS's own outputs would hide any class that lies between two others.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve_triangular

from app.spectra.spectrum import Floats, Indices

# Of each score's variance: keeps perfectly separated classes from dividing by zero.
RIDGE = 1e-3
ABSENT = -1e4  # The logit of a class that a fold did not see.


@dataclass(frozen=True)
class Discriminant:
    """`whitening` is triangular, so the leading part of each array serves fewer components.

    `centres` [components, classes] are the class means after whitening.
    """

    whitening: Floats
    centres: Floats
    priors: Floats

    @classmethod
    def fit(cls, scores: Floats, labels: Indices, classes: int) -> "Discriminant":
        members = np.eye(classes)[labels]
        sizes = members.sum(axis=0)
        means = members.T @ scores / np.maximum(sizes, 1)[:, None]
        within = scores - means[labels]
        variances = scores.var(axis=0)
        ridge = np.diag(np.where(variances > 0, RIDGE * variances, 1))
        lower = np.linalg.cholesky(within.T @ within / len(scores) + ridge)
        whitening = solve_triangular(lower, np.eye(len(lower)), lower=True).T
        priors = np.where(sizes > 0, np.log(np.maximum(sizes, 1) / len(labels)), ABSENT)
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
