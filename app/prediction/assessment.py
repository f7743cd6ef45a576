"""A sample's verdict, from its scans' stored results and its lab values."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from statistics import fmean

from sqlalchemy import Connection

from app.errors import BrokenModelError, InvalidInputError, NotFoundError
from app.history.settings import setting_version
from app.models.manifest import Manifest
from app.models.result import Result
from app.models.sentences import sentence
from app.models.store import ModelStore
from app.models.targets import IdentityPrediction, Prediction, ValuePrediction, Verdict
from app.prediction.calculated import CALCULATED, NO_CALCULATIONS, Calculations
from app.prediction.correction import Versioned
from app.prediction.specification import SPECIFICATION, StoredSpecification
from app.prediction.verdicts import Criteria, worst_verdict
from app.text.names import name_key

LabValues = Mapping[str, float | str]


@dataclass(frozen=True)
class Assessment:
    """`verdict` is None where there is nothing to judge by.

    In `predictions`, the lab values named by `from_lab` replace the predicted ones. `reasons` are
    those for a `review` that the results themselves do not give.
    """

    verdict: Verdict | None
    targets: dict[str, Verdict]
    predictions: dict[str, Prediction]
    from_lab: list[str]
    reasons: list[str]
    specification: int | None


class Assessor:
    """Judges samples by the settings that their last scan names, reading each of those once."""

    def __init__(self, store: ModelStore, connection: Connection, task: str) -> None:
        self._store = store
        self._connection = connection
        self._task = task
        self._specification = cache(self._read_specification)
        self._calculations = cache(self._read_calculations)
        self._manifest = cache(self._read_manifest)
        self._criteria: dict[tuple[int | None, ...], Criteria] = {}

    def __call__(
        self,
        version: int,
        results: Sequence[Result],
        combined: Result,
        lab: LabValues | None = None,
    ) -> Assessment:
        """`results` are the scans', oldest first. A lab value outranks its target's prediction."""
        last = results[-1]
        manifest, calculations = self._manifest(version), self._calculations(last.calculated)
        predictions = dict(combined.predictions or {})
        if manifest is None:
            verdict = worst_verdict([*(each.verdict for each in results), "review"])
            reasons = [sentence("model_gone", version=version)]
            return Assessment(verdict, {}, predictions, [], reasons, last.specification)

        certain = _as_predictions(lab, manifest, calculations, predictions) if lab else {}
        if calculations.values and (certain or len(results) > 1):
            targets = {target.name for target in manifest.targets}
            predictions = {name: each for name, each in predictions.items() if name in targets}
            predictions |= certain
            calculations.add_to(predictions, _mean_covariates(results))
        predictions |= certain

        applied = (version, last.calculated, last.specification)
        if (criteria := self._criteria.get(applied)) is None:
            criteria = Criteria(manifest, calculations, self._specification(last.specification))
            self._criteria[applied] = criteria
        verdicts = criteria.verdicts(predictions, ok=combined.status == "ok", lab=certain)
        verdict = criteria.overall(verdicts)
        reasons = criteria.reasons(verdicts, certain) if verdict == "review" else []
        # A claim whose scan was rejected, or a specification since withdrawn, was judged then.
        # A routed scan's verdict also holds its linked record's, which is judged in its own task.
        own = [each for each in results if each.specification or not each.linked]
        stored = [each.verdict for each in own if verdict is None]
        stored += ["review" for each in results if each.unknown_product]
        if len({self._product(each.specification) for each in results if each.specification}) > 1:
            stored.append("review")
            reasons.append(sentence("mixed_products"))
        verdict = worst_verdict(filter(None, [verdict, *stored]))
        reasons = [reason for reason in reasons if reason not in combined.reasons]
        return Assessment(
            verdict, verdicts, predictions, list(certain), reasons, last.specification
        )

    def _product(self, version: int) -> str:
        specification = self._specification(version)
        return name_key(specification.rule.product or "") if specification else ""

    def _read_manifest(self, version: int) -> Manifest | None:
        with suppress(NotFoundError, BrokenModelError):
            return self._store.manifest(self._task, version)
        return None

    def _read_specification(self, version: int | None) -> Versioned[StoredSpecification] | None:
        body = self._body(SPECIFICATION, version)
        return (
            Versioned(version, StoredSpecification.model_validate(body))
            if version and body
            else None
        )

    def _read_calculations(self, version: int | None) -> Calculations:
        body = self._body(CALCULATED, version)
        return Calculations.model_validate(body) if body else NO_CALCULATIONS

    def _body(self, kind: str, version: int | None) -> object:
        setting = version and setting_version(self._connection, kind, self._task, version)
        return setting.body if setting else None


def _as_predictions(
    lab: LabValues,
    manifest: Manifest,
    calculations: Calculations,
    predicted: Mapping[str, Prediction],
) -> dict[str, Prediction]:
    """Lab values as predictions without uncertainty. Those of other targets are left out."""
    found: dict[str, Prediction] = {}
    for each in calculations.values:
        if isinstance(number := lab.get(each.name), int | float):
            found[each.name] = ValuePrediction(number, each.unit, (number, number))
    for target in manifest.targets:
        if target.name in lab:
            with suppress(InvalidInputError):  # In another version, it was of another kind.
                found[target.name] = target.certain(lab[target.name])
    for name, certain in found.items():
        scanned = predicted.get(name)
        if isinstance(certain, IdentityPrediction) and isinstance(scanned, IdentityPrediction):
            certain.claimed = scanned.claimed
    return found


def _mean_covariates(results: Sequence[Result]) -> dict[str, float]:
    sent: dict[str, list[float]] = {}
    for result in results:
        for name, number in (result.covariates or {}).items():
            sent.setdefault(name, []).append(number)
    return {name: fmean(numbers) for name, numbers in sent.items()}
