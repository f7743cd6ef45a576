"""Turns a chart's call for action into a stored alarm."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Literal

from app.errors import BrokenModelError, NotFoundError, excerpt
from app.history.alarms import Alarm, insert_alarms, not_yet_raised
from app.history.lab_checks import Window, checked_instruments
from app.models.model import Model
from app.prediction.announcements import announce_alarms
from app.prediction.site import Site, version_of
from app.quality.monitoring.charts import CheckChart, LabChart, check_charts, lab_chart
from app.quality.monitoring.control_chart import RULE_WORDS, onsets

MOST_INSTRUMENTS = 200
# More than one transaction's worth of lab values, so that none passes unjudged.
POINTS = 250


def raise_lab_alarms(site: Site, task: str, version: int, target: str) -> None:
    # A version that has left the store has no chart.
    with suppress(NotFoundError, BrokenModelError):
        model = site.model(task, version)
        if target not in (each.name for each in model.manifest.value_targets):
            return
        with site.database.read() as connection:
            names = checked_instruments(connection, task, version, target, limit=MOST_INSTRUMENTS)
            charts = [lab_chart(connection, model, target, Window(POINTS, name)) for name in names]
        _raise(site, model, "lab", charts)


def raise_check_alarms(site: Site, model: Model) -> None:
    with site.database.read() as connection:
        charts = check_charts(connection, model)
    _raise(site, model, "check_sample", charts)


def raise_all_alarms(site: Site, model: Model) -> None:
    """This also raises any that a crash kept from following its lab value."""
    for target in model.manifest.value_targets:
        raise_lab_alarms(site, model.identity.task, version_of(model), target.name)
    raise_check_alarms(site, model)


def _raise(
    site: Site,
    model: Model,
    kind: Literal["lab", "check_sample"],
    charts: Sequence[LabChart | CheckChart],
) -> None:
    found = [
        Alarm(
            raised_at=datetime.now(UTC),
            task=model.identity.task,
            version=version_of(model),
            chart=kind,
            target=chart.target,
            instrument_id=point.instrument_id,
            sample_id=point.sample_id,
            record_id=point.record_id,
            measured_at=point.measured_at,
            rules=point.rules,
            message=(
                f"{chart.target} on "
                f"{excerpt(point.instrument_id) if point.instrument_id else 'the instrument'} "
                f"calls for action: {', and '.join(RULE_WORDS[rule] for rule in point.rules)}."
            ),
        )
        for chart in charts
        for point in onsets(chart, has_earlier_points=chart.truncated)
    ]
    with site.database.read() as connection:
        found = not_yet_raised(connection, found)
    if found:
        with site.database.write() as connection:
            announce_alarms(connection, insert_alarms(connection, found))
