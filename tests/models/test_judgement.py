import string

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.models.judgement import Judge
from app.models.manifest import (
    DEVIATION_OUTPUT,
    DIAGNOSTICS_OUTPUT,
    Check,
    Manifest,
)
from app.models.sentences import SENTENCES
from app.models.targets import ClassTarget, ValuePrediction, ValueTarget, half_width_output

AXIS = np.linspace(10_000, 4_000, 101)
FAT = ValueTarget(name="fat", unit="%", low=5, high=25)
KIND = ClassTarget(name="kind", classes=["beef", "lamb", "pork"], plausible_above=0.1)
CHECKS = [
    Check(name="mahalanobis", suspect_above=1, reject_above=3),
    Check(name="residual", suspect_above=1, reject_above=2.5),
    Check(name="novel", suspect_above=2, reject_above=None),
]


def judge_for(*targets, trained_on="measured"):
    manifest = Manifest.model_construct(
        axis=AXIS.tolist(), axis_unit="cm-1", checks=CHECKS, targets=targets, trained_on=trained_on
    )
    return Judge("meat", manifest)


def outputs(*scores, fat=12.3, half_width=0.4, kind=(0.2, 0.75, 0.05), deviation=None):
    row = {
        "fat": fat,
        half_width_output("fat"): half_width,
        "kind": kind,
        DEVIATION_OUTPUT: np.full(len(AXIS), 0.1) if deviation is None else deviation,
    }
    batch = {name: np.array([value] * len(scores), np.float32) for name, value in row.items()}
    return batch | {DIAGNOSTICS_OUTPUT: np.array(scores, np.float32).reshape(-1, 3)}


def judged(*scores, targets=(FAT, KIND), trained_on="measured", **values):
    judge, batch = judge_for(*targets, trained_on=trained_on), outputs(*scores, **values)
    results = judge(batch, np.empty((len(scores), 0)))
    assert judge.rejected(batch).tolist() == [each.status == "rejected" for each in results]
    return results


def test_each_row_is_judged_by_its_worst_check():
    results = judged((1, 1, 2), (1.0001, 0, 0), (3, 2.5, 0), (0, 2.51, 0), (0, 0, 1e30))
    assert [each.status for each in results] == ["ok", "suspect", "suspect", "rejected", "suspect"]
    assert [each.predictions is None for each in results] == [False, False, False, True, False]
    assert [bool(each.reasons) for each in results] == [False, True, True, True, True]
    assert results[1].diagnostics["mahalanobis"] == 1.001
    assert "novel" in results[4].reasons[0]


def test_numbers_are_free_of_float32_noise():
    (result,) = judged((0.25, 0.5, 0), half_width=0.3999)
    fat, kind = result.predictions["fat"], result.predictions["kind"]
    assert (fat.value, fat.unit, fat.interval) == (12.3, "%", (11.9, 12.7))
    assert kind.probabilities == {"beef": 0.2, "lamb": 0.75, "pork": 0.05}
    assert (kind.label, kind.plausible) == ("lamb", ["lamb", "beef"])


@given(st.floats(-9, 9), st.floats(0, 1), st.floats(1e-6, 0.2))
def test_rounding_costs_no_accuracy_at_any_scale(magnitude, level, precision):
    span = 10**magnitude
    value, half_width = np.float32(span * level), np.float32(span * precision)
    target = ValueTarget(name="fat", low=0, high=span, metrics={"half_width": float(half_width)})
    (result,) = judged((0, 0, 0), targets=[target], fat=value, half_width=half_width)
    fat = result.predictions["fat"]
    assert abs(fat.value - float(value)) <= min(span / 1e4, half_width / 100)
    assert fat.interval[0] < fat.value < fat.interval[1]
    assert 0.999 <= (fat.interval[1] - fat.value) / half_width <= 1.011


def test_the_label_is_plausible_even_below_the_threshold():
    strict = KIND.model_copy(update={"plausible_above": 0.9})
    (result,) = judged((0, 0, 0), targets=[strict], kind=(0.3, 0.3, 0.4))
    assert result.predictions["kind"].plausible == ["pork"]


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("where", ["scores", "fat", "half_width", "kind"])
def test_an_output_that_is_not_finite_is_rejected(where, bad):
    values = {"fat": bad, "half_width": bad, "kind": (0.5, bad, 0.5)}
    (result,) = (
        judged((0, 0, bad)) if where == "scores" else judged((0, 0, 0), **{where: values[where]})
    )
    assert (result.status, result.predictions) == ("rejected", None)
    assert result.reasons == [SENTENCES["not_finite"]]
    assert np.isfinite(list(result.diagnostics.values())).all()


def test_bands_at_fault_ascend_on_a_descending_axis():
    deviation = np.zeros(len(AXIS))
    deviation[[10, 11, 13, 80, 50]] = 3, -3, 2, -4, 1.2
    (result,) = judged((0, 2, 0), deviation=deviation)
    assert result.bands_at_fault == [(5200, 5200), (9220, 9400)]
    assert "5200, 9220-9400 cm-1" in result.reasons[0]


def test_only_a_simulated_models_rejection_says_how_to_train():
    suspect, rejected = judged((2, 0, 0), (9, 0, 0), trained_on="simulated")
    assert rejected.reasons[0].endswith("overtone train YOUR_DATA.csv --task meat")
    assert "overtone train" not in str(suspect.reasons + judged((9, 0, 0))[0].reasons)


def test_sentences_have_only_plain_named_fields_for_a_translation_to_match():
    for template in SENTENCES.values():
        for _, field, style, conversion in string.Formatter().parse(template):
            assert field is None or (field.isidentifier() and not style and not conversion)


def test_a_content_is_never_negative_and_is_marked_below_its_detection_limit():
    trace = FAT.model_copy(update={"low": 0, "detection_limit": 0.6})
    found = [
        judged((0, 0, 0), targets=[trace], fat=value, half_width=0.3999)[0].predictions["fat"]
        for value in (-1.0, 0.3, 0.7)
    ]
    assert [(each.value, each.interval, each.below_detection_limit) for each in found] == [
        (0, (0, 0.4), True),
        (0.3, (0, 0.7), True),
        (0.7, (0.3, 1.1), False),
    ]
    assert ValuePrediction.mean(found[:2]).interval[0] == 0


def test_an_interval_wider_than_its_target_allows_gives_no_value():
    bounded = FAT.model_copy(update={"widest_half_width": 10})
    (narrow,), (wide,) = (judged((0, 0, 0), targets=[bounded], half_width=h) for h in (9.9, 10.1))
    assert (narrow.status, wide.status, wide.predictions) == ("ok", "rejected", None)
    assert "wider than the calibrated range, 5 to 25" in wide.reasons[0]
    (foreign,) = judged((9, 0, 0), targets=[bounded], half_width=10.1)
    assert "wider" not in " ".join(foreign.reasons)
