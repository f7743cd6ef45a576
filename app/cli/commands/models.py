from typing import Annotated

import typer

from app.cli.agreement import print_agreements
from app.cli.context import author, figure, minute, on_site, print_json, share
from app.cli.options import DEFAULT_STORE, JsonOption, ReasonOption, StoreOption, TimeOption
from app.cli.terminal import print_table, say
from app.errors import BrokenModelError
from app.models.store import ModelStore
from app.prediction.site import Site
from app.quality.versions import comparison
from app.quality.versions import promotion as versions
from app.quality.versions.carry_over import Carried, Choice

command = typer.Typer(help="List, compare, promote and roll back models.", no_args_is_help=True)

CorrectionsOption = Annotated[
    Choice | None, typer.Option(help="What becomes of the instruments' corrections.")
]
OUTCOMES = {
    "kept": "has its own correction for this version",
    "refitted": "its correction is refitted",
    "dropped": "its correction is dropped",
    "needs_none": "needs no correction",
    "unknown": "is suspect at best until it is corrected or registered.",
}


@command.command("list")
def show(
    task: Annotated[str | None, typer.Argument(help="Only this one.")] = None,
    store: StoreOption = DEFAULT_STORE,
    as_json: JsonOption = False,
    database_url: Annotated[str, typer.Option(hidden=True)] = "",
) -> None:
    """List every version, and say which serves."""
    models, tasks = ModelStore(store), []
    for name in [task] if task else models.tasks():
        try:
            tasks.append(versions.list_versions(models, name))
        except BrokenModelError as error:
            typer.echo(error, err=True)
    if as_json:
        return print_json({"tasks": tasks})
    rows = [
        (
            *(each.task, found.version, "serving" if found.serving else ""),
            *(found.recipe, found.trained_on, found.samples),
            found.broken or ("yes" if found.fit_for_use else "no"),
            found.created_at and minute(found.created_at),
        )
        for each in tasks
        for found in each.versions
    ]
    headers = ["Task", "Version", "State", "Recipe", "Trained on", "Samples", "Fit for use"]
    return print_table([*headers, "Created (UTC)"], rows)


@command.command()
@on_site
def compare(
    site: Site,
    task: str,
    version: int,
    limit: Annotated[int, typer.Option(min=1, max=10_000)] = comparison.DEFAULT_SPECTRA,
    since: TimeOption = None,
    corrections: CorrectionsOption = None,
    as_json: JsonOption = False,
) -> None:
    """Replay stored spectra through a version and the serving one, and hold both to the lab."""
    found = comparison.compare(
        site, task, version, limit=limit, since=since, corrections=corrections or "refit"
    )
    print_json(found) if as_json else _print_comparison(found)


@command.command()
@on_site
def promote(
    site: Site, task: str, version: int, reason: ReasonOption, corrections: CorrectionsOption = None
) -> None:
    """Make a version serve, on every worker and without a restart."""
    _print(versions.promote(site, author(reason), task, version, corrections=corrections))


@command.command()
@on_site
def rollback(
    site: Site, task: str, reason: ReasonOption, corrections: CorrectionsOption = None
) -> None:
    """Return to the version that served before, with its corrections."""
    _print(versions.rollback(site, author(reason), task, corrections=corrections))


def _print(change: versions.Changeover) -> None:
    say(f"{change.task} version {change.serving} is serving, in place of {change.replaced}.")
    _print_carried(change.corrections)
    for warning in change.warnings:
        say(warning)


def _print_carried(carried: list[Carried]) -> None:
    for each in carried:
        outcome = f"{OUTCOMES[each.outcome]} {each.cause or ''}".strip()
        say(f"{each.instrument_id or 'Unnamed'}: {outcome}")


def _print_comparison(found: comparison.Comparison) -> None:
    old, new = sides = (found.serving, found.candidate)
    say(f"{found.spectra} spectra replayed; {found.changed_verdicts} verdicts would change.")
    statuses = ("ok", "suspect", "rejected")
    print_table(
        ["Version", *statuses, "unreadable"],
        [(s.version, *(s.statuses.get(each, 0) for each in statuses), s.unreadable) for s in sides],
    )
    if new.unreadable_cause:
        say(new.unreadable_cause)
    rows = [
        (name, side.version, agreement)
        for name, target in found.targets.items()
        for side, agreement in ((old, target.serving), (new, target.candidate))
    ]
    print_agreements("Version", rows)
    for name, target in found.targets.items():
        better = {"serving": old.version, "candidate": new.version}.get(target.better or "")
        moved = f"results move by {figure(target.rms_difference)} (RMS)"
        if target.changed_labels is not None:
            moved = f"{share(target.changed_labels)} of labels change"
        say(
            f"{name}: {f'version {better}' if better else 'neither'} is clearly nearer the lab; "
            f"{moved}; {target.left_out.calibration} calibration samples are left out."
        )
    _print_carried(found.corrections)
