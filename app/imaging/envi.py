"""Opens ENVI cubes: a text header beside a file of bare numbers."""

import math
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import IO, Any, cast, get_args

import numpy as np

from app.errors import InvalidInputError, TooLargeError, excerpt
from app.imaging.cube import Cube
from app.spectra.readers.formats import ENVI_HEADER
from app.spectra.spectrum import AxisUnit, Floats, Quantity, Spectrum

MAX_HEADER_BYTES = 4 * 2**20
MAX_PIXELS = 16_000_000
MAX_SIZES = {"lines": 100_000, "samples": 100_000, "bands": 10_000}
MAX_LINE_VALUES = 8_000_000
MAX_LISTED_PIXELS = 50_000
MAX_LISTED_VALUES = 10_000_000

DATA_TYPES = {
    1: "u1", 2: "i2", 3: "i4", 4: "f4", 5: "f8", 12: "u2", 13: "u4", 14: "i8", 15: "u8",
}  # fmt: skip
INTERLEAVES = {
    "bil": ("lines", "bands", "samples"),
    "bip": ("lines", "samples", "bands"),
    "bsq": ("bands", "lines", "samples"),
}
DATA_SUFFIXES = ("", ".raw", ".dat", ".img", ".bil", ".bip", ".bsq", ".bin", ".cube", ".hyspex")
REFLECTANCE_GAINS = "data reflectance gain values"

Fields = Mapping[str, str]


def is_header(content: bytes) -> bool:
    """Whether a file that starts with `content` is an ENVI header."""
    return ENVI_HEADER.match(content[:80]) is not None


def open_cube(header: Path) -> Cube:
    """Map into memory the cube whose data file lies beside `header`."""
    with header.open("rb") as text, find_data_file(header).open("rb") as data:
        return map_cube(text, data, excerpt(header.name))


def read_cube_spectra(header: Path) -> list[Spectrum]:
    """Every pixel's spectrum, line by line, with no white or dark correction."""
    cube = open_cube(header)
    if cube.stored.size > MAX_LISTED_VALUES or cube.lines * cube.samples > MAX_LISTED_PIXELS:
        raise TooLargeError(
            "{file!r} has {pixels:,} pixels of {bands} bands; at most {most_pixels:,} pixels "
            "and {most_values:,} values are listed as spectra.",
            "Use overtone predict or overtone extract, which take whole cubes.",
            code="cube_too_large_to_list",
            file=header.name,
            pixels=cube.lines * cube.samples,
            bands=cube.bands,
            most_pixels=MAX_LISTED_PIXELS,
            most_values=MAX_LISTED_VALUES,
        )
    with np.errstate(all="ignore"):
        pixels = cube.stored.transpose(0, 2, 1).astype(np.float64, order="C") / cube.scale
        if cube.gains is not None and cube.offsets is not None:
            pixels = pixels * cube.gains + cube.offsets
    return [
        Spectrum(
            pixels[line, sample],
            cube.axis,
            None if cube.axis is None else cube.axis_unit,
            cube.quantity,
            sample_id=f"{header.stem} line {line} sample {sample}",
        )
        for line, sample in np.ndindex(cube.lines, cube.samples)
    ]


def map_cube(header: IO[bytes], data: IO[bytes], name: str, *, field: str | None = None) -> Cube:
    """`name` and `field` stand for the cube in errors. The mapping outlives the open files."""
    try:
        fields = _read_fields(header)
        stored = _map_data(fields, data)
        axis, unit = _axis(fields, stored.shape[1])
        scale = _optional_number(fields, "reflectance scale factor")
        if scale is not None and not 0 < scale < math.inf:
            raise InvalidInputError(
                "The reflectance scale factor is {scale:g}.", code="bad_cube_scale", scale=scale
            )
        gains, offsets = _calibration(fields, stored.shape[1])
        usable = np.ones(stored.shape[1], bool) if gains is None else gains != 0
        if (listed := _per_band(fields, "bbl", stored.shape[1])) is not None:
            usable &= listed != 0
        return Cube(
            stored,
            axis,
            unit,
            _quantity(fields, stored.dtype),
            scale or 1.0,
            _optional_number(fields, "data ignore value"),
            tuple(np.flatnonzero(~usable).tolist()),
            fields.get("origin") == "simulated",
            gains,
            offsets,
        )
    except (InvalidInputError, TooLargeError) as error:
        raise error.within("{file}: {cause}", field=field, file=name) from error


