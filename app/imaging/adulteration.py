"""Tests each adulterant's share of a sample against the false alarms that a pure one would give.

False alarms are counted twice, and the larger count stands. Training counted them on pure samples
that it held out. But a lot or a camera can be worse than those, so the cube gives a count of its
own: each pure pixel is mirrored in their mean spectrum, and classified again. Noise and texture
scatter pixels to both sides of the mean, and an adulterant to one side only.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from app.imaging.cube_result import AdulterantTest, Adulteration, Finding
from app.models.pixel_manifest import NoiseLevel
from app.spectra.spectrum import Floats, Indices

# Neighbouring pixels are not independent, so counts scatter more than Poisson's law says.
ALLOWANCE = 1.25
# On the square-root scale, two Poisson counts differ with a standard deviation of 0.71.
MARGIN = 2.25
# Dust alone can give this share.
SMALLEST_SHARE = 3e-4
# A test that would miss this share of an adulterant cannot call a sample clean.
COARSEST_DETECTION = 0.01


@dataclass(frozen=True)
class Tally:
    """Pixels of each class, and last those of none."""

    seen: Indices
    mirrored: Indices


def mirror(pixels: Floats, mean: Floats) -> Floats:
    """Each pixel as bright as it was, but with the opposite departure from the shape of `mean`."""
    with np.errstate(all="ignore"):
        mirrored: Floats = np.outer(pixels @ (2 * mean / (mean @ mean)), mean)
        mirrored -= pixels
    return mirrored


def judge_adulteration(
    classes: Sequence[str],
    pure: int,
    tally: Tally,
    level: NoiseLevel | None,
    *,
    doubts: Sequence[str] = (),
    reservations: Sequence[str] = (),
) -> Adulteration:
    """`doubts` are reasons to give no finding, and `reservations` not to call the sample clean."""
    total = tally.seen.sum()
    shares, limits = tally.seen / total, _limits(pure, tally, level) / total
    tests = {
        name: AdulterantTest(
            float(shares[index]),
            float(limits[index]),
            min(1.0, float(limits[index]) / max(level.found[index], 1e-9)) if level else None,
        )
        for index, name in enumerate(classes)
        if index != pure
    }
    found = [name for name, test in tests.items() if test.fraction > test.false_alarm_limit]
    detection = max(test.detection_limit or test.false_alarm_limit for test in tests.values())

    def conclude(finding: Finding, summary: str) -> Adulteration:
        named = found if finding == "adulterated" else []
        return Adulteration(finding, classes[pure], named, summary, tests)

    if doubts:
        return conclude("inconclusive", doubts[0])
    if found:
        listed = ", ".join(f"{name} ({tests[name].fraction:.2%} of the pixels)" for name in found)
        return conclude("adulterated", f"More than false alarms can explain: {listed}.")
    if reservations:
        return conclude("inconclusive", reservations[0])
    if shares[-1] > limits[-1]:
        return conclude(
            "inconclusive",
            f"No known adulterant was found, but {shares[-1]:.2%} of the pixels match no class. "
            "Look at the map.",
        )
    if detection > COARSEST_DETECTION:
        return conclude(
            "inconclusive",
            f"An adulterant could cover {detection:.1%} of the pixels unseen. "
            "Scan more pixels, or with less noise.",
        )
    return conclude(
        "not_detected",
        f"No adulterant was found. The detection limit is {detection:.2%} of pixels; "
        "a blend finer than a pixel shows only at far higher shares.",
    )


def _limits(pure: int, tally: Tally, level: NoiseLevel | None) -> Floats:
    """The most pixels that each class, and no class, would get without being there."""
    expected = tally.mirrored.astype(np.float64)
    if level:
        mistaken = tally.seen[:-1, None] * np.array(level.false_alarms)
        from_adulterants = np.delete(mistaken, pure, axis=0).sum(axis=0)
        expected[:-1] = np.maximum(expected[:-1], mistaken[pure]) + from_adulterants
    limits: Floats = (np.sqrt(ALLOWANCE * expected) + MARGIN) ** 2
    return limits.clip(SMALLEST_SHARE * tally.seen.sum(), tally.seen.sum())
