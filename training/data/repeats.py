"""Finds repeat scans that nothing names as such: near-identical spectra with equal lab values.

No distance is near-identical for every instrument, so the data set the scale. Scans are repeats
when they lie closer to each other than to any other scan, by a margin that chance rarely gives.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from app.spectra.spectrum import Floats, Indices

MOST_SCANS = 25  # of one sample; a larger cluster is a kind of product
COMPONENTS = 20
BASIS_ROWS = 600
# Limits on a cluster's widest link over its distance to the nearest other scan.
LIKELY = 0.5
CERTAIN = 0.12
# Where this share of the scans with equal values look like repeats, the lab scans in replicate.
HABIT = 0.6
# With this many different lab values, equal ones are seldom a coincidence.
MANY_VALUES = 12


@dataclass(frozen=True)
class Cluster:
    rows: Indices
    looseness: float


def find_repeats(spectra: Floats, ties: Indices, *, numeric: bool, named: bool) -> list[Indices]:
    """Sets of rows that are scans of one sample. They may overlap.

    `ties` numbers the distinct rows of reference values, which are `numeric` unless all are
    classes. Where the lab has `named` its repeats, only the certain ones are added.
    """
    sizes = np.bincount(ties)
    tied = np.count_nonzero(sizes[ties] > 1)
    if not tied:
        return []
    # A class, or one of a few levels, holds several samples however tight it is.
    single = numeric & (len(sizes) >= np.minimum(sizes, MANY_VALUES))
    clusters = [
        cluster
        for cluster in _isolated_clusters(_shape_scores(spectra), ties)
        if single[tie := ties[cluster.rows[0]]] or 2 * len(cluster.rows) <= sizes[tie]
    ]
    size_of_sample = np.zeros(len(ties), np.intp)
    likely = []
    for cluster in clusters:
        if cluster.looseness < LIKELY or len(cluster.rows) == sizes[ties[cluster.rows[0]]]:
            likely.append(cluster.rows)
            size_of_sample[cluster.rows] = len(cluster.rows)
    if named or np.count_nonzero(size_of_sample) < HABIT * tied:
        return [cluster.rows for cluster in clusters if cluster.looseness < CERTAIN]

    # The habit is established, so a badly packed repeat needs no margin of its own.
    usual = np.median(size_of_sample[size_of_sample > 0])
    small_ties = np.flatnonzero(single & (sizes > 1) & (sizes <= usual))
    return [
        *likely,
        *(cluster.rows for cluster in clusters if len(cluster.rows) <= usual),
        *(np.flatnonzero(ties == tie) for tie in small_ties),
    ]


def _shape_scores(spectra: Floats) -> Floats:
    """Coordinates in which repacking a sample moves it little, and its chemistry much.

    SNV removes the scatter. Half-whitened components keep one large effect from hiding the rest.
    """
    shapes = spectra - spectra.mean(axis=1, keepdims=True)
    shapes /= shapes.std(axis=1, keepdims=True) + 1e-30
    shapes -= shapes.mean(axis=0)
    basis = shapes[:: -(-len(shapes) // BASIS_ROWS)]
    energies, vectors = np.linalg.eigh(basis @ basis.T)
    kept = np.flatnonzero(energies > 1e-12 * energies[-1])[-COMPONENTS:]
    scores: Floats = shapes @ (basis.T @ (vectors[:, kept] / energies[kept] ** 0.75))
    return scores


def _isolated_clusters(scores: Floats, ties: Indices) -> Iterator[Cluster]:
    """The single-linkage clusters whose scans share their reference values, smallest first."""
    order, links = _spanning_order(scores)
    changes = np.cumsum(np.diff(ties[order], prepend=-1) != 0)
    widest = np.zeros(len(order))
    for size in range(2, min(MOST_SCANS, len(order) - 1) + 1):
        widest = np.maximum(widest[:-1], links[size - 1 : -1])
        gaps = np.minimum(links[:-size], links[size:])
        for start in np.flatnonzero((widest < gaps) & (changes[: 1 - size] == changes[size - 1 :])):
            yield Cluster(order[start : start + size], float(widest[start] / gaps[start]))


def _spanning_order(scores: Floats) -> tuple[Indices, Floats]:
    """Prim's order of the rows [n], and the distance at which each joined [n + 1, ends infinite].

    In this order every single-linkage cluster is one run, between two longer links.
    """
    norms = np.square(scores).sum(axis=1)
    nearest = np.full(len(scores), np.inf)
    order, links = np.zeros(len(scores), np.intp), np.full(len(scores) + 1, np.inf)
    for place in range(1, len(scores)):
        last = order[place - 1]
        own, norms[last], nearest[last] = norms[last], np.inf, np.inf
        np.minimum(nearest, norms + own - scores @ (2 * scores[last]), out=nearest)
        order[place] = nearest.argmin()
        links[place] = nearest[order[place]]
    return order, np.sqrt(np.maximum(links, 0))
