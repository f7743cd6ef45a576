"""Ridge regression that chooses its own penalty.

One eigendecomposition of the features serves every penalty, and every target.
"""

from dataclasses import dataclass

import numpy as np

from app.spectra.spectrum import Floats, Indices

# Relative to the features' total variance.
PENALTIES = np.logspace(-9, 1, 31)
# Leaving out a block costs its size cubed, so a larger group is left out in parts.
LARGEST_BLOCK = 32


@dataclass(frozen=True)
class Ridge:
    """`coefficients` is [features, responses] and `left_out` [rows, responses].

    `left_out` is each row's prediction by the same fit without its group. `directions` and
    `shrinkage` are the hat matrix's eigenvectors [rows, rank] and eigenvalues.
    """

    coefficients: Floats
    intercept: Floats
    left_out: Floats
    directions: Floats
    shrinkage: Floats
    penalty: float

    @property
    def leverages(self) -> Floats:
        own: Floats = np.einsum("nr,nr,r->n", self.directions, self.directions, self.shrinkage)
        return own + 1 / len(own)


def principal_axes(centred: Floats) -> tuple[Floats, Floats]:
    """Eigenvalues [rank], descending, and eigenvectors [rows, rank] of `centred @ centred.T`."""
    wide = len(centred) <= centred.shape[1]
    values, vectors = np.linalg.eigh(centred @ centred.T if wide else centred.T @ centred)
    kept = np.flatnonzero(values > max(values[-1] * 1e-13, 1e-20))[::-1]
    values, vectors = values[kept], vectors[:, kept]
    return values, vectors if wide else centred @ (vectors / np.sqrt(values))


class RidgeBasis:
    """All of a ridge regression that does not depend on the responses."""

    def __init__(self, features: Floats, groups: Indices) -> None:
        self._mean = features.mean(axis=0)
        self.centred = features - self._mean
        self.values, self.directions = principal_axes(self.centred)
        # A weak direction can pick up a little of the mean by rounding.
        self.directions -= self.directions.mean(axis=0)
        self._penalties = PENALTIES * (self.values.sum() / len(features) or 1)
        self._shrinkage = self.values[:, None] / (self.values[:, None] + self._penalties)
        self._blocks = [(rows, np.linalg.inv(self._slack(rows))) for rows in _blocks(groups)]

    def fit(self, responses: Floats) -> Ridge:
        """`responses` [rows, k] share one penalty. Rows of NaN are left out of the fit."""
        blank = np.isnan(responses[:, 0])
        filled, log_determinant = self._filled(responses, np.flatnonzero(blank))
        means = filled.mean(axis=0)
        deviations = filled - means
        loads = np.tensordot(self.directions, deviations, (0, 0))
        residuals = deviations - np.tensordot(
            self.directions, self._shrinkage[..., None] * loads, 1
        )

        errors = np.empty_like(residuals)
        for rows, inverse in self._blocks:
            errors[rows] = (inverse @ residuals[rows].swapaxes(1, 2)).swapaxes(1, 2)
        loss = np.log(np.square(errors[~blank]).sum(axis=(0, 2)) + 1e-300)
        if all(rows.shape[1] == 1 for rows, _ in self._blocks):
            # The marginal likelihood steadies the choice, but takes the rows to be independent.
            log_determinant += np.log1p(self.values[:, None] / self._penalties).sum(axis=0)
            loss += np.log((deviations * residuals).sum(axis=(0, 2)).clip(1e-300))
            loss += log_determinant / np.count_nonzero(~blank)

        best = int(loss.argmin())
        own = best if blank.any() else 0
        duals = self.directions @ (loads[:, own] / (self.values + self._penalties[best])[:, None])
        coefficients = self.centred.T @ duals
        return Ridge(
            coefficients=coefficients,
            intercept=means[own] - self._mean @ coefficients,
            left_out=filled[:, own] - errors[:, best],
            directions=self.directions,
            shrinkage=self._shrinkage[:, best],
            penalty=float(self._penalties[best]),
        )

    def determination(self, ridge: Ridge) -> Floats:
        """How far the data, not the penalty, set each of the fit's coefficients: 0 to 1."""
        squares = np.square(self.directions.T @ self.centred)
        shares: Floats = (1 - ridge.shrinkage) / ridge.penalty @ squares
        return shares

    def _filled(self, responses: Floats, blank: Indices) -> tuple[Floats, Floats]:
        """Responses [rows, penalties or 1, k], and the blanks' term of the marginal likelihood.

        A row that is given the others' prediction of it has no residual, and so no influence.
        """
        if not blank.size:
            return responses[:, None], np.zeros(len(PENALTIES))
        mean = np.nanmean(responses, axis=0)
        loads = self.directions.T @ np.nan_to_num(responses - mean)
        predicted = self.directions[blank] @ (self._shrinkage.T[..., None] * loads)
        (slack,) = self._slack(blank[None])
        filled = np.repeat(responses[:, None], len(PENALTIES), axis=1)
        filled[blank] = mean + np.linalg.solve(slack, predicted).swapaxes(0, 1)
        return filled, np.linalg.slogdet(slack)[1]

    def _slack(self, blocks: Indices) -> Floats:
        """[blocks, penalties, size, size]: I less each block's part of the hat matrix."""
        part, size = self.directions[blocks], blocks.shape[1]
        flat = ((part * part[:, [row]]).reshape(blocks.size, -1) for row in range(size))
        hat = np.array([each @ self._shrinkage for each in flat]).reshape(size, *blocks.shape, -1)
        slack: Floats = np.eye(size) * (1 + 1e-13) - 1 / len(self.directions)
        return slack - hat.transpose(1, 3, 0, 2)


def _blocks(groups: Indices) -> list[Indices]:
    """Rows that are left out together, as [blocks, size] arrays of bounded length."""
    if np.ptp(groups) == 0:  # Leaving out the only group would leave nothing.
        groups = np.arange(len(groups))
    # Replicate scans follow each other, so cutting up a large group in order seldom parts them.
    order = np.argsort(groups, kind="stable")
    sorted_groups = groups[order]
    place = np.arange(len(order)) - np.searchsorted(sorted_groups, sorted_groups)
    starts = np.flatnonzero(place % LARGEST_BLOCK == 0)
    sizes = np.diff(starts, append=len(order))
    alike = (order[starts[sizes == size, None] + np.arange(size)] for size in np.unique(sizes))
    return [part for rows in alike for part in np.array_split(rows, rows.size // 1000 + 1)]
