"""Corrections for further instruments, or for one that has drifted."""

from typing import Annotated

from fastapi import APIRouter, Query, Request
from fastapi.concurrency import run_in_threadpool
from pydantic import AwareDatetime, Field

from app.api.changes import SettingChange, VersionNumber, example
from app.api.dependencies import MAX_VERSION, Admin, Reader, TaskName, TheService, Version
from app.api.measurements import MAX_VALUES
from app.api.uploads import is_multipart, uploaded_files
from app.errors import InvalidInputError
from app.history.audit import Author
from app.quality.corrections import decisions
from app.quality.corrections.advice import Advice, advise
from app.quality.corrections.decisions import list_corrections, withdraw_correction
from app.quality.corrections.deriving import MAX_LAB_SAMPLES, LabChoice, recorded_pairs
from app.quality.corrections.slope_bias import MIN_SAMPLES
from app.quality.corrections.summaries import Corrections
from app.quality.corrections.transfer import MAX_SCANS
from app.spectra.readers import read_spectra
from app.text.names import MAX_NAME_LENGTH

router = APIRouter(prefix="/api/v1/tasks/{task}/corrections", tags=["corrections"])

InstrumentId = Annotated[
    str, Field(max_length=MAX_NAME_LENGTH, description="Empty for spectra that name none.")
]
AlarmId = Annotated[int, Field(ge=1, le=2**63 - 1)]
SampleCount = Annotated[int, Field(ge=MIN_SAMPLES, le=MAX_LAB_SAMPLES)]
FILES = {"type": "array", "items": {"type": "string", "format": "binary"}, "maxItems": 2}
TWO_FILES = {
    "required": True,
    "content": {
        "multipart/form-data": {"schema": {"type": "object", "properties": {"file": FILES}}}
    },
}


class ForInstrument(SettingChange):
    """`version` is that of a model other than the serving one."""

    model_config = example(instrument_id="line-1", reason="The model was trained on it.")

    instrument_id: InstrumentId
    version: VersionNumber | None = None


class NewTransfer(ForInstrument):
    """The samples are found in history by `sample_ids`, or as the whole of a `lot`."""

    model_config = example(
        instrument_id="line-2", reference_instrument_id="line-1", lot="transfer", reason="New line."
    )

    reference_instrument_id: InstrumentId
    sample_ids: list[str] = Field(default=[], max_length=MAX_SCANS)
    lot: str | None = None


class NewAdjustment(ForInstrument):
    """Fitted to the latest `samples` lab values (20) of scans measured from `since` on.

    With an `alarm`, they are those since its onset.
    """

    model_config = example(instrument_id="line-1", samples=20, reason="The lamp was changed.")

    targets: list[str] = Field(default=[], max_length=200)
    since: AwareDatetime | None = None
    samples: SampleCount | None = None
    alarm: AlarmId | None = None


class Retirement(SettingChange):
    model_config = example(instrument_id="line-2", reason="It has been sold.")

    instrument_id: InstrumentId


class Withdrawal(ForInstrument):
    model_config = example(instrument_id="line-2", reason="It was derived from the wrong lot.")

    all_versions: bool = False


@router.get("")
def read_corrections(
    task: TaskName, service: TheService, caller: Reader, version: Version = None
) -> Corrections:
    return list_corrections(service, service.model(task, version))


@router.get("/advice")
def read_advice(
    task: TaskName,
    service: TheService,
    caller: Reader,
    alarm: AlarmId | None = None,
    instrument_id: InstrumentId | None = None,
    since: Annotated[AwareDatetime | None, Query(description="Measured at or after.")] = None,
    samples: SampleCount | None = None,
) -> Advice:
    """Cross-validate doing nothing, a bias, a slope and bias, and extending; recommend one.

    The lab values are those since an `alarm`'s onset, or an instrument's latest.
    """
    return advise(service, task, LabChoice(instrument_id, (), since, samples, alarm))


@router.post("/transfer")
def transfer_from_history(
    task: TaskName, body: NewTransfer, service: TheService, caller: Admin
) -> Corrections:
    """From 10 to 20 samples that both instruments have scanned, whatever their status was."""
    instruments = (body.reference_instrument_id, body.instrument_id)
    scans = recorded_pairs(service, task, *instruments, body.sample_ids, body.lot)
    return decisions.add_transfer(
        service,
        body.by(caller),
        task,
        scans,
        instrument_id=body.instrument_id,
        reference_id=body.reference_instrument_id,
        version=body.version,
        based_on=body.based_on,
    )


@router.post("/transfer-files", openapi_extra={"requestBody": TWO_FILES})
async def transfer_from_files(
    task: TaskName,
    request: Request,
    service: TheService,
    caller: Admin,
    instrument_id: str,
    reference_instrument_id: str,
    reason: str,
    version: Version = None,
    based_on: Annotated[int | None, Query(ge=0, le=MAX_VERSION)] = None,
) -> Corrections:
    """Two parts named `file`: the reference instrument's scans, then the other's."""
    author = Author(caller.name, reason)
    files = await uploaded_files(request) if is_multipart(request) else []
    if len(files) != 2:
        raise InvalidInputError(
            "A transfer needs two files, not {count}.",
            "Send the reference instrument's scans, then the other's, as parts named file.",
            code="transfer_needs_two_files",
            field="file",
            count=len(files),
        )

    def derive() -> Corrections:
        reference, instrument = (read_spectra(*file, max_values=MAX_VALUES) for file in files)
        return decisions.add_transfer(
            service,
            author,
            task,
            (reference, instrument),
            instrument_id=instrument_id,
            reference_id=reference_instrument_id,
            version=version,
            based_on=based_on,
        )

    return await run_in_threadpool(derive)


@router.post("/slope-bias")
def adjust(task: TaskName, body: NewAdjustment, service: TheService, caller: Admin) -> Corrections:
    """A bias from lab values, and a slope where they clearly show one. Any transfer stays.

    It is refused if cross-validation shows no gain.
    """
    return decisions.add_adjustment(
        service,
        body.by(caller),
        task,
        body.instrument_id,
        targets=body.targets,
        since=body.since,
        samples=body.samples,
        alarm=body.alarm,
        version=body.version,
        based_on=body.based_on,
    )


@router.post("/register")
def register(
    task: TaskName, body: ForInstrument, service: TheService, caller: Admin
) -> Corrections:
    """Say that the model suits this instrument as it is. This replaces any correction."""
    return decisions.register(
        service, body.by(caller), task, body.instrument_id, body.version, based_on=body.based_on
    )


@router.post("/retire")
def retire(task: TaskName, body: Retirement, service: TheService, caller: Admin) -> Corrections:
    """Take an instrument out of use: its corrections go, and its results are `suspect` at best."""
    return decisions.retire(
        service, body.by(caller), task, body.instrument_id, based_on=body.based_on
    )


@router.post("/withdraw")
def withdraw(task: TaskName, body: Withdrawal, service: TheService, caller: Admin) -> Corrections:
    """Take back an instrument's decision. While another has one, it is then `suspect` at best."""
    return withdraw_correction(
        service,
        body.by(caller),
        task,
        body.instrument_id,
        body.version,
        all_versions=body.all_versions,
        based_on=body.based_on,
    )
