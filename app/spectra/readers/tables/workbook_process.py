"""Unpacks a workbook in a process of its own, since calamine aborts when memory runs out.

Run as a script with the most cells and bytes of memory allowed. It reads the workbook on stdin and
writes a marshalled [(sheet name, [marshalled row, ...]), ...] for the visible sheets.
"""

import contextlib
import io
import marshal
import sys

TOO_LARGE = 3
LOCKED = 4


def confine(memory: int) -> None:
    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        # A tighter limit may be set already.
        with contextlib.suppress(ValueError):
            resource.setrlimit(resource.RLIMIT_AS, (memory, memory))


def unpack(content: bytes, max_cells: int) -> list[tuple[str, list[bytes]]]:
    import python_calamine as calamine

    try:
        workbook = calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
    except calamine.PasswordError:
        sys.exit(LOCKED)
    sheets = []
    for about in workbook.sheets_metadata:
        if (
            about.visible != calamine.SheetVisibleEnum.Visible
            or about.typ != calamine.SheetTypeEnum.WorkSheet
        ):
            continue
        sheet = workbook.get_sheet_by_name(about.name)
        if sheet.end is None:
            continue
        max_cells -= (sheet.end[0] + 1) * sheet.width
        if max_cells < 0:
            sys.exit(TOO_LARGE)
        rows = [
            marshal.dumps([cell if type(cell) is float else str(cell) for cell in row])
            for row in sheet.iter_rows()
        ]
        sheets.append((about.name, rows))
    return sheets


if __name__ == "__main__":
    confine(int(sys.argv[2]))
    try:
        marshal.dump(unpack(sys.stdin.buffer.read(), int(sys.argv[1])), sys.stdout.buffer)
    except MemoryError:
        sys.exit(TOO_LARGE)
