import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Literal

import typer

from app.cli.context import open_site
from app.cli.options import (
    DEFAULT_DATABASE_URL,
    DEFAULT_STORE,
    DatabaseOption,
    StoreOption,
    TimeOption,
)
from app.cli.terminal import plain
from app.durable import replacing
from app.history.records import RecordFilter
from app.integrations.export import export_csv, export_json_lines
from app.integrations.training_table import GROUP_COLUMN, TrainingTable
from app.models.result import Status, Verdict

command = typer.Typer(help="Write history to a file.", no_args_is_help=True)

OutputOption = Annotated[Path | None, typer.Option("--output", show_default="standard output")]


@command.command()
def history(
    output: OutputOption = None,
    format: Annotated[
        Literal["csv", "jsonl"] | None, typer.Option(show_default="by the output's name, or csv")
    ] = None,
    task: str | None = None,
    instrument_id: str | None = None,
    lot: str | None = None,
    sample_id: str | None = None,
    status: Status | None = None,
    verdict: Verdict | None = None,
    since: TimeOption = None,
    until: TimeOption = None,
    store: StoreOption = DEFAULT_STORE,
    database_url: DatabaseOption = DEFAULT_DATABASE_URL,
) -> None:
    """Records as CSV, or with their spectra as JSON Lines."""
    wanted = RecordFilter(task, instrument_id, lot, sample_id, status, verdict, since, until)
    as_lines = format == "jsonl" if format else output and output.suffix.lower() == ".jsonl"
    with open_site(store, database_url, create=False) as site:
        _write((export_json_lines if as_lines else export_csv)(site.database, wanted), output)


@command.command()
def training(
    task: str,
    output: OutputOption = None,
    instrument_id: Annotated[str | None, typer.Option(help="Only this one's scans.")] = None,
    rejected: Annotated[bool, typer.Option("--rejected", help="Include rejected scans.")] = False,
    store: StoreOption = DEFAULT_STORE,
    database_url: DatabaseOption = DEFAULT_DATABASE_URL,
) -> None:
    """The scans that have lab values, as a table for `overtone train`."""
    with open_site(store, database_url, create=False) as site:
        table = TrainingTable(site, task, instrument_id=instrument_id, rejected=rejected)
        _write(table, output)
    typer.echo(f"{table.written} scans. Train on them with --group {GROUP_COLUMN}.", err=True)
    if table.simulated:
        typer.echo(
            f"{table.simulated} are marked as simulated, since a simulated model found them ok. "
            "Take them out, or the new model counts as simulated too.",
            err=True,
        )
    for cause, count in table.left_out.most_common(10):
        typer.echo(plain(f"{count} left out: {cause}"), err=True)


def _write(chunks: Iterable[bytes], output: Path | None) -> None:
    if output is None:
        sys.stdout.buffer.writelines(chunks)
    else:
        with replacing(output) as staging, staging.open("wb") as file:
            file.writelines(chunks)
