"""How the band selectors score a set of bands, on the rows that they were given alone."""

from dataclasses import dataclass

import numpy as np

from app.spectra.spectrum import Floats, Indices
from training.data.dataset import Dataset
from training.data.splits import Split, grouped_folds
from training.estimators.partial_least_squares import fit_pls

FOLDS = 5
MAX_COMPONENTS = 15


@dataclass(frozen=True)
class BandScorer:
    """PLS on subsets of the bands, always over the same folds."""

    spectra: Floats
    responses: Floats
    folds: list[Split]

    @classmethod
    def of(cls, data: Dataset, seed: int) -> "BandScorer":
        return cls(data.spectra, data.target.responses, grouped_folds(data, FOLDS, seed))

    def rmsecv(self, bands: Indices, max_components: int = MAX_COMPONENTS) -> tuple[float, int]:
        """The lowest cross-validated error, and the number of components that gives it."""
        spectra = self.spectra[:, bands]
        errors = np.zeros(min(max_components, len(bands)))
        for fitted, held_out in self.folds:
            pls = fit_pls(spectra[fitted], self.responses[fitted], len(errors))
            misses = pls.predict_all(spectra[held_out]) - self.responses[held_out]
            errors += np.square(misses).sum(axis=(1, 2))
        return float(np.sqrt(errors.min() / self.responses.size)), int(errors.argmin()) + 1

    def importance(self, bands: Indices, components: int, rows: Indices | None = None) -> Floats:
        """The size of each band's regression coefficients, as shares that sum to one."""
        fitted = slice(None) if rows is None else rows
        pls = fit_pls(self.spectra[:, bands][fitted], self.responses[fitted], components)
        sizes: Floats = np.linalg.norm(pls.coefficients(), axis=1) + np.finfo(float).tiny
        return sizes / float(sizes.sum())
