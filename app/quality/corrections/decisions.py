"""Each instrument's decision (as it is, corrected or retired), and the corrections behind it.

A decision made for the serving version replaces the instrument's corrections for every version, so
that no promotion or rollback can bring one back. A correction for another version only waits there.
With `based_on`, a change is refused unless that is the version of the instrument's decision.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Connection

from app.errors import ConflictError, InvalidInputError, NotFoundError
from app.history.audit import Author, advance_revision
from app.history.lab_values import lab_values_by_id
from app.history.model_versions import recorded_versions
from app.history.scans import recorded_instruments
from app.history.settings import Setting, Slot, current_settings, save_setting
from app.history.transfer_samples import insert_transfer_samples
from app.models.model import Model
from app.prediction.correction import (
    CORRECTION,
    DECISION,
    Correction,
    Decision,
    Instruments,
    Versioned,
)
from app.prediction.replay import stated
from app.prediction.site import Site, version_of
from app.quality.corrections.deriving import (
    LabChoice,
    lab_window,
    latest_evidence,
    no_correction,
    with_gains,
)
from app.quality.corrections.summaries import (
    Corrections,
    InstrumentSummary,
    audit_entry,
    summary_of,
)
from app.quality.corrections.transfer import in_common, pair_up, standardise
from app.quality.monitoring.alarming import close_by_correction
from app.spectra.spectrum import Spectrum
from app.text.names import check_text, name_key, same_name


@dataclass(frozen=True)
class InstrumentSettings:
    """A task's decisions, and its corrections for every version, as they are stored."""

    settings: Sequence[Setting]

    @property
    def decisions(self) -> dict[str, Decision]:
        """By the key of the instrument's name."""
        return {each.name: Decision.model_validate(each.body) for each in self.of_kind(DECISION)}

    def corrections(self, model: Model) -> dict[str, Setting]:
        """By the key of the instrument's name."""
        own = (each for each in self.of_kind(CORRECTION) if each.model == model.identity.sha256)
        return {name_key(each.name): each for each in own}

    def of_kind(self, kind: str) -> list[Setting]:
        """Oldest first."""
        return sorted((s for s in self.settings if s.kind == kind), key=lambda each: each.version)


def instrument_settings(connection: Connection, task: str) -> InstrumentSettings:
    kinds = (DECISION, CORRECTION)
    return InstrumentSettings(
        [each for kind in kinds for each in current_settings(connection, kind=kind, task=task)]
    )


def correction_in_force(
    connection: Connection, model: Model, instrument_id: str
) -> Versioned[Correction]:
    """Version 0, which changes nothing, where the instrument has none for this model."""
    stored = Instruments.of(current_settings(connection, kind=CORRECTION, task=model.identity.task))
    found = stored.correction(model.identity.sha256, instrument_id)
    return found or Versioned(0, no_correction(model))


def list_corrections(site: Site, model: Model) -> Corrections:
    task = model.identity.task
    with site.database.read() as connection:
        stored = instrument_settings(connection, task)
        seen = recorded_instruments(connection, task)
    own, decisions = stored.corrections(model), stored.decisions
    instruments = {
        name_key(name): InstrumentSummary(instrument_id=name, state="undecided", in_force=False)
        for name in seen
    }
    for setting in stored.of_kind(DECISION):
        decision = decisions[setting.name]
        instruments[setting.name] = InstrumentSummary(
            instrument_id=decision.instrument_id,
            state=decision.state,
            in_force=setting.name in own or decision.state == "retired",
            version=setting.version,
            since=setting.created_at,
        )
    restricted = any(each.state != "retired" for each in decisions.values())
    others = {summary_of(each).model for each in stored.of_kind(CORRECTION)}
    return Corrections(
        task=task,
        version=model.identity.version,
        items=[summary_of(own[key]) for key in sorted(own)],
        instruments=[instruments[key] for key in sorted(instruments)],
        unknown_instruments=[
            each.instrument_id
            for key, each in sorted(instruments.items())
            if restricted and key not in own and each.state != "retired"
        ],
        other_versions=sorted(others - {model.identity.version}, key=int),
    )