def _read_fields(header: IO[bytes]) -> Fields:
    """A header's values by their names in lower case, without braces."""
    header.seek(0)
    content = header.read(MAX_HEADER_BYTES + 1)
    if not is_header(content):
        raise InvalidInputError(
            "This is not an ENVI header, whose first line is ENVI.",
            "Give the cube's .hdr file.",
            code="not_a_cube_header",
        )
    if len(content) > MAX_HEADER_BYTES:
        raise TooLargeError(
            "The header is over the limit of {limit} MiB.",
            code="cube_header_too_large",
            limit=MAX_HEADER_BYTES >> 20,
        )
    fields = {}
    lines = iter(content.decode(errors="replace").splitlines())
    for line in lines:
        key, equals, value = line.partition("=")
        if not equals or key.lstrip().startswith(";"):
            continue
        key, parts = " ".join(key.lower().split()), [value.strip()]
        while parts[0].startswith("{") and "}" not in parts[-1]:
            if (following := next(lines, None)) is None:
                raise InvalidInputError(
                    "The header ends inside the braces of {key!r}.",
                    "Copy it again.",
                    code="cube_header_cut_short",
                    key=key,
                )
            if not following.lstrip().startswith(";"):
                parts.append(following)
        fields[key] = " ".join(parts).removeprefix("{").partition("}")[0].strip()
    return fields


def find_data_file(header: Path) -> Path:
    wanted = {(header.stem + suffix).casefold() for suffix in DATA_SUFFIXES}
    beside = [path for path in header.parent.iterdir() if path.name.casefold() in wanted]
    found = sorted(path for path in beside if path.is_file() and path.name != header.name)
    if not found:
        raise InvalidInputError(
            "There is no data file beside the header {file!r}.",
            "Give it the header's name, ending in one of {endings}.",
            code="cube_data_missing",
            file=header.name,
            endings=", ".join(DATA_SUFFIXES[1:]),
        )
    if len(found) > 1:
        names = " and ".join(excerpt(path.name) for path in found)
        raise InvalidInputError(
            "{files} could each be the data.",
            "Move the wrong one away.",
            code="cube_data_ambiguous",
            files=names,
        )
    return found[0]


def _map_data(fields: Fields, data: IO[bytes]) -> np.ndarray[Any, Any]:
    for key in ("major frame offsets", "minor frame offsets", "file compression"):
        if any(_number(key, item) for item in fields.get(key, "").replace(",", " ").split()):
            raise InvalidInputError(
                'The header has "{key}", which Overtone does not apply.',
                "Save the cube again as a plain ENVI file.",
                code="cube_layout_unsupported",
                key=key,
            )
    sizes = _sizes(fields)
    order = INTERLEAVES.get(_required(fields, "interleave").lower())
    if order is None:
        raise InvalidInputError(
            "The interleave is {interleave!r}, not BIL, BIP or BSQ.",
            code="bad_cube_interleave",
            interleave=fields["interleave"],
        )
    dtype = _dtype(fields)
    offset = _whole_number(fields, "header offset") if "header offset" in fields else 0
    line_bytes = sizes["samples"] * sizes["bands"] * dtype.itemsize
    expected, actual = offset + sizes["lines"] * line_bytes, data.seek(0, os.SEEK_END)
    # Some writers pad the file, but a whole line more means that the header is another cube's.
    if not expected <= actual < expected + line_bytes:
        raise InvalidInputError(
            "The header describes {expected:,} bytes of data ({samples} samples, {lines} "
            "lines, {bands} bands of {number_type}), but the data file has {actual:,}.",
            "Check that the two belong together, and that the copy is complete.",
            code="cube_data_size",
            expected=expected,
            samples=sizes["samples"],
            lines=sizes["lines"],
            bands=sizes["bands"],
            number_type=dtype.name,
            actual=actual,
        )
    mapped = np.memmap(data, dtype, "r", offset, tuple(sizes[name] for name in order))
    return np.asarray(mapped).transpose([order.index(name) for name in INTERLEAVES["bil"]])


def _sizes(fields: Fields) -> dict[str, int]:
    sizes = {name: _whole_number(fields, name) for name in MAX_SIZES}
    if empty := [name for name, size in sizes.items() if not size]:
        raise InvalidInputError(
            "The cube has no {dimension}.", code="empty_cube", dimension=empty[0]
        )
    limits = [
        *((name, sizes[name], limit) for name, limit in MAX_SIZES.items()),
        ("pixels", sizes["lines"] * sizes["samples"], MAX_PIXELS),
        ("values in a line", sizes["bands"] * sizes["samples"], MAX_LINE_VALUES),
    ]
    for name, size, limit in limits:
        if size > limit:
            raise TooLargeError(
                "The cube has {size:,} {dimension}, and the limit is {limit:,}.",
                "Crop or bin it.",
                code="cube_too_large",
                size=size,
                dimension=name,
                limit=limit,
            )
    return sizes


