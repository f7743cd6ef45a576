"""Calculated values: formulas of a task's targets and covariates, such as a dry basis."""

from collections.abc import Collection, Mapping
from functools import cached_property

from pydantic import BaseModel, ConfigDict, Field, field_validator

from app.models.manifest import Manifest
from app.models.sentences import sentence
from app.models.targets import Prediction, ValuePrediction, ValueTarget
from app.prediction.formula import Bounded, Formula
from app.spectra.alignment import sent_covariate
from app.spectra.spectrum import Spectrum
from app.text.lab_values import LARGEST, lab_number
from app.text.names import MAX_NAME_LENGTH, same_name

CALCULATED = "calculated"
MAX_FORMULA_LENGTH = 500
ANY = (-LARGEST, LARGEST)


class CalculatedValue(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", str_strip_whitespace=True)

    name: str = Field(min_length=1, max_length=MAX_NAME_LENGTH)
    formula: str = Field(min_length=1, max_length=MAX_FORMULA_LENGTH)
    unit: str | None = Field(default=None, max_length=MAX_NAME_LENGTH)

    @field_validator("unit")
    @classmethod
    def _blank_is_none(cls, unit: str | None) -> str | None:
        return unit or None


class BoundValue(CalculatedValue):
    """As stored: each name in the formula is bound to a target or earlier value, or a covariate.

    `units` are those that the targets had then. The formula does not hold in any others.
    """

    targets: dict[str, str]
    covariates: dict[str, str]
    units: dict[str, str | None]

    @cached_property
    def evaluate(self) -> Formula:
        return Formula(self.formula)

    def predict(
        self, predictions: Mapping[str, Prediction], covariates: Mapping[str, float]
    ) -> ValuePrediction | str:
        """The value with its interval, or the sentence that says why there is none."""
        inputs: dict[str, Bounded] = {}
        for word, name in self.targets.items():
            known = predictions.get(name)
            if not isinstance(known, ValuePrediction):
                return sentence("calculated_lacks", name=self.name, needed=name)
            if units_differ(known.unit, self.units[name]):
                return sentence("calculated_unit", name=self.name, needed=name)
            inputs[word] = (known.value, *known.interval)
        for word, name in self.covariates.items():
            if (number := covariates.get(name)) is None:
                return sentence("calculated_lacks", name=self.name, needed=name)
            inputs[word] = (number, number, number)
        if (found := self.evaluate(inputs)) is None:
            return sentence("calculated_undefined", name=self.name)
        # Binary rounding must not put a value that is exactly on a limit past it.
        value, low, high = (float(f"{each:.7g}") for each in found)
        return ValuePrediction(value, self.unit, (low, high))


class Calculations(BaseModel):
    """A task's calculated values. Each may use those before it."""

    model_config = ConfigDict(frozen=True)

    values: list[BoundValue] = []

    @cached_property
    def _covariate_names(self) -> list[str]:
        return sorted({name for each in self.values for name in each.covariates.values()})

    def covariates_of(self, spectrum: Spectrum) -> dict[str, float]:
        """Those that the formulas read, as far as the spectrum has them."""
        sent = ((name, sent_covariate(spectrum, name)) for name in self._covariate_names)
        numbers = ((name, lab_number(given)) for name, given in sent if given is not None)
        return {name: number for name, number in numbers if number is not None}

    def add_to(
        self, predictions: dict[str, Prediction], covariates: Mapping[str, float]
    ) -> list[str]:
        """Add each value that `predictions` lacks. Returns the reasons for those that have none."""
        reasons = []
        for each in self.values:
            if each.name not in predictions:
                found = each.predict(predictions, covariates)
                if isinstance(found, str):
                    reasons.append(found)
                else:
                    predictions[each.name] = found
        return reasons

    def as_targets(self, manifest: Manifest) -> list[ValueTarget]:
        """The values as targets, each with the range that the calibrated ones give it, if any."""
        if not self.values:
            return []
        ranges = {each.name: (each.low, each.high) for each in manifest.value_targets}
        trained = {each.name: (each.low, each.high) for each in manifest.covariates}
        targets = []
        for each in self.values:
            ends = {word: ranges.get(name, ANY) for word, name in each.targets.items()}
            ends |= {word: trained.get(name, ANY) for word, name in each.covariates.items()}
            found = each.evaluate({word: (low, low, high) for word, (low, high) in ends.items()})
            low, high = ranges[each.name] = (
                (max(found[1], ANY[0]), min(found[2], ANY[1])) if found else ANY
            )
            targets.append(ValueTarget(name=each.name, unit=each.unit, low=low, high=high))
        return targets

    def with_dependents(self, targets: Collection[str], known: Collection[str] = ()) -> set[str]:
        """`targets` and the values that are calculated from them, less the `known` ones."""
        found = set(targets).difference(known)
        for each in self.values:
            if each.name not in known and not found.isdisjoint(each.units):
                found.add(each.name)
        return found


NO_CALCULATIONS = Calculations()


def units_differ(one: str | None, other: str | None) -> bool:
    """Whether both units are stated, and are not the same."""
    return one != other and one is not None and other is not None and not same_name(one, other)
