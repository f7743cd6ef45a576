"""Chooses the axis and the quantity on which a file's spectra are all put."""

from collections import Counter
from collections.abc import Sequence

import msgspec
import numpy as np

from app.errors import InvalidInputError
from app.spectra.alignment import Aligner
from app.spectra.axes import check_axis, describe_range, in_unit
from app.spectra.spectrum import AxisUnit, Floats, Quantity, Spectrum

# Spectrometers that count in nm end by 3,300 of them, and those that count in cm-1 reach 4,000.
LONGEST_WAVELENGTH = 3400


def settle_axis(
    spectra: Sequence[Spectrum], unit: AxisUnit | None
) -> tuple[Floats, AxisUnit, list[str]]:
    """The commonest axis, cut to the range that every spectrum covers."""
    counts = Counter(
        (each.axis.astype(np.float64).tobytes(), each.axis_unit)
        for each in spectra
        if each.axis is not None
    )
    if not counts:
        numbered = np.arange(1.0, len(spectra[0].values) + 1)
        check_axis(numbered)
        return numbered, unit or "nm", ["The spectra have no axis, so their points were numbered."]
    notes = []
    axes = []
    for (packed, stated), _ in counts.most_common():
        axis = np.frombuffer(packed)
        check_axis(axis)
        own = stated or unit or likely_unit(axis)
        if not (stated or unit):
            notes.append(
                f"The axis has no unit, and was taken as {describe_range(axis, own)}. "
                "--axis-unit states it."
            )
        axes.append((axis, own))
    unit = unit or axes[0][1]
    commonest, *others = [in_unit(axis, own, unit) for axis, own in axes]
    slack = np.abs(np.gradient(commonest)) / 4
    covered = np.ones(len(commonest), bool)
    for other in others:
        covered &= (commonest >= other.min() - slack) & (commonest <= other.max() + slack)
        if covered.sum() < max(2, len(commonest) / 2):
            raise InvalidInputError(
                f"Most spectra cover {describe_range(commonest, unit)}, "
                f"but some cover {describe_range(other, unit)}.",
                "Train on the scans of one kind of instrument.",
            )
    if others:
        notes.append(
            f"The spectra are on {len(axes)} different axes. All were resampled to the commonest, "
            f"over the range that they share: {describe_range(commonest[covered], unit)}."
        )
    return commonest[covered], unit, notes[:1] + notes[1:][-1:]


def likely_unit(axis: Floats) -> AxisUnit:
    return "cm-1" if axis.max() > LONGEST_WAVELENGTH else "nm"


def settle_quantity(
    spectra: Sequence[Spectrum], stated: Quantity | None, usual: Quantity | None
) -> tuple[Quantity, list[str]]:
    """The option's quantity, else the files' commonest, else the task's usual one."""
    counts = Counter(
        each.quantity for each in spectra if each.quantity not in (None, "unspecified")
    )
    quantity = stated or (counts.most_common()[0][0] if counts else usual) or "unspecified"
    if quantity == "unspecified":
        if stated:
            return quantity, []
        return quantity, [
            "The quantity is unspecified, so the model will convert nothing. "
            "--quantity states it, such as absorbance or reflectance."
        ]
    notes = [
        f"{count} spectra in {other} were converted to {quantity}."
        for other, count in counts.items()
        if other != quantity
    ]
    if not stated and (silent := len(spectra) - counts.total()):
        reason = "like the others" if counts else "as is usual for this task"
        notes.append(
            f"{silent} spectra do not state their quantity, and were taken as {quantity}, "
            f"{reason}. --quantity states it."
        )
    return quantity, notes


def align(
    spectra: Sequence[Spectrum], scans: Sequence[str], aligner: Aligner, unit: AxisUnit | None
) -> Floats:
    """[scans, points], rounded to float32 as a served spectrum is. `unit` is for bare axes."""
    values = np.empty((len(spectra), len(aligner.axis)))
    for row, spectrum in enumerate(spectra):
        if spectrum.axis is not None and spectrum.axis_unit is None:
            own = unit or likely_unit(spectrum.axis)
            spectrum = msgspec.structs.replace(spectrum, axis_unit=own)
        try:
            values[row] = aligner.values(spectrum).astype(np.float32)
        except InvalidInputError as error:
            raise InvalidInputError(f"{scans[row]!r}: {error.cause}", error.fix) from error
    return values
