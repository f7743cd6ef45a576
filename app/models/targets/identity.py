"""A target that says which materials of a library a scan matches: none, one or several."""

import math
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from typing import Literal, Self

import numpy as np
from pydantic import BaseModel, Field

from app.errors import InvalidInputError
from app.models.targets.base import (
    HIGHEST_SCORE,
    SCORE_ROUNDING,
    Arrays,
    BasePrediction,
    BaseTarget,
    Cells,
    OutputTensor,
    Reader,
    Rounding,
    Verdict,
)
from app.models.targets.classes import lab_label
from app.spectra.spectrum import Floats
from app.text.lab_values import class_label
from app.text.names import did_you_mean, listing, name_key

NEAREST_SHOWN = 5


class IdentityPrediction(BasePrediction, tag="identity"):
    """The materials that the scan matches, nearest first.

    `nearest` has distances in units of each material's limit, so that 1 or less is a match. It
    holds the nearest few materials, every match, and the `claimed` one.
    """

    matches: list[str]
    nearest: dict[str, float]
    claimed: str | None = None

    @property
    def estimate(self) -> str | None:
        return self.matches[0] if len(self.matches) == 1 else None

    def covers(self, lab_value: float | str) -> bool:
        return lab_value in self.matches

    def text(self) -> str:
        if self.matches:
            return ", or ".join(f"{name} ({self.nearest[name]:.2f})" for name in self.matches)
        name, distance = next(iter(self.nearest.items()))
        return f"no match (nearest: {name}, {distance:.3g})"

    def cells(self) -> Cells:
        return Cells(self.estimate, plausible=", ".join(self.matches))

    def is_close(self, other: Self, tolerance: float) -> bool:
        return set(self.matches) == set(other.matches) and all(
            abs(distance - other.nearest.get(name, distance)) <= tolerance * max(distance, 1)
            for name, distance in self.nearest.items()
        )

    @classmethod
    def mean(cls, scans: Sequence[Self]) -> Self:
        """A material that any scan matches stays a match, so that no scan is forgotten."""
        distances: dict[str, list[float]] = {}
        for scan in scans:
            for name, distance in scan.nearest.items():
                distances.setdefault(name, []).append(distance)
        means = {name: round(math.fsum(each) / len(each), 3) for name, each in distances.items()}
        nearest = dict(sorted(means.items(), key=lambda pair: pair[1]))
        matches = [name for name in nearest if any(name in scan.matches for scan in scans)]
        return cls(matches, nearest, next((each.claimed for each in scans if each.claimed), None))

    @classmethod
    def disagree(cls, scans: Sequence[Self]) -> bool:
        claims = {scan.claimed for scan in scans} - {None}
        return len(claims) > 1 or len({frozenset(scan.matches) for scan in scans}) > 1

    def verdict(self, allowed: Collection[str]) -> Verdict:
        """A pass needs a match that is allowed, and none that is not."""
        found = {name in allowed for name in self.matches}
        return "fail" if True not in found else "review" if False in found else "pass"


class Material(BaseModel, frozen=True, allow_inf_nan=False):
    name: str
    samples: int
    scans: int
    limit: float = Field(description="On the distance of its first derivative, in raw units.")


class IdentityTarget(BaseTarget[IdentityPrediction]):
    """A library of materials. Its output is [batch, materials] of distances; up to 1 matches."""

    kind: Literal["identity"] = "identity"
    materials: list[Material] = Field(min_length=1)
    false_rejection: float = Field(description="The share of true claims that may fail.")

    @property
    def unit(self) -> None:
        return None

    @cached_property
    def classes(self) -> list[str]:
        """The materials' names."""
        return [material.name for material in self.materials]

    @cached_property
    def _positions(self) -> Mapping[str, int]:
        return {name_key(class_label(name)): at for at, name in enumerate(self.classes)}

    def known_answer_scale(self, expected: Floats) -> Floats:
        # A distance is a sum of small differences, which float32 rounds more than a value.
        return 10 * np.maximum(expected, 1)

    def columns(self, outputs: Arrays) -> list[Floats]:
        return [outputs[self.name].min(axis=1, keepdims=True)]

    def rounding(self) -> list[Rounding]:
        return [SCORE_ROUNDING]

    def reader(self, first: int) -> Reader[IdentityPrediction]:
        names = self.classes

        def read(row: list[float], outputs: Arrays, index: int) -> IdentityPrediction:
            distances = outputs[self.name][index]
            matching = int(np.count_nonzero(distances <= 1))
            order = distances.argsort()[: max(matching, NEAREST_SHOWN)].tolist()
            nearest = {names[at]: _rounded(distances[at]) for at in order}
            return IdentityPrediction([names[at] for at in order[:matching]], nearest)

        return read

    def position(self, material: str, field: str = "claimed") -> int:
        """A material's column in the output. Raises if the library lacks it."""
        if (found := self._positions.get(name_key(class_label(material)))) is None:
            raise InvalidInputError(
                "The library has no material {material!r}.",
                "{suggestion}",
                code="unknown_material",
                field=field,
                material=material,
                suggestion=did_you_mean(material, self.classes)
                or f"Its materials are: {listing(self.classes)}.",
            )
        return found

    def claim(self, prediction: IdentityPrediction, position: int, distances: Floats) -> None:
        """Name the claimed material in a prediction, with its distance."""
        prediction.claimed = self.classes[position]
        prediction.nearest[prediction.claimed] = _rounded(distances[position])

    def lab_value(self, given: float | str) -> str:
        return lab_label(given, self.classes)

    def certain(self, lab_value: float | str) -> IdentityPrediction:
        material = self.lab_value(lab_value)
        return IdentityPrediction([material], {material: 0.0})

    def tensors(self) -> dict[str, OutputTensor]:
        """The target's own output is the one material that matches, or empty text."""
        return {
            self.name: OutputTensor(None, lambda each: each.estimate or ""),
            f"{self.name}.matches": OutputTensor((), lambda each: len(each.matches)),
            f"{self.name}.nearest": OutputTensor(None, lambda each: next(iter(each.nearest))),
            f"{self.name}.distance": OutputTensor((), lambda each: min(each.nearest.values())),
        }


def _rounded(distance: float) -> float:
    """Rounded up, so that a distance past the limit also reads so."""
    steps, offset, divisor = SCORE_ROUNDING
    finite = float(distance) if distance < HIGHEST_SCORE else HIGHEST_SCORE
    return math.floor(finite * steps + offset) / divisor
