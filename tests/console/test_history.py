"""Results, refused requests and streams, as they arrive."""

import csv
from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

from app.models.store import ModelStore
from tests.console.test_lots import WHY, api, row
from tests.prediction.test_identity import KINDS, library, values
from tests.support.calibrations import AXIS, body
from tests.support.server import Server


@pytest.fixture
def plant(store, tmp_path):
    with Server(tmp_path, store) as server:
        api(
            server,
            "PUT",
            "tasks/moisture/specification",
            {"limits": {"moisture": {"high": 13}}, **WHY},
        )
        yield server


def test_results_are_found_exported_and_held_still(plant, visit):
    user = visit(plant, "history", timezone_id="Asia/Shanghai")
    user.sees("No results yet.")
    rows = user.main.locator("tbody tr")
    # Half an hour before and after midnight, on the device.
    for name, lot, time in [("Start-1", "L-1", "15:30"), ("Start-2", "L-2", "16:30")]:
        plant.predict(
            "moisture", body(sample_id=name, lot=lot, measured_at=f"2026-03-02T{time}:00Z")
        )
    user.sees("2026-03-02 23:30:00", "2026-03-03 00:30:00")

    rows.first.hover()
    plant.predict("moisture", body(sample_id="Other", product="Bran"))
    user.sees("Newer rows are waiting")
    expect(rows).to_have_count(2)
    user.field("Live").hover()
    expect(rows).to_have_count(3)
    user.field("Live").uncheck()

    for label, text, found in [
        ("Sample", "start", ["Start-2", "Start-1"]),
        ("Until", "2026-03-02", ["Start-1"]),
        ("From", "2026-03-03", ["Start-2"]),
    ]:
        user.field("Until").fill("")
        user.field(label).fill(text)
        user.button("Filter").click()
        expect(rows.locator("td:nth-child(2)")).to_have_text(found)
        expect(user.field(label)).to_have_value(text)
    expect(user.field("Live")).not_to_be_checked()

    for label, text, found in [("Lot", "l-1", "Start-1"), ("Product", "bran", "Other")]:
        user.follow("Clear")
        expect(rows).to_have_count(3)
        user.field(label).fill(text)
        with user.page.expect_download() as download:
            user.button("Export CSV").click()
        exported = csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines())
        assert [each["sample_id"] for each in exported] == [found]
        expect(rows).to_have_count(1)
    user.page.route("**/api/v1/predictions?*", lambda route: route.fulfill(status=429))
    user.button("Export CSV").click()
    expect(user.dialog).to_contain_text("Nothing was exported")
    user.button("Close").click()
    user.page.unroute("**/api/v1/predictions?*")
    expect(user.field("Product")).to_have_value("bran")

    # A lab value outranks the scan, even one without a name.
    unnamed = plant.predict("moisture", body()).json()["results"][0]["id"]
    user.open(f"record?id={unnamed}").sees_verdict("Pass")
    user.field("moisture (%)").fill("wet")
    user.page.keyboard.press("Enter")
    expect(user.page.get_by_role("alert")).to_contain_text("wet")
    user.field("moisture (%)").fill("14,5")
    user.page.keyboard.press("Enter")
    user.sees_verdict("Fail")
    user.button("Replay this record").click()
    user.sees("14.5 %", "The replay gives the same result.")
    api(plant, "POST", f"predictions/{unnamed}/void", {"reason": "An empty cup"})
    user.follow("← Results")
    user.follow("Clear")
    expect(row(user, "An empty cup")).to_contain_text("Void")
    expect(row(user, "An empty cup")).not_to_contain_text("Pass")

    plant.predict("grain", body(kind="oats", sample_id="G-1"))
    value = api(plant, "POST", "references", {"task": "grain", "sample_id": "G-1", "value": "rye"})
    user.open(f"lab-value?id={value['items'][0]['id']}").button("Amend").click()
    expect(user.field("kind")).to_have_value("rye")
    user.field("kind").select_option("oats")
    user.confirm("Misread")
    expect(user.main.locator(".facts strong")).to_have_text("oats")

    user.open("refusals").field("Live").check()
    short = {"values": [1.0, 2.0], "sample_id": "Short", "instrument_id": "bench-2"}
    problem = plant.predict("moisture", short).json()
    for text in ("bench-2", problem["cause"], problem["fix"]):
        expect(row(user, "Short")).to_contain_text(text)


