"""The corrections in force: listing, saving and withdrawing them."""

from collections.abc import Mapping
from datetime import datetime

from pydantic import BaseModel, Field, JsonValue
from sqlalchemy import Connection

from app.errors import ConflictError, NotFoundError, excerpt
from app.history.audit import Author, advance_revision
from app.history.scans import recorded_instruments
from app.history.settings import Body, Setting, Slot, current_settings, save_setting
from app.models.model import Model
from app.prediction.correction import Adjustment, Correction, TransferError
from app.prediction.rules import Versioned
from app.prediction.site import Site, version_of
from app.text.names import check_text

KIND = "correction"
ByInstrument = dict[str, Versioned[Correction]]


class TransferSummary(BaseModel):
    """`left_out` names pairs that were not the same material. `allowances` stretch the checks."""

    samples: int
    left_out: list[str]
    errors: dict[str, TransferError]
    allowances: dict[str, float]


class CorrectionSummary(BaseModel):
    """With no transfer and no adjustments, the instrument is known to need none."""

    instrument_id: str
    version: int
    model: str = Field(description="The version of the model that it belongs to.")
    created_at: datetime | None
    reference_instrument_id: str | None
    transfer: TransferSummary | None
    adjustments: dict[str, Adjustment]


class Corrections(BaseModel):
    """Those of one model. `unknown_instruments` have scanned, and are now `suspect` at best."""

    task: str
    version: str
    items: list[CorrectionSummary]
    unknown_instruments: list[str]
    other_versions: list[str] = Field(description="Other versions that have corrections.")


def list_corrections(site: Site, model: Model) -> Corrections:
    task = model.identity.task
    with site.database.read() as connection:
        settings = current_settings(connection, kind=KIND, task=task)
        seen = recorded_instruments(connection, task, limit=100) if settings else []
    own = [_summary(each) for each in settings if each.model == model.identity.sha256]
    others = {_summary(each).model for each in settings if each.model != model.identity.sha256}
    return Corrections(
        task=task,
        version=model.identity.version,
        items=own,
        unknown_instruments=sorted(set(seen) - {each.instrument_id for each in own}),
        other_versions=sorted(others, key=int),
    )


def corrections_of(connection: Connection, task: str, version: int) -> ByInstrument:
    """By the model's number, which is known even if its folder is damaged."""
    return {
        each.name: Versioned(each.version, Correction.model_validate(each.body))
        for each in current_settings(connection, kind=KIND, task=task)
        if each.body and each.body["model_version"] == version
    }


def save_corrections(
    connection: Connection,
    author: Author,
    model: Model,
    corrections: Mapping[str, Correction | None],
) -> None:
    """By instrument. None withdraws one."""
    for instrument_id, correction in corrections.items():
        check_text(instrument_id, "instrument_id")
        slot = Slot(KIND, model.identity.task, instrument_id, model.identity.sha256)
        body = correction.model_dump(mode="json") if correction else None
        save_setting(connection, author, slot, body, audited=_audited)


def hold_serving(site: Site, connection: Connection, model: Model, version: int | None) -> None:
    """Take the lock on settings. What was meant for the serving model must not land on another."""
    advance_revision(connection)
    if version is None and site.store.pointer(model.identity.task).version != version_of(model):
        raise ConflictError(f"{model.name} is no longer serving.", "Try again.")


def withdraw_correction(
    site: Site,
    author: Author,
    task: str,
    instrument_id: str,
    version: int | None = None,
    *,
    all_versions: bool = False,
) -> Corrections:
    """While the task has any other correction, the instrument is then `suspect` at best."""
    model = site.model(task, version)
    with site.database.write() as connection:
        hold_serving(site, connection, model, version)
        slots = [
            Slot(KIND, task, instrument_id, each.model)
            for each in current_settings(connection, kind=KIND, task=task, name=instrument_id)
            if all_versions or each.model == model.identity.sha256
        ]
        if not slots:
            raise NotFoundError(
                f"{model.name} has no correction for {excerpt(instrument_id)}.",
                field="instrument_id",
            )
        for slot in slots:
            save_setting(connection, author, slot, None, audited=_audited)
    return list_corrections(site, model)


def _summary(setting: Setting) -> CorrectionSummary:
    correction = Correction.model_validate(setting.body)
    transfer = correction.transfer
    return CorrectionSummary(
        instrument_id=setting.name,
        version=setting.version,
        model=str(correction.model_version),
        created_at=setting.created_at,
        reference_instrument_id=correction.reference_instrument_id,
        transfer=TransferSummary(**{**dict(transfer), "allowances": dict(transfer.allowances)})
        if transfer
        else None,
        adjustments=correction.adjustments,
    )


def _audited(body: Body) -> JsonValue:
    return Correction.model_validate(body).model_dump(
        mode="json", exclude={"transfer": {"arrays"}}, exclude_defaults=True
    )
