import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import confusion_matrix, root_mean_squared_error

from app.quality.distributions import f_critical, f_tail, t_critical, t_tails
from app.quality.monitoring.agreement import class_agreement, value_agreement
from app.quality.monitoring.control_chart import broken_rules

freedoms = st.integers(1, 100_000)


@given(st.floats(0, 1e4), freedoms, freedoms)
def test_f_tail_agrees_with_scipy(f, top, bottom):
    assert f_tail(f, top, bottom) == pytest.approx(stats.f.sf(f, top, bottom), 1e-7, 1e-200)


@given(st.floats(-100, 100), freedoms)
def test_t_tails_agree_with_scipy(t, freedom):
    assert t_tails(t, freedom) == pytest.approx(2 * stats.t.sf(abs(t), freedom), 1e-7, 1e-200)


@given(freedoms, freedoms)
def test_critical_values_agree_with_scipy(top, bottom):
    assert f_critical(top, bottom) == pytest.approx(stats.f.isf(0.05, top, bottom), 1e-7)
    assert t_critical(top) == pytest.approx(stats.t.isf(0.025, top), 1e-7)


@pytest.mark.parametrize(("n", "slope", "bias"), [(3, 1, 0), (20, 1, 0.3), (200, 0.8, 0)])
def test_agreement_matches_an_independent_computation(n, slope, bias):
    random = np.random.default_rng(n)
    lab = random.normal(10, 2, n)
    predicted = 10 + slope * (lab - 10) + bias + random.normal(0, 0.25, n)
    found = value_agreement(predicted, lab, np.full(n, 0.5), expected_error=0.2, expected_from=60)

    errors = predicted - lab
    paired = stats.ttest_rel(predicted, lab)
    line = stats.linregress(predicted, lab)
    # Regressing the lab's excess tests a slope of 1 as a slope of 0.
    excess = stats.linregress(predicted, lab - predicted)
    ratio = stats.tvar(errors) / 0.2**2
    assert (found.n, found.coverage) == (n, sum(abs(error) <= 0.5 for error in errors) / n)
    assert (found.bias, found.sep, found.rmsep) == pytest.approx(
        (stats.tmean(errors), stats.tstd(errors), root_mean_squared_error(lab, predicted))
    )
    assert (found.slope, found.intercept, found.r2) == pytest.approx(
        (line.slope, line.intercept, line.rvalue**2)
    )
    assert (found.bias_test.p, found.slope_test.p, found.sep_test.p) == pytest.approx(
        (paired.pvalue, excess.pvalue, stats.f.sf(ratio, n - 1, 59))
    )
    assert found.bias_test.limit == pytest.approx(paired.confidence_interval().high - found.bias)
    assert found.sep_test.limit == pytest.approx(0.2 * stats.f.ppf(0.95, n - 1, 59) ** 0.5)
    assert found.bias_test.significant == (paired.pvalue < 0.05)


def test_too_few_or_identical_samples_give_nulls_and_never_nan():
    ones = np.ones(4)
    assert value_agreement(ones[:0], ones[:0], ones[:0]).bias is None
    assert value_agreement(ones[:1], 3 * ones[:1], ones[:1]).sep is None
    flat = value_agreement(ones, 2 * ones, ones, expected_error=0.1, expected_from=9)
    assert (flat.bias, flat.sep, flat.slope, flat.bias_test.p) == (-1, 0, None, 0)
    assert value_agreement(np.arange(4.0), ones, ones).r2 is None


def test_confusion_matrix_matches_scikit_learn_and_keeps_a_class_the_model_lacks():
    random = np.random.default_rng(0)
    names = ["wool", "cotton", "silk"]
    lab, predicted = random.choice(names, 50).tolist(), random.choice(names[:2], 50).tolist()
    found = class_agreement(predicted, lab, [True] * 45 + [False] * 5, names[:2])
    expected = confusion_matrix(lab, predicted, labels=names)
    assert [list(found.confusion[name].values()) for name in names] == expected[:, :2].tolist()
    assert (found.accuracy, found.coverage) == (expected.trace() / 50, 0.9)


@pytest.mark.parametrize(
    ("scores", "expected"),
    [
        ([0.5, -3.1], ["beyond_action_limit"]),
        ([0.5, 3.0], []),
        ([2.1, 0.0, 2.1], ["two_of_three_beyond_warning"]),
        ([-2.1, -2.1], ["two_of_three_beyond_warning"]),
        ([2.1, 0.0, -2.1], []),
        ([2.1, 0.0, 0.0, 2.1], []),
        ([2.1, 2.1, 0.0], []),
        ([0.1] * 8, []),
        ([-0.1] * 9, ["nine_on_one_side"]),
        ([0.1] * 4 + [0.0] + [0.1] * 8, []),
        ([0.0] * 9, []),
    ],
)
def test_the_last_point_completes_these_rules(scores, expected):
    assert broken_rules(scores)[-1] == expected
