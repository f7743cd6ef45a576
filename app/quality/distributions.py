"""Tail areas and critical values of Student's t and Fisher's F, as serving has no SciPy."""

import math
from collections.abc import Callable
from functools import lru_cache

ALPHA = 0.05
NORMAL_95 = 1.959963984540054
TINY = 1e-300


def f_tail(f: float, top: float, bottom: float) -> float:
    """P(F > f) with `top` and `bottom` degrees of freedom."""
    if math.isinf(f):
        return 0.0
    total = bottom + top * f
    return _incomplete_beta(bottom / 2, top / 2, bottom / total, top * f / total)


def t_tails(t: float, freedom: float) -> float:
    """P(|T| > |t|), the two-sided p-value."""
    return f_tail(t * t, 1, freedom)


@lru_cache(maxsize=1024)
def f_critical(top: float, bottom: float, alpha: float = ALPHA) -> float:
    """The f with P(F > f) = alpha."""
    return _where_it_falls_to(alpha, lambda f: f_tail(f, top, bottom))


def t_critical(freedom: float, alpha: float = ALPHA) -> float:
    """The t with P(|T| > t) = alpha."""
    return math.sqrt(f_critical(1, freedom, alpha))


def _where_it_falls_to(area: float, tail: Callable[[float], float]) -> float:
    low, high = 1e-12, 1e12
    while high > low * (1 + 1e-12):
        middle = math.sqrt(low * high)
        low, high = (middle, high) if tail(middle) > area else (low, middle)
    return high


def _incomplete_beta(a: float, b: float, x: float, rest: float) -> float:
    """The regularised I_x(a, b). `rest` is 1 - x, given apart so that it keeps its digits."""
    if x <= 0 or rest <= 0:
        return float(x > 0)
    # The continued fraction converges quickly only on this side of the mean.
    if x > (a + 1) / (a + b + 2):
        return 1 - _beta_fraction(b, a, rest, x)
    return _beta_fraction(a, b, x, rest)


def _beta_fraction(a: float, b: float, x: float, rest: float) -> float:
    """x^a (1-x)^b / (a B(a, b)) / (1 + d1 / (1 + d2 / ...)), by Lentz's method."""
    log_beta = math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)
    front = math.exp(a * math.log(x) + b * math.log(rest) - log_beta) / a
    fraction, numerators, denominators = 1.0, 1.0, 0.0
    for term in range(1, 10_000):
        m = term // 2
        d = x * (-(a + m) * (a + b + m) if term % 2 else m * (b - m))
        d /= (a + term - 1) * (a + term)
        denominators = 1 / (1 + d * denominators or TINY)
        numerators = 1 + d / numerators or TINY
        fraction *= numerators * denominators
        if abs(numerators * denominators - 1) < 1e-15:
            break
    return front / fraction
