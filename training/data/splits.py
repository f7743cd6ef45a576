"""Ways to hold rows out. Each keeps all the scans of a sample on one side."""

from dataclasses import replace

import numpy as np

from app.spectra.spectrum import Floats, Indices
from training.data.dataset import Dataset, Mask

Split = tuple[Indices, Indices]  # rows to fit on, rows held out

# Whole batches are held out if there are this many, and none has over this share of the samples.
FEWEST_BATCHES = 5
LARGEST_BATCH = 1 / 3


def sample_count(data: Dataset) -> int:
    return len(np.unique(data.groups))


def latest_addition(data: Dataset) -> Mask:
    """The scans of the latest extension, if there has been one."""
    latest: Mask = data.additions == max(data.additions.max(), 1)
    return latest


def group_means(values: Floats, groups: Indices) -> Floats:
    """[scans, ...] -> [samples, ...], in the order of `np.unique(groups)`."""
    order = np.argsort(groups, kind="stable")
    _, starts, sizes = np.unique(groups[order], return_index=True, return_counts=True)
    sums = np.add.reduceat(values[order], starts)
    means: Floats = (sums.T / sizes).T
    return means


def grouped_folds(data: Dataset, count: int, seed: int) -> list[Split]:
    """Up to `count` folds, each with its share of every class or of the first target's range."""
    rng = np.random.default_rng(seed)
    strata = _strata(data)
    count = min(count, len(strata))
    keys = (rng.random(len(strata)), strata)
    if data.targets[0].classes:
        order = np.lexsort(keys)
        # Dealt like cards, so that a class's samples never all fall in one fold.
        dealt = np.arange(len(order)) % count
    else:
        # The samples of an extension are dealt in a row, so that each fold has its share of them.
        order = np.lexsort((*keys, group_means(data.additions * 1.0, data.groups)))
        rounds = np.tile(np.arange(count), (-(-len(order) // count), 1))
        dealt = rng.permuted(rounds, axis=1).ravel()[: len(order)]
    fold_of_sample = np.empty_like(dealt)
    fold_of_sample[order] = dealt
    folds = fold_of_sample[_sample_of_row(data)]
    return [_split(folds == fold) for fold in range(count)]


def validation_folds(data: Dataset, count: int, seed: int) -> list[Split]:
    """The folds that a recipe states its error on: of whole batches, where those can be spared."""
    units = batch_units(data)
    return grouped_folds(data if units is None else replace(data, groups=units), count, seed)


def batch_units(data: Dataset) -> Indices | None:
    """For each scan, its batch; or None if batches are too few, too uneven or may be the classes.

    The samples of an extension are units of their own: the model is meant for more of their kind.
    """
    if data.batches is None or any(target.classes for target in data.targets):
        return None
    first_scans = np.unique(data.groups, return_index=True)[1]
    batches, added = data.batches[first_scans], data.additions[first_scans] > 0
    sizes = np.unique(batches[~added], return_counts=True)[1]
    if len(sizes) < FEWEST_BATCHES or sizes.max() > LARGEST_BATCH * sizes.sum():
        return None
    units: Indices = np.where(added, batches.max() + 1 + np.arange(len(batches)), batches)
    return units[_sample_of_row(data)]


def validation_split(data: Dataset, share: float, seed: int) -> Split:
    """Hold out about `share` of the samples, evenly. Every class keeps one to be fitted on."""
    rng = np.random.default_rng(seed)
    strata = _strata(data)
    order = np.lexsort((rng.random(len(strata)), strata))
    spare = order
    if data.targets[0].classes:
        spare = order[1:][np.diff(strata[order]) == 0]
    count = min(max(1, round(share * len(order))), len(spare), len(order) - 1)
    places = (np.arange(count) + rng.random()) * len(spare) / max(count, 1)
    return _split(np.isin(_sample_of_row(data), spare[places.astype(np.intp)]))


def kennard_stone(spectra: Floats, count: int) -> Indices:
    """`count` rows: the two farthest apart, then each time the farthest from those taken."""
    centred = spectra - spectra.mean(axis=0)
    norms = np.square(centred).sum(axis=1)

    def distances(rows: slice) -> Floats:
        squared: Floats = norms[rows, None] + norms - 2 * centred[rows] @ centred.T
        return squared

    block = 512  # Keeps the memory linear in the number of rows.
    reach = [distances(slice(at, at + block)).max(axis=1) for at in range(0, len(norms), block)]
    row = int(np.concatenate(reach).argmax())
    nearest = np.full(len(norms), np.inf)
    chosen = []
    for _ in range(min(count, len(norms))):
        chosen.append(row)
        nearest = np.minimum(nearest, distances(slice(row, row + 1))[0])
        nearest[row] = -np.inf
        row = int(nearest.argmax())
    return np.array(chosen, np.intp)


def kennard_stone_split(data: Dataset, share: float) -> Split:
    """Hold out the `share` of the samples that Kennard-Stone, on their mean spectra, picks last."""
    means = group_means(data.spectra, data.groups)
    held_out = min(max(1, round(share * len(means))), len(means) - 1)
    return _split(~np.isin(_sample_of_row(data), kennard_stone(means, len(means) - held_out)))


def _sample_of_row(data: Dataset) -> Indices:
    return np.unique(data.groups, return_inverse=True)[1]


def _strata(data: Dataset) -> Floats:
    """Each sample's mean reference value or, where the target has classes, its rarest one."""
    target = data.targets[0]
    if not target.classes:
        return group_means(target.values, data.groups)
    _, labels, sizes = np.unique(target.values, return_inverse=True, return_counts=True)
    rarity = np.argsort(np.argsort(sizes, kind="stable"))
    strata = np.full(sample_count(data), np.inf)
    np.minimum.at(strata, _sample_of_row(data), rarity[labels])
    return strata


def _split(held_out: Mask) -> Split:
    return np.flatnonzero(~held_out), np.flatnonzero(held_out)
