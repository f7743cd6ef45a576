"""Which scans are of one sample, and the one result that they give together."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Protocol, TypeVar

from app.models.result import ClassPrediction, Prediction, Result, Status, ValuePrediction
from app.quality.distributions import NORMAL_95

# Plants reuse names such as "1" every shift, or every hour.
REPLICATE_WINDOW = timedelta(minutes=30)
# A serial number, or a label such as QC, which any line may give to a sample of its own.
REUSED_NAME = re.compile(r"(sample|row|scan)?[ #_-]?\d{1,3}|\D{1,3}", re.IGNORECASE)


class Labelled(Protocol):
    @property
    def sample_id(self) -> str | None: ...
    @property
    def instrument_id(self) -> str | None: ...
    @property
    def lot(self) -> str | None: ...
    @property
    def measured_at(self) -> datetime: ...


ScanT = TypeVar("ScanT", bound=Labelled)


def group_replicates(scans: Iterable[ScanT]) -> list[list[ScanT]]:
    """Samples, oldest first: scans of one name and lot, within the window from the first."""
    samples: list[list[ScanT]] = []
    latest: dict[tuple[str | None, ...], list[ScanT]] = {}
    for scan in sorted(scans, key=lambda each: each.measured_at):
        is_local = not scan.lot and REUSED_NAME.fullmatch(scan.sample_id or "")
        label = (scan.sample_id, scan.lot, scan.instrument_id if is_local else None)
        sample = latest.get(label) if scan.sample_id else None
        if sample and scan.measured_at - sample[0].measured_at <= REPLICATE_WINDOW:
            sample.append(scan)
        else:
            samples.append([scan])
            latest[label] = samples[-1]
    return samples


@dataclass(frozen=True)
class Spread:
    """Of n values. The standard deviation needs two."""

    n: int
    mean: float
    sd: float | None
    low: float
    high: float


def spread_of(values: Sequence[float]) -> Spread:
    n = len(values)
    mean = math.fsum(values) / n
    sd = math.sqrt(math.fsum((each - mean) ** 2 for each in values) / (n - 1)) if n > 1 else None
    return Spread(n, mean, sd, min(values), max(values))


def values_of(results: Iterable[Result]) -> dict[str, list[ValuePrediction]]:
    return _by_target(results, ValuePrediction)


def classes_of(results: Iterable[Result]) -> dict[str, list[ClassPrediction]]:
    return _by_target(results, ClassPrediction)


def combine(results: Sequence[Result]) -> Result:
    """The mean of the scans that gave values. It is `ok` only if all are, and they agree.

    Scanning until one comes out well must not pass a sample, so no scan is forgotten.
    """
    if len(results) == 1:
        return results[0]
    reasons = [reason for result in results for reason in result.reasons]
    predictions: dict[str, Prediction] = {}
    for target, classes in classes_of(results).items():
        predictions[target] = _mean_class(classes)
    for target, values in values_of(results).items():
        predictions[target] = _mean_value(values)
    disputed = disputed_targets(results)
    if disputed:
        reasons.append(f"The scans disagree on {', '.join(disputed)}: mix the sample and rescan.")
    rejected = sum(result.status == "rejected" for result in results)
    if predictions and rejected:
        reasons.append(f"{rejected} of {len(results)} scans gave no value and are left out.")
    status: Status = "suspect" if predictions else "rejected"
    if not disputed and all(result.status == "ok" for result in results):
        status = "ok"
    return Result(
        sample_id=results[0].sample_id,
        status=status,
        reasons=list(dict.fromkeys(reasons)),
        predictions=predictions or None,
        diagnostics={},
        correction=results[0].correction,
    )


def disputed_targets(results: Sequence[Result]) -> list[str]:
    """Targets for which no one value lies in every scan's interval."""
    return [
        target
        for target, values in values_of(results).items()
        if max(each.interval[0] for each in values) > min(each.interval[1] for each in values)
    ]


PredictionT = TypeVar("PredictionT", ValuePrediction, ClassPrediction)


def _by_target(results: Iterable[Result], kind: type[PredictionT]) -> dict[str, list[PredictionT]]:
    found: dict[str, list[PredictionT]] = {}
    for result in results:
        for target, prediction in (result.predictions or {}).items():
            if isinstance(prediction, kind):
                found.setdefault(target, []).append(prediction)
    return found


def _mean_value(scans: Sequence[ValuePrediction]) -> ValuePrediction:
    values = spread_of([scan.value for scan in scans])
    # The calibration errs alike on every scan of a sample, so averaging narrows nothing. Scans
    # that scatter more than it allows for widen the interval.
    half = max(
        math.fsum(scan.interval[1] - scan.interval[0] for scan in scans) / (2 * values.n),
        NORMAL_95 * (values.sd or 0) / math.sqrt(values.n),
    )
    return ValuePrediction(values.mean, scans[0].unit, (values.mean - half, values.mean + half))


def _mean_class(scans: Sequence[ClassPrediction]) -> ClassPrediction:
    shares = {
        name: math.fsum(scan.probabilities.get(name, 0.0) for scan in scans) / len(scans)
        for name in dict.fromkeys(name for scan in scans for name in scan.probabilities)
    }
    possible = {name for scan in scans for name in (scan.label, *scan.plausible)}
    label = max(shares, key=shares.__getitem__)
    return ClassPrediction(label, shares, [n for n in shares if n in possible or n == label])
