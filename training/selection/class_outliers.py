"""Finds training scans that are unlike the rest of their class, to be left out of a fit."""

from collections.abc import Iterator

import numpy as np
from sklearn.ensemble import IsolationForest

from app.spectra.spectrum import Indices
from training.data.dataset import Dataset
from training.selection.pca import Pca

# Among fewer scans than this, none can be told to be unusual.
FEWEST_SCANS = 12
MAX_COMPONENTS = 10
# With nearly as many components as scans, every scan is equally far from the centre.
SCANS_PER_COMPONENT = 5


def mahalanobis_outliers(data: Dataset, deviations: float = 3.0) -> dict[int, str]:
    """Row -> why, for scans whose distance is `deviations` SD above the mean distance.

    Spectra have no invertible covariance, so distances are those of their principal components.
    """
    outliers = {}
    for peers, rows in _peer_groups(data):
        spectra = data.spectra[rows]
        pca = Pca.fit(spectra, min(MAX_COMPONENTS, len(rows) // SCANS_PER_COMPONENT))
        distances = np.sqrt((pca(spectra) ** 2 / pca.variances).sum(axis=1))
        limit = distances.mean() + deviations * distances.std(ddof=1)
        for scan in np.flatnonzero(distances > limit * (1 + 1e-9)):
            outliers[int(rows[scan])] = (
                f"Mahalanobis distance {distances[scan]:.2f} from {peers}; the limit is {limit:.2f}"
            )
    return outliers


def isolation_outliers(data: Dataset, seed: int, threshold: float = 0.5) -> dict[int, str]:
    """Row -> why, for scans that an isolation forest scores above `threshold`, of at most 1.

    The starch paper's 0.5 also takes the outer fifth or so of a clean class; 0.65 takes only
    scans that stand well apart.
    """
    outliers = {}
    for peers, rows in _peer_groups(data):
        spectra = data.spectra[rows]
        scores = -IsolationForest(random_state=seed).fit(spectra).score_samples(spectra)
        # A class keeps its more typical half, however scattered it is.
        limit = max(threshold, float(np.median(scores)))
        for scan in np.flatnonzero(scores > limit):
            outliers[int(rows[scan])] = (
                f"Isolation score {scores[scan]:.2f} among {peers}; the limit is {limit:.2f}"
            )
    return outliers


def _peer_groups(data: Dataset) -> Iterator[tuple[str, Indices]]:
    """Each class's scans, or all scans where the target has no classes."""
    target = data.target
    groups = {
        f"the other {name} scans": np.flatnonzero(target.values == label)
        for label, name in enumerate(target.classes)
    } or {"the other scans": np.arange(len(data))}
    return ((peers, rows) for peers, rows in groups.items() if len(rows) >= FEWEST_SCANS)
