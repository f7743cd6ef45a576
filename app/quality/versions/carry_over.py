"""What becomes of each instrument's correction when another version takes over."""

from dataclasses import dataclass
from typing import Literal

from app.errors import BrokenModelError, ConflictError, InvalidInputError, NotFoundError
from app.history.records import RecordFilter, list_records
from app.models.model import Model
from app.prediction.correction import Correction
from app.prediction.replay import as_measured, predict_readable
from app.prediction.rules import NO_RULES
from app.prediction.site import Site
from app.quality.corrections.decisions import ByInstrument
from app.quality.corrections.deriving import no_correction, origin_of, refit

Choice = Literal["refit", "drop"]
Outcome = Literal["kept", "refitted", "dropped", "needs_none", "unknown"]

TRIAL_SCANS = 20
SUITS_SHARE = 0.5


@dataclass(frozen=True)
class Carried:
    """`kept`: the version has its own. `unknown`: it is `suspect` at best, and `cause` says why."""

    instrument_id: str
    outcome: Outcome
    cause: str | None = None


@dataclass(frozen=True)
class CarryOver:
    """`changes` are the incoming version's new corrections, by instrument; None withdraws one."""

    carried: list[Carried]
    changes: dict[str, Correction | None]


def needing_refit(outgoing: ByInstrument, incoming: ByInstrument) -> list[str]:
    """Instruments that are corrected now, for which the incoming version has nothing as recent."""
    return [
        name
        for name, now in outgoing.items()
        if not now.rule.changes_nothing
        and (name not in incoming or origin_of(incoming[name]) < origin_of(now))
    ]


def plan_corrections(
    site: Site, model: Model, outgoing: ByInstrument, incoming: ByInstrument, choice: Choice
) -> CarryOver:
    plan, due = CarryOver([], {}), needing_refit(outgoing, incoming)
    for name in sorted(outgoing.keys() | incoming.keys()):
        if name in incoming and name not in due:
            plan.carried.append(Carried(name, "kept"))
            continue
        outcome: Outcome = "needs_none"
        correction = no_correction(model).model_copy(update={"origin": origin_of(outgoing[name])})
        try:
            if name in due and choice == "drop":
                outcome = "dropped"
            elif name in due:
                outcome, correction = "refitted", refit(site, model, name, outgoing[name])
            elif choice != "drop":
                _try_instrument(site, model, name)
        except (InvalidInputError, ConflictError, NotFoundError, BrokenModelError) as error:
            plan.carried.append(Carried(name, "unknown", error.cause))
            if name in incoming:
                plan.changes[name] = None
        else:
            plan.carried.append(Carried(name, outcome))
            plan.changes[name] = correction
    return plan


def _try_instrument(site: Site, model: Model, instrument_id: str) -> None:
    """Raise unless the new model accepts half of this instrument's recent ok scans."""
    wanted = RecordFilter(model.identity.task, instrument_id=instrument_id or None)
    with site.database.read() as connection:
        records = list_records(connection, wanted, limit=TRIAL_SCANS, with_spectra=True).items
    suited = [
        record
        for record in records
        if (record.instrument_id or "") == instrument_id and record.result.status == "ok"
    ]
    spectra = as_measured(site, suited)
    results, _ = predict_readable(model, spectra, NO_RULES)
    ok = sum(result.status == "ok" for result in results.values())
    if ok < SUITS_SHARE * len(spectra):
        raise ConflictError(f"{model.name} finds {ok} of its latest {len(spectra)} good scans ok.")
