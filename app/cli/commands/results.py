from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from app.cli.context import figure, minute, on_site, print_json
from app.cli.options import JsonOption
from app.cli.terminal import print_table, say
from app.models.targets import Prediction
from app.prediction.replay import replay
from app.prediction.site import Site
from app.quality.release.certificate import render_certificate
from app.quality.release.lots import summarise_lot
from app.quality.release.samples import SampleResult, samples_named

command = typer.Typer(help="Results by sample and lot, and replaying one.", no_args_is_help=True)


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
    certificate: Annotated[Path | None, typer.Option(help="Write it to this HTML file.")] = None,
    as_json: JsonOption = False,
) -> None:
    """A lot's summary, and its certificate."""
    found = summarise_lot(site, task, lot)
    if certificate:
        certificate.write_text(render_certificate(found), encoding="utf-8")
    if as_json:
        print_json(found)
        return
    _print_samples(found.samples)
    for target, each in found.values.items():
        say(
            f"{target}: mean {figure(each.mean)}, SD {figure(each.sd)}, "
            f"from {figure(each.low)} to {figure(each.high)}"
        )
    if any(model.trained_on == "simulated" for model in found.models):
        say("The model was trained on simulated spectra.")
    say(f"Lot {lot}: {found.verdict or 'no verdict'}, from {found.sample_count} samples.")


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


def _print_samples(samples: Sequence[SampleResult]) -> None:
    targets = list({name: None for each in samples for name in each.predictions or ()})

    def cell(sample: SampleResult, target: str) -> str:
        spread = sample.spread.get(target)
        scatter = f", SD {figure(spread.sd)}" if spread and spread.sd is not None else ""
        return _cell(sample.predictions, target) + scatter

    print_table(
        ["Sample", "Lot", "Measured (UTC)", "Scans", "Status", *targets, "Verdict"],
        [
            (
                *(each.sample_id, each.lot, minute(each.measured_at), len(each.prediction_ids)),
                *(each.status, *(cell(each, target) for target in targets), each.verdict or "-"),
            )
            for each in samples
        ],
    )
