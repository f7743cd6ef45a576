"""Knows a file's format by its content, and holds every format's result to the same checks."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from app.errors import InvalidInputError, OvertoneError
from app.spectra.axes import check_axis
from app.spectra.readers.asd import read_asd
from app.spectra.readers.bundles import is_clutter, open_zip, read_bundle, unzip
from app.spectra.readers.faults import NoSpectraError, damaged
from app.spectra.readers.foss import read_foss
from app.spectra.readers.jcamp import read_jcamp
from app.spectra.readers.json_body import is_json, read_json
from app.spectra.readers.ocean import read_ocean
from app.spectra.readers.omnic import read_omnic
from app.spectra.readers.opus import read_opus
from app.spectra.readers.perkin_elmer import read_perkin_elmer
from app.spectra.readers.reading import MAX_VALUES, Reading
from app.spectra.readers.scan_names import file_stem, named_apart, without_placeholders
from app.spectra.readers.spc import read_spc
from app.spectra.readers.tables.delimited import open_delimited
from app.spectra.readers.tables.records import LabSheet, TableRow, read_best_sheet, read_lab_tables
from app.spectra.readers.tables.sheet import Sheet
from app.spectra.readers.tables.spectra import read_table
from app.spectra.readers.viavi import read_viavi
from app.spectra.spectrum import NAME_FIELDS, Spectrum
from app.text.names import check_text

SIGNATURE_BYTES = 8192
_TEXT_START = rb"\A(?:\xef\xbb\xbf)?\s*"
ENVI_HEADER = re.compile(_TEXT_START + rb"ENVI[ \t]*[\r\n]", re.I)
_ZIP, _OLD_EXCEL = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_WORKBOOK_PARTS = {"[Content_Types].xml", "mimetype"}
_JCAMP_START = rb"(?:\$\$[^\r\n]*[\r\n]\s*)*+(?:## ?TITLE|##? ?JCAMP.?DX|## ?DATA ?TYPE) *="
INSTRUMENT_FORMATS = (
    (re.compile(rb"\A\n\n\xfe\xfe"), read_opus),
    (re.compile(rb"\ASpectral Data File"), read_omnic),
    (re.compile(rb"\A\x04MNIR"), read_viavi),
    (re.compile(rb"\APEPE[^\0]{0,40}\0"), read_perkin_elmer),
    # These have little or no signature, but text that starts like them has no NUL.
    (re.compile(rb"\A(?:ASD|as[d2-9])[^\0]{0,200}\0"), read_asd),
    (re.compile(rb"\A(?s:.)[KLM][^\0]{0,30}\0"), read_spc),
    (re.compile(rb"\A[\x01\x02](?s:.){159}[\x01-\x14]\0"), read_foss),
    (re.compile(_TEXT_START + _JCAMP_START + rb"(?s:.)*##", re.I), read_jcamp),
    (re.compile(rb"[\r\n]>>>>>"), read_ocean),
)


def read_spectra(
    content: bytes, name: str = "", *, max_values: int = MAX_VALUES, notes: list[str] | None = None
) -> list[Spectrum]:
    """All of a file's spectra, or an error. `name` is the file's, for messages and a lone scan.

    Whatever was assumed or left out is added to `notes`.
    """
    return read_files([(content, name)], max_values=max_values, notes=notes)


def read_files(
    files: Iterable[tuple[bytes, str]],
    *,
    max_values: int = MAX_VALUES,
    notes: list[str] | None = None,
) -> list[Spectrum]:
    """`read_spectra` for files that were given together, and share the limit."""
    reading = Reading(max_values, notes)
    spectra = [each for content, name in files for each in _read(reading, content, name)]
    return named_apart(spectra, reading)


def read_file(
    path: Path | str, *, max_values: int = MAX_VALUES, notes: list[str] | None = None
) -> list[Spectrum]:
    """`read_spectra` for a file on disk."""
    file = Path(path)
    return read_spectra(file.read_bytes(), file.name, max_values=max_values, notes=notes)


def read_folder(
    folder: Path, notes: list[str], *, except_for: Path | None = None
) -> list[Spectrum]:
    """The spectra of a folder and its subfolders."""
    paths = {path.relative_to(folder).as_posix(): path for path in sorted(folder.rglob("*"))}
    files = (
        (path.read_bytes(), name)
        for name, path in paths.items()
        if path.is_file()
        and not is_clutter(name)
        and not (except_for and path.samefile(except_for))
    )
    reading = Reading(MAX_VALUES, notes)
    return named_apart(read_bundle(files, partial(_read, reading), reading), reading)


def read_lab_sheets(content: bytes, name: str, notes: list[str]) -> list[LabSheet]:
    """The lab values of every visible sheet. A sheet that is passed over gets a note."""
    reading = Reading(MAX_VALUES, notes)
    with _opened(reading, content, name):
        return read_lab_tables(_sheets(content, reading), reading)


def read_records(content: bytes, name: str = "", *, max_values: int = MAX_VALUES) -> list[TableRow]:
    """The rows of one table without spectra."""
    reading = Reading(max_values)
    with _opened(reading, content, name):
        return read_best_sheet(_sheets(content, reading), reading)


def table_sheets(content: bytes) -> Iterable[Sheet]:
    """The sheets of what `read_spectra` would read as a table, and none for any other format."""
    if is_json(content) or _is_archive(content) or _instrument_reader(content):
        return ()
    return _sheets(content, Reading(MAX_VALUES))


def _read(reading: Reading, content: bytes, name: str, *, zipped: bool = False) -> list[Spectrum]:
    with _opened(reading, content, name, zipped=zipped):
        if is_json(content):
            spectra = read_json(content, max_values=reading.max_values)
            reading.take_values(sum(len(each.values) for each in spectra))
            return [replace(each, file=name) for each in spectra]
        if _is_archive(content):
            if zipped:
                raise InvalidInputError(
                    "This is an archive within an archive.",
                    "Unpack it first.",
                    code="nested_archive",
                )
            read = partial(_read, reading, zipped=True)
            return named_apart(read_bundle(unzip(content, reading), read, reading), reading)
        spectra = _read_format(content, reading)
        _check(spectra)
    if len(spectra) == 1 and spectra[0].sample_id is None:
        return [replace(spectra[0], sample_id=file_stem(name) or None, file=name)]
    return [replace(each, file=name) for each in spectra]


def _is_archive(content: bytes) -> bool:
    return content.startswith(_ZIP) and not _WORKBOOK_PARTS & set(open_zip(content).namelist())


def _instrument_reader(content: bytes) -> Callable[[bytes, Reading], list[Spectrum]] | None:
    start = content[:SIGNATURE_BYTES]
    formats = () if start.startswith((_ZIP, _OLD_EXCEL)) else INSTRUMENT_FORMATS
    return next((read for signature, read in formats if signature.search(start)), None)


def _read_format(content: bytes, reading: Reading) -> list[Spectrum]:
    if ENVI_HEADER.match(content[:SIGNATURE_BYTES]):
        raise InvalidInputError(
            "This is the ENVI header of a hyperspectral cube.",
            "Give it to `overtone predict TASK cube.hdr`, or send it with its data file "
            "as the parts header and data to /api/v1/tasks/TASK/cubes.",
            code="cube_header_as_spectrum",
        )
    if read := _instrument_reader(content):
        return without_placeholders(read(content, reading))
    return read_table(_sheets(content, reading), reading)


def _sheets(content: bytes, reading: Reading) -> Iterable[Sheet]:
    if not content or content.isspace():
        raise NoSpectraError("The file is empty.", "Export it again.", code="empty_file")
    if content.startswith((_ZIP, _OLD_EXCEL)):
        from app.spectra.readers.tables.workbook import open_workbook

        return open_workbook(content, reading)
    return [open_delimited(content, reading)]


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
                "Value {point} is not a finite number.",
                "Export a range without blanked or saturated regions.",
                code="unusable_value",
                field="values",
                point=finite.argmin(),
            ).in_spectrum(index, len(spectra), spectrum.sample_id)
        try:
            for field in NAME_FIELDS:
                if text := getattr(spectrum, field):
                    check_text(text, field)
        except InvalidInputError as error:
            raise error.in_spectrum(index, len(spectra)) from None


@contextmanager
def _opened(reading: Reading, content: bytes, name: str, *, zipped: bool = False) -> Iterator[None]:
    """Puts the file's name before its errors and notes."""
    outer, reading.file = reading.file, name
    reading.size += 0 if zipped else len(content)
    try:
        # A damaged file's numbers may overflow, which `_check` reports.
        with np.errstate(all="ignore"):
            yield
    except OvertoneError as error:
        if not name:
            raise
        raise error.within("{file!r}: {cause}", file=name) from None
    finally:
        reading.file = outer
