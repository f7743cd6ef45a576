import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from app.cli.context import VersionOption, author, figure, on_site, print_json
from app.cli.options import JsonOption, ReasonOption, TimeOption
from app.cli.setting_options import BasedOnOption
from app.cli.terminal import print_table, say
from app.errors import InvalidInputError
from app.prediction.correction import LeftOutSample
from app.prediction.site import Site
from app.quality.corrections import decisions
from app.quality.corrections.advice import Advice, advise
from app.quality.corrections.decisions import list_corrections, withdraw_correction
from app.quality.corrections.deriving import MAX_LAB_SAMPLES, LabChoice, recorded_pairs
from app.quality.corrections.slope_bias import MIN_SAMPLES
from app.quality.corrections.summaries import Corrections, CorrectionSummary
from app.spectra.readers import read_file

command = typer.Typer(help="Make further instruments agree with a model.", no_args_is_help=True)

Instrument = Annotated[str, typer.Argument(help='Its instrument_id; "" for spectra without one.')]
AlarmOption = Annotated[
    int | None, typer.Option(min=1, help="Use the lab values since this alarm's onset.")
]
SamplesOption = Annotated[
    int | None,
    typer.Option(
        min=MIN_SAMPLES, max=MAX_LAB_SAMPLES, help="The latest lab values; 20 by default."
    ),
]
REMEDIES = {
    "nothing": "do nothing",
    "bias": "bias",
    "slope_and_bias": "slope and bias",
    "extend": "extend",
}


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
    based_on: BasedOnOption = None,
) -> None:
    """Derive a transfer from 10 to 20 samples that both instruments have scanned."""
    if files and (sample_id or lot):
        raise InvalidInputError(
            "Both files and history are named.", "Choose one of them.", code="files_and_history"
        )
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
        based_on=based_on,
    )
    _print(found)


@command.command("advise")
@on_site
def recommend(
    site: Site,
    task: str,
    instrument: Annotated[str | None, typer.Argument(help="Unless an alarm names it.")] = None,
    alarm: AlarmOption = None,
    since: TimeOption = None,
    samples: SamplesOption = None,
    as_json: JsonOption = False,
) -> None:
    """Cross-validate doing nothing, a bias, a slope and bias, and extending; recommend one."""
    found = advise(site, task, LabChoice(instrument, (), since, samples, alarm))
    chosen = {"--alarm": alarm, "--since": since and since.isoformat(), "--samples": samples}
    options = [str(word) for pair in chosen.items() if pair[1] for word in pair]
    print_json(found) if as_json else _print_advice(found, options)


@command.command("slope-bias")
@on_site
def adjust(
    site: Site,
    task: str,
    instrument: Instrument,
    reason: ReasonOption,
    target: list[str] | None = None,
    since: TimeOption = None,
    samples: SamplesOption = None,
    alarm: AlarmOption = None,
    version: VersionOption = None,
    based_on: BasedOnOption = None,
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
        alarm=alarm,
        version=version,
        based_on=based_on,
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
    based_on: BasedOnOption = None,
) -> None:
    """Say that the model suits an instrument as it is. This replaces any correction."""
    _print(decisions.register(site, author(reason), task, instrument, version, based_on=based_on))


@command.command()
@on_site
def retire(
    site: Site,
    task: str,
    instrument: Instrument,
    reason: ReasonOption,
    based_on: BasedOnOption = None,
) -> None:
    """Take an instrument out of use: its corrections go, and its results are suspect at best."""
    _print(decisions.retire(site, author(reason), task, instrument, based_on=based_on))


@command.command()
@on_site
def withdraw(
    site: Site,
    task: str,
    instrument: Instrument,
    reason: ReasonOption,
    version: VersionOption = None,
    based_on: BasedOnOption = None,
    all_versions: Annotated[
        bool, typer.Option("--all-versions", help="As without --version.")
    ] = False,
) -> None:
    """Take back an instrument's decision. While another has one, it is suspect at best."""
    found = withdraw_correction(
        site,
        author(reason),
        task,
        instrument,
        version,
        all_versions=all_versions,
        based_on=based_on,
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
    for each in found.items:
        _print_left_out(each.instrument_id, each.left_out)
    if retired := [each.instrument_id for each in found.instruments if each.state == "retired"]:
        say(f"Retired: {', '.join(retired)}")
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
    for target, line in correction.adjustments.items():
        lines.append(
            f"{target} x {figure(line.slope)} {line.intercept:+.4g}, from {line.samples} lab values"
        )
        if line.after is not None:
            lines.append(
                f"RMSEP {figure(line.after)} (cross-validated), from {figure(line.before)}"
            )
    return lines or ["needs none"]


def _print_left_out(instrument_id: str, left_out: Sequence[LeftOutSample]) -> None:
    by_cause: dict[tuple[str | None, str], list[str]] = {}
    for each in left_out:
        by_cause.setdefault((each.target, each.cause), []).append(each.sample_id or "every sample")
    for (target, cause), names in by_cause.items():
        what = f"{target} on {instrument_id or 'Unnamed'}" if target else instrument_id or "Unnamed"
        say(f"Left out for {what}: {', '.join(names)}. {cause}")


def _print_advice(found: Advice, options: Sequence[str]) -> None:
    print_table(
        ["RMSEP of", "Samples", "Validated", *REMEDIES.values(), "Recommended"],
        [
            (
                name,
                each.samples,
                *map(figure, (each.validated_error, *each.rmsep.values())),
                REMEDIES[each.recommended],
            )
            for name, each in found.targets.items()
        ],
    )
    _print_left_out(found.instrument_id, found.left_out)
    for note in found.notes:
        say(note)
    say(f"Recommended: {REMEDIES[found.recommended]}. {found.why}")
    if found.recommended == "extend":
        say(f"With the task's training table: overtone train TABLE --task {found.task} --extend")
    if any(each.meanwhile != "nothing" for each in found.targets.values()):
        words = ["overtone", "corrections", "slope-bias", found.task, found.instrument_id, *options]
        first = "Meanwhile" if found.recommended == "extend" else "To apply it"
        say(f"{first}: {shlex.join(words)} --reason WHY")
