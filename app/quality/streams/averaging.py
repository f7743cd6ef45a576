"""The one result that a window of a stream's scans gives."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from app.models.result import Result
from app.models.targets import Prediction, ValuePrediction, mean_prediction

# Ordinary scans are suspect now and then, so only a larger share casts doubt on their average.
MOST_SUSPECT = 0.2


def average(results: Sequence[Result], max_rejected: float) -> Result:
    """The mean of the scans that were not rejected, or no value if too large a share was.

    Unlike replicates, these scans need not agree, since the product moves past the probe.
    """
    kept = [result for result in results if result.status != "rejected"]
    total, rejected = len(results), len(results) - len(kept)
    if not kept or rejected / total > max_rejected:
        reason = f"{rejected} of {total} scans were rejected, which is too many for an average."
        reasons = [reason, *_commonest_reason(results)]
        return Result(status="rejected", reasons=reasons, predictions=None, diagnostics={})

    by_target: dict[str, list[Prediction]] = defaultdict(list)
    for result in kept:
        for target, prediction in (result.predictions or {}).items():
            by_target[target].append(prediction)
    mean = Result(
        status="ok",
        reasons=[],
        predictions={target: mean_prediction(scans) for target, scans in by_target.items()},
        diagnostics={},
        correction=kept[-1].correction,
    )
    suspect = [result for result in kept if result.status == "suspect"]
    if len(suspect) / len(kept) > MOST_SUSPECT:
        mean.doubt(f"{len(suspect)} of {len(kept)} averaged scans are suspect.")
        mean.reasons += _commonest_reason(suspect)
    for target, scans in by_target.items():
        if (others := _other_labels(scans)) / len(scans) > MOST_SUSPECT:
            mean.doubt(f"{others} of {len(scans)} averaged scans give another {target}.")
    return mean


def _other_labels(scans: Sequence[Prediction]) -> int:
    """How many scans name another class or material than their mean does."""
    if isinstance(scans[0], ValuePrediction):
        return 0
    label = mean_prediction(scans).estimate
    return sum(scan.estimate != label for scan in scans)


def _commonest_reason(results: Sequence[Result]) -> list[str]:
    counts = Counter(reason for result in results for reason in result.reasons)
    return [reason for reason, _ in counts.most_common(1)]
