"""One training, from a lab's files to a stored version. The command and the console both run it."""

import math
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from app.errors import InvalidInputError, NotFoundError
from app.models.manifest import Manifest
from app.models.store import ModelStore, check_task_name
from app.spectra.alignment import Aligner
from app.spectra.spectrum import scan_digest
from app.text.headers import header_key
from app.text.names import check_text, did_you_mean, listing, name_key
from training.calibration import Calibration
from training.data.dataset import Dataset
from training.data.loading import load_like, load_with_test
from training.data.scan_table import Table
from training.data.splits import sample_count
from training.data.table_layout import Layout
from training.data.targets import renumbered
from training.data.trainability import check_trainable
from training.evaluation.fitness import LabCriteria
from training.extension import conformed, extend
from training.recipe import IDENTITY, Progress, Run, no_progress
from training.recipe_options import recipe_options
from training.stored_data import read_calibration
from training.tasks import find_task
from training.train import train

# A training on less than this share of the serving model's samples is told what it drops.
FAR_FEWER = 2 / 3
LONGEST_REASON = 1000


@dataclass(frozen=True)
class TrainingJob:
    """The options of `overtone train`. `exclude` maps a sample's name to the reason."""

    inputs: Sequence[Path]
    task: str
    layout: Layout = field(default_factory=Layout)
    recipe: str | None = None
    references: Path | None = None
    test: Path | None = None
    no_covariates: bool = False
    extend: bool = False
    exclude: Mapping[str, str] = field(default_factory=dict)
    accept: Mapping[str, float] = field(default_factory=dict)
    lab_error: Mapping[str, float] = field(default_factory=dict)
    as_published: bool = False
    options_file: Path | None = None
    time_budget: float | None = None
    scheduler: str | None = None
    seed: int = 0


@dataclass(frozen=True)
class TrainingData:
    """What a job would train on. `excluded` has the samples' names as the data spell them."""

    data: Dataset
    test: Dataset | None
    notes: list[str]
    excluded: dict[str, str]


def run_training(
    job: TrainingJob,
    store: ModelStore,
    progress: Progress = no_progress,
    note: Callable[[str], None] = lambda text: None,
) -> tuple[int, Calibration]:
    """Train and store the task's next version. Raising from `progress` cancels the training."""
    calibration = calibrate(job, store, progress, note)
    return calibration.publish(store, job.task), calibration


def calibrate(
    job: TrainingJob,
    store: ModelStore,
    progress: Progress = no_progress,
    note: Callable[[str], None] = lambda text: None,
) -> Calibration:
    """`run_training` without the storing. `note` is told what was assumed, before the work."""
    started, budget = time.monotonic(), job.time_budget
    if budget is not None and not 0 < budget < math.inf:
        raise InvalidInputError(f"--time-budget is {budget:g}.", "Give a number of seconds.")
    loaded = load_training_data(job, store)
    for each in loaded.notes:
        note(each)
    check_trainable(loaded.data)
    serving = _serving(job.task, store)
    criteria = _lab_criteria(job, loaded.data, serving)
    recipe = job.recipe or find_task(job.task, store).recipe
    recipe = IDENTITY if loaded.data.targets[0].library else recipe
    options = recipe_options(recipe, job.options_file, as_published=job.as_published)
    store.check_writable(job.task)

    note(f"Training {job.task} with the recipe {recipe}.")
    if budget is not None:
        budget = max(budget - (time.monotonic() - started), budget / 10)
    return train(
        loaded.data,
        recipe,
        options=options,
        run=Run(seed=job.seed, time_budget=budget, scheduler=job.scheduler, progress=progress),
        test=loaded.test,
        notes=loaded.notes,
        criteria=criteria,
        excluded=loaded.excluded,
        extends=serving.sha256 if serving and job.extend else None,
    )


def load_training_data(job: TrainingJob, store: ModelStore) -> TrainingData:
    check_task_name(job.task)
    usual = find_task(job.task, store)
    layout = usual.complete(job.layout, covariates=not job.no_covariates)
    library = (job.recipe or usual.recipe) == IDENTITY
    serving, earlier = _serving(job.task, store), {}
    if not job.extend:
        layout = replace(layout, library=library or (False if job.recipe else None))
        data, test, notes = load_with_test(
            job.inputs, layout, references=job.references, test=job.test
        )
        notes += _dropped(job.task, store, serving, data)
    elif serving is None:
        raise NotFoundError(
            "The task {task!r} has no model to extend.",
            "Train it once without --extend.",
            code="nothing_to_extend",
            task=job.task,
        )
    else:
        data, test, notes = _extended(job, layout, store)
        if library:  # Whether it is grouped decides how every material's limit is set.
            targets = tuple(replace(target, library=True) for target in data.targets)
            data = replace(data, targets=targets, group_name=serving.data.group)
        present = set(map(name_key, data.sample_ids))
        earlier = {n: why for n, why in serving.data.excluded.items() if name_key(n) not in present}
        renewed = set(map(name_key, job.exclude))
        notes += [
            f"Warning: the new samples include {name}, which was excluded before ({why}). "
            "It is used now, unless you exclude it again."
            for name, why in serving.data.excluded.items()
            if name not in earlier and name_key(name) not in renewed
        ]
    excluded = _find_excluded(job.exclude, [*data.sample_ids, *(test.sample_ids if test else ())])
    notes += [f"Excluded {name}: {reason}" for name, reason in excluded.items()]
    data = without_samples(data, excluded)
    test = test and conformed(without_samples(test, excluded), data)
    return TrainingData(data, test or None, notes, earlier | excluded)


