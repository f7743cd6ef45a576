"""The specifications of a task and of its products."""

from collections.abc import Callable, Iterable
from datetime import datetime
from typing import TypeVar

from pydantic import BaseModel
from sqlalchemy import Connection

from app.errors import ConflictError, InvalidInputError, NotFoundError
from app.history.audit import Author, advance_revision
from app.history.settings import (
    Setting,
    Slot,
    current_setting,
    current_settings,
    save_setting,
    setting_version,
)
from app.models.model import Model
from app.models.targets import Limits, Target, ValueTarget
from app.prediction.calculated import CALCULATED, NO_CALCULATIONS, Calculations
from app.prediction.site import Site
from app.prediction.specification import SPECIFICATION, Specification, StoredSpecification
from app.text.lab_values import class_label
from app.text.names import check_text, did_you_mean, find_name, listing, name_key

Given = TypeVar("Given")


class SpecificationInForce(BaseModel):
    """`specification` is null where none is set. `bias_version` is the model that a bias is for."""

    task: str
    product: str | None = None
    version: int | None = None
    created_at: datetime | None = None
    specification: Specification | None = None
    units: dict[str, str] = {}
    bias_version: int | None = None


class Products(BaseModel):
    items: list[SpecificationInForce]


def get_specification(
    connection: Connection, task: str, version: int | None = None, *, product: str | None = None
) -> SpecificationInForce:
    """The one in force for a product or for the task itself, or any by its version."""
    if version is None:
        setting = current_setting(connection, _slot(task, product))
        return _in_force(setting) if setting else SpecificationInForce(task=task, product=product)
    if setting := setting_version(connection, SPECIFICATION, task, version):
        return _in_force(setting)
    raise NotFoundError(
        "{task!r} has no specification {version}.",
        code="unknown_specification",
        field="version",
        task=task,
        version=version,
    )


def list_products(connection: Connection, task: str) -> Products:
    settings = current_settings(connection, kind=SPECIFICATION, task=task)
    return Products(items=[_in_force(each) for each in settings if each.name])


def set_specification(
    site: Site,
    author: Author,
    task: str,
    specification: Specification | None,
    *,
    product: str | None = None,
    based_on: int | None = None,
) -> SpecificationInForce:
    """None withdraws it. Results already given keep their verdicts."""
    model, slot = site.model(task), _slot(task, product)
    with site.database.write() as connection:
        advance_revision(connection)  # So that no calculated value is withdrawn meanwhile.
        body = None
        if specification is not None:
            targets = [*calculated_targets(connection, model), *model.manifest.targets]
            body = _as_stored(_for_model(specification, model, targets, product))
        elif not based_on and current_setting(connection, slot) is None:
            raise NotFoundError(
                "{name!r} has no specification to withdraw.",
                code="no_specification",
                name=product or task,
            )
        version = save_setting(connection, author, slot, body, based_on=based_on)
        found = get_specification(connection, task, version)
    return found.model_copy(update={"product": found.product or product})


def get_calculations(connection: Connection, task: str) -> Calculations:
    setting = current_setting(connection, Slot(CALCULATED, task))
    return Calculations.model_validate(setting.body) if setting else NO_CALCULATIONS


def calculated_targets(connection: Connection, model: Model) -> list[ValueTarget]:
    """The task's calculated values, as targets."""
    return get_calculations(connection, model.identity.task).as_targets(model.manifest)


def stored_specifications(connection: Connection, task: str) -> list[StoredSpecification]:
    """All that are in force: the task's own, and its products'."""
    settings = current_settings(connection, kind=SPECIFICATION, task=task)
    return [StoredSpecification.model_validate(each.body) for each in settings]


def needed_targets(connection: Connection, task: str) -> list[str]:
    """The model's targets that a specification or a calculated value names."""
    calculated = get_calculations(connection, task).values
    names = [name for each in calculated for name in each.units]
    for specification in stored_specifications(connection, task):
        names += [*specification.targets, *specification.bias]
    return sorted(set(names).difference(each.name for each in calculated))


def is_stated_in_settings(connection: Connection, task: str, target: str) -> bool:
    return target in needed_targets(connection, task)


def restate_settings(
    connection: Connection, author: Author, task: str, target: str, factor: float, unit: str | None
) -> None:
    """Multiply every limit and bias of a target by `factor`, since it is now given in `unit`."""
    if users := [e.name for e in get_calculations(connection, task).values if target in e.units]:
        raise ConflictError(
            "The formula of {name!r} uses {target!r}, whose unit would change.",
            "Withdraw the calculated value first, and set it again in the new unit.",
            code="formula_uses_target",
            name=users[0],
            target=target,
        )
    for old in stored_specifications(connection, task):
        if target not in old.limits and target not in old.bias:
            continue
        limits, bias = dict(old.limits), dict(old.bias)
        if target in limits:
            ends = limits[target].model_dump(exclude_none=True)
            limits[target] = Limits(**{end: _times(each, factor) for end, each in ends.items()})
        if target in bias:
            bias[target] = _times(bias[target], factor)
        units = {name: each for name, each in {**old.units, target: unit}.items() if each}
        new = old.model_copy(update={"limits": limits, "bias": bias, "units": units})
        save_setting(connection, author, _slot(task, old.product), _as_stored(new))