def register(
    site: Site,
    author: Author,
    task: str,
    instrument_id: str,
    version: int | None = None,
    *,
    based_on: int | None = None,
) -> Corrections:
    """Say that the model suits this instrument as it is. This replaces any correction."""
    model = site.model(task, version)
    with site.database.write() as connection:
        serving = _lock_serving(connection, model, version)
        _decide(
            connection,
            author,
            model,
            instrument_id,
            no_correction(model),
            serving=serving,
            based_on=based_on,
        )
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
    based_on: int | None = None,
) -> Corrections:
    """`scans` are the reference instrument's, then the other's. The reference becomes known too.

    An instrument can be its own reference, with scans from before and after a repair.
    """
    model = site.model(task, version)
    transfer = standardise(model, pair_up(model, *scans))
    kept = ([stated(scan, model) for scan in side] for side in in_common(*scans))
    with site.database.write() as connection:
        serving = _lock_serving(connection, model, version)
        reference = no_correction(model)
        if not same_name(reference_id, instrument_id):
            known = correction_in_force(connection, model, reference_id)
            reference = known.rule
            if not known.version:
                _check_may_register(connection, task, reference_id, serving=serving)
                _decide(connection, author, model, reference_id, reference, serving=serving)
        if reference.transfer:
            raise ConflictError(
                "{instrument!r} has a transfer itself.",
                "Use the instrument that the model was trained on as the reference.",
                code="reference_has_transfer",
                instrument=reference_id,
            )
        # Made like the reference, the instrument shares its bias against the lab.
        correction = no_correction(model).model_copy(
            update={
                "transfer": transfer,
                "transfer_samples": insert_transfer_samples(connection, *kept),
                "reference_instrument_id": reference_id,
                "adjustments": reference.adjustments,
                "lab_values": reference.lab_values,
                "borrows": bool(reference.adjustments),
            }
        )
        _decide(
            connection, author, model, instrument_id, correction, serving=serving, based_on=based_on
        )
    return list_corrections(site, model)


def add_adjustment(
    site: Site,
    author: Author,
    task: str,
    instrument_id: str,
    *,
    targets: Sequence[str] = (),
    since: datetime | None = None,
    samples: int | None = None,
    alarm: int | None = None,
    version: int | None = None,
    based_on: int | None = None,
) -> Corrections:
    """From the instrument's latest lab values, on top of any transfer. Other targets stay."""
    model = site.model(task, version)
    choice = LabChoice(instrument_id, targets, since, samples, alarm)
    with site.database.read() as connection:
        _, window = lab_window(connection, task, choice)
        before = correction_in_force(connection, model, instrument_id)
    was = before.rule
    evidence = latest_evidence(site, model, choice, window, was)
    # These adjustments rest on another instrument's lab values, or on a centring that is replaced.
    together = was.borrows or was.transfer is not evidence.start.transfer
    if together and was.adjustments.keys() - {pairs.target.name for pairs in evidence.pairs}:
        raise InvalidInputError(
            "This instrument's adjustments can only be replaced together.",
            "Give it lab values for each of: {targets}.",
            code="adjustments_go_together",
            targets=", ".join(was.adjustments),
        )
    fitted = with_gains(evidence, was, together=together)
    with site.database.write() as connection:
        serving = _lock_serving(connection, model, version)
        if correction_in_force(connection, model, instrument_id).version != before.version:
            raise just_changed(task)
        earlier = lab_values_by_id(connection, was.lab_values)
        kept = [each.id for each in earlier if each.target not in fitted.adjustments]
        correction = fitted.model_copy(
            update={
                "adjustments": was.adjustments | fitted.adjustments,
                "lab_values": sorted(fitted.lab_values + kept),
                "reference_instrument_id": was.reference_instrument_id,
                "transfer_samples": was.transfer_samples,
            }
        )
        _decide(
            connection, author, model, instrument_id, correction, serving=serving, based_on=based_on
        )
    return list_corrections(site, model)


def retire(
    site: Site, author: Author, task: str, instrument_id: str, *, based_on: int | None = None
) -> Corrections:
    """Take an instrument out of use: its corrections go, and its results are `suspect` at best."""
    model = site.model(task)
    check_text(instrument_id, "instrument_id")
    with site.database.write() as connection:
        _lock_serving(connection, model, None)
        _withdraw_corrections(connection, author, task, instrument_id)
        retired = Decision(instrument_id=instrument_id, state="retired")
        save_decision(connection, author, task, retired, based_on)
    return list_corrections(site, model)


