"""Repeat scans whose names differ only in a replicate's number or letter."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence

from app.spectra.spectrum import Indices
from training.data.repeats import MOST_SCANS
from training.data.trainability import FEWEST_SAMPLES

# As in wheat-7_2, wheat-7 (2), wheat-7b, or MicroNIR's wheat-7-2.sam.
SUFFIX = re.compile(
    r"(?:[-_. ](?:rep|scan|r)?\d{1,3}| ?\(\d{1,3}\)|(?<=\d)[-_. ]?[a-f])(?:\.sam)?$", re.I
)
# Below this share of stems with one set of lab values, the suffix numbers samples, not repeats.
AGREEING = 0.9


def without_replicate(name: str) -> str:
    return SUFFIX.sub("", name)


def replicate_stems(
    names: Sequence[str | None], ties: Indices, *, numeric: bool
) -> list[str | None]:
    """Each scan's name without its suffix, where the lab values show that the stem is a sample.

    `ties` numbers the distinct rows of reference values. `corn_1` to `corn_9` stay nine samples of
    the class corn, since one stem would be the whole class.
    """
    stems = [name and without_replicate(name) for name in names]
    values: dict[str, set[int]] = defaultdict(set)
    for stem, tie in zip(stems, ties.tolist(), strict=True):
        if stem:
            values[stem].add(tie)
    sizes = Counter(filter(None, stems))
    shared = [stem for stem, size in sizes.items() if size > 1]
    samples = {stem for stem in shared if len(values[stem]) == 1 and sizes[stem] <= MOST_SCANS}
    stems_by_tie = Counter(tie for each in values.values() for tie in each)
    enough = len(sizes) >= FEWEST_SAMPLES if numeric else min(stems_by_tie.values(), default=0) > 1
    if not enough or len(samples) < AGREEING * len(shared):
        samples = set()
    return [stem if stem in samples else None for stem in stems]
