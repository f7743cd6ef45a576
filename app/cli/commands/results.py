import math
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from app.cli.context import author, figure, minute, on_site, print_json
from app.cli.options import JsonOption, ReasonOption
from app.cli.terminal import local_actor, print_table, say
from app.history.lots import Decision
from app.models.targets import Prediction
from app.prediction.replay import replay
from app.prediction.site import Site
from app.quality.release.certificate import Language, current_certificate, issued_certificate
from app.quality.release.disposition import decide_lot, listed_lots, void_scan
from app.quality.release.lots import Lot, summarise_lot
from app.quality.release.samples import SampleResult, samples_named

command = typer.Typer(
    help="Samples, lots and certificates; voiding and replaying a scan.", no_args_is_help=True
)

LanguageOption = Annotated[Language, typer.Option(help="The certificate's.")]


@command.command()
@on_site
def sample(
    site: Site, task: str, sample_id: str, lot: str | None = None, as_json: JsonOption = False
) -> None:
    """The combined result of each sample that had this name."""
    found = samples_named(site, task, sample_id, lot)
    print_json(found) if as_json else _print_samples(found.items)


@command.command("lot")
@on_site
def show_lot(
    site: Site,
    task: str,
    lot: str,
    certificate: Annotated[
        Path | None, typer.Option(help="Write it to this HTML file, issuing it first if need be.")
    ] = None,
    language: LanguageOption = "en",
    as_json: JsonOption = False,
) -> None:
    """A lot's summary, and its certificate."""
    if certificate:
        page = current_certificate(site, local_actor(), task, lot, language)
        certificate.write_text(page, encoding="utf-8")
    found = summarise_lot(site, task, lot)
    if as_json:
        print_json(found)
        return
    _print_samples(found.samples)
    for target, each in found.values.items():
        say(
            f"{target}: mean {figure(each.mean)}, SD {figure(each.sd)}, "
            f"from {figure(each.low)} to {figure(each.high)}"
        )
    for scan in found.voided:
        say(f"{scan.void.by} voided a scan of {scan.sample_id or scan.id}: {scan.void.reason}")
    if any(model.trained_on == "simulated" for model in found.models):
        say("The model was trained on simulated spectra.")
    _print_verdict(found)


@command.command()
@on_site
def lots(
    site: Site,
    task: Annotated[str | None, typer.Argument(help="Only this one's.")] = None,
    held: Annotated[
        bool, typer.Option("--held", help="Only those that wait for a decision.")
    ] = False,
    limit: Annotated[int, typer.Option(min=1, max=1_000_000)] = 100,
    as_json: JsonOption = False,
) -> None:
    """Lots with their verdicts and decisions, newest first."""
    page = listed_lots(site, task, held=held, limit=limit, seconds=math.inf)
    if as_json:
        print_json(page)
        return
    print_table(
        ["Task", "Lot", "Product", "Last scan", "Samples", "Verdict", "Decision"],
        [
            (
                *(each.task, each.lot, each.product, minute(each.last_measured_at)),
                *(each.sample_count, each.verdict or "-", "held" if each.held else each.decision),
            )
            for each in page.items
        ],
    )
    if page.next:
        say("There are more. Raise --limit to see them.")


@command.command()
@on_site
def decide(site: Site, task: str, lot: str, decision: Decision, reason: ReasonOption) -> None:
    """Release or reject a lot. Its computed verdict stays beside the decision."""
    _print_verdict(decide_lot(site, author(reason), task, lot, decision))


@command.command()
@on_site
def void(site: Site, prediction_id: str, reason: ReasonOption) -> None:
    """Mark a mistaken scan. It stays in history, and leaves its sample, lot and charts."""
    record = void_scan(site, author(reason), prediction_id)
    say(f"The scan of {record.sample_id or record.id} is void.")


@command.command("certificate")
@on_site
def show_certificate(
    site: Site,
    number: Annotated[int, typer.Argument(min=1, max=2**53)],
    output: Annotated[Path, typer.Option(help="The HTML file to write.")],
    language: LanguageOption = "en",
) -> None:
    """Write a certificate as it was issued, marked if it has been superseded."""
    output.write_text(issued_certificate(site, number, language), encoding="utf-8")
    say(f"Certificate {number} is in {output}.")


@command.command("replay")
@on_site
def replay_record(site: Site, prediction_id: str, as_json: JsonOption = False) -> None:
    """Run a record again as it was made. The exit status is 1 if it comes out differently."""
    found = replay(site, prediction_id)
    if as_json:
        print_json(found)
    else:
        targets = list(found.recorded.predictions or found.replayed.predictions or ())
        print_table(
            ["", "Status", *targets, "Verdict", "Correction", "Specification"],
            [
                (
                    *(name, each.status),
                    *(_cell(each.predictions, t) for t in targets),
                    *(each.verdict, each.correction, each.specification),
                )
                for name, each in (("recorded", found.recorded), ("replayed", found.replayed))
            ],
        )
        say("The same." if found.same else f"They differ in: {', '.join(found.differences)}.")
    raise typer.Exit(0 if found.same else 1)


def _cell(predictions: dict[str, Prediction] | None, target: str) -> str:
    return predictions[target].text() if predictions and target in predictions else "-"


def _print_verdict(lot: Lot) -> None:
    for reason in lot.reasons:
        say(reason)
    for each in lot.certificates:
        say(f"Certificate {each.number}: {'superseded' if each.superseded else 'current'}.")
    if made := lot.decision:
        done = "released" if made.decision == "release" else "rejected"
        say(f"{made.by} {done} it at {minute(made.at)}: {made.reason}")
        if not made.stands:
            say("That release has lapsed, as the lot has changed since.")
    say(f"Lot {lot.lot}: {lot.verdict or 'no verdict'}, from {lot.sample_count} samples.")


def _print_samples(samples: Sequence[SampleResult]) -> None:
    targets = list({name: None for each in samples for name in each.reported})

    def cell(sample: SampleResult, target: str) -> str:
        if target in sample.from_lab:
            return f"{figure(sample.reported[target].estimate)} (lab)"
        spread = sample.spread.get(target)
        scatter = f", SD {figure(spread.sd)}" if spread and spread.sd is not None else ""
        return _cell(sample.reported, target) + scatter

    print_table(
        ["Sample", "Lot", "Measured", "Scans", "Status", *targets, "Verdict"],
        [
            (
                *(each.stream or each.sample_id, each.lot, minute(each.measured_at)),
                *(len(each.prediction_ids), each.status, *(cell(each, name) for name in targets)),
                each.verdict or "-",
            )
            for each in samples
        ],
    )
    for each in samples:
        if each.verdict == "review" and each.reasons:
            say(f"{each.sample_id or each.id}: {' '.join(each.reasons)}")
