import time
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.errors import ConflictError
from app.history import stream_upkeep
from app.history.records import records_by_id
from app.history.streams import StreamSettings
from app.models.result import Result
from app.models.targets import IdentityPrediction, ValuePrediction
from app.prediction.replay import replay
from app.prediction.specification import Specification
from app.quality.monitoring_settings import Monitoring, set_monitoring
from app.quality.release.lots import summarise_lot
from app.quality.specifications import set_specification
from app.quality.streams.averaging import average
from app.quality.streams.configuration import set_stream_settings
from app.quality.streams.live import LiveValues
from tests.quality.plant import ANN, START
from tests.support.calibrations import AXIS, body
from tests.support.server import eventually

EMPTY = None


@pytest.fixture
def line(plant):
    set_specification(plant, ANN, "moisture", Specification(limits={"moisture": {"high": 13}}))
    return plant


def dark(moisture, seed):
    return np.zeros(len(AXIS))


def send(plant, moistures, start=START, stream="belt", **fields):
    """A scan a second. EMPTY is one of the bare belt."""
    spectra = [
        plant.spectrum(
            m,
            measured=start + timedelta(seconds=s),
            stream=stream,
            **fields,
            **({} if m else {"like": dark}),
        )
        for s, m in enumerate(moistures)
    ]
    return plant.measure(*spectra)


def ago(seconds):
    return datetime.now(UTC) - timedelta(seconds=seconds)


def configure(plant, **settings):
    return set_stream_settings(plant, ANN, "moisture", StreamSettings(**settings))


def live(plant, **source):
    def read(connection):
        values = LiveValues(plant, connection, "moisture")
        ((kind, name),) = source.items()
        return getattr(values, f"of_{kind}")(name)

    return plant.read(read)


def result(status, prediction):
    predictions = None if status == "rejected" else {"x": prediction}
    return Result(status=status, reasons=[], predictions=predictions, diagnostics={})


@given(
    st.lists(
        st.tuples(st.sampled_from(["ok", "ok", "suspect", "rejected"]), st.floats(0, 20)),
        min_size=1,
    ),
    st.floats(0, 0.99),
)
def test_an_average_is_the_mean_of_what_was_not_rejected_or_is_nothing(scans, limit):
    found = average([result(s, ValuePrediction(v, "%", (v - 1, v + 1))) for s, v in scans], limit)
    kept = [value for status, value in scans if status != "rejected"]
    if (len(scans) - len(kept)) / len(scans) > limit:
        assert (found.status, found.predictions) == ("rejected", None)
    else:
        assert found.predictions["x"].value == pytest.approx(np.mean(kept))
        assert found.predictions["x"].half_width >= 1 - 1e-9
        suspect = sum(status == "suspect" for status, _ in scans)
        assert (found.status == "ok") == (5 * suspect <= len(kept))


@pytest.mark.parametrize(("strangers", "status"), [(1, "ok"), (3, "suspect"), (9, "suspect")])
def test_a_few_scans_that_match_a_material_do_not_vouch_for_the_rest(strangers, status):
    same, other = IdentityPrediction(["a"], {"a": 0.5}), IdentityPrediction([], {"a": 3.0})
    scans = [result("ok", other if n < strangers else same) for n in range(10)]
    assert average(scans, 0.5).status == status


def test_a_lot_is_judged_by_its_windows_and_a_new_setting_changes_no_old_one(line):
    results = send(line, [12] * 50 + [EMPTY] * 20 + [15] + [12] * 49, lot="L")
    assert {each.verdict for each in results} == {None}
    configure(line, window_seconds=5, max_rejected=0.01)
    lot = summarise_lot(line, "moisture", "L")
    assert (lot.verdict, lot.sample_count, lot.scan_count) == ("pass", 2, 120)

    send(line, [12, EMPTY, 12, 12, 12], START + timedelta(hours=1), lot="L")
    assert summarise_lot(line, "moisture", "L").verdict == "review"
    send(line, [14] * 5, START + timedelta(hours=2), lot="L")
    assert summarise_lot(line, "moisture", "L").verdict == "fail"


def test_the_live_value_is_a_moving_average_that_an_empty_belt_makes_bad(line):
    configure(line, window_seconds=10)
    send(line, [15] * 10 + [10] * 5 + [12] * 3 + [EMPTY] * 2, ago(30))
    found = live(line, stream=" BELT")
    assert (found.quality, found.result.verdict, found.scans, found.rejected) == (
        "good",
        "pass",
        10,
        2,
    )
    assert found.result.predictions["moisture"].value == pytest.approx(10.75, abs=0.15)

    send(line, [EMPTY] * 4, ago(3))
    found = live(line, stream="belt")
    assert (found.quality, found.result.predictions, found.result.verdict) == (
        "bad",
        None,
        "review",
    )


def test_a_new_lot_starts_a_new_average(line):
    send(line, [15] * 5, ago(10), lot="wet")
    send(line, [10] * 2, ago(4), lot="dry")
    found = live(line, stream="belt")
    assert (found.lot, found.scans, found.result.verdict) == ("dry", 2, "pass")


