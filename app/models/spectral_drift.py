"""Tells from a run of spectra alone that an instrument or a material has moved.

Spectra are whitened by the calibration's covariance. Unrelated samples then point in unrelated
directions, so a direction that a whole run shares is a shift, however slight each scan's is. It is
drift only if a shift of that size can move one of this model's results.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from app.models.bands import Band, worst_bands
from app.spectra.spectrum import Floats, Indices

MOST_POINTS = 256
# A run is judged from this many samples on, and looks back over no more than RUN_SAMPLES.
SHORTEST_RUN, RUN_SAMPLES = 10, 60
# Run lengths, each with the likely change in a result that matters, in units of its tolerance.
# One odd batch can fill a short run, so that takes a larger change.
RUNS = ((SHORTEST_RUN, 0.5), (30, 0.25), (RUN_SAMPLES, 0.25))
LEAST_BATCHES = 3
# The mean cosine between batches that a season's or a supplier's samples reach without any fault.
LEAST_COHERENCE = 0.25
# The direction of a shift decides its effect, and is not known: this many SDs cover it.
EFFECT_SDS = 3.0
SAMPLES_FOR_LAB = 6


class Sensitivity(BaseModel):
    """The RMS change in a target for a shift of length 1, and the change that can be borne."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    per_shift: float = Field(ge=0)
    tolerance: float = Field(gt=0)
    widens: bool = Field(description="Whether the target has an interval to widen.")


