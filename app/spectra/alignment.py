"""Brings a spectrum onto a model's axis and quantity, and finds its covariates."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from app.errors import InvalidInputError
from app.spectra.axes import Resampling, check_axis, in_unit, plan_resampling
from app.spectra.quantities import convert
from app.spectra.spectrum import AxisUnit, Floats, Quantity, Spectrum
from app.text.headers import headers_of
from app.text.lab_values import lab_number
from app.text.names import name_key

FLOAT32_MAX = float(np.finfo(np.float32).max)


class Aligner:
    """`owner` names the model or table whose axis this is, for messages."""

    def __init__(
        self,
        owner: str,
        axis: Floats,
        axis_unit: AxisUnit,
        quantity: Quantity,
        covariate_names: Sequence[str] = (),
    ) -> None:
        self._owner = owner
        self.axis = axis
        self.axis_unit = axis_unit
        self.quantity = quantity
        self.covariate_names = tuple(covariate_names)
        # An instrument sends the same axis every time.
        self._resampling = lru_cache(maxsize=16)(self._plan)

    def __call__(self, spectra: Sequence[Spectrum]) -> tuple[Floats, Floats]:
        """Float32 values [n, points] and covariates [n, k]. An error names the spectrum's index."""
        if len(spectra) > 1 and (aligned := self._already_aligned(spectra)) is not None:
            return aligned, aligned[:, :0]
        values = np.empty((len(spectra), len(self.axis)), np.float32)
        covariates = np.empty((len(spectra), len(self.covariate_names)), np.float32)
        for index, spectrum in enumerate(spectra):
            try:
                values[index] = self.values(spectrum)
                if self.covariate_names:
                    covariates[index] = self.covariates(spectrum)
            except InvalidInputError as error:
                raise error.in_spectrum(index, len(spectra), spectrum.sample_id) from error
        return values, covariates

    def values(self, spectrum: Spectrum) -> Floats:
        """One spectrum's values on the model's axis, in the model's quantity."""
        values = spectrum.values
        if (point := _first_unusable(values)) is not None:
            raise InvalidInputError(
                "Value {point} is {value:g}.",
                "Send finite numbers within the range of float32.",
                code="unusable_value",
                field="values",
                point=point,
                value=values[point],
            )
        self._check_length(spectrum)
        quantity = spectrum.quantity or self.quantity
        if spectrum.axis is None and quantity == self.quantity:
            return values

        # Checked after resampling, so that a bad point outside the model's range does no harm.
        aligned = convert(values.astype(np.float64, copy=False), quantity, self.quantity)
        if spectrum.axis is not None:
            axis = spectrum.axis.astype(np.float64, copy=False).tobytes()
            with np.errstate(all="ignore"):
                aligned = self._resampling(axis, spectrum.axis_unit or self.axis_unit)(aligned)
        if (point := _first_unusable(aligned)) is not None:
            raise InvalidInputError(
                "The {quantity} at {position:g} {unit} has no value as {wanted}: it is zero, "
                "negative or far too large.",
                "Check the quantity, and the white and dark references.",
                code="unconvertible_value",
                field="values",
                quantity=quantity,
                position=self.axis[point],
                unit=self.axis_unit,
                wanted=self.quantity,
            )
        return aligned

    def covariates(self, spectrum: Spectrum) -> list[float]:
        """The model's covariates, from those sent or else from the table's columns."""
        return [
            self._covariate(name, sent_covariate(spectrum, name)) for name in self.covariate_names
        ]

    def _covariate(self, name: str, value: str | float | None) -> float:
        field = f"covariates.{name}"
        if value is None:
            raise InvalidInputError(
                "The covariate {name} is missing, and {owner} needs it.",
                'Send it under "covariates", or as a column named {name}.',
                code="covariate_missing",
                field=field,
                name=name,
                owner=self._owner,
            )
        if (number := lab_number(value)) is None:
            raise InvalidInputError(
                "The covariate {name} is {value!r}.",
                "Send a finite number.",
                code="bad_covariate",
                field=field,
                name=name,
                value=value,
            )
        return number

    def _already_aligned(self, spectra: Sequence[Spectrum]) -> Floats | None:
        """The values of a batch that needs nothing done to it, checked all at once."""
        plain = (None, None, len(self.axis))
        if self.covariate_names or not all(
            each.axis is None and (each.axis_unit, each.quantity, len(each.values)) == plain
            for each in spectra
        ):
            return None
        values = np.array([each.values for each in spectra])
        usable = _first_unusable(values.ravel()) is None
        return values.astype(np.float32, copy=False) if usable else None

    def _check_length(self, spectrum: Spectrum) -> None:
        count = len(spectrum.values)
        if spectrum.axis is not None:
            if count != len(spectrum.axis):
                raise InvalidInputError(
                    "There are {count} values but {points} axis points.",
                    "Send one value for each point.",
                    code="values_and_axis_differ",
                    field="values",
                    count=count,
                    points=len(spectrum.axis),
                )
        elif count != len(self.axis):
            raise InvalidInputError(
                "There are {count} values, but {owner} has {points} points.",
                "Send the axis too, so that the spectrum can be resampled.",
                code="wrong_number_of_values",
                field="values",
                count=count,
                owner=self._owner,
                points=len(self.axis),
            )
        elif spectrum.axis_unit not in (None, self.axis_unit):
            raise InvalidInputError(
                "axis_unit is {unit} with no axis, but the axis of {owner} is in {wanted}.",
                "Send the axis too.",
                code="axis_unit_without_axis",
                field="axis",
                unit=spectrum.axis_unit,
                owner=self._owner,
                wanted=self.axis_unit,
            )

    def _plan(self, packed_axis: bytes, unit: AxisUnit) -> Resampling:
        axis = np.frombuffer(packed_axis)
        check_axis(axis)
        given = in_unit(axis, unit, self.axis_unit)
        return plan_resampling(given, self.axis, self.axis_unit, self._owner)


def sent_covariate(spectrum: Spectrum, name: str) -> str | float | None:
    """A covariate as it was sent, or else as a column holds it. None if absent or ambiguous."""
    if name in spectrum.covariates:
        return spectrum.covariates[name]
    given: dict[str, str | float] = {**spectrum.columns, **spectrum.covariates}
    offered = {name_key(header): value for header, value in given.items()}
    # Training finds `temperature` under `Temperature (°C)`, so serving must too.
    keys = [key] if (key := name_key(name)) in offered else headers_of(name, offered)
    return offered[keys[0]] if len(keys) == 1 else None


def _first_unusable(values: Floats) -> int | None:
    """The first point that is NaN, infinite or past float32."""
    if not len(values):
        return None
    # argmax stops at a NaN, and is several times quicker than max on short arrays.
    magnitudes = np.abs(values)
    if magnitudes[magnitudes.argmax()] <= FLOAT32_MAX:
        return None
    return int((magnitudes <= FLOAT32_MAX).argmin())