def spelled(name: str, known: Iterable[str], field: str) -> str:
    """The known spelling of a name that is given for a setting's `field`."""
    names = list(known)
    if (found := find_name(name, names) or find_name(class_label(name), names)) is None:
        raise InvalidInputError(
            "{name!r} is not one of: {known}.",
            "{suggestion}",
            code="unknown_name",
            field=field,
            name=name,
            known=listing(names) or "none",
            suggestion=did_you_mean(name, names),
        )
    return found


def by_spelled_name(
    given: Iterable[tuple[str, Given]], spell: Callable[[str], str], field: str
) -> dict[str, Given]:
    """The `given` values by their names as `spell` spells them. Raises if two are one name."""
    found: dict[str, Given] = {}
    for name, value in given:
        if (key := spell(name)) in found:
            raise InvalidInputError(
                "{name!r} is specified twice.",
                "Name each once.",
                code="specified_twice",
                field=field,
                name=key,
            )
        found[key] = value
    return found


def _slot(task: str, product: str | None) -> Slot:
    if product is None:
        return Slot(SPECIFICATION, task)
    check_text(product, "product")
    if not (key := name_key(product)):
        raise InvalidInputError(
            "The product's name is empty.",
            "Leave it out for the task's own specification.",
            code="empty_product",
            field="product",
        )
    return Slot(SPECIFICATION, task, key)


def _in_force(setting: Setting) -> SpecificationInForce:
    stored = StoredSpecification.model_validate(setting.body) if setting.body else None
    return SpecificationInForce(
        task=setting.task,
        version=setting.version,
        created_at=setting.created_at,
        specification=stored,
        **stored.model_dump(include={"product", "units", "bias_version"}) if stored else {},
    )


def _as_stored(specification: StoredSpecification) -> dict[str, object]:
    body = specification.model_dump(mode="json")
    return {name: part for name, part in body.items() if part or name in ("limits", "classes")}


def _times(number: float, factor: float) -> float:
    return float(f"{number * factor:.12g}")  # 3.9 times 10 is 39, not 39.00000000000001.


def _for_model(
    specification: Specification, model: Model, targets: Iterable[Target], product: str | None
) -> StoredSpecification:
    """With targets and classes spelled as the model spells them."""
    by_name = {target.name: target for target in targets}

    def value(name: str) -> str:
        target = by_name[_target_name(model, name, by_name)]
        if not isinstance(target, ValueTarget):
            raise InvalidInputError(
                "{target} is a class, so it takes no numbers.",
                "Its classes are: {classes}.",
                code="target_is_class",
                field="target",
                target=target.name,
                classes=listing(target.classes),
            )
        return target.name

    limits = by_spelled_name(specification.limits.items(), value, "target")
    bias = by_spelled_name(specification.bias.items(), value, "bias")
    _check_bias(bias, model, product)
    classes = by_spelled_name(
        specification.classes.items(), lambda name: _target_name(model, name, by_name), "target"
    )
    return StoredSpecification(
        limits=limits,
        classes={name: _allowed(by_name[name], labels) for name, labels in classes.items()},
        shares=by_spelled_name(
            specification.shares.items(), lambda c: _cube_class(model, c), "shares"
        ),
        bias=bias,
        product=product and product.strip(),
        units={name: unit for name in (*limits, *bias) if (unit := by_name[name].unit)},
        bias_version=int(model.identity.version) if bias else None,
        bias_sha256=model.identity.sha256 if bias else None,
    )


def _target_name(model: Model, name: str, known: Iterable[str]) -> str:
    if (found := find_name(name, known)) is None:
        raise InvalidInputError(
            "{model} has no target {name!r}.",
            "Its targets are: {targets}.",
            code="unknown_target",
            field="target",
            model=model.name,
            name=name,
            targets=", ".join(known),
        )
    return found


def _allowed(target: Target, labels: list[str]) -> list[str]:
    if isinstance(target, ValueTarget):
        raise InvalidInputError(
            "{target} is a value, so it has no classes.",
            "Give it limits.",
            code="target_is_value",
            field="classes",
            target=target.name,
        )
    for label in labels:
        if find_name(class_label(label), target.classes) is None:
            raise InvalidInputError(
                "{target} has no class {label!r}.",
                "Its classes are: {classes}.",
                code="unknown_class",
                field="classes",
                target=target.name,
                label=label,
                classes=listing(target.classes),
            )
    return list(dict.fromkeys(target.lab_value(label) for label in labels))


def _cube_class(model: Model, name: str) -> str:
    classes = [label for target in model.manifest.class_targets for label in target.classes]
    found = spelled(name, classes, "shares")
    if classes.count(found) > 1:
        raise InvalidInputError(
            "Several targets have a class {name!r}, so its share cannot be limited.",
            code="ambiguous_class",
            field="shares",
            name=found,
        )
    return found


def _check_bias(bias: dict[str, float], model: Model, product: str | None) -> None:
    if bias and product is None:
        raise InvalidInputError(
            "Only a product can have a bias.",
            "Name the product. An instrument's bias is a correction.",
            code="bias_without_product",
            field="bias",
        )
    spans = {target.name: target.span for target in model.manifest.value_targets}
    for name, added in bias.items():
        if name not in spans:
            raise InvalidInputError(
                "{name!r} is calculated, so it takes no bias.",
                "Give the bias to the targets in its formula.",
                code="bias_on_calculated",
                field="bias",
                name=name,
            )
        if abs(added) > spans[name]:
            raise InvalidInputError(
                "The bias of {name!r}, {bias:g}, is larger than its whole calibrated range.",
                "Check its unit, or train on this product's samples.",
                code="bias_too_large",
                field="bias",
                name=name,
                bias=added,
            )
