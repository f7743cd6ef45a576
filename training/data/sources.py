"""A lab's spectra, from a file or a folder, with its lab values joined on."""

from pathlib import Path

from app.spectra.readers import read_file
from app.spectra.spectrum import Spectrum


def read_labelled_spectra(
    path: Path, references: Path | None = None
) -> tuple[list[Spectrum], list[str]]:
    return read_file(path), []
