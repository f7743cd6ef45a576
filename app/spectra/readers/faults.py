"""Failures that several formats share."""

from app.errors import InvalidInputError, excerpt


class NoSpectraError(InvalidInputError):
    """The file is something else altogether, rather than a damaged file of spectra."""


def damaged(cause: str) -> InvalidInputError:
    return InvalidInputError(
        cause, "The file is cut short or damaged: copy or export it again.", code="file_damaged"
    )


def not_a_spectrum(cause: str) -> InvalidInputError:
    return InvalidInputError(
        cause,
        "Export it as absorbance or reflectance from the instrument's software.",
        code="not_a_spectrum",
    )


def interferogram() -> InvalidInputError:
    return not_a_spectrum("The file holds an interferogram, not a spectrum.")


def other_axis(label: object) -> InvalidInputError:
    return not_a_spectrum(
        f"The file holds values over {excerpt(label)}, not over wavelength or wavenumber."
    )
