"""A target that is one of several classes, such as the kind of fibre."""

import math
from collections.abc import Collection, Sequence
from operator import attrgetter
from typing import Literal, Self

from pydantic import Field

from app.errors import InvalidInputError
from app.models.targets.base import (
    NEAREST,
    Arrays,
    BasePrediction,
    BaseTarget,
    Cells,
    OutputTensor,
    Reader,
    Rounding,
    Verdict,
)
from app.spectra.spectrum import Floats
from app.text.lab_values import class_label
from app.text.names import check_text, find_name

PROBABILITY_STEPS = 1e6


class ClassPrediction(BasePrediction, tag="class"):
    """The likeliest class, and those that cannot be ruled out."""

    label: str
    probabilities: dict[str, float]
    plausible: list[str]

    @property
    def estimate(self) -> str:
        return self.label

    def covers(self, lab_value: float | str) -> bool:
        return lab_value in (self.label, *self.plausible)

    def text(self) -> str:
        others = [name for name in self.plausible if name != self.label]
        doubt = f", or {', '.join(others)}" if others else ""
        return f"{self.label} ({self.probabilities[self.label]:.0%}){doubt}"

    def cells(self) -> Cells:
        probability = self.probabilities[self.label]
        return Cells(self.label, probability=probability, plausible=", ".join(self.plausible))

    def is_close(self, other: Self, tolerance: float) -> bool:
        moves = (abs(p - other.probabilities.get(c, 0)) for c, p in self.probabilities.items())
        return self.label == other.label and max(moves) <= tolerance

    @classmethod
    def mean(cls, scans: Sequence[Self]) -> Self:
        shares = {
            name: math.fsum(scan.probabilities.get(name, 0.0) for scan in scans) / len(scans)
            for name in dict.fromkeys(name for scan in scans for name in scan.probabilities)
        }
        label = max(shares, key=shares.__getitem__)
        possible = {label, *(name for scan in scans for name in (scan.label, *scan.plausible))}
        return cls(label, shares, [name for name in shares if name in possible])

    def verdict(self, allowed: Collection[str]) -> Verdict:
        """Decides only if the plausible classes are all allowed, or none is."""
        possible = {each in allowed for each in (self.label, *self.plausible)}
        return "review" if len(possible) > 1 else "pass" if True in possible else "fail"


class ClassTarget(BaseTarget[ClassPrediction]):
    """A class. Its output is [batch, classes] of probabilities."""

    kind: Literal["class"] = "class"
    classes: list[str]
    plausible_above: float = Field(description="A class this probable cannot be ruled out.")
    pure_class: str | None = None

    @property
    def unit(self) -> None:
        return None

    def columns(self, outputs: Arrays) -> list[Floats]:
        return [outputs[self.name]]

    def rounding(self) -> list[Rounding]:
        return [Rounding(PROBABILITY_STEPS, NEAREST, PROBABILITY_STEPS)] * len(self.classes)

    def reader(self, first: int) -> Reader[ClassPrediction]:
        name, classes, least = self.name, self.classes, self.plausible_above
        last, ruled_out = first + len(classes), least - 1 / PROBABILITY_STEPS

        def read(row: list[float], outputs: Arrays, index: int) -> ClassPrediction:
            rounded = row[first:last]
            ranked = sorted(rounded)
            if len(ranked) < 2 or ranked[-1] > ranked[-2] < ruled_out:
                plausible = [classes[rounded.index(ranked[-1])]]
            else:
                shares = outputs[name][index].tolist()  # Unrounded, as the limit may be tiny.
                best, *others = sorted(range(len(shares)), key=shares.__getitem__, reverse=True)
                plausible = [classes[best], *(classes[n] for n in others if shares[n] >= least)]
            by_class = dict(zip(classes, rounded))  # noqa: B905 (the keyword doubles its cost)
            return ClassPrediction(plausible[0], by_class, plausible)

        return read

    def lab_value(self, given: float | str) -> str:
        return lab_label(given, self.classes)

    def certain(self, lab_value: float | str) -> ClassPrediction:
        label = self.lab_value(lab_value)
        return ClassPrediction(label, dict.fromkeys(self.classes, 0.0) | {label: 1.0}, [label])

    def tensors(self) -> dict[str, OutputTensor]:
        return {
            self.name: OutputTensor(
                (len(self.classes),), lambda each: list(each.probabilities.values()), self.classes
            ),
            f"{self.name}.label": OutputTensor(None, attrgetter("label")),
        }


def lab_label(given: float | str, known: Sequence[str]) -> str:
    """A lab's label, spelled as the model does. An unknown one is kept: the lab may find one."""
    label = class_label(given)
    check_text(label, "value")
    if not label or (isinstance(given, float) and not math.isfinite(given)):
        raise InvalidInputError(
            "The value names no class.", "Give its label.", code="no_class_named", field="value"
        )
    return find_name(label, known) or label
