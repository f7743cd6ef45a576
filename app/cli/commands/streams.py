from typing import Annotated

import typer

from app.cli.context import author, number, on_site, print_json, validated
from app.cli.options import JsonOption, ReasonOption
from app.cli.setting_options import BasedOnOption
from app.cli.terminal import print_table, say
from app.history.streams import StreamSettings
from app.prediction.site import Site
from app.quality.streams.configuration import (
    StreamSettingsInForce,
    get_stream_settings,
    set_stream_settings,
)
from app.quality.streams.live import LiveValues
from app.quality.streams.trend import LONGEST_MINUTES, stream_trend
from app.text.names import same_name
from app.text.times import at_site

command = typer.Typer(help="Average the scans of in-line probes.", no_args_is_help=True)


@command.command("list")
@on_site
def show_all(site: Site, task: str, as_json: JsonOption = False) -> None:
    """Show each stream's moving average."""
    with site.database.read() as connection:
        found = LiveValues(site, connection, task).of_every_stream()
    targets = list({name: None for each in found for name in each.result.predictions or ()})
    rows = [
        (
            *(
                each.stream,
                each.lot,
                f"{at_site(each.measured_at):%Y-%m-%d %H:%M:%S}",
                each.quality,
            ),
            *(each.result.text(target) for target in targets),
            None if each.quality == "stale" else each.result.verdict,
        )
        for each in found
    ]
    headers = ["Stream", "Lot", "Last scan", "Quality", *targets, "Verdict"]
    print_json({"items": found}) if as_json else print_table(headers, rows)


@command.command()
@on_site
def trend(
    site: Site,
    task: str,
    stream: str,
    minutes: Annotated[int, typer.Option(min=1, max=LONGEST_MINUTES)] = 30,
    as_json: JsonOption = False,
) -> None:
    """Show a stream's latest windows."""
    found = stream_trend(site, task, stream, minutes)
    targets = list({name: None for each in found.points for name in each.predictions or ()})
    rows = [
        (
            *(f"{at_site(each.start):%H:%M:%S}", each.lot, each.scans, each.rejected, each.status),
            *(
                own.text() if (own := (each.predictions or {}).get(name)) else "-"
                for name in targets
            ),
            each.verdict,
        )
        for each in found.points
    ]
    headers = ["From", "Lot", "Scans", "Rejected", "Status", *targets, "Verdict"]
    print_json(found) if as_json else print_table(headers, rows)


@command.command()
@on_site
def show(site: Site, task: str, as_json: JsonOption = False) -> None:
    """Show how a task's streams are averaged and kept."""
    site.store.versions(task)
    with site.database.read() as connection:
        found = get_stream_settings(connection, task)
    print_json(found) if as_json else _print(found)


@command.command("set")
@on_site
def change(
    site: Site,
    task: str,
    reason: ReasonOption,
    window: Annotated[int | None, typer.Option(metavar="SECONDS", help="To average over.")] = None,
    max_rejected: Annotated[
        float | None, typer.Option(metavar="SHARE", help="Of a window's scans, from 0 to 1.")
    ] = None,
    delay: Annotated[
        list[str] | None,
        typer.Option(metavar="[STREAM=]SECONDS", help="From the probe to the sampling point."),
    ] = None,
    keep_spectra_days: Annotated[
        float | None, typer.Option(help="Then only results are kept. 0 keeps spectra for good.")
    ] = None,
    based_on: BasedOnOption = None,
) -> None:
    """Change some of the settings. The others stay."""
    with site.database.read() as connection:
        before = get_stream_settings(connection, task)
    fields = before.model_dump(exclude={"task", "version"})
    given = {"window_seconds": window, "max_rejected": max_rejected}
    fields |= {name: value for name, value in given.items() if value is not None}
    if keep_spectra_days is not None:
        fields["keep_spectra_days"] = keep_spectra_days or None
    for each in delay or ():
        stream, _, seconds = each.rpartition("=")
        if stream:
            others = {
                name: s for name, s in fields["delays"].items() if not same_name(name, stream)
            }
            fields["delays"] = {**others, stream: number(seconds)}
        else:
            fields["delay_seconds"] = number(seconds)
    settings = validated(StreamSettings, **fields)
    version = before.version if based_on is None else based_on
    _print(set_stream_settings(site, author(reason), task, settings, version))


def _print(found: StreamSettingsInForce) -> None:
    say(f"{found.task} averages over {found.window_seconds} s.")
    say(f"A window has no value if more than {found.max_rejected:.0%} of its scans are rejected.")
    own = "".join(f"; {name}: {seconds:g} s" for name, seconds in found.delays.items())
    say(f"Grab samples are taken {found.delay_seconds:g} s after the probe{own}.")
    days = found.keep_spectra_days
    say(f"Spectra are kept for {days:g} days." if days else "Spectra are kept with their results.")
