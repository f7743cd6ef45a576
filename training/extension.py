"""Adds new samples to a calibration's data."""

from dataclasses import replace

import numpy as np

from app.errors import InvalidInputError
from app.spectra.spectrum import scan_digest
from app.text.headers import header_key
from app.text.names import name_key, same_name
from training.data.dataset import Dataset, Target
from training.data.grouping import group_scans, reference_ties
from training.data.targets import class_key, numbered_like, renumbered


def extend(base: Dataset, new: Dataset) -> Dataset:
    """`base` followed by the scans of `new` that it lacks, which are marked as `added`.

    Both are on one axis. Either may have targets or classes that the other lacks. A scan that
    `base` already has is not added again, but takes the new lab values, so a table can be amended.
    """
    if base.trained_on != new.trained_on:
        raise InvalidInputError(
            "Simulated and measured spectra cannot be in one calibration.",
            "Train without --extend.",
            code="extend_simulated",
        )
    places = {header_key(name): place for place, name in enumerate(base.covariate_names)}
    if unknown := [name for name in new.covariate_names if header_key(name) not in places]:
        raise InvalidInputError(
            "The calibration's scans have no covariate {name!r}.",
            "Leave it out, or train without --extend.",
            code="extend_covariate",
            name=unknown[0],
        )
    count = len(base)
    columns = [places[header_key(name)] for name in new.covariate_names]
    targets = _joined_targets(base, new)
    spectra = np.vstack([base.spectra, new.spectra])
    names = base.sample_ids + new.sample_ids

    known = {scan_digest(scan): row for row, scan in enumerate(base.spectra)}
    kept, changed = list(range(count)), False
    for row in range(count, len(spectra)):
        if (twin := known.get(scan_digest(spectra[row]))) is None:
            kept.append(row)
            continue
        for values in (target.values for target in targets if not np.isnan(target.values[row])):
            changed |= bool(values[twin] != values[row])
            values[twin] = values[row]
    if len(kept) == count and not changed:
        raise InvalidInputError(
            "The calibration already has all {count} of these scans, with the same lab values.",
            "Give new samples.",
            code="nothing_to_add",
            count=len(new),
        )

    # Two tables may each number their samples from 1, so a name counts only with equal lab values.
    labels = {
        "group": [*base.groups.tolist(), *(new.groups + base.groups.max() + 1).tolist()],
        "name": list(zip(map(name_key, names), reference_ties(targets).tolist(), strict=True)),
    }
    added = np.arange(len(spectra)) >= count
    batches = None
    if base.batches is not None or new.batches is not None:
        earlier = np.zeros(count, np.intp) if base.batches is None else base.batches
        later = np.zeros(len(new), np.intp) if new.batches is None else new.batches
        batches = np.append(earlier, later + earlier.max() + 1)
    joined = replace(
        base,
        spectra=spectra,
        sample_ids=names,
        groups=group_scans(spectra, (), labels)[0],
        targets=targets,
        covariates=np.vstack([base.covariates[:, columns], new.covariates]),
        covariate_names=tuple(base.covariate_names[column] for column in columns),
        group_name=new.group_name or base.group_name,
        batches=batches,
        added=added if len(kept) > count else None,
        added_before=np.append(base.additions, np.zeros(len(new), np.intp)),
    )
    return joined.take(np.array(kept))


def conformed(test: Dataset, data: Dataset) -> Dataset:
    """A test set with the targets of `data`, and its numbering of their classes."""
    own = {header_key(each.name): each for each in test.targets}
    targets = tuple(
        numbered_like(own[header_key(each.name)], each)
        for each in data.targets
        if header_key(each.name) in own
    )
    return replace(test, targets=targets)


def _joined_targets(base: Dataset, new: Dataset) -> tuple[Target, ...]:
    olds, news = ({header_key(each.name): each for each in data.targets} for data in (base, new))
    targets = []
    for key, first in (olds | news).items():
        old = olds.get(key) or replace(first, values=np.full(len(base), np.nan))
        later = news.get(key) or replace(first, values=np.full(len(new), np.nan))
        if old.kind != later.kind and len(old.known) and len(later.known):
            raise InvalidInputError(
                "{name!r} holds classes in one table and numbers in the other.",
                code="extend_kind",
                name=old.name,
            )
        if old.unit and later.unit and not same_name(old.unit, later.unit):
            raise InvalidInputError(
                "{name!r} is in {new} here, but the calibration's is in {old}.",
                "Convert the new lab values, or train without --extend.",
                code="extend_unit",
                name=old.name,
                new=later.unit,
                old=old.unit,
            )
        spellings = {class_key(name): name for name in (*later.classes, *old.classes)}
        classes = tuple(spellings[key] for key in sorted(spellings))
        values = np.append(renumbered(old, classes), renumbered(later, classes))
        unit, pure_class = old.unit or later.unit, later.pure_class or old.pure_class
        targets.append(
            replace(old, values=values, classes=classes, unit=unit, pure_class=pure_class)
        )
    return tuple(targets)
