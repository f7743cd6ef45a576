"""The preprocessings that the search tries, and the features that they give its models."""

from dataclasses import dataclass

import numpy as np

from app.spectra.spectrum import Floats
from training.preprocessing import SavitzkyGolay, Standardise, snv

# NIR bands are broad: more points than this add cost, and no information.
MOST_POINTS = 1024
# A covariate's SD, beside the spectra's total SD of one.
COVARIATE_WEIGHT = 0.3


def binned(spectra: Floats) -> Floats:
    """Average neighbouring points until at most `MOST_POINTS` are left. Traceable."""
    width = -(-spectra.shape[1] // MOST_POINTS)
    if width == 1:
        return spectra
    bins = spectra.shape[1] // width
    means: Floats = spectra[:, : bins * width].reshape(-1, bins, width).mean(axis=2)
    return means


@dataclass(frozen=True)
class Treatment:
    """A Savitzky-Golay derivative with SNV before or after it; each part is optional."""

    derivative: int = 0
    window: int = 15
    snv_before: bool = False
    snv_after: bool = False
    autoscale: bool = False

    def __str__(self) -> str:
        steps = {
            "SNV": self.snv_before,
            f"derivative {self.derivative} (window {self.window})": self.derivative > 0,
            "SNV ": self.snv_after,
            "autoscaling": self.autoscale,
        }
        return ", ".join(name.strip() for name, used in steps.items() if used) or "none"

    def nonlinear(self, spectra: Floats) -> Floats:
        """The steps up to and including SNV, which the graph has to run. Traceable."""
        if self.snv_after:
            return snv(self._differentiate(spectra))
        return snv(spectra) if self.snv_before else spectra

    def linear(self, spectra: Floats) -> Floats:
        """The remaining steps, which can be folded into a model's coefficients."""
        return spectra if self.snv_after else self._differentiate(spectra)

    def _differentiate(self, spectra: Floats) -> Floats:
        if not self.derivative or spectra.shape[1] < 3:
            return spectra
        # A window that spans much of a short spectrum would leave nothing of its shape.
        window = min(self.window, max(3, spectra.shape[1] // 5 | 1))
        return SavitzkyGolay(window, 2, self.derivative)(spectra)


@dataclass(frozen=True)
class Features:
    """Treated spectra, centred and of unit total variance, followed by the covariates."""

    treatment: Treatment
    centre: Floats
    gains: Floats
    covariates: Standardise

    @classmethod
    def fit(cls, treatment: Treatment, spectra: Floats, covariates: Floats) -> "Features":
        corrected = treatment.nonlinear(spectra)
        centre = corrected.mean(axis=0)
        spread = treatment.linear(corrected - centre).std(axis=0)
        # Variation near float32's rounding error would not be there in the graph.
        varies = spread > 1e-7 * np.abs(corrected).mean()
        gains = varies / np.where(varies, spread, 1) if treatment.autoscale else varies * 1.0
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
