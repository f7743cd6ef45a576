"""Lab values as people send them, singly or in a table, checked and spelled as the model does."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, StrictFloat

from app.errors import InvalidInputError, NotFoundError, OvertoneError, TooLargeError, excerpt
from app.history.lab_checks import check_year
from app.history.lab_values import SentValue
from app.history.records import Record
from app.history.scans import records_by_id
from app.models.model import Model
from app.prediction.site import Site, find_target
from app.text.names import check_text, same_name

MAX_VALUES = 10_000


class Reference(BaseModel):
    """A lab value, for the sample `sample_id` or for that of the record `prediction_id`.

    `lot`, and `measured_at` (when it was scanned, within two hours), tell reused names apart.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)

    value: StrictFloat | str
    task: str | None = Field(None, description="A prediction_id implies it.")
    target: str | None = Field(None, description="Needed where the model has several.")
    sample_id: str | None = None
    prediction_id: str | None = None
    lot: str | None = None
    measured_at: AwareDatetime | None = None
    whole_day: bool = Field(False, description="measured_at is the start of a day, not a time.")
    instrument_id: str | None = None
    stream: str | None = Field(None, description="For a grab sample, taken at measured_at.")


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


class NamedRecords:
    """The records that lab values name, read together."""

    def __init__(self, site: Site, ids: Iterable[str | None]) -> None:
        wanted = {each.strip().lower() for each in ids if each and each.strip().isprintable()}
        with site.database.read() as connection:
            self._records = records_by_id(connection, wanted, with_spectra=False)

    def __getitem__(self, record_id: str) -> Record:
        if record := self._records.get(record_id.strip().lower()):
            return record
        raise NotFoundError(f"There is no record {excerpt(record_id)}.", field="prediction_id")


def no_task() -> InvalidInputError:
    return InvalidInputError(
        "No task is named.",
        "Give it with each value, or for all as ?task=NAME or --task NAME.",
        field="task",
    )


def located(error: OvertoneError, where: str) -> OvertoneError:
    """The error of one value among several."""
    kind = InvalidInputError if isinstance(error, NotFoundError) else type(error)
    fix = f"{error.fix} Nothing was stored.".strip()
    return kind(f"{where}: {error.cause}", fix, field=error.field)


def check_references(site: Site, references: Sequence[Located]) -> list[SentValue]:
    """All of them, or an error that names the first bad one."""
    check_count(len(references))
    records = NamedRecords(site, (each.reference.prediction_id for each in references))
    return list(_claims(site, references, records))


def check_count(count: int) -> None:
    if count > MAX_VALUES:
        raise TooLargeError(f"There are over {MAX_VALUES:,} lab values.", "Send them in parts.")


def _claims(
    site: Site, references: Sequence[Located], records: NamedRecords
) -> Iterator[SentValue]:
    load = cache(site.model)
    for each in references:
        try:
            record = _record(each.reference, records)
            task = record.model.task if record else each.reference.task
            if not task:
                raise no_task()
            model = load(task, int(record.model.version) if record else None)
            yield _claim(each.reference, record, model)
        except OvertoneError as error:
            if not each.where:
                raise
            raise located(error, each.where) from error


def _record(reference: Reference, records: NamedRecords) -> Record | None:
    if not reference.prediction_id:
        return None
    record = records[reference.prediction_id]
    for field, given, own in [
        ("task", reference.task, record.model.task),
        ("sample_id", reference.sample_id, record.sample_id),
    ]:
        if given and own and not same_name(given, own):
            raise InvalidInputError(
                f"The record {record.id} has the {field} {excerpt(own)}, not {excerpt(given)}.",
                "Check the prediction_id.",
                field=field,
            )
    return record


def _claim(reference: Reference, record: Record | None, model: Model) -> SentValue:
    target = find_target(model, reference.target)
    about = (model.identity.task, target.name, target.lab_value(reference.value))
    if record:
        return SentValue(*about, record.sample_id, prediction_id=record.id)
    sample_id, lot = (reference.sample_id or "").strip(), (reference.lot or "").strip()
    if not sample_id:
        raise InvalidInputError(
            "The value names no sample.", "Give a sample_id or a prediction_id.", field="sample_id"
        )
    check_text(sample_id, "sample_id")
    check_text(lot, "lot")
    check_year(reference.measured_at, "measured_at")
    return SentValue(*about, sample_id, lot or None, reference.measured_at)