def test_scans_that_come_late_are_old_and_neither_they_nor_a_wrong_clock_hide_new_ones(line):
    send(line, [10], ago(3600))
    assert live(line, stream="belt").age_seconds > 3599
    send(line, [15], ago(-3600))
    send(line, [12], ago(1))
    send(line, [10], ago(1800))
    found = live(line, stream="belt")
    assert (found.scans, round(found.result.predictions["moisture"].value)) == (1, 12)


def test_an_instruments_live_value_is_its_last_product_scan_and_an_alarm_casts_doubt(line):
    set_monitoring(line, ANN, "moisture", Monitoring(check_samples=[{"sample_id": "QC"}]))
    first, second = (line.scan(12, name, instrument_id="a") for name in ("one", "two"))
    line.scan(10, "qc", instrument_id="a")
    send(line, [10], ago(0), instrument_id="a")
    assert (live(line, instrument="a").result.id, live(line, instrument="b")) == (second.id, None)
    line.void(second.id)
    found = live(line, instrument="a")
    assert (found.result.id, found.quality, found.result.verdict) == (first.id, "good", "pass")
    line.lab_value(10, "one")
    found = live(line, instrument="a")
    assert (found.quality, found.result.verdict) == ("uncertain", "review")


def test_a_grab_sample_belongs_to_the_window_that_passed_the_probe_a_delay_earlier(line):
    configure(line, window_seconds=5, delay_seconds=600, delays={"Belt": 30})
    send(line, [10] * 5 + [12] * 5, lot="L")
    value = line.lab_value(13.4, stream="belt", measured_at=START + timedelta(seconds=37))
    lot = summarise_lot(line, "moisture", "L")
    assert (value.state, [each.from_lab for each in lot.samples]) == ("matched", [[], ["moisture"]])
    assert lot.verdict == "fail"


def test_old_spectra_go_but_not_results_nor_the_spectra_of_lab_values(line, monkeypatch):
    monkeypatch.setattr(stream_upkeep, "RECORDS_A_STEP", 4)
    configure(line, window_seconds=5)
    old = [*send(line, [12] * 15, lot="L"), line.scan(12, "at-line")]
    line.lab_value(12.0, stream="belt", measured_at=START + timedelta(seconds=7))
    before, lot = datetime.now(UTC), summarise_lot(line, "moisture", "L")
    time.sleep(0.002)
    ids = [each.id for each in [*old, *send(line, [12], ago(0))]]
    while stream_upkeep.drop_some_spectra(line.database, "moisture", before):
        pass

    records = line.read(records_by_id, ids)
    kept = [records[id].spectrum is not None for id in ids]
    assert kept == [False] * 5 + [True] * 5 + [False] * 5 + [True, True]
    assert summarise_lot(line, "moisture", "L").samples == lot.samples
    with pytest.raises(ConflictError, match="spectrum"):
        replay(line, ids[0])


def test_settings_trend_and_retention_through_the_routes_and_commands(server):
    def get(path, **query):
        return server.client.get(f"/api/v1/tasks/moisture/{path}", params=query)

    limits = {"limits": {"moisture": {"high": 13}}, "reason": "Agreed."}
    server.client.put("/api/v1/tasks/moisture/specification", json=limits).raise_for_status()
    path = "/api/v1/tasks/moisture/streams/settings"
    change = {"window_seconds": 10, "based_on": 0, "reason": "A fast belt."}
    assert [server.client.put(path, json=change).status_code for _ in range(2)] == [200, 409]
    start = ago(300).replace(second=0, microsecond=0)
    spectra = [
        body(moisture, stream="belt", measured_at=(start + timedelta(seconds=5 * n)).isoformat())
        for n, moisture in enumerate([10, 10, 15, 15])
    ]
    first, *_ = server.predict("moisture", {"spectra": spectra}).json()["results"]

    trend = get("streams/trend", stream="Belt").json()
    assert [(each["scans"], each["verdict"]) for each in trend["points"]] == [
        (2, "pass"),
        (2, "fail"),
    ]
    assert (trend["live"]["quality"], trend["specification"]["limits"]["moisture"]["high"]) == (
        "stale",
        13,
    )
    assert [each["stream"] for each in get("streams").json()["items"]] == ["belt"]
    assert get("streams/trend", stream="other").status_code == 404
    assert "fail" in server.run("streams", "trend", "moisture", "belt").stdout
    assert "stale" in server.run("streams", "list", "moisture").stdout

    options = ("--delay", "belt=45", "--keep-spectra-days", "0.000001", "--reason", "Disk space.")
    server.run("streams", "set", "moisture", *options)
    settings = get("streams/settings").json()
    assert (settings["window_seconds"], settings["delays"], settings["version"]) == (
        10,
        {"belt": 45},
        2,
    )
    assert server.client.get("/api/v1/audit").json()["items"][0]["reason"] == "Disk space."
    record = f"/api/v1/predictions/{first['id']}"
    eventually(lambda: "values" not in server.client.get(record).json()["request"])
