from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from app.cli.context import author, figure, minute, on_site, print_json, validated
from app.cli.options import JsonOption, ReasonOption, TimeOption
from app.cli.terminal import print_table, say
from app.history.lab_values import LabValue, LabValueState, list_lab_values
from app.prediction.site import Site
from app.quality.references import settling
from app.quality.references.entry import ENTERED, Receipt, enter_lab_table, enter_lab_values
from app.quality.references.lab_files import read_lab_files
from app.quality.references.lab_input import Located, Reference

command = typer.Typer(help="Enter lab values, and settle their matches.", no_args_is_help=True)

Value = Annotated[str, typer.Argument(help="A number, or a class.")]
ValueId = Annotated[int, typer.Argument(metavar="ID", min=1, max=2**53)]
Search = Annotated[str | None, typer.Option(help="The start of a sample's name.")]
SHOWN = 50
# So that a negative value is not taken for an option.
WITH_VALUE = {"ignore_unknown_options": True}


@command.command(context_settings=WITH_VALUE)
@on_site
def add(
    site: Site,
    task: str,
    value: Value,
    sample_id: str | None = None,
    prediction_id: str | None = None,
    target: Annotated[str | None, typer.Option(help="Where the model has several.")] = None,
    lot: str | None = None,
    instrument_id: str | None = None,
    stream: Annotated[str | None, typer.Option(help="For a grab sample; needs a time.")] = None,
    measured_at: TimeOption = None,
    reason: ReasonOption = ENTERED,
    as_json: JsonOption = False,
) -> None:
    """Enter one lab value, for a sample, a record or a stream."""
    names = {"sample_id": sample_id, "prediction_id": prediction_id, "lot": lot}
    place = {"instrument_id": instrument_id, "stream": stream, "measured_at": measured_at}
    reference = validated(Reference, task=task, target=target, value=value, **names, **place)
    receipt = enter_lab_values(site, author(reason), [Located("", reference)])
    print_json(receipt) if as_json else _print_receipt(receipt)


@command.command("import")
@on_site
def add_files(
    site: Site,
    files: list[Path],
    task: Annotated[str | None, typer.Option(help="Where the table does not say.")] = None,
    target: Annotated[str | None, typer.Option(help="That of a column headed value.")] = None,
    reason: ReasonOption = ENTERED,
    as_json: JsonOption = False,
) -> None:
    """Enter tables of lab values. If any row is bad, nothing is stored."""
    contents = [(path.read_bytes(), path.name) for path in files]
    table = read_lab_files(site, contents, task=task, target=target)
    receipt = enter_lab_table(site, author(reason), table)
    print_json(receipt) if as_json else _print_receipt(receipt)


@command.command("list")
@on_site
def show_all(
    site: Site,
    task: str | None = None,
    state: LabValueState | None = None,
    sample_id: str | None = None,
    search: Search = None,
    lot: str | None = None,
    limit: Annotated[int, typer.Option(min=1, max=100_000)] = 100,
    as_json: JsonOption = False,
) -> None:
    """List lab values, newest first."""
    with site.database.read() as connection:
        page = list_lab_values(
            connection,
            task=task,
            state=state,
            sample_id=sample_id,
            search=search,
            lot=lot,
            limit=limit,
        )
    print_json(page) if as_json else _print_values(page.items)


@command.command()
@on_site
def show(
    site: Site,
    value_id: ValueId,
    search: Search = None,
    limit: Annotated[int, typer.Option(min=1, max=100_000)] = settling.CANDIDATES_A_PAGE,
    as_json: JsonOption = False,
) -> None:
    """Show a lab value with its records, its rivals and the samples that it could belong to."""
    with site.database.read() as connection:
        detail = settling.describe_lab_value(connection, value_id, search=search, limit=limit)
    print_json(detail) if as_json else _print_detail(detail)


@command.command()
@on_site
def settle(
    site: Site,
    value_id: ValueId,
    prediction_ids: Annotated[list[str], typer.Argument(help="One brings its replicates.")],
    reason: ReasonOption,
    exactly: Annotated[bool, typer.Option("--exactly", help="Bring no replicates.")] = False,
) -> None:
    """Say which records a lab value belongs to."""
    exactly = exactly or len(prediction_ids) > 1
    _print_detail(settling.settle(site, author(reason), value_id, prediction_ids, exactly=exactly))


@command.command(context_settings=WITH_VALUE)
@on_site
def amend(site: Site, value_id: ValueId, value: Value, reason: ReasonOption) -> None:
    """Correct a lab value. The audit trail keeps the old one."""
    _print_detail(settling.amend(site, author(reason), value_id, value))


@command.command()
@on_site
def withdraw(site: Site, value_id: ValueId, reason: ReasonOption) -> None:
    """Make a lab value count for nothing. It stays listed."""
    _print_detail(settling.withdraw(site, author(reason), value_id))


@command.command()
@on_site
def confirm(site: Site, value_id: ValueId, reason: ReasonOption) -> None:
    """Let a lab value count that is held as impossible."""
    _print_detail(settling.confirm(site, author(reason), value_id))


@command.command()
@on_site
def restore(site: Site, value_id: ValueId, reason: ReasonOption) -> None:
    """Undo a withdrawal."""
    _print_detail(settling.restore(site, author(reason), value_id))


def _print_receipt(receipt: Receipt) -> None:
    for note in receipt.notes:
        say(note)
    if receipt.rows is not None:
        say(f"Rows read: {receipt.rows}.")
    others = {"held": receipt.held, "repeats": receipt.repeat, "withdrawn": receipt.withdrawn}
    more = "".join(f", {name} {count}" for name, count in others.items() if count)
    skipped = f", skipped {len(receipt.skipped)}" if receipt.skipped else ""
    say(
        f"Stored {receipt.stored}, already known {receipt.duplicates}{skipped}. Matched "
        f"{receipt.matched}, unmatched {receipt.unmatched}, ambiguous {receipt.ambiguous}{more}."
    )
    if receipt.ignored_columns:
        say(f"These columns name no target: {', '.join(receipt.ignored_columns)}.")
    for each in receipt.skipped[:SHOWN]:
        say(f"Skipped, {each.where}: {each.cause}" if each.where else f"Skipped: {each.cause}")
    if waiting := [value for value in receipt.items if value.state != "matched"]:
        _print_values(waiting[:SHOWN])
    if max(len(receipt.skipped), len(waiting)) > SHOWN:
        say(f"Only the first {SHOWN} are shown; --json lists them all.")


def _print_values(values: Sequence[LabValue]) -> None:
    print_table(
        ["ID", "Task", "Sample", "Lot", "Target", "Value", "State", "Note"],
        [(v.id, v.task, v.sample_id, v.lot, v.target, v.value, v.state, v.note) for v in values],
    )


def _print_detail(detail: settling.LabValueDetail) -> None:
    _print_values([detail.reference, *detail.rivals])
    for record_id in detail.prediction_ids:
        say(f"Matched to {record_id}")
    if detail.candidates:
        print_table(
            [
                "Candidate",
                "Sample",
                "Measured (UTC)",
                "Lot",
                "Instrument",
                "Scans",
                "Result",
                "Lab value",
            ],
            [
                (
                    *(each.prediction_ids[0], each.sample_id, minute(each.measured_at), each.lot),
                    *(", ".join(each.instrument_ids), len(each.prediction_ids)),
                    figure(each.predicted),
                    each.taken_by and f"{figure(each.taken_value)} (ID {each.taken_by})",
                )
                for each in detail.candidates
            ],
        )
    if detail.next:
        say("There are more candidates; see `overtone lab show` with --limit or --search.")
