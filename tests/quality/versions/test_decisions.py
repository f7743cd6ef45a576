"""An instrument has one decision, which stands through promotion and rollback."""

from datetime import UTC, datetime

import pytest
from alembic import command
from alembic.config import Config
from sqlalchemy import JSON, DateTime, column, table

from app.errors import ConflictError, NotFoundError
from app.history.archiving import archive
from app.history.database import connect
from app.history.filters import RecordFilter
from app.history.schema import MIGRATIONS, open_database
from app.models.store import ModelStore, Pointer
from app.prediction.replay import replay
from app.quality.corrections.decisions import (
    add_adjustment,
    list_corrections,
    register,
    retire,
    withdraw_correction,
)
from app.quality.release.retention import spectra_in_use
from app.quality.versions.promotion import promote, rollback
from app.spectra.spectrum import Spectrum
from tests.quality.plant import ANN, Plant, reads_high, second_instrument
from tests.support.calibrations import publish


@pytest.fixture
def corrected(plant, store):
    """line-1 has a bias of -0.6 under version 1, refitted for version 2, which serves."""
    plant.checked_run(0, 8, instrument_id="line-1", like=reads_high)
    add_adjustment(plant, ANN, "moisture", "line-1")
    promote(plant, ANN, "moisture", publish(store, "moisture", seed=2), corrections="refit")
    return plant


def reading(plant, instrument_id="line-1"):
    """The status, and the value to the nearest 0.2, of a sample of 12 on a mended instrument."""
    result = plant.scan(12, instrument_id=instrument_id)
    return result.status, round(result.predictions["moisture"].value * 5) / 5


def listed(plant):
    return list_corrections(plant, plant.model("moisture"))


def there_and_back(plant):
    yield
    rollback(plant, ANN, "moisture")
    yield
    promote(plant, ANN, "moisture", 2)
    yield


def test_as_it_is_stands_under_any_spelling_of_the_name(corrected):
    assert reading(corrected, " LINE-1") == ("ok", 11.4)
    register(corrected, ANN, "moisture", "Line-1 ")
    for _ in there_and_back(corrected):
        assert reading(corrected) == ("ok", 12)
        assert [each.state for each in listed(corrected).instruments] == ["as_is"]
    latest = corrected.audit("instrument.set")[0]
    assert (latest.before["state"], latest.after["state"]) == ("corrected", "as_is")


def test_withdrawing_the_last_correction_leaves_no_hidden_one(corrected):
    withdraw_correction(corrected, ANN, "moisture", "line-1")
    for _ in there_and_back(corrected):
        assert reading(corrected) == ("ok", 12)
        assert (listed(corrected).items, listed(corrected).other_versions) == ([], [])
    with pytest.raises(NotFoundError):
        withdraw_correction(corrected, ANN, "moisture", "line-1")


def test_a_retired_instrument_stays_suspect_and_holds_up_no_other(corrected):
    retire(corrected, ANN, "moisture", "line-1")
    for _ in there_and_back(corrected):
        assert (reading(corrected), reading(corrected, "line-2")) == (("suspect", 12), ("ok", 12))
    result = corrected.scan(12, instrument_id="line-1")
    assert ("retired" in result.reasons[0], listed(corrected).unknown_instruments) == (True, [])
    register(corrected, ANN, "moisture", "line-1")
    assert (reading(corrected), replay(corrected, result.id).replayed) == (("ok", 12), result)


def test_a_decision_is_not_overturned_unseen(corrected):
    (seen,) = listed(corrected).instruments
    retire(corrected, ANN, "moisture", "line-1", based_on=seen.version)
    for change in (register, withdraw_correction):
        with pytest.raises(ConflictError):
            change(corrected, ANN, "moisture", "line-1", based_on=seen.version)
    with pytest.raises(ConflictError, match="'line-1' is retired"):
        corrected.transfer("line-2")
    assert (listed(corrected).instruments[0].state, listed(corrected).items) == ("retired", [])


def test_an_instrument_that_needs_its_dropped_correction_is_not_said_to_need_none(plant, store):
    plant.transfer("line-2")
    promote(plant, ANN, "moisture", publish(store, "moisture", seed=2), corrections="drop")
    found = listed(plant)
    assert [each.instrument_id for each in found.items] == ["line-1"]
    assert (found.unknown_instruments, found.instruments[1].in_force) == (["line-2"], False)
    rollback(plant, ANN, "moisture")
    assert plant.scan(12, instrument_id="line-2", like=second_instrument).status == "ok"


