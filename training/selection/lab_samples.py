"""Which unlabelled samples are worth a lab analysis."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from app.models.model import Model
from app.spectra.alignment import Aligner
from app.spectra.spectrum import Floats, Indices, scan_digest
from training.data.common_axis import settle_axis, settle_quantity
from training.data.grouping import describe_groups, group_scans
from training.data.scan_table import Table
from training.data.splits import group_means, kennard_stone
from training.data.table_layout import Layout
from training.preprocessing import snv
from training.selection.pca import Pca

MAX_COMPONENTS = 15
# Components are weighted equally, so those past this share of the variance, being noise, must go.
EXPLAINED = 0.999
# In the order in which they are taken. None is for a choice made without a model.
REASONS = {
    "rejected": "The model does not know it. Check that the scan is sound before you send it.",
    "suspect": "At the edge of what the model knows.",
    "ok": "Known to the model; it spreads the choice.",
    None: "Far from the samples above it.",
}


@dataclass(frozen=True)
class Pick:
    """`status` is what the model says of most of the sample's scans."""

    sample_id: str
    scans: int
    status: str | None
    reason: str


def pick_samples(
    path: Path, count: int, *, group: str | None = None, model: Model | None = None
) -> tuple[list[Pick], list[str]]:
    """Up to `count` samples, the most useful first, and notes on how the file was read."""
    usual_group = model.manifest.data.group if model else None
    table = Table(path, None, Layout(group=group, usual_group=usual_group))
    notes = table.notes
    if model and model.identity.trained_on == "simulated" and table.origin() == "measured":
        notes.append(f"{model.name} knows only simulated spectra, so it was not consulted.")
        model = None
    spectra, covariates = (model.aligner if model else _own_aligner(table))(table.spectra)
    groups, reasons = group_scans(spectra, (), dict(table.sample_labels()))
    notes.append(describe_groups(groups, reasons))

    eligible = np.ones(groups.max() + 1, bool)
    left_out = {"have a flat scan": np.ptp(spectra, axis=1) == 0}
    statuses: list[str | None] = [None] * len(eligible)
    if model:
        known = set(model.manifest.data.scan_digests)
        seen = np.array([scan_digest(scan) in known for scan in spectra])
        left_out[f"are already in {model.name}"] = seen
        statuses = _sample_statuses(model, spectra, covariates, groups)
    for why, scans in left_out.items():
        if scans.any():
            eligible[groups[scans]] = False
            notes.append(f"Left out {len(np.unique(groups[scans]))} samples that {why}.")
    if count > eligible.sum():
        notes.append(f"There are only {eligible.sum()} samples to choose from.")

    shapes = group_means(snv(spectra.astype(np.float64)), groups)
    chosen: list[int] = []
    for status in REASONS:
        tier = np.flatnonzero(eligible & [each == status for each in statuses])
        if len(tier) and len(chosen) < count:
            chosen += tier[spread_out(shapes[tier], count - len(chosen))].tolist()

    cells = table.columns.require(table.group).cells if table.group else table.scans
    _, first_scans, sizes = np.unique(groups, return_index=True, return_counts=True)
    names = [cells[row] or table.scans[row] for row in first_scans]
    picks = [Pick(names[at], int(sizes[at]), statuses[at], REASONS[statuses[at]]) for at in chosen]
    return picks, notes


def spread_out(spectra: Floats, count: int) -> Indices:
    """Kennard-Stone by Mahalanobis distance, in which a minor constituent counts like a major."""
    pca = Pca.fit(spectra, min(MAX_COMPONENTS, max(len(spectra) // 4, 1)))
    kept = np.searchsorted(np.cumsum(pca.variances), EXPLAINED * pca.variances.sum()) + 1
    return kennard_stone((pca(spectra) / np.sqrt(pca.variances))[:, :kept], count)


def _own_aligner(table: Table) -> Aligner:
    axis, unit, _ = settle_axis(table.spectra, None)
    quantity, _ = settle_quantity(table.spectra, None, None)
    return Aligner(table.name, axis, unit, quantity)


def _sample_statuses(
    model: Model, spectra: Floats, covariates: Floats, groups: Indices
) -> list[str | None]:
    """A vote, so that one spoilt scan of several does not send an ordinary sample to the lab."""
    votes: list[Counter[str]] = [Counter() for _ in range(groups.max() + 1)]
    results = model.judge(model.run(spectra, covariates), covariates)
    for sample, result in zip(groups, results, strict=True):
        votes[sample][result.status] += 1
    return [max(("ok", "suspect", "rejected"), key=vote.__getitem__) for vote in votes]
