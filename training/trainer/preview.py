"""What a training would read, with the data of the plots that a chemist looks at first."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from app.calibrating.findings import Failure, PlotData, Preview, PreviewColumn
from app.calibrating.plan import Plan
from app.errors import InvalidInputError, OvertoneError
from app.models import checks
from app.models.store import ModelStore
from app.spectra.alignment import Aligner
from app.spectra.spectrum import Floats, scan_digest
from app.text.headers import header_key, split_unit
from app.text.names import name_key, storable
from training.data.columns import Column
from training.data.common_axis import align
from training.data.dataset import Dataset, Mask, Target
from training.data.loading import load_with_test
from training.data.scan_table import Table
from training.data.splits import sample_count
from training.data.table_layout import Layout
from training.data.targets import read_target
from training.data.trainability import FEWEST_POINTS, FEWEST_SAMPLES, check_trainable
from training.job import TrainingJob, load_training_data, without_samples
from training.trainer.inputs import Inputs
from training.trust import fit_domain

# Past these, neighbouring points are averaged for drawing. The statistics use them all.
MOST_DRAWN_POINTS, FEWEST_DRAWN_POINTS, MOST_DRAWN_VALUES = 1200, 100, 4_000_000
MOST_COLUMNS = 200
COMPONENTS = 4
LONGEST_NOTE = 2000
ABOUT_A_SCAN = ("instrument_id", "lot", "product", "stream")
# A training table has these, and nobody predicts them or colours by them.
BOOKKEEPING = set(map(header_key, ("record_id", "quantity", "axis_unit")))


def make_preview(inputs: Inputs, task: str, plan: Plan, store: ModelStore) -> tuple[Preview, bytes]:
    """The preview and its spectra. After a failure it shows as much as could be read."""
    preview = Preview()
    try:
        job = inputs.job(task, plan)
        table, data = _load(job, store, preview)
    except OvertoneError as error:
        preview.failure = preview.failure or Failure.of(error)
        return preview, b""
    keys = set(map(name_key, plan.exclude))
    excluded = np.array([name_key(name) in keys for name in data.sample_ids])
    kept = without_samples(data, plan.exclude)
    if data.targets:
        try:
            check_trainable(kept)
        except InvalidInputError as error:
            preview.failure = Failure.of(error)
    preview.notes = [storable(note, LONGEST_NOTE) for note in preview.notes]
    preview.columns = _columns(table, data, plan)
    preview.plots, spectra = _spectra_plot(data, excluded)
    if len(kept) and sample_count(kept) >= FEWEST_SAMPLES and len(data.axis) >= FEWEST_POINTS:
        # Each class gets limits of its own, which thousands of materials or names would not bear.
        if preview.failure or any(target.library for target in kept.targets):
            kept = replace(kept, targets=())
        _add_statistics(preview.plots, data, kept, excluded)
    return preview, spectra


def _load(job: TrainingJob, store: ModelStore, preview: Preview) -> tuple[Table, Dataset]:
    """The training's own data or, failing that, the same without targets, or the spectra alone."""
    layout, references = job.layout, job.references
    bare = Layout(quantity=layout.quantity, axis_unit=layout.axis_unit)
    joined = replace(bare, join_in_order=layout.join_in_order)
    try:
        table = Table(job.inputs, references, joined)
    except OvertoneError as error:
        preview.failure, joined, references = Failure.of(error), bare, None
        table = Table(job.inputs, None, bare)
    if layout.targets and not preview.failure:
        try:
            loaded = load_training_data(job, store)
            preview.notes = loaded.notes
            return table, loaded.data
        except OvertoneError as error:
            preview.failure = Failure.of(error)
    joined = replace(joined, usual_group=layout.group)
    data, _, preview.notes = load_with_test(job.inputs, joined, references=references)
    return table, data


def _columns(table: Table, data: Dataset, plan: Plan) -> list[PreviewColumn]:
    """The targets as they would be trained on, and every other column as it could be."""
    rows = _table_rows(table, data)
    chosen = {header_key(target.name): _shown(target) for target in data.targets}
    spellings = [*(target.name for target in plan.targets), *plan.covariates, plan.group or ""]
    spelled = {header_key(name): name for name in spellings}
    columns = {}
    for name, column in _table_columns(table):
        name = spelled.get(header_key(column.header)) or spelled.get(header_key(name)) or name
        own = replace(column, cells=[None if row is None else column.cells[row] for row in rows])
        try:
            target = read_target(name, own, data.sample_ids, None, None)[0]
        except InvalidInputError:
            target = read_target(name, own, data.sample_ids, "class", None)[0]
        # Samples may be named after their material, but their numbers measure nothing.
        is_telling = target.classes or column.cells != list(table.scans)
        if is_telling and header_key(name) not in BOOKKEEPING:
            columns[header_key(name)] = _shown(target)
    if data.added is not None:
        origin = Target("samples", data.added.astype(float), ("kept", "added"))
        columns.setdefault("samples", _shown(origin))
    return list((columns | chosen).values())