def withdraw_correction(
    site: Site,
    author: Author,
    task: str,
    instrument_id: str,
    version: int | None = None,
    *,
    all_versions: bool = False,
    based_on: int | None = None,
) -> Corrections:
    """Take back an instrument's decision, or only the correction that waits for `version`."""
    model = site.model(task, version)
    with site.database.write() as connection:
        whole = _lock_serving(connection, model, version) or all_versions
        only = None if whole else model
        found = _withdraw_corrections(connection, author, task, instrument_id, only=only)
        key = name_key(instrument_id)
        if whole and key in instrument_settings(connection, task).decisions:
            save_setting(connection, author, Slot(DECISION, task, key), None, based_on=based_on)
        elif not found:
            raise NotFoundError(
                "{model} has no correction for {instrument!r}.",
                code="no_such_correction",
                field="instrument_id",
                model=model.name,
                instrument=instrument_id,
            )
    return list_corrections(site, model)


def save_correction(
    connection: Connection,
    author: Author,
    model: Model,
    instrument_id: str,
    correction: Correction | None,
    stored: InstrumentSettings,
) -> int:
    """Replace what `stored` has for this model, under any spelling of the name. None withdraws."""
    check_text(instrument_id, "instrument_id")
    task = model.identity.task
    spelled = stored.corrections(model).get(name_key(instrument_id))
    slot = Slot(CORRECTION, task, spelled.name if spelled else instrument_id, model.identity.sha256)
    body = correction.model_dump(mode="json") if correction else None
    return save_setting(connection, author, slot, body, audited=audit_entry)


def save_decision(
    connection: Connection,
    author: Author,
    task: str,
    decision: Decision,
    based_on: int | None = None,
) -> None:
    slot = Slot(DECISION, task, name_key(decision.instrument_id))
    save_setting(connection, author, slot, decision.model_dump(), based_on=based_on)


def decision_for(instrument_id: str, correction: Versioned[Correction]) -> Decision:
    return Decision(
        instrument_id=instrument_id,
        state="as_is" if correction.rule.changes_nothing else "corrected",
        origin=correction.rule.origin or correction.version,
    )


def just_changed(task: str) -> ConflictError:
    return ConflictError(
        "A correction of {task} has just changed.",
        "Try again.",
        code="correction_changed",
        task=task,
    )


def _decide(
    connection: Connection,
    author: Author,
    model: Model,
    instrument_id: str,
    correction: Correction,
    *,
    serving: bool,
    based_on: int | None = None,
) -> None:
    """Save a person's correction. For the serving version, it is the instrument's decision."""
    task = model.identity.task
    stored = instrument_settings(connection, task)
    number = save_correction(connection, author, model, instrument_id, correction, stored)
    if serving:
        _withdraw_corrections(connection, author, task, instrument_id, but=number)
        decision = decision_for(instrument_id, Versioned(number, correction))
        save_decision(connection, author, task, decision, based_on)
        if not correction.changes_nothing:
            close_by_correction(connection, author, task, instrument_id, number, correction)


def _check_may_register(
    connection: Connection, task: str, reference_id: str, *, serving: bool
) -> None:
    """Being a transfer's reference must not overturn what a person decided."""
    decision = instrument_settings(connection, task).decisions.get(name_key(reference_id))
    if decision and (decision.state == "retired" or (serving and decision.state == "corrected")):
        raise ConflictError(
            "The reference {instrument!r} is retired, or lacks its correction for this model.",
            "Correct or register it first, since the other instrument will read as it does.",
            code="reference_undecided",
            field="reference_instrument_id",
            instrument=reference_id,
        )


def _withdraw_corrections(
    connection: Connection,
    author: Author,
    task: str,
    instrument_id: str,
    *,
    only: Model | None = None,
    but: int | None = None,
) -> bool:
    """The instrument's corrections for every model, or `only` one. Returns whether it had any."""
    slots = [
        Slot(CORRECTION, task, each.name, each.model)
        for each in current_settings(connection, kind=CORRECTION, task=task)
        if same_name(each.name, instrument_id) and each.version != but
        if only is None or each.model == only.identity.sha256
    ]
    for slot in slots:
        save_setting(connection, author, slot, None, audited=audit_entry)
    return bool(slots)


def _lock_serving(connection: Connection, model: Model, version: int | None) -> bool:
    """Take the lock on settings, and return whether `model` serves.

    Raises if it was meant for the serving version, and another has been promoted meanwhile.
    """
    advance_revision(connection)
    record = recorded_versions(connection).get(model.identity.task)
    serving = record.serving == version_of(model) if record and record.serving else version is None
    if version is None and not serving:
        raise ConflictError(
            "{model} is no longer serving.",
            "Try again.",
            code="no_longer_serving",
            model=model.name,
        )
    return serving
