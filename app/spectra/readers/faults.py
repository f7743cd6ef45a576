"""Failures that several formats share."""

from app.errors import InvalidInputError


class NoSpectraError(InvalidInputError):
    """The file is something else altogether, rather than a damaged file of spectra."""


def damaged(cause: str) -> InvalidInputError:
    return InvalidInputError(cause, "The file is cut short or damaged: copy or export it again.")


def not_a_spectrum(holds: str) -> InvalidInputError:
    return InvalidInputError(
        f"The file holds {holds}, not a spectrum over wavelength or wavenumber.",
        "Export it as absorbance or reflectance from the instrument's software.",
    )