def test_a_stream_shows_only_a_current_value(plant, visit):
    def send(stream, ages, moisture=12, **more):
        now = datetime.now(UTC)
        times = [(now - timedelta(seconds=age)).isoformat() for age in ages]
        scans = [body(moisture, stream=stream, measured_at=at, lot="L") | more for at in times]
        plant.predict("moisture", {"spectra": scans}).raise_for_status()

    def tile(name):
        return user.main.locator(".card").filter(has=user.page.get_by_role("link", name=name))

    user = visit(plant, "streams?task=moisture")
    user.sees("This task has no streams.")
    user.button("Change the settings").click()
    user.confirm("A slow belt", {"Averaging window (s)": "300", "Most scans rejected (%)": "37,5"})
    user.sees("300 s", "37.5%")
    user.button("Change the settings").click()
    other = {"window_seconds": 300, "delay_seconds": 5, **WHY}
    api(plant, "PUT", "tasks/moisture/streams/settings", other)
    user.confirm("Unaware", {"Averaging window (s)": "1"})
    expect(user.dialog.get_by_role("alert")).to_be_visible()
    user.button("Cancel").click()

    send("Belt", range(900, 400, -20), 14.5)
    send("Belt", range(200, 0, -20))
    send("Stopped", [1200, 1190])
    send("Empty", [3, 2, 1], values=[0.01] * len(AXIS))
    expect(tile("Belt")).to_contain_text("Pass")
    expect(tile("Stopped")).to_contain_text("Stale")
    expect(tile("Empty")).to_contain_text("3 of the latest 3 scans were rejected")
    expect(user.main.locator(".reading")).to_have_count(1)
    expect(user.main.locator(".badge.good")).to_have_count(1)

    user.follow("Belt")
    expect(user.main.locator(".plot canvas")).to_have_count(1)
    user.sees("Limits now in force", "Fail")
    user.button("Enter a grab sample").click()
    taken = datetime.now().astimezone() - timedelta(seconds=700)
    user.field("Taken at").fill(f"{taken:%Y-%m-%dT%H:%M}")
    user.field("moisture (%)").fill("14.5")
    user.page.keyboard.press("Enter")
    user.sees("Matched 1")
    user.button("Close").click()

    user.page.route("**/streams/trend?*", lambda route: route.fulfill(status=429))
    user.sees("No contact")
    expect(user.main.locator(".reading")).to_have_count(0)
    user.page.unroute("**/streams/trend?*")
    expect(user.main.locator(".reading")).to_have_count(1)


def test_a_claim_and_its_linked_values_are_followed_through(store, tmp_path, visit):
    ModelStore(store).publish("intake", library(KINDS))
    with Server(tmp_path, store) as server:
        limits = {"limits": {"moisture": {"high": 13}}, **WHY}
        api(server, "PUT", "tasks/moisture/specification", limits)
        api(server, "PUT", "tasks/intake/routing", {"routes": {"Flour": "moisture"}, **WHY})
        for name, kind in [("Drum-1", None), ("Drum-2", "barley")]:
            drum = {"values": values(kind).tolist(), "sample_id": name, "claimed": "Flour"}
            server.predict("intake", {**drum, "lot": "L"}).raise_for_status()

        user = visit(server, "history?claimed=flour&task=intake")
        expect(user.field("Claimed material")).to_be_visible()
        expect(row(user, "Drum-2")).to_contain_text("Claimed: Flour")
        user.follow("Drum-1")
        user.sees_verdict("Pass")
        user.follow("Values from moisture")
        expect(user.main.get_by_role("link", name="Its identification")).to_be_visible()
        user.field("moisture (%)").fill("14")
        user.page.keyboard.press("Enter")
        user.sees_verdict("Fail")
        user.follow("Its identification")
        expect(user.field("material")).to_contain_text("barley")
        user.sees_verdict("Fail")
        user.follow("L")
        for text in ("Flour", "14 %", "Fail"):
            expect(row(user, "Drum-1")).to_contain_text(text)
        expect(row(user, "Drum-2")).to_contain_text("barley")
        expect(row(user, "Drum-2")).to_contain_text("Claimed: Flour")

        # An instrument is silent only after an hour, so that one reply is stood in for.
        quiet = {"task": "intake", "instrument_id": "gate", "last_received_at": "2026-03-02T12:00Z"}
        news = {"alarms": [], "lab_values": [], "silent_instruments": [quiet]}
        user.page.route("**/api/v1/attention", lambda route: route.fulfill(json=news))
        user.open("today").follow("gate")
        expect(user.field("Instrument")).to_have_value("gate")
