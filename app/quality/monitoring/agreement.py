"""How well predictions agree with the lab, modelled on ISO 12099. One row is one sample."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from app.quality.distributions import ALPHA, f_critical, f_tail, t_critical, t_tails
from app.spectra.spectrum import Floats


@dataclass(frozen=True)
class Significance:
    """A test at the 5% level. `limit` is as far as chance alone would take the statistic."""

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
    """lab = intercept + slope * predicted, by least squares on three samples or more."""

    slope: float
    intercept: float
    scatter: float
    slope_error: float
    r2: float | None


def fit_line(predicted: Floats, lab: Floats) -> Line | None:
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
    """`expected_error` is the standard error that `expected_from` samples gave at validation."""
    n = len(lab)
    if not n:
        return ValueAgreement(0, expected_error=expected_error)
    errors = predicted - lab
    bias = float(errors.mean())
    found = ValueAgreement(
        n,
        bias=bias,
        rmsep=math.sqrt(np.mean(errors**2)),
        coverage=float(np.mean(np.abs(errors) <= half_widths)),
        expected_error=expected_error,
    )
    if n < 2:
        return found
    sep = float(errors.std(ddof=1))
    found = replace(found, sep=sep, bias_test=t_test(bias, sep / math.sqrt(n), n - 1))
    if expected_error and expected_from > 1:
        p = f_tail((sep / expected_error) ** 2, n - 1, expected_from - 1)
        limit = expected_error * math.sqrt(f_critical(n - 1, expected_from - 1))
        found = replace(found, sep_test=Significance(p, limit, p < ALPHA))
    if line := fit_line(predicted, lab):
        test = t_test(line.slope - 1, line.slope_error, n - 2)
        return replace(
            found, slope=line.slope, intercept=line.intercept, r2=line.r2, slope_test=test
        )
    return found


def t_test(departure: float, standard_error: float, freedom: int) -> Significance:
    p = t_tails(departure / standard_error, freedom) if standard_error else float(departure == 0)
    return Significance(p, t_critical(freedom) * standard_error, p < ALPHA)


def class_agreement(
    predicted: Sequence[str], lab: Sequence[str], covered: Sequence[bool], classes: Sequence[str]
) -> ClassAgreement:
    """The lab may name a class that the model lacks; it gets a row of its own."""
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
