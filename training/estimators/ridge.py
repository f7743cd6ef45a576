"""Ridge regression that chooses its own penalty: one eigendecomposition serves every value."""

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

    def leverages(self) -> Floats:
        own: Floats = np.einsum("nr,nr,r->n", self.directions, self.directions, self.shrinkage)
        return own + 1 / len(own)

    def determination(self, features: Floats) -> Floats:
        """How far the data, not the penalty, set each coefficient of centred features: 0 to 1."""
        squares = np.square(self.directions.T @ features)
        shares: Floats = (1 - self.shrinkage) / self.penalty @ squares
        return shares


def principal_axes(centred: Floats) -> tuple[Floats, Floats]:
    """Eigenvalues [rank], descending, and eigenvectors [rows, rank] of `centred @ centred.T`."""
    wide = len(centred) <= centred.shape[1]
    values, vectors = np.linalg.eigh(centred @ centred.T if wide else centred.T @ centred)
    kept = np.flatnonzero(values > max(values[-1] * 1e-13, 1e-20))[::-1]
    values, vectors = values[kept], vectors[:, kept]
    return values, vectors if wide else centred @ (vectors / np.sqrt(values))


def fit_ridge(features: Floats, responses: Floats, groups: Indices) -> Ridge:
    rows = len(features)
    feature_mean, response_mean = features.mean(axis=0), responses.mean(axis=0)
    centred, deviations = features - feature_mean, responses - response_mean
    values, directions = principal_axes(centred)
    # A weak direction can pick up a little of the mean by rounding.
    directions -= directions.mean(axis=0)
    penalties = PENALTIES * (values.sum() / rows or 1)
    shrinkage = values[:, None] / (values[:, None] + penalties)
    loads = directions.T @ deviations
    shrunk = (shrinkage[:, :, None] * loads[:, None]).reshape(-1, penalties.size * loads.shape[1])
    residuals = deviations[:, None] - (directions @ shrunk).reshape(rows, penalties.size, -1)

    blocks = _blocks(groups, responses)
    errors = _left_out_errors(directions, shrinkage, residuals, blocks)
    loss = np.log(np.square(errors).sum(axis=(0, 2)) + 1e-300)
    if all(block.shape[1] == 1 for block in blocks):
        # The marginal likelihood steadies the choice, but takes the rows to be independent.
        misfit = np.einsum("nk,npk->p", deviations, residuals).clip(1e-300)
        loss += np.log(misfit) + np.log1p(values[:, None] / penalties).sum(axis=0) / rows

    best = int(loss.argmin())
    coefficients = centred.T @ (directions @ (loads / (values + penalties[best])[:, None]))
    return Ridge(
        coefficients=coefficients,
        intercept=response_mean - feature_mean @ coefficients,
        left_out=responses - errors[:, best],
        directions=directions,
        shrinkage=shrinkage[:, best],
        penalty=float(penalties[best]),
    )


def _blocks(groups: Indices, responses: Floats) -> list[Indices]:
    """Rows that are left out together, as [blocks, size] arrays of bounded length."""
    if np.ptp(groups) == 0:  # Leaving out the only group would leave nothing.
        groups = np.arange(len(groups))
    # Sorted by response too, so that cutting up a large group seldom parts replicate scans.
    order = np.lexsort((*responses.T, groups))
    sorted_groups = groups[order]
    place = np.arange(len(order)) - np.searchsorted(sorted_groups, sorted_groups)
    starts = np.flatnonzero(place % LARGEST_BLOCK == 0)
    sizes = np.diff(starts, append=len(order))
    alike = (order[starts[sizes == size, None] + np.arange(size)] for size in np.unique(sizes))
    return [part for rows in alike for part in np.array_split(rows, rows.size // 1000 + 1)]


def _left_out_errors(
    directions: Floats, shrinkage: Floats, residuals: Floats, blocks: list[Indices]
) -> Floats:
    """[rows, penalties, responses]: for each block, (I - its part of the hat matrix)^-1 r."""
    errors = np.empty_like(residuals)
    mean_share = 1 / len(directions)
    for rows in blocks:
        part, size = directions[rows], rows.shape[1]
        if size == 1:
            slack = 1 - mean_share - np.square(part) @ shrinkage
            errors[rows] = residuals[rows] / slack.clip(1e-13)[..., None]
            continue
        hat = np.stack([(part * part[:, [row]]) @ shrinkage for row in range(size)], axis=1)
        slack = np.eye(size) * (1 + 1e-13) - mean_share - hat.transpose(0, 3, 1, 2)
        errors[rows] = np.linalg.solve(slack, residuals[rows].swapaxes(1, 2)).swapaxes(1, 2)
    return errors
