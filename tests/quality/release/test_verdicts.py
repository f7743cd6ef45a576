import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from app.models.result import Result
from app.models.targets import ClassPrediction, ValuePrediction
from app.prediction.specification import Specification
from app.quality.release.replicates import combine

FAT = Specification(limits={"fat": {"low": 10, "high": 20}})


def result(status="ok", **predictions):
    return Result(status=status, reasons=[], predictions=predictions or None, diagnostics={})


def value(middle, half=1.0):
    return ValuePrediction(middle, "%", (middle - half, middle + half))


def label(*plausible):
    shares = {name: 0.1 + 0.7 * (name == plausible[0]) for name in ("wool", "silk", "nylon")}
    return ClassPrediction(plausible[0], shares, list(plausible))


@pytest.mark.parametrize(
    ("middle", "verdict"),
    [(8.9, "fail"), (9, "review"), (11, "pass"), (19, "pass"), (19.1, "review"), (21.1, "fail")],
)
def test_only_a_whole_interval_passes_or_fails(middle, verdict):
    assert FAT.target_verdict("fat", value(middle)) == verdict


@pytest.mark.parametrize(
    ("plausible", "verdict"),
    [(["wool", "silk"], "pass"), (["wool", "nylon"], "review"), (["nylon"], "fail")],
)
def test_a_class_passes_only_if_all_that_it_could_be_is_allowed(plausible, verdict):
    natural = Specification(classes={"fibre": ["wool", "silk"]})
    assert natural.target_verdict("fibre", label(*plausible)) == verdict


@pytest.mark.parametrize(
    "limits", [{}, {"fat": {}}, {"fat": {"low": 2, "high": 1}}, {"fat": {"low": float("nan")}}]
)
def test_limits_that_mean_nothing_are_refused(limits):
    with pytest.raises(ValidationError):
        Specification(limits=limits)


@given(st.lists(st.floats(0, 30), min_size=2, max_size=8))
def test_replicates_never_narrow_the_interval_and_pass_only_if_they_agree(values):
    combined = combine([result(fat=value(each)) for each in values])
    low, high = combined.predictions["fat"].interval
    assert high - low >= 2 - 1e-9
    assert (low + high) / 2 == pytest.approx(sum(values) / len(values), abs=1e-9)
    if abs(max(values) - min(values) - 2) > 1e-9:
        assert (combined.status == "ok") == (max(values) - min(values) < 2)


def test_rescanning_does_not_erase_a_rejected_or_different_scan():
    assert combine([result("rejected"), result(fat=value(15))]).status == "suspect"
    assert combine([result("rejected")] * 2).predictions is None
    scans = [result(fibre=label(name)) for name in ("wool", "wool", "nylon")]
    fibre = combine(scans).predictions["fibre"]
    assert (fibre.label, fibre.plausible) == ("wool", ["wool", "nylon"])