def _table_columns(table: Table) -> Iterator[tuple[str, Column]]:
    """Each with the name that finds it: its header without the unit, unless another shares that."""
    headers = table.columns.headers[:MOST_COLUMNS]
    bare = [split_unit(header)[0] for header in headers]
    keys = list(map(header_key, bare))
    for header, name in zip(headers, bare, strict=True):
        name = name if keys.count(header_key(name)) == 1 else header
        with suppress(InvalidInputError):
            if column := table.columns.find(name):
                yield name, column
    for field in ABOUT_A_SCAN:
        cells = [getattr(scan, field) for scan in table.spectra]
        if any(cells) and header_key(field) not in keys:
            yield field, Column(field, cells)


def _table_rows(table: Table, data: Dataset) -> list[int | None]:
    """Each scan's row in the table, or None for one that only the serving model has."""
    aligner = Aligner(table.name, data.axis, data.axis_unit, data.quantity)
    spectra = align(table.spectra, table.scans, aligner, table.layout.axis_unit)
    places: dict[tuple[str, str], list[int]] = defaultdict(list)
    for row in reversed(range(len(spectra))):
        places[table.scans[row], scan_digest(spectra[row])].append(row)
    found = (
        places[key] for key in zip(data.sample_ids, map(scan_digest, data.spectra), strict=True)
    )
    return [rows.pop() if rows else None for rows in found]


def _shown(target: Target) -> PreviewColumn:
    values: list[float | str | None] = [None] * len(target.values)
    for row in target.known:
        values[row] = target.reference(row)
    return PreviewColumn(
        name=target.name,
        unit=target.unit,
        kind="class" if target.classes else "number",
        values=values,
    )


def _spectra_plot(data: Dataset, excluded: Mask) -> tuple[PlotData, bytes]:
    points = len(data.axis)
    drawn = int(np.clip(MOST_DRAWN_VALUES // len(data), FEWEST_DRAWN_POINTS, MOST_DRAWN_POINTS))
    starts = np.arange(0, points, -(-points // drawn))
    sizes, rising = np.diff(starts, append=points), np.argsort(data.axis)
    axis = np.add.reduceat(data.axis[rising], starts) / sizes
    spectra = np.add.reduceat(data.spectra[:, rising], starts, axis=1) / sizes
    low, high = spectra.min(axis=1, keepdims=True), spectra.max(axis=1, keepdims=True)
    steps = (spectra - low) / np.where(high > low, high - low, 1) * np.iinfo(np.uint16).max
    plots = PlotData(
        names=list(data.sample_ids),
        samples=data.groups.tolist(),
        excluded=excluded.tolist(),
        axis=axis.tolist(),
        points=points,
        axis_unit=data.axis_unit,
        quantity=data.quantity,
        ranges=np.hstack([low, high]).tolist(),
    )
    return plots, steps.round().astype("<u2").tobytes()


def _add_statistics(plots: PlotData, data: Dataset, kept: Dataset, excluded: Mask) -> None:
    """Those of the model's own checks. A kept scan's T² and Q are from fits without its sample."""
    if not kept.targets:
        kept = replace(kept, targets=(Target("", np.zeros(len(kept))),))
    domain, held_out = fit_domain(kept.as_served())
    every = domain(data.spectra)
    squares = {}
    for check in (checks.MAHALANOBIS, checks.RESIDUAL):
        squares[check] = every.squares[check][:, 0].copy()
        squares[check][~excluded] = held_out.squares[check][:, 0]
    variances = every.components[~excluded].var(axis=0)
    total = variances.sum() + every.residuals[~excluded].var(axis=0).sum()
    plots.scores = [_rounded(each) for each in every.components.T[:COMPONENTS]]
    plots.explained = _rounded(variances[:COMPONENTS] / (total or 1))
    plots.t2, plots.q = _rounded(squares[checks.MAHALANOBIS]), _rounded(squares[checks.RESIDUAL])


def _rounded(values: Floats) -> list[float]:
    return [float(f"{each:.4g}") for each in np.nan_to_num(values, posinf=1e30, neginf=-1e30)]
