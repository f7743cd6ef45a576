"""Sets and withdraws a task's calculated values. Together they are one versioned setting."""

from collections.abc import Mapping, Sequence

from pydantic import BaseModel
from sqlalchemy import Connection

from app.errors import ConflictError, InvalidInputError, NotFoundError
from app.history.audit import Author, advance_revision
from app.history.settings import Slot, current_setting, save_setting, setting_version
from app.models.model import Model
from app.prediction.calculated import (
    CALCULATED,
    MAX_FORMULA_LENGTH,
    BoundValue,
    CalculatedValue,
    Calculations,
)
from app.prediction.formula import Formula
from app.prediction.site import Site
from app.quality.specifications import get_calculations, stored_specifications
from app.spectra.given_fields import COVARIATE_PREFIX
from app.text.names import check_text, find_name, listing, same_name

MOST_VALUES = 50


class CalculatedValues(BaseModel):
    """In the order in which they are calculated. `version` is null where there are none."""

    task: str
    version: int | None = None
    values: list[CalculatedValue] = []


def get_calculated(
    connection: Connection, task: str, version: int | None = None
) -> CalculatedValues:
    """Those in force, or those of an earlier version."""
    if version is None:
        setting = current_setting(connection, Slot(CALCULATED, task))
    elif (setting := setting_version(connection, CALCULATED, task, version)) is None:
        raise NotFoundError(
            "{task!r} has no version {version} of its calculated values.",
            code="unknown_calculated_version",
            field="version",
            task=task,
            version=version,
        )
    if setting is None or setting.body is None:
        return CalculatedValues(task=task)
    values = Calculations.model_validate(setting.body).values
    return CalculatedValues(task=task, version=setting.version, values=list(values))


def set_calculated(
    site: Site, author: Author, task: str, value: CalculatedValue, *, based_on: int | None = None
) -> CalculatedValues:
    """Add a value, or replace the one of that name. Results already given keep theirs."""
    model = site.model(task)
    for field, text in value.model_dump(include={"name", "formula", "unit"}).items():
        check_text(text or "", field, MAX_FORMULA_LENGTH)
    taken = [*(each.name for each in model.manifest.targets), *model.aligner.covariate_names]
    if any(same_name(value.name, name) for name in taken):
        raise InvalidInputError(
            "{model} already has a target or covariate named {name!r}.",
            "Give the calculated value a name of its own.",
            code="calculated_name_taken",
            field="name",
            model=model.name,
            name=value.name,
        )
    with site.database.write() as connection:
        advance_revision(connection)
        values = list(get_calculations(connection, task).values)
        names = [each.name for each in values]
        name = find_name(value.name, names) or value.name
        place = names.index(name) if name in names else len(names)
        if place == MOST_VALUES:
            raise InvalidInputError(
                "A task can have {limit} calculated values.",
                "Withdraw one first.",
                code="too_many_calculated",
                limit=MOST_VALUES,
            )
        if name in names and values[place].unit != value.unit:
            _require_unused(connection, task, name, values)
        values[place : place + 1] = [_bind(name, value, model, values[:place])]
        return _save(connection, author, task, values, based_on)


def withdraw_calculated(
    site: Site, author: Author, task: str, name: str, *, based_on: int | None = None
) -> CalculatedValues:
    site.store.versions(task)
    with site.database.write() as connection:
        advance_revision(connection)
        values = get_calculations(connection, task).values
        if (found := find_name(name, (each.name for each in values))) is None:
            raise NotFoundError(
                "{task} has no calculated value {name!r}.",
                code="unknown_calculated",
                field="name",
                task=task,
                name=name,
            )
        _require_unused(connection, task, found, values)
        kept = [each for each in values if each.name != found]
        return _save(connection, author, task, kept, based_on)


def _save(
    connection: Connection,
    author: Author,
    task: str,
    values: list[BoundValue],
    based_on: int | None,
) -> CalculatedValues:
    body = Calculations(values=values).model_dump(mode="json") if values else None
    shown = tuple(CalculatedValue.model_fields)
    save_setting(
        connection,
        author,
        Slot(CALCULATED, task),
        body,
        audited=lambda body: {"values": [{f: each[f] for f in shown} for each in body["values"]]},
        based_on=based_on,
    )
    return get_calculated(connection, task)


def _require_unused(
    connection: Connection, task: str, name: str, values: Sequence[BoundValue]
) -> None:
    if user := next((each.name for each in values if name in each.units), None):
        raise ConflictError(
            "The formula of {user!r} uses {name!r}, so it must stay in its unit.",
            "Change that formula first.",
            code="calculated_in_formula",
            user=user,
            name=name,
        )
    for specification in stored_specifications(connection, task):
        if name in specification.limits:
            raise ConflictError(
                "The specification of {user!r} limits {name!r}, so it must stay in its unit.",
                "Take it out of that specification first.",
                code="calculated_in_specification",
                user=specification.product or task,
                name=name,
            )


def _bind(
    name: str, value: CalculatedValue, model: Model, earlier: Sequence[BoundValue]
) -> BoundValue:
    """Find what each name in the formula stands for."""
    units = {each.name: each.unit for each in earlier}
    units |= {each.name: each.unit for each in model.manifest.value_targets}
    targets, covariates = {}, {}
    for word in Formula(value.formula).names:
        bare = word.removeprefix(COVARIATE_PREFIX)
        if target := find_name(word, units):
            targets[word] = target
        elif covariate := find_name(bare, model.aligner.covariate_names):
            covariates[word] = covariate
        elif bare and bare != word:
            covariates[word] = bare
        else:
            raise _unknown_name(word, units, model)
    if not targets:
        raise InvalidInputError(
            "The formula uses no target.",
            "It can use: {known}.",
            code="formula_without_target",
            field="formula",
            known=listing(units) or "none",
        )
    return BoundValue(
        name=name,
        formula=value.formula,
        unit=value.unit,
        targets=targets,
        covariates=covariates,
        units={target: units[target] for target in targets.values()},
    )


def _unknown_name(word: str, values: Mapping[str, object], model: Model) -> InvalidInputError:
    return InvalidInputError(
        "The formula names {name!r}, which is no value, earlier calculated value or covariate.",
        "It can use: {known}. Write any other covariate as covariates.NAME.",
        code="formula_unknown_name",
        field="formula",
        name=word,
        known=listing([*values, *model.aligner.covariate_names]) or "none",
    )
