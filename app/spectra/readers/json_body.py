"""Spectra as JSON: one object, or `{"spectra": [...]}`."""

import re
import struct
from codecs import BOM_UTF8
from contextlib import suppress
from datetime import UTC, datetime
from typing import Annotated, Any, get_args

import msgspec
import numpy as np
from msgspec import Meta

from app.errors import InvalidInputError, TooLargeError
from app.spectra.readers.reading import MAX_OTHER_COLUMNS
from app.spectra.spectrum import MAX_POINTS, AxisUnit, Floats, Quantity, Spectrum

MAX_SPECTRA = 10_000
JSON_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?:\{|\[\s*[-\d{\[\]\"])")
# What Python and others write for numbers that JSON does not have.
NOT_A_NUMBER = re.compile(rb"-?\b(?:NaN|nan|Infinity|inf)\b")
SHAPE = 'Send {"values": [...]} or {"spectra": [{"values": [...]}, ...]}.'

Name = str | int | None
Columns = Annotated[dict[str, str], Meta(max_length=MAX_OTHER_COLUMNS)] | None


def _one_of(choices: object) -> Meta:
    return Meta(extra_json_schema={"enum": list(get_args(choices))})


class Description(msgspec.Struct, forbid_unknown_fields=True, kw_only=True, gc=False):
    """What can be said about a spectrum beside its values."""

    axis_unit: Annotated[str, _one_of(AxisUnit)] | None = None
    quantity: Annotated[str, _one_of(Quantity)] | None = None
    covariates: dict[str, float] | None = None
    sample_id: Name = None
    instrument_id: Name = None
    lot: Name = None
    measured_at: Annotated[datetime, Meta(tz=True)] | None = None
    product: Name = None
    claimed: Name = None
    stream: Name = None

    def spectrum(
        self, values: Floats, axis: Floats | None = None, columns: Columns = None
    ) -> Spectrum:
        return Spectrum(
            values,
            axis,
            None if self.axis_unit is None else _choice(self.axis_unit, AxisUnit, "axis_unit"),
            None if self.quantity is None else _choice(self.quantity, Quantity, "quantity"),
            self.covariates or {},
            None if self.sample_id is None else str(self.sample_id),
            None if self.instrument_id is None else str(self.instrument_id),
            None if self.lot is None else str(self.lot),
            None if self.measured_at is None else _in_utc(self.measured_at),
            columns or {},
            product=None if self.product is None else str(self.product),
            claimed=None if self.claimed is None else str(self.claimed),
            stream=None if self.stream is None else str(self.stream),
        )


class SpectrumBody(Description, kw_only=True, gc=False):
    """One scan. Without `axis`, `values` must have the model's length.

    `columns` are the other cells of a table's row, among which covariates are looked for.
    """

    values: list[float]
    axis: list[float] | None = None
    columns: Columns = None


class _Body(Description, kw_only=True, gc=False):
    values: list[float] | None = None
    axis: list[float] | None = None
    columns: Columns = None
    # Parsed one at a time, which keeps memory low and lets other threads run in between.
    spectra: list[msgspec.Raw] | None = None


_decode_body = msgspec.json.Decoder(_Body).decode
_decode_spectrum = msgspec.json.Decoder(SpectrumBody).decode


def is_json(content: bytes) -> bool:
    return JSON_START.match(content) is not None


def read_json(content: bytes, *, max_values: int = 100_000_000) -> list[Spectrum]:
    # Counted before parsing, since a parsed number takes up to sixteen times its text.
    if len(content) > 2 * max_values and content.count(b",") > max_values:
        raise TooLargeError(
            "The JSON holds more than {limit:,} numbers.",
            "Send it in several parts.",
            code="too_many_values",
            limit=max_values,
        )
    content = content.removeprefix(BOM_UTF8)
    try:
        return _read(content)
    except msgspec.DecodeError as error:
        # As a number out of range, the parser says in which spectrum and at which point it is.
        if (marked := NOT_A_NUMBER.sub(b"1e999", content)) != content:
            with suppress(msgspec.DecodeError, RecursionError, UnicodeDecodeError):
                _read(marked)
        cause = str(error).removeprefix("JSON is malformed: ")
        raise InvalidInputError(
            f"The body is not valid JSON: {cause}.", SHAPE, code="bad_json"
        ) from error
    except UnicodeDecodeError as error:
        raise InvalidInputError(
            "The JSON is not UTF-8 text.", "Save it as UTF-8.", code="json_not_utf8"
        ) from error
    except RecursionError as error:
        raise InvalidInputError(
            "The JSON is nested too deeply.", SHAPE, code="nested_too_deeply"
        ) from error


def spectrum_as_json(spectrum: Spectrum) -> dict[str, Any]:
    """The spectrum in the shape that `read_json` takes, without the fields that it lacks."""
    fields = {name: getattr(spectrum, name) for name in Description.__struct_fields__}
    arrays = {"values": spectrum.values, "axis": spectrum.axis}
    return {
        **{name: array.tolist() for name, array in arrays.items() if array is not None},
        **msgspec.to_builtins({name: value for name, value in fields.items() if value}),
    }


def invalid_field(error: msgspec.ValidationError, prefix: str = "") -> InvalidInputError:
    """msgspec's complaint as ours: short, and with the field's whole path."""
    cause, _, path = str(error).partition(" - at `$")
    if named := re.fullmatch(r"Object (?:contains|missing) \w+ field `(.*)`", cause, re.DOTALL):
        path = f"{path.rstrip('`')}.{named[1][:60]}"
    field = f"{prefix}{path.rstrip('`')[:100]}".lstrip(".") or None
    if cause.startswith("Object contains"):
        fields = ", ".join(SpectrumBody.__struct_fields__)
        return InvalidInputError(
            "The field {field!r} is unknown.",
            "A spectrum has {known}.",
            code="unknown_field",
            field=field,
            known=fields,
        )
    if cause == "Number out of range":
        return InvalidInputError(
            "{field} is NaN or infinite.",
            "Send finite numbers.",
            code="unusable_value",
            field=field,
        )
    is_time = "measured_at" in path
    fix = "Write times with their zone, as in 2027-01-02T08:30:00Z." if is_time else SHAPE
    return InvalidInputError(
        f"{field or 'The body'}: {cause[:120]}.", fix, code="bad_field", field=field
    )


def _read(content: bytes) -> list[Spectrum]:
    try:
        body = _decode_body(content)
    except msgspec.ValidationError as error:
        raise invalid_field(error) from error
    if body.spectra is None:
        if body.values is None:
            raise InvalidInputError(
                "The body has no values.", SHAPE, code="no_values", field="values"
            )
        return [body.spectrum(_array(body.values, "values"), _axis(body.axis), body.columns)]
    if beside := [f for f in SpectrumBody.__struct_fields__ if getattr(body, f) is not None]:
        raise InvalidInputError(
            "{name} stands beside spectra.",
            "Put it inside each spectrum.",
            code="field_beside_spectra",
            field=beside[0],
            name=beside[0],
        )
    if not body.spectra:
        raise InvalidInputError(
            "The list of spectra is empty.", SHAPE, code="no_spectra_listed", field="spectra"
        )
    if len(body.spectra) > MAX_SPECTRA:
        raise TooLargeError(
            "There are {count:,} spectra.",
            "Send at most {limit:,} at a time.",
            code="too_many_spectra",
            field="spectra",
            count=len(body.spectra),
            limit=MAX_SPECTRA,
        )
    return [_listed(raw, index, len(body.spectra)) for index, raw in enumerate(body.spectra)]


def _listed(raw: msgspec.Raw, index: int, count: int) -> Spectrum:
    try:
        body = _decode_spectrum(raw)
        return body.spectrum(_array(body.values, "values"), _axis(body.axis), body.columns)
    except msgspec.ValidationError as error:
        raise invalid_field(error, f"spectra[{index}]") from error
    except (InvalidInputError, TooLargeError) as error:
        raise error.in_spectrum(index, count) from error


def _axis(numbers: list[float] | None) -> Floats | None:
    return None if numbers is None else _array(numbers, "axis")


def _array(numbers: list[float], field: str) -> Floats:
    if len(numbers) > MAX_POINTS:
        raise TooLargeError(
            "{field} has {count:,} points.",
            "Send at most {limit:,}.",
            code="too_many_points",
            field=field,
            count=len(numbers),
            limit=MAX_POINTS,
        )
    # Three times quicker than np.array on a list.
    return np.frombuffer(struct.Struct(f"{len(numbers)}d").pack(*numbers))


def _choice(text: str, choices: object, field: str) -> Any:
    if (choice := text.strip().lower()) in get_args(choices):
        return choice
    raise InvalidInputError(
        "{field} is {text!r}.",
        "Use one of: {choices}.",
        code="bad_choice",
        field=field,
        text=text,
        choices=", ".join(get_args(choices)),
    )


def _in_utc(moment: datetime) -> datetime:
    if not 1900 < moment.year < 3000:
        raise InvalidInputError(
            "measured_at is in the year {year}.",
            "Check the instrument's clock.",
            code="bad_year",
            field="measured_at",
            year=moment.year,
        )
    return moment.astimezone(UTC)
