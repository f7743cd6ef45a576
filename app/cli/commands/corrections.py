from pathlib import Path
from typing import Annotated

import typer

from app.cli.context import VersionOption, author, figure, on_site, print_json
from app.cli.options import JsonOption, ReasonOption, TimeOption
from app.cli.terminal import print_table, say
from app.errors import InvalidInputError
from app.prediction.site import Site
from app.quality.corrections import decisions
from app.quality.corrections.decisions import (
    Corrections,
    CorrectionSummary,
    list_corrections,
    withdraw_correction,
)
from app.quality.corrections.deriving import recorded_pairs
from app.quality.corrections.slope_bias import MIN_SAMPLES
from app.spectra.readers import read_file

command = typer.Typer(help="Make further instruments agree with a model.", no_args_is_help=True)

Instrument = Annotated[str, typer.Argument(help='Its instrument_id; "" for spectra without one.')]


@command.command("list")
@on_site
def show(site: Site, task: str, version: VersionOption = None, as_json: JsonOption = False) -> None:
    """List the corrections in force."""
    found = list_corrections(site, site.model(task, version))
    print_json(found) if as_json else _print(found)


@command.command()
@on_site
def transfer(
    site: Site,
    task: str,
    instrument: Instrument,
    reference: Annotated[str, typer.Option(help="The instrument that the model knows.")],
    reason: ReasonOption,
    files: Annotated[
        tuple[Path, Path] | None,
        typer.Option(metavar="REFERENCE OTHER", help="Their scans, instead of history's."),
    ] = None,
    sample_id: Annotated[list[str] | None, typer.Option(help="A sample in history.")] = None,
    lot: Annotated[str | None, typer.Option(help="A lot of samples in history.")] = None,
    version: VersionOption = None,
) -> None:
    """Derive a transfer from 10 to 20 samples that both instruments have scanned."""
    if files and (sample_id or lot):
        raise InvalidInputError("Both files and history are named.", "Choose one of them.")
    scans = (
        (read_file(files[0]), read_file(files[1]))
        if files
        else recorded_pairs(site, task, reference, instrument, sample_id or [], lot)
    )
    found = decisions.add_transfer(
        site,
        author(reason),
        task,
        scans,
        instrument_id=instrument,
        reference_id=reference,
        version=version,
    )
    _print(found)


@command.command("slope-bias")
@on_site
def adjust(
    site: Site,
    task: str,
    instrument: Instrument,
    reason: ReasonOption,
    target: list[str] | None = None,
    since: TimeOption = None,
    samples: Annotated[int, typer.Option(min=MIN_SAMPLES, max=200)] = decisions.DEFAULT_LAB_SAMPLES,
    version: VersionOption = None,
) -> None:
    """Fit a bias to the latest lab values, and a slope where they clearly show one."""
    found = decisions.add_adjustment(
        site,
        author(reason),
        task,
        instrument,
        targets=target or (),
        since=since,
        samples=samples,
        version=version,
    )
    _print(found)


@command.command()
@on_site
def register(
    site: Site,
    task: str,
    instrument: Instrument,
    reason: ReasonOption,
    version: VersionOption = None,
) -> None:
    """Say that the model suits an instrument as it is. This replaces any correction."""
    _print(decisions.register(site, author(reason), task, instrument, version))


@command.command()
@on_site
def withdraw(
    site: Site,
    task: str,
    instrument: Instrument,
    reason: ReasonOption,
    version: VersionOption = None,
    all_versions: Annotated[bool, typer.Option("--all-versions")] = False,
) -> None:
    """Withdraw a correction. While the task has any other, the instrument is suspect at best."""
    found = withdraw_correction(
        site, author(reason), task, instrument, version, all_versions=all_versions
    )
    _print(found)


def _print(found: Corrections) -> None:
    if found.items:
        print_table(
            ["Instrument", "Correction", f"For {found.task} version {found.version}"],
            [
                (each.instrument_id, each.version, "\n".join(_describe(each)))
                for each in found.items
            ],
        )
    else:
        say(f"{found.task} version {found.version} has no corrections.")
    if found.unknown_instruments:
        say(
            f"Suspect at best until corrected or registered: {', '.join(found.unknown_instruments)}"
        )


def _describe(correction: CorrectionSummary) -> list[str]:
    lines = []
    if (transfer := correction.transfer) and correction.reference_instrument_id is None:
        lines.append(f"spectra centred on the calibration, from {transfer.samples} samples")
    elif transfer:
        lines.append(
            f"transfer to {correction.reference_instrument_id}, {transfer.samples} samples"
        )
        lines += [
            f"{target} differs by {figure(error.after)} (RMS), down from {figure(error.before)}"
            for target, error in transfer.errors.items()
        ]
        if transfer.left_out:
            lines.append(f"left out as not the same material: {', '.join(transfer.left_out)}")
    lines += [
        f"{target} x {figure(line.slope)} {line.intercept:+.4g}, from {line.samples} lab values"
        for target, line in correction.adjustments.items()
    ]
    return lines or ["needs none"]
