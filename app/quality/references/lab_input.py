"""Lab values as people send them, singly or in a table, checked and spelled as the model does."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache, partial

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, StrictFloat

from app.errors import InvalidInputError, NotFoundError, OvertoneError, TooLargeError, excerpt
from app.history.lab_checks import check_year
from app.history.lab_values import SentValue
from app.history.records import Record
from app.history.scans import records_by_id
from app.models.targets import Target, ValueTarget
from app.prediction.site import Site
from app.quality.monitoring_settings import find_any_target
from app.text.lab_values import is_blank_code, is_limit, lab_number, why_no_number
from app.text.names import check_text
from app.text.sample_names import scans_meant

MAX_VALUES = 10_000


class Reference(BaseModel):
    """A lab value, for the sample `sample_id` or for that of the record `prediction_id`.

    `lot`, `instrument_id` and `measured_at` (when it was scanned, within two hours) tell reused
    names apart.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)

    value: StrictFloat | str
    task: str | None = Field(default=None, description="A prediction_id implies it.")
    target: str | None = Field(default=None, description="Needed where the model has several.")
    sample_id: str | None = None
    prediction_id: str | None = None
    lot: str | None = None
    measured_at: AwareDatetime | None = None
    whole_day: bool = Field(
        default=False, description="measured_at is the start of a day, not a time."
    )
    instrument_id: str | None = None
    stream: str | None = Field(default=None, description="For a grab sample, taken at measured_at.")


@dataclass(frozen=True)
class Located:
    """`where` starts a message about it, as in "Row 7"."""

    where: str
    reference: Reference
    row: int | None = None


@dataclass(frozen=True)
class Skipped:
    """A row, cell or sheet that gave no lab value, and a sentence that says why."""

    where: str
    row: int | None
    cause: str


@dataclass(frozen=True)
class Checked:
    """`doubts` says, for each value that is to be held for confirmation, why."""

    values: list[SentValue] = field(default_factory=list)
    doubts: dict[SentValue, str] = field(default_factory=dict)
    skipped: list[Skipped] = field(default_factory=list)


class NamedRecords:
    """The records that lab values name, read together."""

    def __init__(self, site: Site, ids: Iterable[str | None]) -> None:
        wanted = {each.strip().lower() for each in ids if each and each.strip().isprintable()}
        with site.database.read() as connection:
            self._records = records_by_id(connection, wanted, with_spectra=False)

    def __getitem__(self, record_id: str) -> Record:
        if record := self._records.get(record_id.strip().lower()):
            return record
        raise NotFoundError(
            "There is no record {id!r}.", code="no_record", field="prediction_id", id=record_id
        )


def no_task() -> InvalidInputError:
    return InvalidInputError(
        "No task is named.",
        "Give it with each value, or for all as ?task=NAME or --task NAME.",
        code="lab_value_without_task",
        field="task",
    )


def located(error: OvertoneError, where: str) -> OvertoneError:
    """The error of one value among several."""
    placed = error.within("{where}: {cause}", where=where)
    kind = InvalidInputError if isinstance(error, NotFoundError) else type(error)
    refusal = kind(placed.cause, f"{error.fix} Nothing was stored.".strip(), field=error.field)
    refusal.code, refusal.parameters = placed.code, placed.parameters
    return refusal


def check_count(count: int) -> None:
    if count > MAX_VALUES:
        raise TooLargeError(
            "There are over {limit:,} lab values.",
            "Send them in parts.",
            code="too_many_lab_values",
            limit=MAX_VALUES,
        )


def check_references(site: Site, references: Sequence[Located]) -> Checked:
    """Every value as it is to be stored, or skipped. Raises for the first bad one."""
    check_count(len(references))
    records = NamedRecords(site, (each.reference.prediction_id for each in references))
    target_of = cache(partial(lab_target, site))
    checked = Checked()
    for each in references:
        try:
            reference, record = each.reference, _record(each.reference, records)
            if not (task := record.model.task if record else reference.task):
                raise no_task()
            target = target_of(task, reference.target, record and int(record.model.version))
            if cause := _why_skipped(each, target):
                checked.skipped.append(Skipped(each.where, each.row, cause))
                continue
            value = _sent_value(reference, record, task, target)
        except OvertoneError as error:
            if not each.where:
                raise
            raise located(error, each.where) from error
        checked.values.append(value)
        if doubt := why_impossible(target, value.value):
            checked.doubts[value] = doubt
    return checked


