"""A first look at a few thousand of a cube's pixels, in every band."""

import numpy as np

from app.errors import InvalidInputError
from app.imaging.cube import Mask
from app.imaging.scene import Scene
from app.spectra.spectrum import Floats

SURVEY_PIXELS = 4096
# Whole lines are cheap to read, and scattered pixels are not.
SURVEY_LINES = 16
NOISE_BANDS = 48


def survey(scene: Scene, sample: Mask) -> Floats:
    """Spectra [n, points] of pixels spread over `sample`, on the model's axis."""
    widths = sample.sum(axis=1)
    ends = widths.cumsum()
    line_count = max(SURVEY_LINES, SURVEY_PIXELS // max(int(widths.max()), 1))
    lines = np.unique(np.searchsorted(ends, (np.arange(line_count) + 0.5) * ends[-1] / line_count))
    step = max(1, int(np.ceil(sample[lines].sum() / SURVEY_PIXELS)))
    read = scene.reader(scene.points)
    spectra = np.concatenate(
        [read(slice(line, line + 1))[np.flatnonzero(sample[line])[::step]] for line in lines]
    )
    usable: Floats = spectra[np.isfinite(spectra).all(axis=1)]
    if len(spectra) and not len(usable):
        worst = int(np.isfinite(spectra).sum(axis=0).argmin())
        raise InvalidInputError(
            "The sample has no usable value at {band}: it is saturated, dead, missing or black.",
            "Check the exposure and the frames, or mark the band as bad in the header's bbl.",
            code="unusable_band",
            field="data",
            band=scene.describe(worst),
        )
    return usable


def estimate_noise(spectra: Floats) -> float:
    """The noise's standard deviation, from regressing each band on the others (Roger and Arnold).

    It is zero where there are too few pixels to tell.
    """
    count = min(NOISE_BANDS, spectra.shape[1], len(spectra) // 3)
    if count < 8:
        return 0.0
    bands = spectra[:, np.linspace(0, spectra.shape[1] - 1, count).astype(np.intp)]
    centred = bands - bands.mean(axis=0, dtype=np.float64)
    scatter = centred.T @ centred
    if not (ridge := 1e-12 * np.trace(scatter)):
        return 0.0
    precision = np.linalg.inv(scatter + ridge * np.eye(count))
    return float(np.sqrt(np.mean(1 / np.diag(precision)) / (len(spectra) - count)))