class DriftReference(BaseModel):
    """What a manifest holds for judging runs. Its spectra are `drift_shapes`."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    axis: list[float]
    mean: list[float]
    directions: list[list[float]] = Field(description="Principal axes, scaled by their shrinkage.")
    unit: float = Field(gt=0, description="The whitened length of a usual held-out sample.")
    alike_within: float = Field(description="Samples that are closer count as one batch.")
    chance_coherence: float = Field(description="What ten held-out samples seldom exceed.")
    sensitivities: dict[str, Sensitivity]


@dataclass(frozen=True)
class Drift:
    """`score` is above 1. `offsets` say how far each value may be off, in its own unit.

    `first` numbers the run's first sample, and `to_lab` the most telling ones. `signature` is
    where the run lies: pass it among the `normals` once the lab has shown that it does no harm.
    """

    score: float
    first: int
    bands: list[Band]
    offsets: dict[str, float]
    to_lab: list[int]
    signature: list[float]


def bin_means(values: Floats) -> Floats:
    """Means of neighbouring points, along the last axis, so that at most MOST_POINTS are left."""
    points = values.shape[-1]
    starts = np.arange(0, points, -(-points // MOST_POINTS))
    sums: Floats = np.add.reduceat(values, starts, axis=-1, dtype=np.float64)
    return sums / np.diff(starts, append=points)


def drift_shapes(spectra: Floats) -> Floats:
    """Binned SNV spectra [n, bins]."""
    binned = bin_means(spectra)
    centred = binned - binned.mean(axis=1, keepdims=True)
    shapes: Floats = centred / np.maximum(centred.std(axis=1, keepdims=True), 1e-30)
    return shapes


def whiten(shapes: Floats, mean: Floats, directions: Floats) -> Floats:
    """Shrinks each principal axis by its variance, relative to the first one that was not kept.

    So the ways in which samples mostly differ all but vanish, and a run of one product is no shift.
    """
    centred = shapes - mean
    return centred - centred @ directions.T @ directions


def sample_means(rows: Floats, samples: Indices) -> Floats:
    """[scans, columns] -> [samples, columns], for samples numbered from 0."""
    sums = np.zeros((samples.max() + 1, rows.shape[1]))
    np.add.at(sums, samples, rows)
    means: Floats = sums / np.bincount(samples)[:, None]
    return means


class RunJudge:
    def __init__(self, reference: DriftReference) -> None:
        self._reference = reference
        self._mean = np.array(reference.mean)
        self._directions = np.array(reference.directions).reshape(-1, len(self._mean))
        self._effect = max(
            each.per_shift / each.tolerance for each in reference.sensitivities.values()
        )

    def __call__(
        self,
        spectra: Floats,
        samples: Indices,
        lots: Indices,
        normals: Sequence[Sequence[float]] = (),
        *,
        origin_is_normal: bool = True,
    ) -> Drift | None:
        """Judge one instrument's latest scans [n, points], aligned and after any transfer.

        `samples` [n] numbers their samples from 0, oldest first. `lots` [n] is equal within a lot.
        For an instrument whose results are corrected, the calibration's origin is not normal.
        """
        shapes = sample_means(drift_shapes(spectra), samples)
        run = whiten(shapes, self._mean, self._directions) / self._reference.unit
        lot_of_sample = np.empty(len(run), np.intp)
        lot_of_sample[samples] = lots
        products = run @ run.T
        squares = np.diag(products)
        alike = squares + squares[:, None] - 2 * products <= self._reference.alike_within**2
        alike |= lot_of_sample == lot_of_sample[:, None]

        # A normal is itself the mean of a short run, and its error is shared by all that follow.
        origins = [(np.zeros(len(self._mean)), 0.0)] if origin_is_normal or not normals else []
        origins += [(np.array(normal), 1 / SHORTEST_RUN) for normal in normals]
        for length, harmful in RUNS:
            if len(run) < min(length, RUNS[1][0]):
                break
            latest, batches = run[-length:], alike[-length:, -length:]
            score, size, nearest = min(
                (*self._score(latest - origin, batches, harmful, slack), at)
                for at, (origin, slack) in enumerate(origins)
            )
            if score > 1:
                moved = latest - origins[nearest][0]
                first = len(run) - len(latest)
                shift = moved.mean(axis=0)
                return Drift(
                    score,
                    first,
                    worst_bands(np.abs(shift / np.abs(shift).max()) * 2, self._reference.axis),
                    self._offsets(size),
                    [first + at for at in _most_telling(moved, batches)],
                    latest.mean(axis=0).round(5).tolist(),
                )
        return None

    def _score(
        self, run: Floats, alike: np.ndarray, harmful: float, slack: float
    ) -> tuple[float, float]:
        """The lesser of how sure and how harmful the shift is, each 1 at its limit; its length."""
        weights = 1 / alike.sum(axis=1)  # A batch counts once, however many samples it has.
        batches = weights.sum()
        if batches < LEAST_BATCHES - 1e-9:
            return 0.0, 0.0
        pairs = np.outer(weights, weights) * ~alike
        lengths = np.maximum(np.linalg.norm(run, axis=1), 1e-30)
        coherence = float(np.sum(pairs * (run @ run.T) / np.outer(lengths, lengths)) / pairs.sum())
        chance = self._reference.chance_coherence * SHORTEST_RUN / batches
        # By the median length, so that a few odd scans cannot make a small shift a large one.
        size = float(np.median(lengths)) * max(coherence, 0) ** 0.5
        sure = coherence / (max(chance, LEAST_COHERENCE) + slack)
        return min(sure, size * self._effect / harmful), size

    def _offsets(self, size: float) -> dict[str, float]:
        return {
            name: float(f"{EFFECT_SDS * size * each.per_shift:.3g}")
            for name, each in self._reference.sensitivities.items()
            if each.widens
        }


def _most_telling(run: Floats, alike: np.ndarray) -> list[int]:
    """The samples that show the shift most purely, of different batches where there are enough."""
    cosines = run @ run.mean(axis=0) / np.maximum(np.linalg.norm(run, axis=1), 1e-30)
    ranked: list[int] = np.argsort(-cosines, kind="stable").tolist()
    rank_in_batch = {at: int(alike[at, ranked[:rank]].sum()) for rank, at in enumerate(ranked)}
    return sorted(ranked, key=rank_in_batch.__getitem__)[:SAMPLES_FOR_LAB]
