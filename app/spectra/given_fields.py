"""Fields that are given beside a file, in a query or on the command line."""

from collections.abc import Mapping, Sequence

import msgspec
import numpy as np

from app.errors import InvalidInputError, excerpt
from app.spectra.readers.json_body import Description, invalid_field
from app.spectra.spectrum import Spectrum
from app.text.names import name_key
from app.text.numbers import parse_number

COVARIATE_PREFIX = "covariates."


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
                f"The parameter {excerpt(name)} is unknown.",
                f"These can be given: {', '.join(names)}.",
                field=name,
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


def described(spectrum: Spectrum, description: Spectrum) -> Spectrum:
    """Given names replace a file's own. A time, unit or quantity that it states stands."""
    for name in ("axis_unit", "quantity"):
        stated, given = getattr(spectrum, name), getattr(description, name)
        if given and stated not in (None, "unspecified", given):
            raise InvalidInputError(
                f"{name} is given as {given}, but the spectrum itself says {stated}.",
                f"Leave {name} out.",
                field=name,
            )
    changes = {name: getattr(description, name) for name in Description.__struct_fields__}
    changes["measured_at"] = spectrum.measured_at or description.measured_at
    changes["covariates"] = {**spectrum.covariates, **description.covariates}
    return msgspec.structs.replace(spectrum, **{n: value for n, value in changes.items() if value})


def _number(name: str, text: str) -> float:
    if (number := parse_number(text)) is not None:
        return number
    raise InvalidInputError(
        f"{excerpt(name)} is {excerpt(text)}.", "Send a number with a decimal point.", field=name
    )


def _json_covariates(text: str) -> dict[str, float]:
    try:
        return msgspec.json.decode(text, type=dict[str, float])
    except msgspec.DecodeError as error:
        raise InvalidInputError(
            "covariates is not a JSON object of numbers.",
            "Give each by its name, as in temperature=22.5.",
            field="covariates",
        ) from error
