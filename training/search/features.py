"""What the search's models read: treated and scaled spectra, and covariates."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.ndimage import gaussian_filter1d

from app.spectra.spectrum import Floats
from training.preprocessing import Crop, Standardise, Treatment

# NIR bands are broad: more points than this add cost, and no information.
MOST_POINTS = 1024
# A covariate's SD, beside the spectra's total SD of one.
COVARIATE_WEIGHT = 0.3
# Among fewer points, a sharp band cannot be told from noise.
FEWEST_FOR_NOISE = 30
# Reflectance is exp(-2.3 absorbance), and absorbances span about one unit.
BEND = 2.0


def binned(spectra: Floats) -> Floats:
    """Average neighbouring points until at most `MOST_POINTS` are left. Traceable."""
    return Crop.of(0, spectra.shape[1], MOST_POINTS)(spectra)


def noise_weights(spectra: Floats) -> Floats:
    """A weight for each point: the median noise over its own, and at most one.

    Fourth differences along the axis hold little but noise. Detectors' ends and bands that absorb
    nearly all light get little weight.
    """
    if spectra.shape[1] < FEWEST_FOR_NOISE:
        return np.ones(spectra.shape[1])
    roughness = np.square(np.diff(spectra - spectra.mean(axis=0), 4, axis=1)).mean(axis=0)
    noise = np.pad(gaussian_filter1d(roughness, max(1, len(roughness) / 100)), 2, "edge") ** 0.5
    usual = np.median(noise[noise > 0]) if noise.any() else 1.0
    weights: Floats = usual / np.maximum(noise, usual)
    return weights


@dataclass(frozen=True)
class View:
    """A treatment, and what is fitted around it.

    `bent` first takes a concave function of the values, which turns absorbance into nearly
    reflectance, and reflectance into nearly absorbance, whatever their scale.
    """

    treatment: Treatment
    denoise: bool = True
    autoscale: bool = False
    bent: bool = False

    def __str__(self) -> str:
        others = {"noise weights": self.denoise, "autoscaled": self.autoscale, "bent": self.bent}
        return "; ".join([str(self.treatment), *(name for name, used in others.items() if used)])

    @property
    def nonlinear_part(self) -> object:
        """Equal for views whose `Features.inputs` are the same, if fitted on the same rows."""
        if self.treatment.snv == "after":
            return self.bent, self.treatment, self.denoise
        return self.bent, self.treatment.snv


@dataclass(frozen=True)
class Features:
    """Treated spectra, centred and of unit total variance, followed by the covariates."""

    view: View
    treatment: Treatment
    levels: tuple[float, float]
    weights: Floats
    covariates: Standardise
    centre: Floats
    gains: Floats

    @classmethod
    def fit(cls, view: View, spectra: Floats, covariates: Floats) -> "Features":
        ones = np.ones(spectra.shape[1])
        treatment = view.treatment.for_points(len(ones))
        low, high = np.quantile(spectra, [0.01, 0.99]).tolist() if view.bent else (0, 1)
        weights = noise_weights(spectra) if view.denoise else ones
        unscaled = cls(
            view, treatment, (low, high), weights, Standardise.fit(covariates), ones, ones
        )

        corrected = unscaled._nonlinear(spectra)
        centre = corrected.mean(axis=0)
        spread = treatment.linear(corrected - centre).std(axis=0)
        # Variation near float32's rounding error would not be there in the graph.
        varies = spread > 1e-7 * np.abs(corrected).mean()
        gains = varies / np.where(varies, spread, 1) if view.autoscale else varies * 1.0
        if treatment.snv != "after":
            gains *= weights
        return replace(unscaled, centre=centre, gains=gains / (np.linalg.norm(spread * gains) or 1))

    def __call__(self, spectra: Floats, covariates: Floats) -> Floats:
        treated = self.treatment.linear(self._nonlinear(spectra) - self.centre)
        return np.hstack([treated * self.gains, self.covariates(covariates) * COVARIATE_WEIGHT])

    def inputs(self, spectra: Floats, covariates: Floats) -> Floats:
        """What a matrix from `fold` multiplies. Traceable."""
        centred = self._nonlinear(spectra) - self.centre
        if not covariates.shape[1]:
            return centred
        return np.concatenate([centred, self.covariates(covariates)], axis=1)

    def fold(self, projection: Floats) -> Floats:
        """The matrix that gives from `inputs` what `projection` gives from the features."""
        points = len(self.centre)
        return np.vstack(
            [self._operator @ projection[:points], projection[points:] * COVARIATE_WEIGHT]
        )

    @cached_property
    def _operator(self) -> Floats:
        return self.treatment.linear(np.eye(len(self.centre))) * self.gains

    def _nonlinear(self, spectra: Floats) -> Floats:
        if self.view.bent:
            low, high = self.levels
            # Bounded, so that no foreign spectrum overflows.
            spectra = np.exp(np.clip((low - spectra) * (BEND / (high - low or 1)), -20, 10))
        return self.treatment.nonlinear(spectra, self.weights)
