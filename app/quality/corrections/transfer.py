"""A linear map from one instrument's spectra to another's, and the candidates for it.

It has two stages. The first is piecewise direct standardisation, held to the three ways in which
spectrometers differ locally (gain, wavelength shift and bandwidth), which vary smoothly along the
axis. The second is ridge regression of what is left on the whole spectrum. Both only add to the
spectrum, where direct standardisation would rebuild it from the transfer samples: a band that
they lack passes through, so a foreign spectrum still looks foreign.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from app.spectra.spectrum import Floats

REACH = 3
_STEPS = np.arange(-REACH, REACH + 1.0)
# [3, window]: the point itself, and a parabola's slope and curvature through its neighbours.
FILTERS = np.vstack([_STEPS == 0, np.linalg.pinv(np.vander(_STEPS, 3, increasing=True))[1:]])
# Slower changes are the sample's packing, which differs between the two scans of a pair.
BASELINE_POINTS = 25
LOCAL_RIDGE = 0.01

# The share of the axis that each point's local fit pools; None leaves the stage out.
POOLINGS = (None, 2.0, 0.25, 0.06, 0.02)
# As a share of the spectra's variance, firmest first; infinity leaves only an offset.
RIDGES = (np.inf, 3.0, 0.3, 0.03, 0.003)


@dataclass(frozen=True)
class Transfer:
    """y = banded(x) + offset + ((x - centre) @ basis) @ loadings.

    `band` is [window, points], `basis` [points, rank] and `loadings` [rank, points].
    """

    band: Floats
    offset: Floats
    centre: Floats
    basis: Floats
    loadings: Floats

    def __call__(self, spectra: Floats) -> Floats:
        # In float64, so that a spectrum's result does not depend on the batch that it came in.
        x = spectra.astype(np.float64)
        whole = (x - self.centre) @ self.basis @ self.loadings
        moved: Floats = _banded(x, self.band) + self.offset + whole
        return moved


def candidates(given: Floats, wanted: Floats) -> Iterator[Transfer]:
    """A transfer from `given` to `wanted`, both [scans, points], for each pooling and ridge."""
    centre = given.mean(axis=0)
    centred = given - centre
    trust = _quietness(wanted - given)
    basis = trust[:, None] * _similarity_basis(centred * trust)
    strengths, directions = np.linalg.eigh(centred @ basis)
    for band in _local_bands(centred, wanted - wanted.mean(axis=0)):
        left = wanted - _banded(given, band)
        offset = left.mean(axis=0)
        projected = directions.T @ (left - offset)
        for ridge in RIDGES:
            loadings = directions / (strengths + ridge) @ projected
            yield Transfer(band, offset, centre, basis, loadings)


def offset_only(offset: Floats) -> Transfer:
    none = np.zeros((0, len(offset)))
    return Transfer(np.ones((1, len(offset))), offset, np.zeros_like(offset), none.T, none)


def blend(transfers: Sequence[Transfer], weights: Floats) -> Transfer:
    """The weighted mean of one call's candidates, which share their centre and basis."""
    return Transfer(
        band=np.tensordot(weights, [each.band for each in transfers], 1),
        offset=np.tensordot(weights, [each.offset for each in transfers], 1),
        centre=transfers[0].centre,
        basis=transfers[0].basis,
        loadings=np.tensordot(weights, [each.loadings for each in transfers], 1),
    )


def _windows(spectra: Floats, reach: int) -> Floats:
    """[n, points, window]; the ends are repeated. np.pad would double the time for one scan."""
    points = spectra.shape[1]
    padded = spectra.take(np.arange(-reach, points + reach), axis=1, mode="clip")
    return sliding_window_view(padded, 2 * reach + 1, axis=1)


def _banded(spectra: Floats, band: Floats) -> Floats:
    moved: Floats = np.einsum("npw,wp->np", _windows(spectra, len(band) // 2), band)
    return moved


def _quietness(differences: Floats) -> Floats:
    """A weight for each point, so that the noise at a detector's ends does not decide likeness."""
    roughness = np.diff(differences, append=differences[:, -2:-1]).var(axis=0)
    noise = _moving_mean(roughness[:, None, None], BASELINE_POINTS)[:, 0, 0]
    weights: Floats = 1 / np.sqrt(1 + noise / (np.median(noise) + 1e-30))
    return weights


def _similarity_basis(centred: Floats) -> Floats:
    """[points, scans]: x @ basis is x's likeness to each scan, in level and in slope equally."""
    slopes = _windows(centred, REACH) @ FILTERS[1]
    slopes[:, :REACH] = slopes[:, -REACH:] = 0
    # The slope filter is antisymmetric, so applying its transpose is applying its negative.
    back = -sliding_window_view(np.pad(slopes, ((0, 0), (REACH, REACH))), len(_STEPS), axis=1)
    parts = ((centred, np.sum(centred**2)), (back @ FILTERS[1], np.sum(slopes**2)))
    basis: Floats = np.sum([part.T / (total or 1) for part, total in parts], axis=0)
    return basis * len(centred) / 2


def _local_bands(given: Floats, wanted: Floats) -> Iterator[Floats]:
    """The first stage's weights [window, points] for each pooling, from centred spectra."""
    points = given.shape[1]
    features = (_windows(given, REACH) @ FILTERS.T).transpose(1, 0, 2)  # [points, scans, 3]
    difference = (wanted - given).T[..., None]
    features = features - _moving_mean(features, BASELINE_POINTS)
    difference = difference - _moving_mean(difference, BASELINE_POINTS)
    grams = features.transpose(0, 2, 1) @ features
    moments = features.transpose(0, 2, 1) @ difference
    for pooling in POOLINGS:
        terms = np.zeros((points, len(FILTERS)))
        if pooling is not None:
            width = max(int(pooling * points), 3)
            gram, moment = (_moving_mean(_moving_mean(m, width), width) for m in (grams, moments))
            ridge = LOCAL_RIDGE * np.median(gram, axis=0).diagonal() + 1e-30
            terms = np.linalg.solve(gram + np.diag(ridge), moment)[..., 0]
        yield FILTERS[0][:, None] + (terms @ FILTERS).T


def _moving_mean(values: Floats, width: int) -> Floats:
    """Along the first axis, over as much of the window as lies within it."""
    positions = np.arange(len(values))
    start = np.maximum(positions - width // 2, 0)
    stop = np.minimum(positions + width // 2 + 1, len(values))
    totals = np.concatenate([np.zeros_like(values[:1]), values.cumsum(axis=0)])
    means: Floats = (totals[stop] - totals[start]) / (stop - start)[:, None, None]
    return means
