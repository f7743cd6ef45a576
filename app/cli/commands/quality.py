from typing import Annotated

import typer

from app.cli.agreement import print_agreements
from app.cli.context import (
    InstrumentOption,
    VersionOption,
    assignments,
    author,
    figure,
    minute,
    number,
    on_site,
    print_json,
    validated,
)
from app.cli.options import JsonOption, ReasonOption, TimeOption
from app.cli.terminal import print_table, say
from app.history.alarms import list_alarms
from app.history.lab_checks import Window
from app.prediction.site import Site
from app.quality.monitoring.alarming import raise_all_alarms
from app.quality.monitoring.charts import DEFAULT_POINTS, check_charts, lab_chart
from app.quality.monitoring.control_chart import RULE_WORDS, Chart
from app.quality.monitoring.diagnostic_drift import drift
from app.quality.monitoring.lab_performance import DEFAULT_SAMPLES, MOST_SAMPLES, performance
from app.quality.monitoring_settings import Monitoring, set_monitoring

command = typer.Typer(help="See whether a model still agrees with the lab.", no_args_is_help=True)

Limit = Annotated[int, typer.Option(min=1, max=MOST_SAMPLES, help="The latest so many.")]
POINTS_SHOWN = 30


@command.command("performance")
@on_site
def show_performance(
    site: Site,
    task: str,
    version: VersionOption = None,
    instrument: InstrumentOption = None,
    since: TimeOption = None,
    limit: Limit = DEFAULT_SAMPLES,
    as_json: JsonOption = False,
) -> None:
    """Agreement with the lab, overall and by instrument. Modelled on ISO 12099."""
    found = performance(site, site.model(task, version), Window(limit, instrument, since))
    if as_json:
        print_json(found)
        return
    say(f"{found.task} version {found.version}")
    groups = [
        ("(all)", found.targets),
        *(found.instruments.items() if len(found.instruments) > 1 else ()),
    ]
    print_agreements(
        "Instrument",
        [
            (t, name or "(unnamed)", each[t])
            for t in found.targets
            for name, each in groups
            if t in each
        ],
    )
    for target, left_out in found.left_out.items():
        _print_counts(f"Left out of {target}", vars(left_out))
    _print_counts("Lab values waiting", found.waiting)
    if found.truncated:
        say(f"Only the latest {limit} count; see --limit.")


@command.command()
@on_site
def chart(
    site: Site,
    task: str,
    target: str | None = None,
    version: VersionOption = None,
    instrument: InstrumentOption = None,
    since: TimeOption = None,
    limit: Limit = DEFAULT_POINTS,
    as_json: JsonOption = False,
) -> None:
    """The control chart of results against the lab."""
    with site.database.read() as connection:
        window = Window(limit, instrument, since)
        found = lab_chart(connection, site.model(task, version), target, window)
    print_json(found) if as_json else _print_chart(found)


@command.command("check-samples")
@on_site
def show_check_samples(
    site: Site,
    task: str,
    version: VersionOption = None,
    instrument: InstrumentOption = None,
    as_json: JsonOption = False,
) -> None:
    """The control charts of the check samples."""
    with site.database.read() as connection:
        charts = check_charts(connection, site.model(task, version), instrument)
    if as_json:
        print_json({"items": charts})
        return
    for each in charts:
        _print_chart(each)
    if not charts:
        say(f"{task} has no check sample. Name one with: overtone quality monitor")


@command.command()
@on_site
def monitor(
    site: Site,
    task: str,
    reason: ReasonOption,
    check_sample: Annotated[list[str] | None, typer.Option(help="Its sample_id.")] = None,
    since: TimeOption = None,
    standard_error: Annotated[list[str] | None, typer.Option(metavar="TARGET=NUMBER")] = None,
) -> None:
    """Replace the check samples, and any standard errors that were set for the charts."""
    errors = assignments(standard_error, "--standard-error TARGET=NUMBER")
    monitoring = validated(
        Monitoring,
        check_samples=[{"sample_id": name, "since": since} for name in check_sample or ()],
        standard_errors={target: number(text) for target, text in errors},
    )
    saved = set_monitoring(site, author(reason), task, monitoring)
    say(f"Check samples: {', '.join(sorted(saved.check_names)) or 'none'}.")
    for target, error in saved.standard_errors.items():
        say(f"The charts of {target} take {figure(error)} as the SEP.")


@command.command("drift")
@on_site
def show_drift(
    site: Site,
    task: str,
    version: VersionOption = None,
    instrument: InstrumentOption = None,
    as_json: JsonOption = False,
) -> None:
    """Each instrument's state, from its spectra alone."""
    with site.database.read() as connection:
        found = drift(connection, site.model(task, version), instrument)
    rows = [
        (i.instrument_id, i.state, i.recent_scans, i.recent_not_ok, ", ".join(i.checks_at_fault))
        for i in found.instruments
    ]
    headers = ["Instrument", "State", "Latest scans", "Not ok", "Checks at fault"]
    print_json(found) if as_json else print_table(headers, rows)


@command.command()
@on_site
def alarms(site: Site, task: str, limit: Limit = 50, as_json: JsonOption = False) -> None:
    """Each time that a chart began to call for action, newest first."""
    raise_all_alarms(site, site.model(task))
    with site.database.read() as connection:
        page = list_alarms(connection, task=task, limit=limit)
    rows = [(minute(a.measured_at), a.version, a.sample_id, a.message) for a in page.items]
    headers = ["Measured (UTC)", "Version", "Sample", "Alarm"]
    print_json(page) if as_json else print_table(headers, rows)


def _print_counts(what: str, counts: dict[str, int]) -> None:
    if some := [f"{count} {name.replace('_', ' ')}" for name, count in counts.items() if count]:
        say(f"{what}: {', '.join(some)}.")


def _print_chart(found: Chart) -> None:
    say(
        f"{found.target}: {found.state.replace('_', ' ')}. It warns at "
        f"±{figure(found.warning_limit)} and calls for action at ±{figure(found.action_limit)}."
    )
    print_table(
        ["Measured (UTC)", "Sample", "Instrument", "Result", "Reference", "In SEPs", "State"],
        [
            (
                *(minute(point.measured_at), point.sample_id, point.instrument_id),
                *(figure(point.predicted), figure(point.reference)),
                "-" if point.score is None else f"{point.score:+.1f}",
                "; ".join(RULE_WORDS[rule] for rule in point.rules)
                or point.state.replace("_", " "),
            )
            for point in found.points[-POINTS_SHOWN:]
        ],
    )
