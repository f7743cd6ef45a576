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
LAST_ROWS, LAST_UNNAMED = 8, 3
# Above the last rows, these keep the search in proportion to the table.
LONGEST_BLOCK, MOST_MISSES = 1000, 200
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
    table = np.array([row[:: -(-len(row) // MOST_COLUMNS)] for row in rows])
    middle = table[:, table.shape[1] // 2].tolist()
    found: list[int] = []
    samples: list[int] = []
    seen: set[str] = set()
    block_start, block_sum, misses = 0, 0.0, 0
    for index, (name, pattern) in enumerate(zip(names, patterns, strict=True)):
        follows, count = found[-1:] == [index - 1], len(samples) - block_start
        is_last = index >= len(rows) - (LAST_UNNAMED if pattern in seen else LAST_ROWS)
        # Further up, only a mean, or what follows a summary, is worth a closer look.
        is_near = count and abs(block_sum / count - middle[index]) <= abs(middle[index]) / 1000
        is_unlike = pattern not in seen or (not name and len(samples) >= FEWEST_UNNAMED)
        is_likely = is_unlike and (follows or is_near or _is_worded(name))
        if (is_unlike and is_last) or (
            is_likely and misses < MOST_MISSES and count <= LONGEST_BLOCK
        ):
            is_odd = len(seen) == 1 and pattern not in seen and not re.search(r"\d", name)
            limit = 1 if _is_worded(name) else CHANCE_IF_ODD if is_odd or follows else CHANCE
            starts = {block_start, 0 if is_last else block_start}
            if any(_chance(table[index], table, samples[start:]) <= limit for start in starts):
                found.append(index)
                continue
            misses += 1
        if follows:
            block_start, block_sum = len(samples), 0.0
        samples.append(index)
        seen.add(pattern)
        block_sum += middle[index]
    return found


def _is_worded(name: str) -> bool:
    key = header_key(name)
    return bool(SUMMARY_WORD.fullmatch(key) or SHORT_WORD.fullmatch(key))


def _chance(row: Floats, table: Floats, rows: list[int]) -> float:
    """The chance that a sample equals a statistic of `rows` as `row` does; else infinite."""
    filled = np.flatnonzero(~np.isnan(row))
    # One column rules out nearly every sample, at little cost.
    if not filled.size or not _fits(row[filled[:1]], table[rows, filled[0], None]):
        return np.inf
    above = table[rows]
    usable = filled[(~np.isnan(above[:, filled])).sum(axis=0) > 1]
    row, above = row[usable], above[:, usable]
    if not _fits(row, above):
        return np.inf
    if (above == row).all(axis=1).any():
        return 1.0  # A scan that was pasted twice may be the lowest or the highest.
    step = 2 * _rounding(row)
    chances = np.sort(step / np.maximum(np.nanstd(above, axis=0, ddof=1), step))
    is_outside = ((row < np.nanmin(above, axis=0)) | (row > np.nanmax(above, axis=0))).all()
    return float(chances[:TELLING_COLUMNS].prod()) / (10 if is_outside else 1)


def _fits(row: Floats, above: Floats) -> bool:
    """Whether `row` is a statistic of `above`, to within the rounding of both."""
    if not row.size or (~np.isnan(above)).sum(axis=0).min() < 2:
        return False
    own, theirs = _rounding(row), _rounding(above)
    return any(
        (np.abs(statistic - row) <= 1.001 * (own + factor * theirs)).all()
        for statistic, factor in _statistics(above)
    )


def _statistics(above: Floats) -> Iterator[tuple[Floats, Floats | float]]:
    """Each with the factor by which it magnifies the rounding of the values."""
    counts, spread = (~np.isnan(above)).sum(axis=0), np.nanstd(above, axis=0, ddof=1)
    mean, low, high = (each(above, axis=0) for each in (np.nanmean, np.nanmin, np.nanmax))
    yield from ((each, 1) for each in (mean, spread, np.nanstd(above, axis=0), low, high))
    yield mean * counts, np.sqrt(counts) * 2
    yield high - low, 2
    yield spread / np.sqrt(counts), 1
    yield spread**2, 2 * spread
    yield spread / mean, 1 / np.abs(mean)
    yield 100 * spread / mean, 100 / np.abs(mean)
    ordered = np.sort(above, axis=0)  # NaN comes last.
    yield np.take_along_axis(ordered, np.array([(counts - 1) // 2, counts // 2]), 0).mean(axis=0), 1


def _rounding(values: Floats) -> float:
    """Half of the last decimal place that the values were written to."""
    known = values[~np.isnan(values)][:1000]
    decimals = next((d for d in range(8) if np.abs(known - known.round(d)).max() < 1e-12), 8)
    return 0.5 * 10.0**-decimals + 1e-7 * float(np.abs(known).max())
