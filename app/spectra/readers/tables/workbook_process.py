"""Unpacks a workbook in a process of its own, since calamine aborts when memory runs out.

Run as a script with the most cells and bytes of memory allowed. It reads the workbook on stdin and
writes a marshalled [(sheet name, [marshalled row, ...]), ...] with None for a hidden sheet's rows.

calamine gives no number formats, so the cells that show a percentage are looked up here.
"""

import contextlib
import io
import itertools
import marshal
import posixpath
import re
import sys
import zipfile
from collections.abc import Callable
from xml.etree import ElementTree
from xml.parsers import expat

TOO_LARGE = 3
LOCKED = 4

# Built-in formats 9 and 10 are 0% and 0.00%. A sign that is quoted or escaped scales nothing.
PERCENT_FORMATS = (9, 10)
LITERALS = re.compile(r'"[^"]*"|[\\_*].|\[[^]]*]')

# By sheet, the row and column of each cell, from 0.
Places = dict[str, set[tuple[int, int]]]


def confine(memory: int) -> None:
    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        # A tighter limit may be set already.
        with contextlib.suppress(ValueError):
            resource.setrlimit(resource.RLIMIT_AS, (memory, memory))


def unpack(content: bytes, max_cells: int) -> list[tuple[str, list[bytes] | None]]:
    import python_calamine as calamine

    try:
        workbook = calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
    except calamine.PasswordError:
        sys.exit(LOCKED)
    percentages = find_percentages(content)
    sheets: list[tuple[str, list[bytes] | None]] = []
    for about in workbook.sheets_metadata:
        if about.typ != calamine.SheetTypeEnum.WorkSheet:
            continue
        if about.visible != calamine.SheetVisibleEnum.Visible:
            sheets.append((about.name, None))
            continue
        sheet = workbook.get_sheet_by_name(about.name)
        if sheet.start is None or sheet.end is None:
            continue
        max_cells -= (sheet.end[0] + 1) * sheet.width
        if max_cells < 0:
            sys.exit(TOO_LARGE)
        places, rows = percentages.get(about.name), []
        # Rows count from the sheet's top, but cells from the first column that is used.
        for number, row in enumerate(sheet.iter_rows()):
            if places:
                row = [
                    f"{100 * cell:.15g}%"
                    if (number, column) in places and isinstance(cell, int | float)
                    else cell
                    for column, cell in enumerate(row, sheet.start[1])
                ]
            rows.append(marshal.dumps([cell if type(cell) is float else str(cell) for cell in row]))
        sheets.append((about.name, rows))
    return sheets


def find_percentages(content: bytes) -> Places:
    if not content.startswith(b"PK"):
        return _in_xls(content)
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return _in_ods(archive) if "content.xml" in archive.namelist() else _in_xlsx(archive)


def _is_percent(number_format: str) -> bool:
    return "%" in LITERALS.sub("", number_format)


def _in_xls(content: bytes) -> Places:
    import xlrd  # type: ignore[import-untyped]

    book = xlrd.open_workbook(
        file_contents=content, formatting_info=True, ragged_rows=True, logfile=sys.stderr
    )
    formats = {key for key, each in book.format_map.items() if _is_percent(each.format_str or "")}
    styles = {index for index, style in enumerate(book.xf_list) if style.format_key in formats}
    return {
        sheet.name: {
            (row, column)
            for row in range(sheet.nrows)
            for column in range(sheet.row_len(row))
            if sheet.cell_xf_index(row, column) in styles
        }
        for sheet in book.sheets()
    }


def _in_xlsx(archive: zipfile.ZipFile) -> Places:
    parts = {name.lower().replace("\\", "/"): name for name in archive.namelist()}

    def elements(part: str, path: str) -> list[dict[str, str]]:
        root = ElementTree.fromstring(archive.read(parts[part]) if part in parts else "<none/>")
        found = root.iterfind(path)
        return [{key.rpartition("}")[2]: text for key, text in each.items()} for each in found]

    formats = {str(number): "0%" for number in PERCENT_FORMATS}
    for each in elements("xl/styles.xml", "{*}numFmts/*"):
        formats[each["numFmtId"]] = each["formatCode"]
    styles = {
        str(index)
        for index, style in enumerate(elements("xl/styles.xml", "{*}cellXfs/*"))
        if _is_percent(formats.get(style.get("numFmtId", ""), ""))
    }
    if not styles:
        return {}
    targets = {each["Id"]: each["Target"] for each in elements("xl/_rels/workbook.xml.rels", "*")}
    places = {}
    for sheet in elements("xl/workbook.xml", "{*}sheets/*"):
        part = posixpath.join("/xl", targets[sheet["id"]]).lower().lstrip("/")
        places[sheet["name"]] = _styled_cells(archive.read(parts[part]), styles)
    return places


def _styled_cells(xml: bytes, styles: set[str]) -> set[tuple[int, int]]:
    """A row or cell that does not give its place follows the one before."""
    places: set[tuple[int, int]] = set()
    row, reference, after = 0, "", 0

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal row, reference, after
        if (name := tag.rpartition(":")[2]) == "row":
            row, reference, after = int(attributes.get("r", row + 1)), "", 0
        elif name == "c":
            reference, after = (attributes["r"], 0) if "r" in attributes else (reference, after + 1)
            if attributes.get("s", "0") in styles:
                column = 0
                for letter in reference.rstrip("0123456789").upper():
                    column = 26 * column + ord(letter) - ord("@")
                places.add((row - 1, column + after - 1))

    _parse(xml, start)
    return places


def _in_ods(archive: zipfile.ZipFile) -> Places:
    """Equal rows and cells are written once, with a count."""
    places: Places = {}
    sheet: set[tuple[int, int]] = set()
    rows = columns = range(0)

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal sheet, rows, columns
        if tag == "table:table":
            sheet, rows = places.setdefault(attributes.get("table:name", ""), set()), range(0)
        elif tag == "table:table-row":
            count = int(attributes.get("table:number-rows-repeated", 1))
            rows, columns = range(rows.stop, rows.stop + count), range(0)
        elif tag in ("table:table-cell", "table:covered-table-cell"):
            count = int(attributes.get("table:number-columns-repeated", 1))
            columns = range(columns.stop, columns.stop + count)
            if attributes.get("office:value-type") == "percentage":
                sheet.update(itertools.product(rows, columns))

    if b"percentage" in (xml := archive.read("content.xml")):
        _parse(xml, start)
    return places


def _parse(xml: bytes, start: Callable[[str, dict[str, str]], None]) -> None:
    parser = expat.ParserCreate()
    parser.StartElementHandler = start
    parser.Parse(xml, True)


if __name__ == "__main__":
    confine(int(sys.argv[2]))
    try:
        marshal.dump(unpack(sys.stdin.buffer.read(), int(sys.argv[1])), sys.stdout.buffer)
    except MemoryError:
        sys.exit(TOO_LARGE)
