"""A classifier of single pixels: a Gaussian cloud for each class, widened by the cube's own noise.

The calibration shows how samples vary without noise. Along that variation's principal axes, white
noise only adds to each variance, so one graph is the exact discriminant for any camera's noise.
"""

from dataclasses import dataclass

import numpy as np

from app.spectra.spectrum import Floats, Indices
from training.preprocessing.scatter import TINY, snv

# A pixel's slope, bow and band depth vary more than a region's: by this share of its spread.
TEXTURE = 0.03
# Differences below this share of the spread are rounding.
RESOLUTION = 2e-3
# Shade or glare may change a pixel's contrast by this factor, beyond the calibration's range.
CONTRAST_ALLOWANCE = 2.5
FAR = 1e6


def scatter_rows(spectra: Floats, labels: Indices, axis: Floats) -> tuple[Floats, Floats]:
    """The classes' mean shapes [classes, points], and rows R whose R.T @ R is their covariance."""
    shapes = snv(spectra)
    means = np.array([shapes[labels == label].mean(axis=0) for label in range(labels.max() + 1)])
    within = (shapes - means[labels]) / np.sqrt(max(len(shapes) - len(means), 1))
    position = (2 * axis - axis.min() - axis.max()) / np.ptp(axis)
    common = means.mean(axis=0)
    texture = snv(np.array([position, position**2, common, common**2]))
    return means, np.vstack([within, TEXTURE * texture])


@dataclass(frozen=True)
class PixelModel:
    """`centres` [bands, classes] and `variances` [bands] are along the columns of `rotation`.

    With a pure class, its mean is the origin, so that the line from there to a class's centre
    holds the pixels that are a mixture of the two.
    """

    origin: Floats
    rotation: Floats
    variances: Floats
    centres: Floats
    contrast: tuple[float, float]
    pure: int | None

    @classmethod
    def fit(cls, spectra: Floats, labels: Indices, axis: Floats, pure: int | None) -> "PixelModel":
        means, rows = scatter_rows(spectra, labels, axis)
        variances, rotation = np.linalg.eigh(rows.T @ rows)
        # The smallest variances are underestimated, and some are zero where scans are few.
        floor = np.median(variances[-min(len(variances), max(len(spectra) - len(means), 1)) :])
        origin = means.mean(axis=0) if pure is None else means[pure]
        spreads = spectra.std(axis=1)
        return cls(
            origin,
            rotation,
            np.maximum(variances, max(floor, RESOLUTION**2)),
            ((means - origin) @ rotation).T,
            (spreads.min() / CONTRAST_ALLOWANCE, spreads.max() * CONTRAST_ALLOWANCE),
            pure,
        )

    def __call__(self, pixels: Floats, noise: Floats) -> tuple[Floats, Floats]:
        """Pixels [n, bands] and noise [n, 1] -> probabilities [n, classes] and distances [n].

        The distance is the mean square, over the bands, of the pixel's standardised residual.
        """
        signal, total, along, lengths = self._project(pixels, noise)
        fits: Floats = along - lengths / 2
        evidence = fits
        if self.pure is not None:
            fits, evidence = self._with_mixtures(along, lengths, fits)
        best = fits.max(axis=0, keepdims=True)
        distance = total - best * (2 / len(self.origin))
        # Noise alone, once scaled up, would pass for anything.
        low, high = self.contrast
        distance = np.where((signal > low**2) & (signal < high**2), distance, FAR)
        odds = np.exp(evidence - evidence.max(axis=0, keepdims=True))
        return (odds / odds.sum(axis=0, keepdims=True)).transpose(1, 0), distance.reshape(-1)

    def blend(self, pixels: Floats, noise: Floats) -> Floats:
        """The fraction [n, classes] of each class that best explains a pixel as a mixture."""
        return _fraction(*self._project(pixels, noise)[2:]).transpose(1, 0)

    def _project(self, pixels: Floats, noise: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """Each pixel's variance less the noise's; then, standardised, its mean square about the
        origin, its product with each centre, and each centre's with itself.

        Pixels run along the last axis from here on: onnxruntime is slow on short rows.
        """
        count = len(self.origin)
        average = np.full((1, count), 1 / count)
        centred = (self.rotation.T @ (np.eye(count) - average)) @ pixels.transpose(1, 0)
        variance = average @ np.square(centred) + TINY
        white = np.square(noise).transpose(1, 0)
        scores = centred * (1 / np.sqrt(variance)) - (self.origin @ self.rotation)[:, None]
        weights = 1 / (white / variance + self.variances[:, None])
        weighted = scores * weights
        along, lengths = self.centres.T @ weighted, np.square(self.centres.T) @ weights
        return variance - white, average @ (weighted * scores), along, lengths

    def _with_mixtures(
        self, along: Floats, lengths: Floats, whole: Floats
    ) -> tuple[Floats, Floats]:
        """Log likelihoods, at the best fraction and over all. A mixture goes to its larger part."""
        fraction = _fraction(along, lengths)
        fits = fraction * (along - fraction * lengths / 2)
        # The better a line is resolved, the less of it lies near any one pixel.
        mixed = fits - np.log(1 + lengths / (2 * np.pi)) / 2
        major = (fraction >= 0.5).astype(fraction.dtype)
        as_pure = (mixed * (1 - major)).max(axis=0, keepdims=True)
        as_adulterant = whole + major * np.maximum(mixed - whole, 0)
        is_pure = np.arange(self.centres.shape[1])[:, None] == self.pure
        return fits, as_adulterant + as_pure * is_pure.astype(np.float64)


def _fraction(along: Floats, lengths: Floats) -> Floats:
    return np.clip(along / (lengths + TINY), 0, 1)
