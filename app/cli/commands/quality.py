from collections.abc import Sequence
from typing import Annotated, Any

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
from app.cli.setting_options import BasedOnOption
from app.cli.terminal import print_table, say
from app.errors import InvalidInputError
from app.history.alarms import Alarm, AlarmState, get_alarm, list_alarms, open_alarms
from app.history.lab_checks import Window
from app.prediction.site import Site
from app.quality.monitoring.attention import attention
from app.quality.monitoring.chart_alarms import close_alarm
from app.quality.monitoring.check_samples import check_charts
from app.quality.monitoring.control_chart import RULE_SENTENCES, Chart
from app.quality.monitoring.diagnostic_drift import drift
from app.quality.monitoring.lab_chart import DEFAULT_POINTS, lab_chart
from app.quality.monitoring.lab_performance import DEFAULT_SAMPLES, MOST_SAMPLES, performance
from app.quality.monitoring_settings import Monitoring, set_monitoring
from app.text.names import find_name, same_name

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
    product: str | None = None,
    since: TimeOption = None,
    limit: Limit = DEFAULT_SAMPLES,
    all_corrections: Annotated[
        bool, typer.Option("--all-corrections", help="Also results from before the present one.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Agreement with the lab, overall and by instrument. Modelled on ISO 12099."""
    model, window = site.model(task, version), Window(limit, instrument, since, product=product)
    found = performance(site, model, window, corrections="all" if all_corrections else "current")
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
    product: str | None = None,
    since: TimeOption = None,
    limit: Limit = DEFAULT_POINTS,
    as_json: JsonOption = False,
) -> None:
    """The control chart of results against the lab."""
    with site.database.read() as connection:
        window = Window(limit, instrument, since, product=product)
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
    charts = check_charts(site, site.model(task, version), instrument)
    if as_json:
        print_json({"items": charts})
        return
    for each in charts:
        say(f"Check sample {each.sample_id}")
        _print_chart(each)
        for baseline in each.baselines if each.certified is None else ():
            if baseline.cause:
                name = baseline.instrument_id or "the unnamed instrument"
                say(f"No baseline yet on {name}. {baseline.cause}")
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
    value: Annotated[
        list[str] | None, typer.Option(metavar="[SAMPLE:]TARGET=NUMBER", help="A certified value.")
    ] = None,
    no_values: Annotated[bool, typer.Option("--no-values", help="Drop certified values.")] = False,
    standard_error: Annotated[list[str] | None, typer.Option(metavar="TARGET=NUMBER")] = None,
    based_on: BasedOnOption = None,
) -> None:
    """Replace the check samples, and any standard errors that were set for the charts.

    Give --since when a check sample's material is replaced.
    """
    samples: dict[str, dict[str, Any]] = {name: {"sample_id": name} for name in check_sample or ()}
    for sample in samples.values():
        sample |= ({"since": since} if since else {}) | ({"values": {}} if no_values else {})
    for named, text in assignments(value, "--value SAMPLE:TARGET=NUMBER"):
        name, _, target = named.rpartition(":")
        own = find_name(name, samples) if name or len(samples) != 1 else next(iter(samples))
        if own is None:
            raise InvalidInputError(
                "{given!r} names none of the check samples.",
                "Write --check-sample SAMPLE --value SAMPLE:TARGET=NUMBER.",
                code="value_without_check_sample",
                given=named,
            )
        samples[own].setdefault("values", {})[target] = number(text)
    errors = assignments(standard_error, "--standard-error TARGET=NUMBER")
    monitoring = validated(
        Monitoring,
        check_samples=list(samples.values()),
        standard_errors={target: number(text) for target, text in errors},
    )
    saved = set_monitoring(site, author(reason), task, monitoring, based_on)
    say(f"Check samples: {', '.join(each.sample_id for each in saved.check_samples) or 'none'}.")
    for each in saved.check_samples:
        for target, certified in each.values.items():
            say(f"{each.sample_id} is held to {figure(certified)} for {target}.")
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
    if as_json:
        print_json(found)
        return
    print_table(
        ["Instrument", "State", "Latest scans", "Not ok", "Checks at fault", "Alarm"],
        [
            (
                *(each.instrument_id, each.state, each.recent_scans, each.recent_not_ok),
                *(", ".join(each.checks_at_fault), each.alarm),
            )
            for each in found.instruments
        ],
    )
    if found.note:
        say(found.note)


