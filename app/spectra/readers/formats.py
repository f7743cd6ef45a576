"""Knows a file's format by its content, and holds every format's result to the same checks."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath

import numpy as np
from msgspec.structs import replace

from app.errors import InvalidInputError, OvertoneError, excerpt
from app.spectra.axes import check_axis
from app.spectra.readers.faults import NoSpectraError, damaged
from app.spectra.readers.jcamp import read_jcamp
from app.spectra.readers.json_body import is_json, read_json
from app.spectra.readers.limits import MAX_VALUES, Allowance
from app.spectra.readers.ocean import read_ocean
from app.spectra.readers.omnic import read_omnic
from app.spectra.readers.opus import read_opus
from app.spectra.readers.spc import read_spc
from app.spectra.readers.tables.cells import as_text
from app.spectra.readers.tables.delimited import open_delimited
from app.spectra.readers.tables.records import TableRow, read_record_table
from app.spectra.readers.tables.sheet import Sheet
from app.spectra.readers.tables.spectra import read_table
from app.spectra.spectrum import Spectrum
from app.text.names import check_text, storable

SIGNATURE_BYTES = 8192
_TEXT_START = rb"\A(?:\xef\xbb\xbf)?\s*"
ENVI_HEADER = re.compile(_TEXT_START + rb"ENVI[ \t]*[\r\n]", re.I)
_WORKBOOK = re.compile(rb"PK\x03\x04|\xd0\xcf\x11\xe0")
INSTRUMENT_FORMATS = (
    (re.compile(rb"\A\n\n\xfe\xfe"), read_opus),
    (re.compile(rb"\ASpectral Data File"), read_omnic),
    # SPC has no signature, only a version byte, but text that starts like it has no NUL.
    (re.compile(rb"\A(?s:.)[KLM][^\0]{0,30}\0"), read_spc),
    (
        re.compile(_TEXT_START + rb"(?:\$\$[^\r\n]*[\r\n]\s*)*+## ?TITLE *=(?s:.)*##", re.I),
        read_jcamp,
    ),
    (re.compile(rb"[\r\n]>>>>>"), read_ocean),
)


def read_spectra(content: bytes, name: str = "", *, max_values: int = MAX_VALUES) -> list[Spectrum]:
    """All of a file's spectra, or an error. `name` is the file's, for messages and a lone scan."""
    with _naming(name):
        if is_json(content):
            return read_json(content, max_values=max_values)
        # A damaged file's numbers may overflow; the check below reports them.
        with np.errstate(all="ignore"):
            spectra = _read(content, Allowance(len(content), max_values))
        _check(spectra)
    if len(spectra) == 1 and spectra[0].sample_id is None:
        return [replace(spectra[0], sample_id=storable(file_stem(name)) or None)]
    return spectra


def read_file(path: Path | str, *, max_values: int = MAX_VALUES) -> list[Spectrum]:
    return read_spectra(Path(path).read_bytes(), Path(path).name, max_values=max_values)


def read_records(content: bytes, name: str = "", *, max_values: int = MAX_VALUES) -> list[TableRow]:
    """The rows of a table of lab values."""
    with _naming(name), np.errstate(all="ignore"):
        allowance = Allowance(len(content), max_values)
        return read_record_table(_sheets(content, allowance), allowance)


def file_stem(name: str) -> str:
    """Without the folders of either system. A byte of the name that is not UTF-8 is escaped."""
    return as_text(PureWindowsPath(name).stem.encode("utf-8", "backslashreplace").decode())


def _read(content: bytes, allowance: Allowance) -> list[Spectrum]:
    start = content[:SIGNATURE_BYTES]
    if ENVI_HEADER.match(start):
        raise InvalidInputError(
            "This is the ENVI header of a hyperspectral cube.",
            "Give it to `overtone predict TASK cube.hdr`, or send it with its data file "
            "as the parts header and data to /api/v1/tasks/TASK/cubes.",
        )
    if not _WORKBOOK.match(start):
        for signature, read in INSTRUMENT_FORMATS:
            if signature.search(start):
                return read(content, allowance)
    return read_table(_sheets(content, allowance), allowance)


def _sheets(content: bytes, allowance: Allowance) -> Iterable[Sheet]:
    if not content or content.isspace():
        raise NoSpectraError("The file is empty.", "Export it again.")
    if _WORKBOOK.match(content):
        from app.spectra.readers.tables.workbook import open_workbook

        return open_workbook(content, allowance.max_values)
    return [open_delimited(content)]


def _check(spectra: list[Spectrum]) -> None:
    if not spectra:
        raise damaged("The file holds no spectrum.")
    checked_axis = None
    for index, spectrum in enumerate(spectra):
        if spectrum.axis is not None and spectrum.axis is not checked_axis:
            check_axis(checked_axis := spectrum.axis)
        finite = np.isfinite(spectrum.values)
        if not finite.all():
            raise InvalidInputError(
                f"Value {finite.argmin()} is not a finite number.",
                "Export a range without blanked or saturated regions.",
                field="values",
            ).in_spectrum(index, len(spectra), spectrum.sample_id)
        for field in ("sample_id", "instrument_id", "lot"):
            try:
                check_text(getattr(spectrum, field) or "", field)
            except InvalidInputError as error:
                raise error.in_spectrum(index, len(spectra)) from None


@contextmanager
def _naming(name: str) -> Iterator[None]:
    try:
        yield
    except OvertoneError as error:
        if not name:
            raise
        raise type(error)(f"{excerpt(name)}: {error.cause}", error.fix, field=error.field) from None
