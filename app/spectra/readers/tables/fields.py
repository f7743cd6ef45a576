"""Sorts a table's other columns into a spectrum's fields and its lab values."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import get_args

from app.errors import InvalidInputError, excerpt
from app.spectra.readers.captions import in_contract_unit, stated_unit
from app.spectra.readers.reading import Reading
from app.spectra.readers.tables.cells import Cell, as_text, read_column
from app.spectra.readers.tables.row_times import TIME_HEADERS, read_row_times
from app.spectra.spectrum import NAME_FIELDS, Quantity, Spectrum
from app.text.headers import header_key
from app.text.numbers import DecimalMark

NAME = "sample_id"
# Headers as `header_key` gives them, the surest first.
SAMPLE_HEADERS = (
    *("sampleid", "samplename", "sample", "sampleno", "samplenumber", "samplecode", "samples"),
    *("样品编号", "样品名称", "样品名", "样品号", "样品", "样本编号", "样本名称", "样本"),
    *("probenname", "probennummer", "échantillon", "muestra", "specimen", "specimenid"),
)
MICRONIR_SERIALS = ("instrumentserialnumber", "numérodesérieinstrument", "仪器序列号")
FIELD_HEADERS = {
    NAME: (
        *SAMPLE_HEADERS,
        *("id", "name", "编号", "名称", "spectrum", "spectrumname", "filename", "file"),
    ),
    "instrument_id": ("instrumentid", *MICRONIR_SERIALS),
    "lot": (
        *("lot", "lotid", "lotno", "lotnumber", "批号"),
        *("batch", "batchid", "batchno", "batchnumber", "批次", "批次号", "生产批号"),
    ),
    "product": ("product", "productname", "产品", "产品名称"),
    "claimed": ("claimed", "claimedmaterial"),
    "stream": ("stream",),
    **TIME_HEADERS,
    "quantity": ("quantity",),
    "axis_unit": ("axisunit",),
}
QUANTITIES: dict[str, Quantity] = {name.replace("_", ""): name for name in get_args(Quantity)}


@dataclass(frozen=True)
class Column:
    """One cell for each sample. `locate(sample)` says where it is, for messages."""

    header: str
    cells: Sequence[Cell]
    locate: Callable[[int], str]


def is_name_header(header: str) -> bool:
    return header_key(header) in FIELD_HEADERS[NAME]


def is_unnamed(header: str) -> bool:
    """Blank, or what pandas and R call a blank header."""
    return header in ("", "Unnamed: 0", "...1", "X")


def find_fields(
    headers: Sequence[str], spellings: Mapping[str, Sequence[str]] = FIELD_HEADERS
) -> dict[str, str]:
    """Field -> the header of the column that fills it."""
    by_plain = {header_key(header): header for header in reversed(headers)}
    return {
        field: found[0]
        for field, known in spellings.items()
        if (found := [by_plain[plain] for plain in known if plain in by_plain])
    }


def read_cells(columns: Sequence[Column], count: int, mark: DecimalMark) -> list[dict[str, str]]:
    """Each sample's filled cells by header. Names are never taken for numbers or for NA."""
    fields = find_fields([column.header for column in columns])
    names = {fields.get(field) for field in NAME_FIELDS}
    samples: list[dict[str, str]] = [{} for _ in range(count)]
    for column in columns:
        if column.header in names:
            texts = [as_text(cell) for cell in column.cells]
        else:
            texts = read_column(column.cells, mark, column.locate)
        for index, (cells, text) in enumerate(zip(samples, texts, strict=True)):
            if text and cells.setdefault(column.header, text) != text:
                raise InvalidInputError(
                    "{place} holds {text!r}, but another cell under the same header "
                    "holds {other!r}.",
                    "Give each a header of its own.",
                    code="header_twice",
                    place=column.locate(index),
                    text=text,
                    other=cells[column.header],
                )
    return samples


def add_fields(
    scans: Sequence[Spectrum], columns: Sequence[Column], mark: DecimalMark, reading: Reading
) -> list[Spectrum]:
    """The bare scans of a table, with what its other columns say of each."""
    fields = find_fields([column.header for column in columns])
    locate = {column.header: column.locate for column in columns}

    rows = read_cells(columns, len(scans), mark)
    times = read_row_times(rows, fields, lambda header, index: locate[header](index), reading)

    def describe(index: int, scan: Spectrum, cells: Mapping[str, str]) -> Spectrum:
        given = {field: cells[header] for field, header in fields.items() if header in cells}
        refuse = partial(_refusal, given, lambda field: locate[fields[field]](index))
        axis, unit = scan.axis, scan.axis_unit
        if "axis_unit" in given and axis is not None:
            stated = stated_unit(given["axis_unit"])
            if stated is None or unit not in (None, stated):
                raise refuse("axis_unit", f"Write {unit or 'nm or cm-1'}.")
            axis, unit = in_contract_unit(axis, stated)
        return Spectrum(
            scan.values,
            axis,
            unit,
            _quantity(given, refuse) or scan.quantity,
            sample_id=given.get(NAME),
            instrument_id=given.get("instrument_id"),
            lot=given.get("lot"),
            measured_at=time.moment if (time := times[index]) else None,
            columns=cells,
            product=given.get("product"),
            claimed=given.get("claimed"),
            stream=given.get("stream"),
        )

    samples = zip(scans, rows, strict=True)
    return [describe(index, scan, cells) for index, (scan, cells) in enumerate(samples)]


Refuse = Callable[[str, str], InvalidInputError]


def _refusal(
    given: Mapping[str, str], locate: Callable[[str], str], field: str, fix: str
) -> InvalidInputError:
    return InvalidInputError(
        f"{locate(field)} holds {excerpt(given[field])}.", fix, code="bad_field_cell"
    )


def _quantity(given: Mapping[str, str], refuse: Refuse) -> Quantity | None:
    text = given.get("quantity", "")
    # A number under this header is an amount of sample.
    if not text or text[0].isdigit():
        return None
    plain = header_key(text.replace("%", "percent"))
    if plain not in QUANTITIES:
        raise refuse("quantity", f"Write one of {', '.join(QUANTITIES.values())}.")
    return QUANTITIES[plain]
