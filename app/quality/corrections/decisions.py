"""The corrections in force: listing, adding and withdrawing them."""

from collections.abc import Mapping, Sequence
from datetime import datetime

from pydantic import BaseModel, Field, JsonValue
from sqlalchemy import Connection

from app.errors import ConflictError, InvalidInputError, NotFoundError, excerpt
from app.history.audit import Author, advance_revision
from app.history.lab_checks import Window
from app.history.lab_values import lab_values_by_id
from app.history.scans import recorded_instruments
from app.history.settings import Body, Setting, Slot, current_settings, save_setting
from app.history.transfer_samples import insert_transfer_samples
from app.models.model import Model
from app.prediction.correction import Adjustment, Correction, TransferError
from app.prediction.replay import stated
from app.prediction.rules import Versioned
from app.prediction.site import Site, version_of
from app.quality.corrections.deriving import fit_to_lab, latest_lab_values, no_correction
from app.quality.corrections.transfer import in_common, pair_up, standardise
from app.spectra.spectrum import Spectrum
from app.text.names import check_text

KIND = "correction"
DEFAULT_LAB_SAMPLES = 20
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


def _lock_serving(site: Site, connection: Connection, model: Model, version: int | None) -> None:
    """Take the lock on settings. What was meant for the serving model must not land on another."""
    advance_revision(connection)
    if version is None and site.store.pointer(model.identity.task).version != version_of(model):
        raise ConflictError(f"{model.name} is no longer serving.", "Try again.")


def register(
    site: Site, author: Author, task: str, instrument_id: str, version: int | None = None
) -> Corrections:
    """Say that the model suits this instrument as it is. This replaces any correction."""
    model = site.model(task, version)
    with site.database.write() as connection:
        _lock_serving(site, connection, model, version)
        save_corrections(connection, author, model, {instrument_id: no_correction(model)})
    return list_corrections(site, model)


def add_transfer(
    site: Site,
    author: Author,
    task: str,
    scans: tuple[Sequence[Spectrum], Sequence[Spectrum]],
    *,
    instrument_id: str,
    reference_id: str,
    version: int | None = None,
) -> Corrections:
    """`scans` are the reference instrument's, then the other's. The reference becomes known too.

    An instrument can be its own reference, with scans from before and after a repair.
    """
    model = site.model(task, version)
    transfer = standardise(model, pair_up(model, *scans))
    kept = ([stated(scan, model) for scan in side] for side in in_common(*scans))
    with site.database.write() as connection:
        _lock_serving(site, connection, model, version)
        known = corrections_of(connection, task, version_of(model))
        other = known.get(reference_id) if reference_id != instrument_id else None
        reference = other.rule if other else no_correction(model)
        if reference.transfer:
            raise ConflictError(
                f"{excerpt(reference_id)} has a transfer itself.",
                "Use the instrument that the model was trained on as the reference.",
            )
        # Made like the reference, the instrument shares its bias against the lab.
        correction = reference.model_copy(
            update={
                "transfer": transfer,
                "transfer_samples": insert_transfer_samples(connection, *kept),
                "reference_instrument_id": reference_id,
                "borrows": bool(reference.adjustments),
                "origin": None,
            }
        )
        unknown = {} if other else {reference_id: reference}
        save_corrections(connection, author, model, {**unknown, instrument_id: correction})
    return list_corrections(site, model)


def add_adjustment(
    site: Site,
    author: Author,
    task: str,
    instrument_id: str,
    *,
    targets: Sequence[str] = (),
    since: datetime | None = None,
    samples: int = DEFAULT_LAB_SAMPLES,
    version: int | None = None,
) -> Corrections:
    """From the instrument's latest lab values, on top of any transfer. Other targets stay."""
    model = site.model(task, version)
    check_text(instrument_id, "instrument_id")
    window = Window(samples, instrument_id, since)
    with site.database.read() as connection:
        before = corrections_of(connection, task, version_of(model)).get(instrument_id)
        chosen = latest_lab_values(site, connection, model, targets, window)
    was = before.rule if before else no_correction(model)
    ids = [each for found in chosen.values() for each in found]
    paired = was.transfer if was.transfer_samples is not None else None
    fitted = fit_to_lab(site, model, instrument_id, ids, paired, find_step=since is None)
    if (
        was.borrows or was.transfer is not paired
    ) and was.adjustments.keys() - fitted.adjustments.keys():
        raise InvalidInputError(
            "This instrument's adjustments can only be replaced together.",
            f"Give it lab values for each of: {', '.join(was.adjustments)}.",
        )
    with site.database.write() as connection:
        _lock_serving(site, connection, model, version)
        now = corrections_of(connection, task, version_of(model)).get(instrument_id)
        if (now and now.version) != (before and before.version):
            raise ConflictError("This instrument's correction has just changed.", "Try again.")
        earlier = lab_values_by_id(connection, was.lab_values)
        kept = [each.id for each in earlier if each.target not in fitted.adjustments]
        changes = {
            "transfer": fitted.transfer,
            "adjustments": was.adjustments | fitted.adjustments,
            "lab_values": sorted(fitted.lab_values + kept),
            "borrows": False,
            "origin": None,
        }
        save_corrections(connection, author, model, {instrument_id: was.model_copy(update=changes)})
    return list_corrections(site, model)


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
        _lock_serving(site, connection, model, version)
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
