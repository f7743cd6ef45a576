"""Conversions between the quantities in which a spectrum can be given."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from app.errors import InvalidInputError
from app.spectra.spectrum import Floats, Quantity


@dataclass(frozen=True)
class Scale:
    """A quantity's relation to the fraction of the light that reaches the detector."""

    geometry: Literal["reflection", "transmission", "either"]
    to_fraction: Callable[[Floats], Floats]
    from_fraction: Callable[[Floats], Floats]


SCALES: dict[Quantity, Scale] = {
    "absorbance": Scale("either", lambda a: 10.0**-a, lambda r: -np.log10(r)),
    "reflectance": Scale("reflection", lambda r: r, lambda r: r),
    "transmittance": Scale("transmission", lambda t: t, lambda t: t),
    "reflectance_percent": Scale("reflection", lambda r: r / 100, lambda r: r * 100),
    "transmittance_percent": Scale("transmission", lambda t: t / 100, lambda t: t * 100),
    "kubelka_munk": Scale(
        "reflection",
        lambda k: 1 / (1 + k + np.sqrt(k) * np.sqrt(k + 2)),
        lambda r: np.where(r > 0, (1 - r) ** 2 / (2 * r), np.nan),
    ),
}


def convert(values: Floats, given: Quantity, wanted: Quantity) -> Floats:
    """`values` as the wanted quantity; not finite where a value has no counterpart in it.

    Nothing is converted to or from `unspecified`.
    """
    if given == wanted or "unspecified" in (given, wanted):
        return values
    if "counts" in (given, wanted):
        raise InvalidInputError(
            "The spectrum is in {given}, which cannot be converted to {wanted}: counts depend "
            "on the lamp and the detector.",
            "Export the spectrum from the instrument as {wanted}.",
            code="counts_not_convertible",
            field="quantity",
            given=given,
            wanted=wanted,
        )
    source, destination = SCALES[given], SCALES[wanted]
    if {source.geometry, destination.geometry} == {"reflection", "transmission"}:
        raise InvalidInputError(
            "The spectrum is in {given}, but {wanted} is needed, which is another measurement.",
            "Measure the sample in {geometry}.",
            code="other_geometry",
            field="quantity",
            given=given,
            wanted=wanted,
            geometry=destination.geometry,
        )
    with np.errstate(all="ignore"):
        return destination.from_fraction(source.to_fraction(values))
