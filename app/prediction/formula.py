"""Arithmetic formulas over values with intervals. A formula is parsed, and never run as code."""

import math
import re
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

from app.errors import InvalidInputError

# A value, and the least and the most that it may be.
Bounded = tuple[float, float, float]

_TOKEN = re.compile(
    r"""\s*(?:(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?)
    |(?P<name>[^\W\d][\w.]*|"[^"]+"|\[[^\]]+\])
    |(?P<operator>[-+*/()])
    |(?P<other>\S))""",
    re.VERBOSE,
)
_SIGNS = str.maketrans("\u00d7\u00f7\u2212\u201c\u201d", '*/-""')
NEGATE = "negate"
_PRECEDENCE = {"(": 0, "+": 1, "-": 1, "*": 2, "/": 2, NEGATE: 3}


@dataclass(frozen=True)
class Step:
    kind: Literal["number", "name", "operator"]
    text: str


class Formula:
    """Numbers, names, + - * / and parentheses. A name with spaces or signs goes in [] or quotes."""

    def __init__(self, text: str) -> None:
        self._steps = list(_postfix(unicodedata.normalize("NFKC", text).translate(_SIGNS)))
        self.names = list(dict.fromkeys(each.text for each in self._steps if each.kind == "name"))

    def __call__(self, inputs: Mapping[str, Bounded]) -> Bounded | None:
        """The value, and an interval that holds the result for all inputs within theirs.

        That is true however the inputs' errors are correlated. None where a divisor's interval
        holds zero, or the result is not finite.
        """
        stack: list[Bounded] = []
        for step in self._steps:
            if step.kind == "name":
                stack.append(inputs[step.text])
            elif step.kind == "number":
                number = float(step.text)
                stack.append((number, number, number))
            elif step.text == NEGATE:
                value, low, high = stack.pop()
                stack.append((-value, -high, -low))
            else:
                right, left = stack.pop(), stack.pop()
                result = _operate(step.text, left, right)
                if result is None or not math.isfinite(result[1] + result[2]):
                    return None
                stack.append(result)
        return stack[0]


def _operate(operator: str, left: Bounded, right: Bounded) -> Bounded | None:
    (a, a_low, a_high), (b, b_low, b_high) = left, right
    if operator == "+":
        return a + b, a_low + b_low, a_high + b_high
    if operator == "-":
        return a - b, a_low - b_high, a_high - b_low
    if operator == "*":
        corners = (a_low * b_low, a_low * b_high, a_high * b_low, a_high * b_high)
        return a * b, min(corners), max(corners)
    if b_low <= 0 <= b_high:
        return None
    corners = (a_low / b_low, a_low / b_high, a_high / b_low, a_high / b_high)
    return a / b, min(corners), max(corners)


def _postfix(text: str) -> Iterator[Step]:
    """The formula in reverse Polish order, by Dijkstra's shunting-yard algorithm."""
    waiting: list[str] = []
    wants_operand = True
    for token in _TOKEN.finditer(text):
        kind = token.lastgroup or ""
        word = token[kind]
        if wants_operand and kind == "name":
            yield Step("name", word[1:-1] if word[0] in '"[' else word)
            wants_operand = False
        elif wants_operand and kind == "number" and math.isfinite(float(word)):
            yield Step("number", word)
            wants_operand = False
        elif wants_operand and word in ("(", "-"):
            waiting.append(NEGATE if word == "-" else word)
        elif not wants_operand and word in ("+", "-", "*", "/"):
            while waiting and _PRECEDENCE[waiting[-1]] >= _PRECEDENCE[word]:
                yield Step("operator", waiting.pop())
            waiting.append(word)
            wants_operand = True
        elif not wants_operand and word == ")" and "(" in waiting:
            while (operator := waiting.pop()) != "(":
                yield Step("operator", operator)
        else:
            raise InvalidInputError(
                "The formula cannot have {word!r} at character {position}.",
                "Use names, numbers with a decimal point, + - * / and parentheses. "
                "Put a name with spaces or signs in square brackets.",
                code="formula_syntax",
                field="formula",
                word=word,
                position=token.start(kind) + 1,
            )
    if wants_operand or "(" in waiting:
        raise InvalidInputError(
            "The formula is not complete.",
            "End it with a name or a number, and close each parenthesis.",
            code="formula_incomplete",
            field="formula",
        )
    yield from (Step("operator", operator) for operator in reversed(waiting))