@command.command()
@on_site
def alarms(
    site: Site,
    task: str,
    state: AlarmState | None = None,
    instrument: InstrumentOption = None,
    limit: Limit = 50,
    as_json: JsonOption = False,
) -> None:
    """List the alarms, newest first."""
    site.store.versions(task)
    with site.database.read() as connection:
        page = list_alarms(
            connection, task=task, state=state, instrument_id=instrument, limit=limit
        )
    print_json(page) if as_json else _print_alarms(page.items)


@command.command()
@on_site
def close(
    site: Site,
    task: str,
    reason: ReasonOption,
    ids: Annotated[list[int] | None, typer.Argument(metavar="[ID]...", min=1, max=2**53)] = None,
    instrument: Annotated[
        str | None, typer.Option("--instrument-id", help="Every open alarm of this one.")
    ] = None,
) -> None:
    """Close alarms, and so let the results that they hold stand."""
    with site.database.read() as connection:
        named = [get_alarm(connection, each) for each in dict.fromkeys(ids or ())]
        if instrument is not None and not ids:
            every = open_alarms(connection, task)
            named = [each for each in every if same_name(each.instrument_id or "", instrument)]
    if not named or any((each.task, each.state) != (task, "open") for each in named):
        raise InvalidInputError(
            "That does not name open alarms of {task}.",
            "Give their IDs or --instrument-id; `overtone quality alarms` lists them.",
            code="no_alarm_to_close",
            task=task,
        )
    _print_alarms([close_alarm(site, author(reason), each.id) for each in named])


@command.command("attention")
@on_site
def show_attention(site: Site, task: str | None = None, as_json: JsonOption = False) -> None:
    """What needs a person now: open alarms, waiting lab values and silent instruments."""
    with site.database.read() as connection:
        found = attention(connection, task)
    if as_json:
        print_json(found)
        return
    _print_alarms(found.alarms) if found.alarms else say("No alarm is open.")
    for each in found.lab_values:
        counts = {"unmatched": each.unmatched, "ambiguous": each.ambiguous, "held": each.held}
        _print_counts(f"Lab values of {each.task} waiting", counts)
    for silent in found.silent_instruments:
        name, last = silent.instrument_id or "The unnamed instrument", silent.last_received_at
        say(f"{name} has sent nothing for {silent.task} since {minute(last)} UTC.")


def _print_alarms(found: Sequence[Alarm]) -> None:
    print_table(
        ["ID", "Task", "State", "Onset (UTC)", "Sample", "Alarm", "Why it ended"],
        [
            (a.id, a.task, a.state, minute(a.onset), a.sample_id, a.message, a.closed_reason)
            for a in found
        ],
    )
    for alarm in found:
        if (drift := alarm.drift) and alarm.state == "open":
            bands = ", ".join(f"{low:g}-{high:g}" for low, high in drift.bands)
            say(f"Alarm {alarm.id}: the bands that moved are {bands}.")
            for target, offset in drift.offsets.items():
                say(f"  {target} may be off by {figure(offset)}.")
            names = (each.sample_id or each.record_id for each in drift.samples_for_lab)
            say(f"  Send to the lab: {', '.join(names)}.")


def _print_counts(what: str, counts: dict[str, int]) -> None:
    if some := [f"{count} {name.replace('_', ' ')}" for name, count in counts.items() if count]:
        say(f"{what}: {', '.join(some)}.")


def _state(state: str) -> str:
    return "no baseline yet" if state == "no_baseline" else state.replace("_", " ")


def _print_chart(found: Chart) -> None:
    say(
        f"{found.target}: {_state(found.state)}. It warns at "
        f"±{figure(found.warning_limit)} and calls for action at ±{figure(found.action_limit)}."
    )
    print_table(
        ["Measured (UTC)", "Sample", "Instrument", "Result", "Reference", "In SEPs", "State"],
        [
            (
                *(minute(point.measured_at), point.sample_id, point.instrument_id),
                *(figure(point.predicted), figure(point.reference)),
                "-" if point.score is None else f"{point.score:+.1f}",
                " ".join(RULE_SENTENCES[rule] for rule in point.rules) or _state(point.state),
            )
            for point in found.points[-POINTS_SHOWN:]
        ],
    )
