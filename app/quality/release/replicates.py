"""The one result that a sample's scans give together."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Connection

from app.history.grouping import window_of
from app.history.scans import Scan
from app.history.streams import StreamSettings, past_stream_settings
from app.models.result import Result, Status
from app.models.targets import Prediction, ValuePrediction, mean_prediction, predictions_disagree
from app.quality.streams.averaging import average


@dataclass(frozen=True)
class Spread:
    """The mean, standard deviation (None for one value) and range of n values."""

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


def by_target(results: Iterable[Result]) -> dict[str, list[Prediction]]:
    found: dict[str, list[Prediction]] = {}
    for result in results:
        for target, prediction in (result.predictions or {}).items():
            found.setdefault(target, []).append(prediction)
    return found


def spreads(predictions: Mapping[str, Sequence[Prediction]]) -> dict[str, Spread]:
    """The spread of each target that is a value."""
    return {
        target: spread_of(values)
        for target, found in predictions.items()
        if (values := [each.value for each in found if isinstance(each, ValuePrediction)])
    }


def combine_scans(
    connection: Connection,
    scans: Sequence[Scan],
    results: Sequence[Result] | None = None,
    settings_at: Callable[[datetime], StreamSettings] | None = None,
) -> Result:
    """One sample's result: the average of a stream's window, or else its replicates combined.

    A caller that already has the scans' results or the task's past stream settings may give them.
    """
    results = results or [scan.result for scan in scans]
    if not window_of(scans[0].sample):
        return combine(results)
    settings_at = settings_at or past_stream_settings(connection, scans[0].task)
    return average(results, settings_at(max(scan.received_at for scan in scans)).max_rejected)


def combine(results: Sequence[Result]) -> Result:
    """The mean of the scans that gave values. It is `ok` only if all are, and they agree.

    Scanning until one comes out well must not pass a sample, so no scan is forgotten.
    """
    if len(results) == 1:
        return results[0]
    reasons = [reason for result in results for reason in result.reasons]
    predictions = {name: mean_prediction(found) for name, found in by_target(results).items()}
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
    """The targets on which replicate scans contradict each other."""
    return [name for name, found in by_target(results).items() if predictions_disagree(found)]
