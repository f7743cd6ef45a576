"""What becomes of each instrument's decision when another version takes over."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from app.errors import BrokenModelError, ConflictError, InvalidInputError, NotFoundError
from app.history.scans import find_scans, records_by_id
from app.history.settings import setting_version
from app.history.transfer_samples import get_transfer_samples
from app.models.model import Model
from app.prediction.correction import CORRECTION, Correction, Decision, Versioned
from app.prediction.replay import as_measured, predict_readable
from app.prediction.rules import NO_RULES
from app.prediction.site import Site
from app.quality.corrections.decisions import InstrumentSettings, decision_for
from app.quality.corrections.deriving import no_correction, refit
from app.quality.restating import UnitChange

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
    """What a promotion saves: the incoming version's `corrections`, by instrument, where None
    withdraws one; and the `decisions` that change.
    """

    carried: list[Carried] = field(default_factory=list)
    corrections: dict[str, Correction | None] = field(default_factory=dict)
    decisions: list[Decision] = field(default_factory=list)


def needing_refit(stored: InstrumentSettings, model: Model) -> list[str]:
    """The corrected instruments for which `model` has no correction."""
    own = _own_corrections(stored, model)
    return [
        decision.instrument_id
        for key, decision in stored.decisions.items()
        if decision.state == "corrected" and key not in own
    ]


def plan_carry_over(
    site: Site,
    model: Model,
    stored: InstrumentSettings,
    choice: Choice,
    units: Mapping[str, UnitChange],
) -> CarryOver:
    plan, decisions = CarryOver(), stored.decisions
    settings, own = stored.corrections(model), _own_corrections(stored, model)
    for key in sorted(decisions.keys() | own.keys()):
        decision, ready = decisions.get(key), own.get(key)
        name = decision.instrument_id if decision else settings[key].name
        # Dropping spares a correction that a person derived for this very version.
        if ready and not (
            choice == "drop" and ready.rule.origin and not ready.rule.changes_nothing
        ):
            plan.carried.append(Carried(name, "kept"))
            if (adopted := decision_for(name, ready)) != decision:
                plan.decisions.append(adopted)
        elif decision and decision.state != "retired":
            dropping = choice == "drop" and decision.state == "corrected"
            if dropping:
                plan.decisions.append(decision.model_copy(update={"state": "as_is"}))
            outcome: Outcome = "dropped" if dropping else "needs_none"
            try:
                if decision.state == "corrected" and not dropping:
                    outcome, made = (
                        "refitted",
                        refit(site, model, name, _origin(site, model, decision), units),
                    )
                else:
                    _try_uncorrected(site, model, decision)
                    made = no_correction(model)
            except (InvalidInputError, ConflictError, NotFoundError, BrokenModelError) as error:
                plan.carried.append(Carried(name, "unknown", error.cause))
                if key in settings:
                    plan.corrections[name] = None
            else:
                plan.carried.append(Carried(name, outcome))
                plan.corrections[name] = made.model_copy(update={"origin": decision.origin})
    return plan


def _own_corrections(stored: InstrumentSettings, model: Model) -> dict[str, Versioned[Correction]]:
    """The model's corrections, without what an earlier promotion left of one that it dropped."""
    corrected = {each.origin for each in stored.decisions.values() if each.state == "corrected"}
    return {
        key: Versioned(setting.version, correction)
        for key, setting in stored.corrections(model).items()
        if not (correction := Correction.model_validate(setting.body)).changes_nothing
        or correction.origin not in corrected
    }


def _origin(site: Site, model: Model, decision: Decision) -> Correction:
    """The correction that a person derived."""
    with site.database.read() as connection:
        setting = setting_version(connection, CORRECTION, model.identity.task, decision.origin or 0)
    return Correction.model_validate(setting.body) if setting else no_correction(model)


def _try_uncorrected(site: Site, model: Model, decision: Decision) -> None:
    """Raise unless the model finds half of the instrument's recent scans ok with no correction."""
    origin = _origin(site, model, decision)
    with site.database.read() as connection:
        scans = find_scans(
            connection, model.identity.task, instrument_id=decision.instrument_id, limit=TRIAL_SCANS
        )
        # Scans that were ok under the decision are of the product, on the instrument as it is now.
        good = [
            scan
            for scan in scans
            if scan.result.status == "ok"
            and (scan.result.correction or 0) >= (decision.origin or 0)
        ]
        records = records_by_id(connection, [scan.id for scan in good or scans])
        spectra = {}
        if not good and origin.transfer_samples is not None:
            _, own = get_transfer_samples(connection, origin.transfer_samples)
            spectra = {str(row): scan for row, scan in enumerate(own)}
    spectra = spectra or as_measured(site, list(records.values()))
    results, _ = predict_readable(model, spectra, NO_RULES)
    ok = sum(result.status == "ok" for result in results.values())
    if ok < SUITS_SHARE * len(spectra):
        raise ConflictError(
            "Without a correction, {model} finds {ok} of its latest {scans} scans ok.",
            code="instrument_does_not_suit",
            model=model.name,
            ok=ok,
            scans=len(spectra),
        )
