"""How much to widen a suspect scan's interval, learned by disturbing the calibration's own scans.

A doubled gain does nothing to a model that normalises its spectra, and ruins one that does not. So
each target gets its own rate for each check, from what disturbances that trip the check do to it.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import linprog

from app.models.doubt import excess_of
from app.models.manifest import Check
from app.models.targets.value import NORMAL_95
from app.spectra.spectrum import Floats, Indices
from training.data.dataset import Dataset
from training.preprocessing.wobble import wobbled
from training.trust.intervals import COVERAGE
from training.trust.outlier_checks import OutlierChecks

SCANS_A_DISTURBANCE = 100
# Each disturbance is sized to give a score in this range, by bisecting its logarithm.
SUSPECT_SCORES = (1.3, 2.5)
SIZES, BISECTIONS = (1e-5, 10.0), 8
# A check that fewer disturbed scans trip widens an interval in proportion to its score.
FEWEST_TRIPS = 5


@dataclass(frozen=True)
class DisturbedScans:
    """Calibration scans, `originals[rows]`, each disturbed until the checks find it suspect.

    A scan with a `stretch` was moved that much further from the mean, as a more extreme sample
    would be, so its true value moves too.
    """

    originals: Floats
    original_covariates: Floats
    rows: Indices
    spectra: Floats
    covariates: Floats
    stretch: Floats


def disturb(data: Dataset, checks: OutlierChecks, seed: int) -> DisturbedScans:
    random = np.random.default_rng(seed)
    chosen = data.take(random.integers(len(data), size=SCANS_A_DISTURBANCE))
    scans = chosen.spectra
    shapes = _disturbances(scans, random)
    spread = scans.std(axis=1, keepdims=True)
    changes = [each * spread / (np.abs(each).max(axis=1, keepdims=True) + 1e-30) for each in shapes]
    change = np.vstack([scans - data.spectra.mean(axis=0), *changes])
    stretched = np.arange(len(change)) < len(chosen)
    rows = np.tile(np.arange(len(chosen)), 1 + len(shapes))
    scans, covariates = chosen.spectra[rows], chosen.covariates[rows]

    wanted = random.permutation(np.geomspace(*SUSPECT_SCORES, len(rows)))
    low, high = (np.full(len(rows), size) for size in SIZES)
    for _ in range(BISECTIONS):
        size = np.sqrt(low * high)
        past = checks.spectral_score(scans + size[:, None] * change) > wanted
        low, high = np.where(past, low, size), np.where(past, size, high)
    # The range check, which sizing cannot see, rejects most scans that are stretched that far.
    size = np.where(stretched, random.uniform(0, np.minimum(high, 2)), high)
    stretch = size * stretched
    covariates = covariates + stretch[:, None] * (covariates - data.covariates.mean(axis=0))
    spectra = scans + size[:, None] * change
    return DisturbedScans(chosen.spectra, chosen.covariates, rows, spectra, covariates, stretch)


def _disturbances(scans: Floats, random: np.random.Generator) -> list[Floats]:
    """For each kind, the shape [scans, points] of a change to each scan."""
    count, points = scans.shape
    sign = random.choice([-1.0, 1.0], (count, 1))
    offsets = np.arange(points) - random.integers(points, size=(count, 1))
    widths = points * np.exp(random.uniform(np.log(0.005), np.log(0.2), (count, 1)))
    instrument = wobbled(scans, random) - scans
    # Apart from its baseline, so that each of the two checks gets the rate that is its own.
    gain, baseline = sign * (scans - scans.mean(axis=1, keepdims=True)), sign * np.ones_like(scans)
    foreign_band, spike = sign * np.exp(-0.5 * np.square(offsets / widths)), sign * (offsets == 0)
    return [instrument, gain, baseline, foreign_band, spike, random.normal(size=scans.shape)]


def fit_rates(
    moves: Floats, half_widths: Floats, scores: Floats, checks: Sequence[Check]
) -> Floats:
    """The rates [checks] that widen `half_widths` [n] to hold 95% of the disturbed scans.

    `moves` [n] are what the disturbances did to the value, on top of its ordinary error. This is
    quantile regression without negative coefficients, solved as its dual linear programme.
    """
    excess, unit = excess_of(scores), float(np.median(half_widths))
    answered = (scores <= [check.reject_above or np.inf for check in checks]).all(axis=1)
    suspect = answered & (scores.max(axis=1) >= SUSPECT_SCORES[0]) & np.isfinite(moves)
    rates = np.where(np.count_nonzero(excess[suspect], axis=0) < FEWEST_TRIPS, unit, 0.0)
    errors = moves + half_widths / NORMAL_95 * np.random.default_rng(0).normal(size=len(moves))
    # The farthest scans must not decide alone.
    total = np.sqrt(excess[suspect].sum(axis=1))
    lacking = (np.square(errors) - np.square(half_widths))[suspect] / total
    if (lacking > 0).any():
        size = float(np.median(lacking[lacking > 0]))
        solution = linprog(
            -np.clip(lacking / size, -1e6, 1e6),
            A_ub=(excess[suspect] / total[:, None]).T,
            b_ub=np.zeros(len(checks)),
            bounds=(COVERAGE - 1, COVERAGE),
        )
        rates = np.maximum(rates, np.sqrt(np.maximum(-solution.ineqlin.marginals, 0) * size))
    return rates
