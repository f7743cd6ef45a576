"""Printing for people, with users' text shown as text."""

import getpass
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

import typer
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def plain(value: object) -> str:
    """Without the control characters by which a name could steer the terminal."""
    return "" if value is None else CONTROL.sub("\ufffd", str(value))


def say(line: object) -> None:
    typer.echo(plain(line))


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for header in headers:
        table.add_column(Text(plain(header)), overflow="fold")
    for row in rows:
        table.add_row(*(Text(plain(cell)) for cell in row))
    console = Console()
    if not console.is_terminal:
        console.width = 1000  # A pipe has no edge to wrap at.
    console.print(table)


@contextmanager
def counting(what: str) -> Iterator[Callable[[int], None]]:
    """Yields a function to call with each further count, which a terminal shows as it grows."""
    total = 0
    with Console(stderr=True).status(what) as status:

        def add(count: int) -> None:
            nonlocal total
            total += count
            status.update(f"{what}: {total:,}")

        yield add


def local_actor() -> str:
    """Who the audit trail and history name for something done at the command line."""
    try:
        return f"cli:{getpass.getuser()}"
    except (KeyError, OSError):  # A container's user may have no name.
        return "cli"