def lab_target(site: Site, task: str, name: str | None, version: int | None) -> Target:
    """The serving version's target, in whose unit lab values are; failing that, `version`'s."""
    model = site.model(task)
    with site.database.read() as connection:
        try:
            return find_any_target(connection, model, name)
        except InvalidInputError:
            if version is None:
                raise
            return find_any_target(connection, site.model(task, version), name)


def why_impossible(target: Target, value: float | str) -> str | None:
    """A sentence for a number that looks like a slip of sign, unit or decimal point.

    A sample can be far outside the calibration, so only a value several times too large or too
    small is doubted.
    """
    if not isinstance(target, ValueTarget) or isinstance(value, str):
        return None
    low, high, span = target.low, target.high, target.span
    most, least = max(high + 3 * span, 2 * high), min(low - 3 * span, 2 * low)
    if low >= 0:
        least = low / 5 if low > span / 2 else 0
    if target.unit == "%" and high <= 100:
        most = min(most, max(100, high + span))
    if least <= value <= most:
        return None
    return (
        f"{value:.10g} is hardly possible for {target.name}, which is calibrated from {low:.4g} to "
        f"{high:.4g}. Confirm, amend or withdraw it."
    )


def _why_skipped(located: Located, target: Target) -> str | None:
    given, name = located.reference.value, target.name
    if not isinstance(target, ValueTarget):
        return None
    if (number := lab_number(given)) is not None:
        is_code = is_blank_code(number, target.low, target.high)
        return f"{number:g} is taken as the code for no value of {name}." if is_code else None
    # In a table such a cell is one among many. Sent by itself, it is an error.
    if located.row is None or not isinstance(given, str) or not why_no_number(given):
        return None
    if is_limit(given):
        return f"{excerpt(given)} is a limit, not a measured value of {name}."
    return f"{excerpt(given)} says that there is no value of {name}."


def _record(reference: Reference, records: NamedRecords) -> Record | None:
    if not reference.prediction_id:
        return None
    record = records[reference.prediction_id]
    for name, given, own in [
        ("task", reference.task, record.model.task),
        ("sample_id", reference.sample_id, record.sample_id),
    ]:
        if given and own and not scans_meant(given, [own]):
            raise InvalidInputError(
                "The record {id} has the {field} {own!r}, not {given!r}.",
                "Check the prediction_id.",
                code="lab_value_contradicts_record",
                field=name,
                id=record.id,
                own=own,
                given=given,
            )
    return record


def _sent_value(
    reference: Reference, record: Record | None, task: str, target: Target
) -> SentValue:
    value = target.lab_value(reference.value)
    if record:
        return SentValue(task, target.name, value, record.sample_id, prediction_id=record.id)
    names: dict[str, str | None] = {}
    for name in ("sample_id", "lot", "instrument_id", "stream"):
        if text := (getattr(reference, name) or "").strip():
            check_text(text, name)
        names[name] = text or None
    when = reference.measured_at
    check_year(when, "measured_at")
    if names["stream"] and (when is None or reference.whole_day):
        raise InvalidInputError(
            "The value is for a stream, but does not say at what time its sample was taken.",
            "Give measured_at, with the time of day.",
            code="grab_sample_without_time",
            field="measured_at",
        )
    if not (names["sample_id"] or names["stream"]):
        raise InvalidInputError(
            "The value names no sample.",
            "Give a sample_id or a prediction_id.",
            code="lab_value_without_sample",
            field="sample_id",
        )
    whole_day = reference.whole_day and when is not None
    return SentValue(
        task, target.name, value, measured_at=when, whole_day=whole_day, prediction_id=None, **names
    )
