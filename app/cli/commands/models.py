from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Annotated
from urllib.parse import quote

import httpx
import typer
from pydantic import TypeAdapter

from app.cli.agreement import print_agreements
from app.cli.client import CaFileOption, KeyOption, service_client
from app.cli.context import (
    assignments,
    author,
    figure,
    minute,
    number,
    on_site,
    open_site,
    print_json,
    share,
)
from app.cli.options import (
    DEFAULT_DATABASE_URL,
    DEFAULT_STORE,
    DatabaseOption,
    JsonOption,
    ReasonOption,
    StoreOption,
    TimeOption,
)
from app.cli.terminal import print_table, say
from app.durable import replacing
from app.errors import BrokenModelError, InvalidInputError, NotFoundError, UnavailableError
from app.models import package
from app.models.store import ModelStore, check_task_name
from app.prediction.site import Site
from app.quality.versions import comparison
from app.quality.versions import promotion as versions
from app.quality.versions.adding import AddedVersion, add_package
from app.quality.versions.carry_over import Carried, Choice

command = typer.Typer(
    help="List, pack, add, compare, promote and roll back models.", no_args_is_help=True
)

CorrectionsOption = Annotated[
    Choice | None, typer.Option(help="What becomes of the instruments' corrections.")
]
RestateOption = Annotated[
    list[str] | None,
    typer.Option(
        metavar="TARGET=FACTOR",
        help="Where a unit changes: how many of the new make one of the old.",
    ),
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
    database_url: DatabaseOption = DEFAULT_DATABASE_URL,
) -> None:
    """List every version, and say which serves. Where there is a history, check the store by it."""
    models, tasks = ModelStore(store), []
    with ExitStack() as stack:
        try:
            models = stack.enter_context(open_site(store, database_url, create=False)).store
        except UnavailableError as error:
            typer.echo(f"The store was not checked against the history. {error.cause}", err=True)
        except NotFoundError:
            pass  # A machine that only trains has no history.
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
    print_table([*headers, "Created (UTC)"], rows)
    for problem in (problem for each in tasks for problem in each.problems):
        say(problem)
    return None


@command.command()
def pack(
    task: str,
    version: int,
    output: Annotated[Path, typer.Option(metavar="FILE", help="The zip to write.")],
    store: StoreOption = DEFAULT_STORE,
) -> None:
    """Write a version as one file, which `models add` or the console takes. It needs no history."""
    packed = package.pack(ModelStore(store).folder(task, version))
    with replacing(output) as staging:
        staging.write_bytes(packed)
    say(f"{task} version {version} is in {output} ({len(packed) / package.MB:.1f} MiB).")


@command.command()
def add(
    file: Annotated[Path, typer.Argument(help="A package, from `models pack`.")],
    reason: ReasonOption,
    task: Annotated[str | None, typer.Option(help="Instead of the one it was packed from.")] = None,
    url: Annotated[str | None, typer.Option(help="A running service, instead of --store.")] = None,
    key: KeyOption = None,
    ca_file: CaFileOption = None,
    store: StoreOption = DEFAULT_STORE,
    database_url: DatabaseOption = DEFAULT_DATABASE_URL,
) -> None:
    """Check a package, and add it as its task's next version, which waits for promotion."""
    with file.open("rb") as opened:
        packed = opened.read(package.MAX_BYTES + 1)
    label = package.unpack(packed).label
    if not (task := task or (label.task if label else None)):
        raise InvalidInputError(
            "The package names no task.", "Give --task.", code="package_unlabelled"
        )
    check_task_name(task)
    if url:
        with service_client(url, key, ca_file) as client:
            added = _upload(client, task, reason, packed)
    else:
        with open_site(store, database_url) as site:
            added = add_package(site, author(reason), task, packed)
    name = f"{added.task} version {added.version}"
    say(f"Added as {name}." if added.new else f"This package is {name} already.")
    say("It is serving." if added.serving else "It waits to be compared and promoted.")


def _upload(client: httpx.Client, task: str, reason: str, packed: bytes) -> AddedVersion:
    try:
        reply = client.post(
            f"/api/v1/tasks/{quote(task)}/versions",
            params={"reason": reason},
            content=packed,
            headers={"Content-Type": "application/zip"},
        )
    except httpx.HTTPError as error:
        raise UnavailableError(
            "The service did not answer: {detail}.",
            "Check --url. Sending the package again is safe.",
            code="service_did_not_answer",
            detail=str(error),
        ) from error
    with suppress(ValueError, TypeError, KeyError):
        answer = reply.json()
        if reply.is_success:
            return TypeAdapter(AddedVersion).validate_python(answer)
        raise InvalidInputError(
            str(answer["cause"]), str(answer.get("fix") or ""), code=str(answer.get("code") or "")
        )
    raise UnavailableError(
        "The address answered with HTTP {status}, and not as Overtone does.",
        "Check --url, and any proxy's limit on uploads.",
        code="not_the_service",
        status=reply.status_code,
    )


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
    site: Site,
    task: str,
    version: int,
    reason: ReasonOption,
    corrections: CorrectionsOption = None,
    restate: RestateOption = None,
) -> None:
    """Make a version serve, on every worker and without a restart."""
    _print(
        versions.promote(
            site,
            author(reason),
            task,
            version,
            corrections=corrections,
            restating=_factors(restate),
        )
    )


@command.command()
@on_site
def rollback(
    site: Site,
    task: str,
    reason: ReasonOption,
    corrections: CorrectionsOption = None,
    restate: RestateOption = None,
) -> None:
    """Return to the version that served before, with its corrections."""
    _print(
        versions.rollback(
            site, author(reason), task, corrections=corrections, restating=_factors(restate)
        )
    )


def _factors(given: list[str] | None) -> dict[str, float]:
    return {name: number(text) for name, text in assignments(given, "TARGET=FACTOR")}


def _print(change: versions.Changeover) -> None:
    replaced = "" if change.replaced == change.serving else f", in place of {change.replaced}"
    say(f"{change.task} version {change.serving} is serving{replaced}.")
    for each in change.restated:
        say(f"{each.target}: limits and lab values were multiplied by {figure(each.factor)}.")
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
            f"{moved}; {target.left_out.calibration} calibration samples are left out, "
            f"and {target.left_out.correction} that a correction was fitted to."
        )
    for note in found.notes:
        say(note)
    _print_carried(found.corrections)
