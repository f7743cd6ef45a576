"""What the search's models read: treated and scaled spectra, and covariates."""

from dataclasses import dataclass

import numpy as np

from app.spectra.spectrum import Floats
from training.preprocessing import Crop, Standardise, Treatment

# NIR bands are broad: more points than this add cost, and no information.
MOST_POINTS = 1024
# A covariate's SD, beside the spectra's total SD of one.
COVARIATE_WEIGHT = 0.3


def binned(spectra: Floats) -> Floats:
    """Average neighbouring points until at most `MOST_POINTS` are left. Traceable."""
    return Crop.of(0, spectra.shape[1], MOST_POINTS)(spectra)


@dataclass(frozen=True)
class Features:
    """Treated spectra, centred and of unit total variance, followed by the covariates."""

    treatment: Treatment
    centre: Floats
    gains: Floats
    covariates: Standardise

    @classmethod
    def fit(
        cls, treatment: Treatment, spectra: Floats, covariates: Floats, autoscale: bool = False
    ) -> "Features":
        treatment = treatment.for_points(spectra.shape[1])
        corrected = treatment.nonlinear(spectra)
        centre = corrected.mean(axis=0)
        spread = treatment.linear(corrected - centre).std(axis=0)
        # Variation near float32's rounding error would not be there in the graph.
        varies = spread > 1e-7 * np.abs(corrected).mean()
        gains = varies / np.where(varies, spread, 1) if autoscale else varies * 1.0
        total = np.linalg.norm(spread * gains)
        return cls(treatment, centre, gains / (total or 1), Standardise.fit(covariates))

    def __call__(self, spectra: Floats, covariates: Floats) -> Floats:
        treated = self.treatment.linear(self.treatment.nonlinear(spectra) - self.centre)
        return np.hstack([treated * self.gains, self.covariates(covariates) * COVARIATE_WEIGHT])

    def inputs(self, spectra: Floats, covariates: Floats) -> Floats:
        """What a matrix from `fold` multiplies. Traceable."""
        centred = self.treatment.nonlinear(spectra) - self.centre
        if not covariates.shape[1]:
            return centred
        return np.concatenate([centred, self.covariates(covariates)], axis=1)

    def fold(self, projection: Floats) -> Floats:
        """The matrix that gives from `inputs` what `projection` gives from the features."""
        points = len(self.centre)
        operator = self.treatment.linear(np.eye(points)) * self.gains
        return np.vstack([operator @ projection[:points], projection[points:] * COVARIATE_WEIGHT])
