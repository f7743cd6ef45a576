"""Recognises a file's rows again, after it has been saved, sorted, edited or replaced."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import msgspec

from app.spectra.spectrum import NAME_FIELDS, Spectrum

# Hashes of a row's names, its even values and its odd values. Editing one cell keeps two of them.
Mark = bytes
PART = 6
NAMES, EVEN, ODD = (slice(start, start + PART) for start in range(0, 3 * PART, PART))
VALUES = slice(PART, None)


@dataclass(frozen=True)
class Changes:
    """`fresh` and `edited` index the new rows. `gone` are earlier rows that the file now lacks."""

    fresh: list[int]
    edited: list[int]
    gone: list[Mark]


def mark_of(row: Spectrum) -> Mark:
    names = msgspec.json.encode([getattr(row, name) for name in (*NAME_FIELDS, "measured_at")])
    # In single precision, since a spreadsheet that saves the file again drops the last digits.
    values = row.values.clip(-1e38, 1e38).astype("<f4")
    parts = (names, values[::2].tobytes(), values[1::2].tobytes())
    return b"".join(hashlib.blake2b(part, digest_size=PART).digest() for part in parts)


def continues(old: Sequence[Mark], new: Sequence[Mark]) -> bool:
    """Whether a file still holds any of these rows, rather than having been written over."""
    if not old or not new or not set(old).isdisjoint(new):
        return True
    if len(old) == 1:
        (was,) = old
        return any(
            m[NAMES] == was[NAMES] and (m[EVEN] == was[EVEN] or m[ODD] == was[ODD]) for m in new
        )
    return not _unique_values(old).isdisjoint(_unique_values(new))


def compare(old: Sequence[Mark], gone: Sequence[Mark], new: Sequence[Mark]) -> Changes:
    """What is new in a file that held the rows `old`, and before that `gone`.

    An unknown row is an edit if it has the values of a missing one. It is also one if it stands in
    a missing row's place and has half of its values or, with a known row below it, its names.
    """
    unknown = list(_beyond(new, Counter([*old, *gone])))
    missing = list(_beyond(old, Counter(new)))
    unique = _unique_values(old)

    def clues(mark: Mark, above: Mark, is_enclosed: bool) -> Iterator[object]:
        if mark[VALUES] in unique:
            yield mark[VALUES]
        for part in (EVEN, ODD, NAMES) if is_enclosed else (EVEN, ODD):
            yield above, part.start, mark[part]

    by_clue: dict[object, list[int]] = {}
    for index, above in reversed(missing):
        for clue in clues(old[index], above, is_enclosed=True):
            by_clue.setdefault(clue, []).append(index)

    last_known = max(set(range(len(new))) - {index for index, _ in unknown}, default=-1)
    fresh, edited, replaced = [], [], set[int]()
    for index, above in unknown:
        for clue in clues(new[index], above, index < last_known):
            candidates = by_clue.get(clue, [])
            while candidates and candidates[-1] in replaced:
                candidates.pop()
            if candidates:
                replaced.add(candidates.pop())
                edited.append(index)
                break
        else:
            fresh.append(index)
    lacking = Counter([*old, *gone]) - Counter(new) - Counter(old[index] for index in replaced)
    return Changes(fresh, edited, list(lacking.elements()))


def _beyond(rows: Sequence[Mark], others: Counter[Mark]) -> Iterator[tuple[int, Mark]]:
    """The index of each row that is not among `others`, and the nearest row above it that is."""
    above = b""
    for index, mark in enumerate(rows):
        if others[mark]:
            others[mark] -= 1
            above = mark
        else:
            yield index, above


def _unique_values(rows: Sequence[Mark]) -> set[bytes]:
    """Two real scans never have the same values, so those that no other row has identify one."""
    return {values for values, count in Counter(m[VALUES] for m in rows).items() if count == 1}
