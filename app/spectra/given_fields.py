"""Fields that are given beside a file, in a query or on the command line."""

import math
from collections.abc import Mapping, Sequence
from typing import Literal, TypeVar, get_args

import msgspec
import numpy as np

from app.errors import InvalidInputError
from app.spectra.readers.json_body import Description, invalid_field
from app.spectra.readers.scan_names import is_named_after_file
from app.spectra.spectrum import NAME_FIELDS, Spectrum
from app.text.headers import headers_of
from app.text.lab_values import lab_number
from app.text.names import name_key, same_name
from app.text.numbers import parse_number

COVARIATE_PREFIX = "covariates."

# What holds when a given field contradicts the file's own: neither, the given one, or the file's.
OnConflict = Literal["refuse", "given", "file"]
USUAL_WINNERS: dict[str, OnConflict] = {
    "sample_id": "given",
    "instrument_id": "given",
    "lot": "given",
    "measured_at": "file",
}

Value = TypeVar("Value")


class ConflictRules(msgspec.Struct, frozen=True):
    """A field's own rule comes first, then the `general` one, then `USUAL_WINNERS`."""

    general: OnConflict | None = None
    by_field: Mapping[str, OnConflict | None] = {}

    def winner(self, field: str) -> OnConflict | None:
        return self.by_field.get(field) or self.general or USUAL_WINNERS.get(field)


USUAL_RULES = ConflictRules()


def parse_description(fields: Mapping[str, str], covariate_names: Sequence[str]) -> Spectrum:
    """A spectrum without values that holds `fields`. A covariate goes by its name."""
    known = set(map(name_key, covariate_names))
    given: dict[str, object] = {}
    covariates: dict[str, float] = {}
    for name, text in fields.items():
        if name.startswith(COVARIATE_PREFIX) or name_key(name) in known:
            covariates[name.removeprefix(COVARIATE_PREFIX)] = _number(name, text)
        elif name == "covariates":
            covariates |= _json_covariates(text)
        elif name in Description.__struct_fields__:
            # An unescaped + in a query arrives as a space.
            given[name] = (
                text.replace(" 0", "+0") if name == "measured_at" and "T" in text else text
            )
        else:
            names = [*Description.__struct_fields__, *covariate_names]
            raise InvalidInputError(
                "The parameter {name!r} is unknown.",
                "These can be given: {known}.",
                code="unknown_parameter",
                field=name,
                name=name,
                known=", ".join(names),
            )
    try:
        description = msgspec.convert({**given, "covariates": covariates}, Description)
    except msgspec.ValidationError as error:
        raise invalid_field(error) from error
    return description.spectrum(np.empty(0))


def given_fields(covariates: Sequence[str] | None, **options: str | None) -> dict[str, str]:
    """A command's options, and its `NAME=NUMBER` covariates, as the fields of a query."""
    pairs = (f"{COVARIATE_PREFIX}{each}".partition("=")[::2] for each in covariates or ())
    return {name: value for name, value in options.items() if value} | dict(pairs)


def parse_on_conflict(text: str | None) -> OnConflict | None:
    choices: dict[str | None, OnConflict] = {each: each for each in get_args(OnConflict)}
    if text is not None and text not in choices:
        raise InvalidInputError(
            "on_conflict is {text!r}.",
            "Use refuse, given or file.",
            code="bad_on_conflict",
            field="on_conflict",
            text=text,
        )
    return choices.get(text)


def take_conflict_rules(fields: dict[str, str]) -> ConflictRules:
    """Remove `on_conflict` and each `on_conflict.FIELD` from a query's fields."""
    own = [name for name in fields if name.startswith("on_conflict.")]
    return ConflictRules(
        parse_on_conflict(fields.pop("on_conflict", None)),
        {name.partition(".")[2]: parse_on_conflict(fields.pop(name)) for name in own},
    )


def check_one_name(spectra: Sequence[Spectrum], name: str | None, rules: ConflictRules) -> None:
    """Under `refuse`, raise if a given name would make one sample of scans that did not say so."""
    if (
        name
        and len(spectra) > 1
        and rules.winner("sample_id") == "refuse"
        and not all(same_name(each.sample_id or "", name) for each in spectra)
    ):
        raise InvalidInputError(
            "The name {given!r} would make one sample of {count:,} scans.",
            "Leave it out, or send on_conflict.sample_id=given.",
            code="one_name_for_several",
            field="sample_id",
            given=name,
            count=len(spectra),
        )


def described(
    spectrum: Spectrum, description: Spectrum, rules: ConflictRules = USUAL_RULES
) -> Spectrum:
    """`spectrum` with the fields of `description`.

    A unit or quantity that the file states is never overruled.
    """
    for name in ("axis_unit", "quantity"):
        stated, given = getattr(spectrum, name), getattr(description, name)
        if given and stated not in (None, "unspecified", given):
            raise InvalidInputError(
                "{name} is given as {given}, but the spectrum itself says {own}.",
                "Leave {name} out.",
                code="given_contradicts_scale",
                field=name,
                name=name,
                given=given,
                own=stated,
            )
    changes = {name: getattr(description, name) for name in Description.__struct_fields__}
    for name in (*NAME_FIELDS, "measured_at"):
        own, given = getattr(spectrum, name), changes[name]
        if not own or not given or (name == "sample_id" and is_named_after_file(spectrum)):
            continue
        if not (own == given if name == "measured_at" else same_name(own, given)):
            changes[name] = _settle(name, own, given, rules)
    changes["covariates"] = _covariates(spectrum, description.covariates, rules)
    return msgspec.structs.replace(spectrum, **{n: value for n, value in changes.items() if value})


def _covariates(
    spectrum: Spectrum, given: Mapping[str, float], rules: ConflictRules
) -> dict[str, float]:
    """A file's own covariate may be in a column, under any spelling of its name."""
    stated: dict[str, str | float] = {**spectrum.columns, **spectrum.covariates}
    covariates = dict(spectrum.covariates)
    for name, value in given.items():
        for header in headers_of(name, stated):
            covariates.pop(header, None)
            if (own := lab_number(stated[header])) is not None and not math.isclose(own, value):
                value = _settle(f"{COVARIATE_PREFIX}{name}", own, value, rules)
        covariates[name] = value
    return covariates


def _settle(field: str, own: Value, given: Value, rules: ConflictRules) -> Value:
    if (winner := rules.winner(field)) in ("given", "file"):
        return given if winner == "given" else own
    name = field.removeprefix(COVARIATE_PREFIX)
    raise InvalidInputError(
        "{name!r} is given as {given!r}, but the file says {own!r}.",
        "Leave it out, or correct the file.",
        code="given_contradicts_file",
        field=field,
        name=name,
        given=given,
        own=own,
    )


def _number(name: str, text: str) -> float:
    if (number := parse_number(text)) is not None:
        return number
    raise InvalidInputError(
        "{name!r} is {text!r}.",
        "Send a number with a decimal point.",
        code="bad_covariate",
        field=name,
        name=name,
        text=text,
    )


def _json_covariates(text: str) -> dict[str, float]:
    try:
        return msgspec.json.decode(text, type=dict[str, float])
    except msgspec.DecodeError as error:
        raise InvalidInputError(
            "covariates is not a JSON object of numbers.",
            "Give each by its name, as in temperature=22.5.",
            code="bad_covariates",
            field="covariates",
        ) from error
