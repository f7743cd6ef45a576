"""How well predictions agree with the lab, modelled on ISO 12099. One row is one sample."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from app.quality.distributions import ALPHA, f_critical, f_tail, t_critical, t_tails
from app.spectra.spectrum import Floats


@dataclass(frozen=True)
class Significance:
    """A test at the 5% level. `limit` is the statistic's confidence limit."""

    p: float
    limit: float
    significant: bool


@dataclass(frozen=True)
class ValueAgreement:
    """bias = mean(predicted - lab); lab = intercept + slope * predicted.

    SEP is the scatter about the bias. `sep_test` asks whether it exceeds `expected_error`, and
    `slope_test` whether the slope differs from 1. What too few samples cannot give is null.
    """

    n: int
    kind: Literal["value"] = "value"
    bias: float | None = None
    sep: float | None = None
    rmsep: float | None = None
    slope: float | None = None
    intercept: float | None = None
    r2: float | None = None
    coverage: float | None = None
    expected_error: float | None = None
    bias_test: Significance | None = None
    sep_test: Significance | None = None
    slope_test: Significance | None = None


@dataclass(frozen=True)
class ClassAgreement:
    """`confusion[lab][predicted]` counts samples. `coverage`: the lab's class was plausible."""

    n: int
    confusion: dict[str, dict[str, int]]
    kind: Literal["class"] = "class"
    accuracy: float | None = None
    coverage: float | None = None


Agreement = ValueAgreement | ClassAgreement


@dataclass(frozen=True)
class Line:
    """The least-squares line lab = intercept + slope * predicted.

    `scatter` is the residual standard deviation, `slope_error` the slope's standard error, and
    `r2` the squared correlation, which a bias does not lower. It is None if the lab's values are
    all equal.
    """

    slope: float
    intercept: float
    scatter: float
    slope_error: float
    r2: float | None


@dataclass(frozen=True)
class ErrorStatistics:
    """`bias` is the mean of predicted - lab, and `sep` its standard deviation.

    `sep` needs two samples, and `line` three whose predictions differ.
    """

    bias: float
    rmsep: float
    sep: float | None
    line: Line | None


def error_statistics(predicted: Floats, lab: Floats) -> ErrorStatistics:
    """ISO 12099's bias, RMSEP, SEP, slope and R² of finite float64 values [n], for n of 1 or more.

    Training and the service both report these, so their figures can be compared.
    """
    errors = predicted - lab
    return ErrorStatistics(
        bias=float(errors.mean()),
        rmsep=math.sqrt(np.mean(errors**2)),
        sep=float(errors.std(ddof=1)) if len(lab) > 1 else None,
        line=fit_line(predicted, lab),
    )


def fit_line(predicted: Floats, lab: Floats) -> Line | None:
    """The regression of the lab's values on the predictions, where there is one."""
    if len(lab) < 3 or np.ptp(predicted) == 0:
        return None
    x, y = predicted - predicted.mean(), lab - lab.mean()
    slope = float(x @ y / (x @ x))
    unexplained = float(np.sum((y - slope * x) ** 2))
    scatter = math.sqrt(unexplained / (len(lab) - 2))
    return Line(
        slope=slope,
        intercept=float(lab.mean() - slope * predicted.mean()),
        scatter=scatter,
        slope_error=scatter / math.sqrt(x @ x),
        r2=1 - unexplained / float(y @ y) if np.ptp(lab) else None,
    )


def value_agreement(
    predicted: Floats,
    lab: Floats,
    half_widths: Floats,
    *,
    expected_error: float | None = None,
    expected_from: int = 0,
) -> ValueAgreement:
    """The error statistics with their significance tests, and the intervals' coverage.

    `expected_error` is the standard error that `expected_from` samples gave at validation.
    """
    if not (n := len(lab)):
        return ValueAgreement(0, expected_error=expected_error)
    statistics = error_statistics(predicted, lab)
    bias, sep, line = statistics.bias, statistics.sep, statistics.line
    sep_test = None
    if sep is not None and expected_error and expected_from > 1:
        p = f_tail((sep / expected_error) ** 2, n - 1, expected_from - 1)
        limit = expected_error * math.sqrt(f_critical(n - 1, expected_from - 1))
        sep_test = Significance(p, limit, p < ALPHA)
    return ValueAgreement(
        n,
        bias=bias,
        sep=sep,
        rmsep=statistics.rmsep,
        slope=line.slope if line else None,
        intercept=line.intercept if line else None,
        r2=line.r2 if line else None,
        coverage=float(np.mean(np.abs(predicted - lab) <= half_widths)),
        expected_error=expected_error,
        bias_test=None if sep is None else t_test(bias, sep / math.sqrt(n), n - 1),
        sep_test=sep_test,
        slope_test=t_test(line.slope - 1, line.slope_error, n - 2) if line else None,
    )


def t_test(departure: float, standard_error: float, freedom: int) -> Significance:
    """A two-sided Student's t-test of `departure` against 0."""
    p = t_tails(departure / standard_error, freedom) if standard_error else float(departure == 0)
    return Significance(p, t_critical(freedom) * standard_error, p < ALPHA)


def class_agreement(
    predicted: Sequence[str], lab: Sequence[str], covered: Sequence[bool], classes: Sequence[str]
) -> ClassAgreement:
    """The confusion matrix and accuracy. A lab class that the model lacks gets its own row."""
    counts = Counter(zip(lab, predicted, strict=True))
    columns = list(dict.fromkeys([*classes, *predicted]))
    confusion = {
        truth: {label: counts[truth, label] for label in columns}
        for truth in dict.fromkeys([*columns, *lab])
    }
    if not (n := len(lab)):
        return ClassAgreement(0, confusion)
    right = sum(counts[label, label] for label in columns)
    return ClassAgreement(n, confusion, accuracy=right / n, coverage=sum(covered) / n)