def test_dropping_and_refitting_do_what_they_say_whatever_an_earlier_promotion_left(corrected):
    for choice, value in [("drop", 12), ("refit", 11.4)]:
        rollback(corrected, ANN, "moisture")
        assert reading(corrected) == ("ok", 11.4)
        promote(corrected, ANN, "moisture", 2, corrections=choice)
        assert reading(corrected) == ("ok", value)


def test_a_correction_for_a_waiting_version_changes_nothing_until_it_serves(plant, store):
    plant.checked_run(0, 8, instrument_id="line-1", like=reads_high)
    version = publish(store, "moisture", seed=2)
    add_adjustment(plant, ANN, "moisture", "line-1", version=version)
    early = plant.scan(12, instrument_id="line-2")
    assert (early.status, reading(plant)) == ("ok", ("ok", 12))
    promote(plant, ANN, "moisture", version)
    assert (reading(plant), reading(plant, "line-2")) == (("ok", 11.4), ("suspect", 12))
    assert replay(plant, early.id).same


def test_archiving_leaves_every_correction_able_to_be_refitted(plant, store, tmp_path):
    plant.checked_run(0, 8, instrument_id="line-1", like=reads_high)
    add_adjustment(plant, ANN, "moisture", "line-1")
    plant.transfer("line-2", reference=reads_high)
    plant.measure(*[Spectrum(reads_high(12, seed=0), instrument_id="line-1")] * 310)
    everything = RecordFilter(until=datetime.now(UTC))
    assert (
        archive(
            plant.database,
            ANN,
            everything,
            tmp_path / "old.jsonl.gz",
            lambda _: None,
            spectra_in_use,
        )
        == 348
    )
    promote(plant, ANN, "moisture", publish(store, "moisture", seed=2), corrections="refit")
    for name, like in [("line-1", reads_high), ("line-2", second_instrument)]:
        result = plant.scan(12, instrument_id=name, like=like)
        assert result.predictions["moisture"].value == pytest.approx(12, abs=0.15)


def released_history(url, models, acts):
    """A history of release 0.1.0. An act is (instrument, version, bias, origin), or a promotion."""
    now = datetime.now(UTC)
    time, json = DateTime(timezone=True), JSON(none_as_null=True)
    settings = table(
        "settings",
        *map(column, ["kind", "task", "version", "model", "name"]),
        column("created_at", time),
        column("body", json),
    )
    audit = table(
        "audit",
        *map(column, ["actor", "action", "task", "subject", "reason"]),
        column("at", time),
        column("before", json),
        column("after", json),
    )
    database, number = connect(url), 0
    with database.migrating() as connection:
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(MIGRATIONS))
        command.upgrade(config, "0004")
        note = audit.insert().values(at=now, actor="ann", task="moisture", reason="a test")
        for act in acts:
            if act == "promote":
                versions = {"before": {"version": 1}, "after": {"version": 2}}
                connection.execute(note.values(action="model.promote", subject="", **versions))
                continue
            name, version, bias, origin = act
            number, sha256 = number + 1, models.manifest("moisture", version).sha256
            body = {
                "format_version": 1,
                "model_version": version,
                "model_sha256": sha256,
                "transfer": None,
                "origin": origin,
            }
            body["adjustments"] = {"moisture": {"intercept": bias}} if bias else {}
            slot = {"kind": "correction", "task": "moisture", "model": sha256, "name": name}
            row = settings.insert().values(**slot, version=number, created_at=now)
            connection.execute(row.values(body=None if bias is None else body))
            action = "correction.withdraw" if bias is None else "correction.set"
            connection.execute(note.values(action=action, subject=f"{name} version {number}"))
    database.close()


def test_a_released_historys_corrections_become_decisions(store, empty_database_url):
    models = ModelStore(store)
    models.point("moisture", Pointer(publish(store, "moisture", seed=2), (1,)))
    names = ["kept", "registered", "withdrawn"]
    released_history(
        empty_database_url,
        models,
        [
            *((name, 1, 1.0, None) for name in names),
            *((name, 2, 2.0, origin) for origin, name in enumerate(names, 1)),
            "promote",
            ("registered", 2, 0, None),
            ("withdrawn", 2, None, None),
        ],
    )
    with open_database(empty_database_url) as database:
        plant = Plant(store, database)
        states = {each.instrument_id: each.state for each in listed(plant).instruments}
        assert states == {"kept": "corrected", "registered": "as_is"}
        assert [reading(plant, name) for name in names] == [("ok", 14), ("ok", 12), ("suspect", 12)]
        rollback(plant, ANN, "moisture")
        assert [reading(plant, name) for name in names] == [("ok", 13), ("ok", 12), ("suspect", 12)]
        assert plant.audit("model.found") == []
