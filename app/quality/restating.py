"""Restates a task's limits and lab values when a version gives a target in another unit."""

import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

from sqlalchemy import Connection

from app.errors import BrokenModelError, ConflictError, InvalidInputError, NotFoundError
from app.history.audit import Author
from app.history.lab_values import has_lab_values, restate_lab_values
from app.history.units import save_unit_change, scaled, unit_conversions
from app.models.model import Model
from app.prediction.catalogue import changed_units
from app.prediction.site import Site, find_target
from app.quality.monitoring_settings import get_monitoring, restate_monitoring
from app.quality.specifications import is_stated_in_settings, restate_settings
from app.text.names import same_name

# How far a restated calibration range may lie from the new one, as a ratio.
MAX_MISFIT = 5.0


@dataclass(frozen=True)
class UnitChange:
    """One of the `old` unit is `factor` of the `new`. None where nobody has said how many."""

    target: str
    old: str | None
    new: str | None
    factor: float | None

    def __call__(self, number: float) -> float:
        """A number in the old unit, in the new one."""
        return scaled(number, self.known_factor())

    def known_factor(self) -> float:
        if self.factor is None:
            raise ConflictError(
                "This version gives {target} in {new!r}, but its limits and lab values are in "
                "{old!r}.",
                "Promote it with restate, as in --restate {target}=10 for % to g/kg: they are then "
                "multiplied by that number.",
                code="unit_changes",
                field="restate",
                target=self.target,
                old=self.old or "",
                new=self.new or "",
            )
        return self.factor


def unit_changes(
    site: Site, model: Model, factors: Mapping[str, float] | None = None
) -> dict[str, UnitChange]:
    """The targets that `model` gives in another unit than the task's lab values are in.

    A factor that `factors` lacks is taken from an earlier change between the same units.
    """
    task, manifest = model.identity.task, model.manifest
    with site.database.read() as connection:
        known = unit_conversions(connection, task)
    changed: dict[str, tuple[str | None, str | None]] = {
        target.name: (known.present[target.name] or None, target.unit)
        for target in manifest.value_targets
        if not same_name(known.present.get(target.name, target.unit or ""), target.unit or "")
    }
    # Any other target's unit is that of the last version that served with it.
    unsettled = {target.name for target in manifest.value_targets} - known.present.keys()
    pointer = site.store.pointer(task)
    for version in (pointer.version, *reversed(pointer.previous)):
        with suppress(BrokenModelError, NotFoundError):
            if unsettled:
                served = site.store.manifest(task, version)
                changed |= {
                    k: v for k, v in changed_units(served, manifest).items() if k in unsettled
                }
                unsettled -= {target.name for target in served.value_targets}

    given = {find_target(model, name).name: factor for name, factor in (factors or {}).items()}
    for name, factor in given.items():
        if name not in changed:
            raise InvalidInputError(
                "The unit of {target} does not change, so there is nothing to restate.",
                code="nothing_to_restate",
                field="restate",
                target=name,
            )
        _check_factor(site, model, name, factor)
    return {
        name: UnitChange(name, old, new, given.get(name) or known.factor_to(name, new))
        for name, (old, new) in changed.items()
    }


def _check_factor(site: Site, model: Model, name: str, factor: float) -> None:
    """A factor that is upside down would put every limit out of reach, and pass everything."""
    serving = site.store.manifest(model.identity.task).value_targets
    old, new = (
        next((target for target in targets if target.name == name), None)
        for targets in (serving, model.manifest.value_targets)
    )
    if not 0 < factor < math.inf:
        raise InvalidInputError(
            "The factor for {target} is {factor:g}.",
            "Give a number above zero.",
            code="bad_unit_factor",
            field="restate",
            target=name,
            factor=factor,
        )
    ratio = old.high * factor / new.high if old and new and min(old.high, new.high) > 0 else 1
    if old and new and not 1 / MAX_MISFIT < ratio < MAX_MISFIT:
        raise InvalidInputError(
            "Times {factor:g}, the serving version's range of {target} would end at "
            "{restated:.4g}, but this version's ends at {high:.4g}.",
            "Give how many of the new unit make one of the old: 10 for % to g/kg.",
            code="unit_factor_does_not_fit",
            field="restate",
            target=name,
            factor=factor,
            restated=old.high * factor,
            high=new.high,
        )


def check_restatable(connection: Connection, task: str, change: UnitChange) -> None:
    """Raise if anything is stated in the old unit, and the factor is not known."""
    if (
        is_stated_in_settings(connection, task, change.target)
        or get_monitoring(connection, task).states(change.target)
        or has_lab_values(connection, task, change.target)
    ):
        change.known_factor()


def restate(connection: Connection, author: Author, task: str, change: UnitChange) -> None:
    """Call this in the transaction that changes the version."""
    check_restatable(connection, task, change)
    target, factor = change.target, change.factor
    if factor is not None:
        restate_settings(connection, author, task, target, factor, change.new)
        restate_monitoring(connection, author, task, target, factor)
        restate_lab_values(connection, task, target, factor)
    save_unit_change(connection, author, task, target, (change.old, change.new), factor)