def _serving(task: str, store: ModelStore) -> Manifest | None:
    return store.manifest(task) if task in store.tasks() else None


def _extended(
    job: TrainingJob, layout: Layout, store: ModelStore
) -> tuple[Dataset, Dataset | None, list[str]]:
    folder = store.folder(job.task)
    base = read_calibration(folder)
    wanted = set(map(header_key, layout.targets))
    base = replace(base, targets=tuple(t for t in base.targets if header_key(t.name) in wanted))
    aligner = Aligner(f"{job.task} version {folder.name}", base.axis, base.axis_unit, base.quantity)
    new, notes = load_like(job.inputs, layout, aligner, references=job.references)
    data = extend(base, new)
    added = sample_count(data) - sample_count(base)
    notes.append(
        f"Extending version {folder.name} of {job.task}: its {sample_count(base)} samples are "
        f"kept, and {added} are added."
    )
    if store.manifest(job.task).recipe == "imported":
        notes.append("Warning: that version was imported, so it has only its validation samples.")
    if repeated := len(base) + len(new) - len(data):
        notes.append(f"{repeated} scans were already in it, and now have the new lab values.")
    latest = store.versions(job.task)[-1]
    if latest != int(folder.name) and store.manifest(job.task, latest).data.extends:
        notes.append(
            f"Warning: version {latest} is not serving, so what it added is not kept. Promote it "
            "first, or give its new samples too."
        )
    if job.test is None:
        return data, None, notes
    own_columns = Table(job.test, None, layout).columns
    references = None if any(map(own_columns.find, layout.targets)) else job.references
    like = replace(layout, group=None, usual_group=data.group_name, join_in_order=False)
    test, test_notes = load_like(job.test, like, aligner, references=references)
    notes += [f"Test set: {each}" for each in test_notes]
    trained = set(map(scan_digest, data.spectra))
    if shared := sum(scan_digest(scan) in trained for scan in test.spectra):
        notes.append(
            f"Warning: {shared} of the {len(test)} test scans are of samples that are also in "
            "the training data, so the test figures are too good. Test on other samples."
        )
    return data, test, notes


def _dropped(task: str, store: ModelStore, serving: Manifest | None, data: Dataset) -> list[str]:
    if serving is None or serving.trained_on != "measured":
        return []
    if (samples := sample_count(data)) >= FAR_FEWER * serving.data.samples:
        return []
    kept = set(map(scan_digest, data.spectra))
    dropped = sum(digest not in kept for digest in serving.data.scan_digests)
    return [
        f"Warning: version {store.pointer(task).version} of {task} was trained on "
        f"{serving.data.samples} samples, and this one on only {samples}. It drops {dropped} of "
        f"that version's {serving.data.scans} scans. To keep them and add these, use --extend."
    ]


def _find_excluded(exclude: Mapping[str, str], names: Sequence[str]) -> dict[str, str]:
    spellings, excluded = {name_key(name): name for name in names}, {}
    for name, reason in exclude.items():
        if name_key(name) not in spellings:
            raise InvalidInputError(
                "There is no sample {name!r} to exclude.",
                "{suggestion}",
                code="no_sample_to_exclude",
                name=name,
                suggestion=did_you_mean(name, names) or f"The samples are {listing(names, 5)}.",
            )
        check_text(reason, "reason", LONGEST_REASON)
        if not reason.strip():
            raise InvalidInputError(
                "The exclusion of {name!r} has no reason.",
                "Say why it is left out: the report shows that.",
                code="exclusion_without_reason",
                name=name,
            )
        excluded[spellings[name_key(name)]] = reason.strip()
    return excluded


def without_samples(data: Dataset, excluded: Mapping[str, str]) -> Dataset:
    """The other samples, without any class that only the excluded ones had."""
    keys = set(map(name_key, excluded))
    data = data.take(np.flatnonzero([name_key(name) not in keys for name in data.sample_ids]))
    targets = []
    for target in data.targets:
        classes = tuple(c for at, c in enumerate(target.classes) if at in target.values)
        targets.append(replace(target, values=renumbered(target, classes), classes=classes))
    return replace(data, targets=tuple(targets))


def _lab_criteria(job: TrainingJob, data: Dataset, serving: Manifest | None) -> LabCriteria:
    """Those given, and else the serving model's for a target that is still in the same unit."""
    units = {each.name: each.unit for each in data.targets if each.kind == "value"}
    before = [
        each
        for each in (serving.value_targets if serving else ())
        if each.name in units and each.unit == units[each.name]
    ]
    return LabCriteria(
        {each.name: each.accept for each in before if each.accept}
        | _by_target("--accept", job.accept, list(units)),
        {each.name: each.lab_error for each in before if each.lab_error}
        | _by_target("--lab-error", job.lab_error, list(units)),
    )


def _by_target(option: str, errors: Mapping[str, float], names: Sequence[str]) -> dict[str, float]:
    spellings = {header_key(name): name for name in names}
    for name, error in errors.items():
        if header_key(name) not in spellings:
            raise InvalidInputError(
                "{option} names {name!r}, which is not a measured target.",
                "The measured targets are: {targets}.",
                code="not_a_value_target",
                option=option,
                name=name,
                targets=listing(names) or "-",
            )
        if not 0 < error < math.inf:
            raise InvalidInputError(
                "{option} is {error:g} for {name!r}.",
                "Give an error above 0, in the target's unit.",
                code="error_not_positive",
                option=option,
                error=error,
                name=name,
            )
    return {spellings[header_key(name)]: error for name, error in errors.items()}
