"""Decodes JCAMP-DX's (X++(Y..Y)) lines: plain, packed, squeezed, differences and duplicates."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from app.errors import InvalidInputError, excerpt
from app.spectra.readers.faults import damaged
from app.spectra.spectrum import Floats

NUMBER = r"[+-]?(?:\d+(?:\.\d*)?|\.\d+)"
# Between spaces 1E3 is a thousand, but squeezed it is 1 and then 53.
_PLAIN = rf"{NUMBER}(?:[Ee][+-]?\d+)?"
_PLAIN_LINE = re.compile(rf"{_PLAIN}(?:\s+{_PLAIN})++")
_WORD = re.compile(r"\S+")
_TOKEN = re.compile(rf"({NUMBER}(?:[Ee][+-]\d+)?)|([@%A-Za-s])(\d*(?:\.\d*)?)|(\S)")


def _digits(positive: str, negative: str = "", first: int = 0) -> dict[str, str]:
    return {letter: str(digit) for digit, letter in enumerate(positive, first)} | {
        letter: str(-digit) for digit, letter in enumerate(negative, 1)
    }


SQUEEZED = _digits("@ABCDEFGHI", "abcdefghi")
DIFFERENCES = _digits("%JKLMNOPQR", "jklmnopqr")
DUPLICATES = _digits("STUVWXYZs", first=1)


@dataclass(frozen=True)
class Ordinates:
    """The values, and for each line its abscissa and the point at which it starts."""

    values: Floats
    abscissas: Floats
    starts: list[int]


def decode_ordinates(text: str, points: int) -> Ordinates:
    """Repeats are kept as runs until their total is known to be `points`."""
    runs: list[tuple[float, float, int]] = []  # first value, step, length
    abscissas, starts = [], []
    most_tokens = 2 * points + 4
    count, last, checked = 0, 0.0, False
    for line in filter(str.strip, text.splitlines()):
        tokens = list(islice(_tokenise(line), most_tokens))
        if len(tokens) == most_tokens:
            raise _too_many(points)
        if len(tokens) < 2 or tokens[0][0] != "value" or tokens[1][0] != "value":
            raise damaged(f"The line {excerpt(line)} does not start with a position and a value.")
        abscissas.append(tokens[0][1])
        starts.append(count - checked)
        # After a line that ends in a difference, the next repeats its last value as a check.
        if checked and abs(tokens[1][1] - last) > 1e-6 * max(1, abs(last)):
            raise damaged(f"The line {excerpt(line)} fails its check on the line before.")
        step, is_difference = 0.0, False
        for kind, number in tokens[1 + checked :]:
            length = 1
            if kind == "value":
                last, step, is_difference = number, 0.0, False
            elif kind == "difference":
                step, is_difference = number, True
            else:
                length = int(min(number, points + 2)) - 1
            if length:
                runs.append((last + step, step, length))
            last += step * length
            count += length
        checked = is_difference
        if count > points:
            raise _too_many(points)
    if count < points:
        raise damaged(f"There are {count} of the {points} values that NPOINTS gives.")

    firsts, steps, lengths = np.array(runs).T
    repeats = lengths.astype(np.intp)
    within = np.arange(points) - np.repeat(np.cumsum(repeats) - repeats, repeats)
    values = np.repeat(firsts, repeats) + np.repeat(steps, repeats) * within
    return Ordinates(values, np.array(abscissas), starts)


def _too_many(points: int) -> InvalidInputError:
    return damaged(f"There are more values than the {points} that NPOINTS gives.")


def _tokenise(line: str) -> Iterator[tuple[str, float]]:
    spaced = line.replace(",", " ").replace(";", " ").strip()
    if _PLAIN_LINE.fullmatch(spaced):
        yield from (("value", float(word[0])) for word in _WORD.finditer(spaced))
        return
    for plain, letter, rest, other in (token.groups() for token in _TOKEN.finditer(spaced)):
        if other:
            raise damaged(f"The line {excerpt(line)} has {excerpt(other)} in place of a value.")
        if plain:
            yield "value", float(plain)
        elif letter in SQUEEZED:
            yield "value", float(SQUEEZED[letter] + rest)
        elif letter in DIFFERENCES:
            yield "difference", float(DIFFERENCES[letter] + rest)
        else:
            yield "duplicate", float(DUPLICATES[letter] + rest)