def _dtype(fields: Fields) -> np.dtype[Any]:
    code = _whole_number(fields, "data type")
    if code not in DATA_TYPES:
        raise InvalidInputError(
            "Data type {data_type} is not one of ENVI's real number types.",
            "They are {known}.",
            code="bad_cube_data_type",
            data_type=code,
            known=", ".join(map(str, DATA_TYPES)),
        )
    byte_order = _whole_number(fields, "byte order") if "byte order" in fields else 0
    if byte_order > 1:
        raise InvalidInputError(
            "The byte order is {byte_order}, not 0 or 1.",
            code="bad_cube_byte_order",
            byte_order=byte_order,
        )
    return np.dtype("<>"[byte_order] + DATA_TYPES[code])


def _axis(fields: Fields, bands: int) -> tuple[Floats | None, AxisUnit]:
    axis = _per_band(fields, "wavelength", bands)
    unit = fields.get("wavelength units", "unknown").lower()
    if axis is None or unit == "index":
        return None, "nm"
    if unit in ("unknown", ""):
        # Agilent's infrared microscopes write wavenumbers without saying so.
        if fields.get("description") == "IR Image" and fields.get("header offset") == "1020":
            return axis, "cm-1"
        unit = "um" if axis.max() < 100 else "nm"  # No camera sees light under 100 nm.
    if unit.startswith(("nm", "nanomet")):
        return axis, "nm"
    if unit.startswith(("um", "µm", "μm", "micro")):
        return (axis.clip(-1e12, 1e12) * 1000).round(6), "nm"
    if unit.startswith(("wavenumber", "cm-1", "1/cm")):
        return axis, "cm-1"
    raise InvalidInputError(
        "The wavelength units are {unit!r}.",
        "Use nanometers, micrometers or wavenumber.",
        code="bad_cube_axis_unit",
        unit=unit,
    )


def _calibration(fields: Fields, bands: int) -> tuple[Floats | None, Floats | None]:
    """Each band's gain and offset, or None for both. Those for reflectance come first."""
    kind = "data reflectance" if REFLECTANCE_GAINS in fields else "data"
    gains, offsets = (
        _per_band(fields, f"{kind} {each} values", bands) for each in ("gain", "offset")
    )
    gains = np.ones(bands) if gains is None else gains
    offsets = np.zeros(bands) if offsets is None else offsets
    if (gains == 1).all() and not offsets.any():
        return None, None
    if "reflectance scale factor" in fields:
        raise InvalidInputError(
            "The header has gains or offsets, and a reflectance scale factor too.",
            "Remove the one that does not apply.",
            code="cube_scaled_twice",
        )
    return gains, offsets


def _quantity(fields: Fields, dtype: np.dtype[Any]) -> Quantity | None:
    if "reflectance scale factor" in fields or REFLECTANCE_GAINS in fields:
        return "reflectance"
    if (stated := fields.get("quantity", "").lower()) in get_args(Quantity):
        return cast(Quantity, stated)
    return None if dtype.kind == "f" else "counts"


def _required(fields: Fields, key: str) -> str:
    if key not in fields:
        raise InvalidInputError(
            'The header has no line "{key} = ...".',
            "Export the cube again.",
            code="cube_header_incomplete",
            key=key,
        )
    return fields[key]


def _whole_number(fields: Fields, key: str) -> int:
    text = _required(fields, key)
    if not re.fullmatch(r"[0-9]{1,15}", text):
        raise InvalidInputError(
            '"{key}" is {text!r}, which is not a whole number.',
            code="bad_cube_header_number",
            key=key,
            text=text,
        )
    return int(text)


def _number(key: str, text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise InvalidInputError(
            '"{key}" holds {text!r}, which is not a number.',
            code="bad_cube_header_number",
            key=key,
            text=text,
        ) from None


def _optional_number(fields: Fields, key: str) -> float | None:
    return _number(key, fields[key]) if key in fields else None


def _per_band(fields: Fields, key: str, bands: int) -> Floats | None:
    items = fields.get(key, "").replace(",", " ").split()
    if not items:
        return None
    if len(items) != bands:
        raise InvalidInputError(
            '"{key}" lists {count:,} numbers for {bands} bands.',
            "List one for each band, with decimal points.",
            code="bad_cube_band_list",
            key=key,
            count=len(items),
            bands=bands,
        )
    numbers = np.array([_number(key, item) for item in items])
    if not np.isfinite(numbers).all():
        raise InvalidInputError(
            '"{key}" holds a number that is not finite.', code="bad_cube_band_list", key=key
        )
    return numbers
