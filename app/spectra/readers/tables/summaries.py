"""Finds the rows that sum up the rows above them: a mean, sum, standard deviation and the like.

No list of words is complete, so the numbers decide. A row's name says how much proof they need.
"""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from app.errors import InvalidInputError, excerpt
from app.spectra.readers.reading import Reading
from app.spectra.spectrum import Floats, Spectrum
from app.text.headers import header_key
from app.text.numbers import Locate

# These and the next are as `header_key` gives them.
SUMMARY_WORD = re.compile(
    r"(?:grand|sub)?totals?|sum|mean|average|avg|median|std?dev(?:iation)?|standarddeviation"
    r"|mittelwert|summe|moyenne|écarttype|promedio|合计|总计|小计|平均值?|均值|标准偏?差"
)
# Samples are called these too.
SHORT_WORD = re.compile(r"r?sd%?|std|cv%?|min(?:imum)?|max(?:imum)?|range|最[大小]值")
MOST_COLUMNS = 32
LAST_ROWS = 12
# The highest chance of a coincidence that is accepted: for any row, and for one that is named
# unlike all the rows above, which are named alike.
CHANCE, CHANCE_IF_ODD = 1e-6, 0.02
# Neighbouring columns move together, so only this many count as separate proof.
TELLING_COLUMNS = 3
FEWEST_UNNAMED = 5

_NUMBERING = re.compile(r"\d+|(?<![^\W\d_])[a-z](?![^\W\d_])", re.I)


def without_summaries(
    spectra: list[Spectrum], labels: Sequence[str], locate: Locate, reading: Reading
) -> list[Spectrum]:
    """`labels` stand in for the names that spectra lack."""
    names = [each.sample_id or label for each, label in zip(spectra, labels, strict=True)]
    found = set(find_summaries(names, [each.values for each in spectra]))
    for index, name in enumerate(names):
        if index in found:
            reading.note(
                f"{locate(index)} ({excerpt(name)}) sums up the scans before it, and was left out."
            )
        elif index > 1 and SUMMARY_WORD.fullmatch(header_key(name)):
            raise InvalidInputError(
                "{place} ({name!r}) is named like a summary, but is none.",
                "Delete it, or rename it if it is a sample.",
                code="false_summary",
                place=locate(index),
                name=name,
            )
    return [each for index, each in enumerate(spectra) if index not in found]


def find_summaries(names: Sequence[str], rows: Sequence[Floats]) -> list[int]:
    """The rows that sum up all those above, or those since the last summary. NaN is blank."""
    if len(rows) < 3 or not len(rows[0]):
        return []
    patterns = [_NUMBERING.sub("#", name) for name in names]
    if len(set(patterns)) == 1 and names[0]:
        return []
    step = -(-len(rows[0]) // MOST_COLUMNS)
    table = np.array([row[::step] for row in rows])
    middle = table[:, table.shape[1] // 2].tolist()
    found: list[int] = []
    kept: list[int] = []
    seen: set[str] = set()
    block, total, follows = 0, 0.0, False
    for index, (name, pattern) in enumerate(zip(names, patterns, strict=True)):
        count = len(kept) - block
        # Further up than the last rows, only a mean is worth a closer look.
        is_near = count and abs(total / count - middle[index]) <= abs(middle[index]) / 1000
        is_unlike = pattern not in seen or (not name and len(kept) >= FEWEST_UNNAMED)
        is_worded = _is_worded(name)
        if is_unlike and (is_worded or follows or is_near or index >= len(rows) - LAST_ROWS):
            odd = len(seen) == 1 and pattern not in seen and not re.search(r"\d", name)
            limit = 1 if is_worded else CHANCE_IF_ODD if odd or follows else CHANCE
            blocks = (kept[block:], kept) if block else (kept,)
            if any(_chance(table[index], table[above]) <= limit for above in blocks):
                found.append(index)
                follows = True
                continue
        if follows:
            block, total, follows = len(kept), 0.0, False
        kept.append(index)
        seen.add(pattern)
        total += middle[index]
    return found


def _is_worded(name: str) -> bool:
    key = header_key(name)
    return bool(SUMMARY_WORD.fullmatch(key) or SHORT_WORD.fullmatch(key))


def _chance(row: Floats, above: Floats) -> float:
    """The chance that a sample equals a statistic of `above` as `row` does; else infinite."""
    usable = ~np.isnan(row) & ((~np.isnan(above)).sum(axis=0) > 1)
    row, above = row[usable], above[:, usable]
    if not row.size:
        return np.inf
    own, theirs = _rounding(row), _rounding(above)
    spread = np.nanstd(above, axis=0, ddof=1)
    for statistic, error in _statistics(above, spread):
        if (np.abs(statistic - row) <= 1.001 * (own + error * theirs)).all():
            if (above == row).all(axis=1).any():
                return 1.0  # A scan that was pasted twice may be the lowest or the highest.
            is_outside = ((row < np.nanmin(above, axis=0)) | (row > np.nanmax(above, axis=0))).all()
            chances = np.minimum(1, 2 * own / np.maximum(spread, own))
            return float(np.sort(chances)[:TELLING_COLUMNS].prod()) / (10 if is_outside else 1)
    return np.inf


def _statistics(above: Floats, spread: Floats) -> Iterator[tuple[Floats, Floats | float]]:
    """Each with the factor by which it magnifies the rounding of the values."""
    counts = (~np.isnan(above)).sum(axis=0)
    mean, low, high = (each(above, axis=0) for each in (np.nanmean, np.nanmin, np.nanmax))
    yield from ((each, 1) for each in (mean, spread, np.nanstd(above, axis=0), low, high))
    yield mean * counts, np.sqrt(counts) * 2
    yield high - low, 2
    yield spread / np.sqrt(counts), 1
    yield spread**2, 2 * spread
    yield spread / mean, 1 / np.abs(mean)
    yield 100 * spread / mean, 100 / np.abs(mean)
    yield np.nanmedian(above, axis=0), 1


def _rounding(values: Floats) -> float:
    """Half of the last decimal place that the values were written to."""
    known = values[~np.isnan(values)][:1000]
    decimals = next((d for d in range(8) if np.abs(known - known.round(d)).max() < 1e-12), 8)
    return 0.5 * 10.0**-decimals + 1e-7 * float(np.abs(known).max())
