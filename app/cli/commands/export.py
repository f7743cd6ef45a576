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
)
from app.cli.terminal import plain
from app.durable import replacing
from app.history.filters import RecordFilter, read_bound
from app.integrations.export import export_csv, export_json_lines
from app.integrations.training_table import GROUP_COLUMN, TrainingTable
from app.models.result import Status
from app.models.targets import Verdict

command = typer.Typer(help="Write history to a file.", no_args_is_help=True)

OutputOption = Annotated[Path | None, typer.Option("--output", show_default="standard output")]
Time = Annotated[str | None, typer.Option(metavar="TIME", help="A time, or a whole day.")]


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
    product: str | None = None,
    claimed: str | None = None,
    stream: str | None = None,
    sample_prefix: str | None = None,
    voided: Annotated[
        bool | None, typer.Option("--voided/--not-voided", show_default="both")
    ] = None,
    since: Time = None,
    until: Time = None,
    measured_since: Time = None,
    measured_until: Time = None,
    store: StoreOption = DEFAULT_STORE,
    database_url: DatabaseOption = DEFAULT_DATABASE_URL,
) -> None:
    """Records as CSV, or with their spectra as JSON Lines."""
    wanted = RecordFilter(
        task=task,
        instrument_id=instrument_id,
        lot=lot,
        sample_id=sample_id,
        sample_prefix=sample_prefix,
        product=product,
        claimed=claimed,
        stream=stream,
        status=status,
        verdict=verdict,
        voided=voided,
        since=read_bound(since, "--since"),
        until=read_bound(until, "--until", end=True),
        measured_since=read_bound(measured_since, "--measured-since"),
        measured_until=read_bound(measured_until, "--measured-until", end=True),
    )
    as_lines = format == "jsonl" if format else output and output.suffix.lower() == ".jsonl"
    with open_site(store, database_url, create=False) as site:
        _write((export_json_lines if as_lines else export_csv)(site.database, wanted), output)


@command.command()
def training(
    task: str,
    output: OutputOption = None,
    instrument_id: Annotated[str | None, typer.Option(help="Only this one's scans.")] = None,
    product: Annotated[str | None, typer.Option(help="Only this one's scans.")] = None,
    rejected: Annotated[bool, typer.Option("--rejected", help="Include rejected scans.")] = False,
    store: StoreOption = DEFAULT_STORE,
    database_url: DatabaseOption = DEFAULT_DATABASE_URL,
) -> None:
    """The scans that have lab values, as a table for `overtone train`."""
    with open_site(store, database_url, create=False) as site:
        table = TrainingTable(
            site, task, instrument_id=instrument_id, product=product, rejected=rejected
        )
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
