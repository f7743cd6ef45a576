import json
import threading
import time
from datetime import UTC, datetime, timedelta

import pytest
from standardwebhooks import Webhook

from tests.integrations.authority import Authority
from tests.integrations.receiver import receiving
from tests.support.calibrations import AXIS, body
from tests.support.server import Server, eventually

DARK = {"values": [0] * len(AXIS)}


@pytest.fixture
def receiver():
    with receiving() as running:
        yield running


def webhook_state(server):
    (state,) = server.client.get("/api/v1/webhooks").json()["items"]
    return state


def test_fails_rejections_and_alarms_arrive_signed(server, receiver):
    secret = server.run("webhooks", "set", "mes", receiver.url, "--reason", "Holds.").stdout.strip()
    limits = {"limits": {"moisture": {"high": 13}}, "reason": "The customer's."}
    server.client.put("/api/v1/tasks/moisture/specification", json=limits).raise_for_status()
    reply = server.predict("moisture", {"spectra": [body(10), body(15, lot="L-1"), DARK]})
    passed, failed, rejected = reply.json()["results"]
    far_off = {"prediction_id": passed["id"], "target": "moisture", "value": 14}
    server.client.post("/api/v1/references", json=far_off).raise_for_status()

    eventually(lambda: len(receiver.heard) == 3 and not webhook_state(server)["waiting"])
    events = [Webhook(secret).verify(content, headers) for _, headers, content in receiver.heard]
    data = {event["type"]: event["data"] for event in events}
    assert (data["fail"]["result"], data["fail"]["lot"]) == (failed, "L-1")
    assert data["rejected"]["result"] == rejected
    assert data["alarm"]["record_id"] == passed["id"]
    trail = server.client.get("/api/v1/audit").text
    assert (secret in trail, "token" in trail, "webhook.set" in trail) == (False, False, True)


def test_a_message_is_retried_through_a_crash_under_one_id(server, receiver):
    setting = {"url": receiver.url, "events": ["rejected"], "task": "moisture", "reason": "Holds."}
    server.client.put("/api/v1/webhooks/mes", json=setting).raise_for_status()
    receiver.status = 307
    server.predict("grain", DARK)
    for _ in range(2):
        reply = server.predict("moisture", DARK, headers={"Idempotency-Key": "1"})
    eventually(lambda: webhook_state(server)["last_error"] == "HTTP 307")
    server.kill()
    receiver.status = 204
    server.start()
    eventually(lambda: not webhook_state(server)["waiting"])

    record_id = reply.json()["results"][0]["id"]
    assert {headers["Webhook-Id"] for _, headers, _ in receiver.heard} == {record_id}
    (content,) = [content for status, _, content in receiver.heard if status == 204]
    assert json.loads(content)["data"]["result"]["id"] == record_id


@pytest.fixture(scope="module")
def site(trained_store, tmp_path_factory):
    with Server(tmp_path_factory.mktemp("site"), trained_store) as server:
        for product in ("A", "B", None):
            limits = {"limits": {"moisture": {"high": 13}}, "product": product, "reason": "Agreed."}
            call(server, "PUT", "tasks/moisture/specification", **limits)
        yield server


@pytest.fixture
def subscribe(site, receiver):
    def subscribe(**fields):
        setting = {"url": receiver.url, "reason": "For the LIMS.", **fields}
        return call(site, "PUT", "webhooks/lims", **setting)

    yield subscribe
    call(site, "POST", "webhooks/lims/withdraw", reason="The test is over.")


def call(server, method, path, **fields):
    return server.client.request(method, f"/api/v1/{path}", json=fields).raise_for_status().json()


def test_a_products_results_voids_and_lot_decisions_are_announced(site, receiver, subscribe):
    subscribe(events=["result", "void", "lot_decision"], product=" a")
    spectra = [
        body(10, product="A", lot="LA"),
        body(15, product="A", lot="LA"),
        body(product="B", lot="LB"),
    ]
    results = site.predict("moisture", {"spectra": spectra}).json()["results"]
    for result in results[1:]:
        call(site, "POST", f"predictions/{result['id']}/void", reason="Wrong cup.")
    call(site, "POST", "tasks/moisture/lots/decision", lot="LA", decision="release", reason="Fine.")
    eventually(lambda: not webhook_state(site)["waiting"])

    told = sorted(receiver.received("result"), key=lambda data: data["result"]["id"])
    assert [(data["result"], data["product"]) for data in told] == [(r, "A") for r in results[:2]]
    assert [data["id"] for data in receiver.received("void")] == [results[1]["id"]]
    (decision,) = receiver.received("lot_decision")
    assert (decision["lot"], decision["decision"], decision["verdict"]) == ("LA", "release", "pass")


def test_a_stream_is_announced_by_its_windows_and_not_by_its_scans(site, receiver, subscribe):
    subscribe(events=["fail", "rejected", "average"])
    start = datetime(2026, 3, 2, 8, tzinfo=UTC)
    minutes = [[body(11), body(11), body(14), DARK], [body(15), body(15)], [DARK, DARK, body(11)]]
    spectra = [
        {**scan, "stream": "belt", "measured_at": (start + timedelta(0, 60 * m + s)).isoformat()}
        for m, scans in enumerate(minutes)
        for s, scan in enumerate(scans)
    ]
    site.predict("moisture", {"spectra": spectra}).raise_for_status()
    eventually(
        lambda: len(receiver.received("average")) == 3 and not webhook_state(site)["waiting"]
    )

    def windows(kind):
        return [
            (data["window"]["start"][-6:], data["result"]["verdict"])
            for data in receiver.received(kind)
        ]

    assert sorted(windows("average"))[1:] == [("01:00Z", "fail"), ("02:00Z", "review")]
    assert (windows("fail"), windows("rejected")) == ([("01:00Z", "fail")], [("02:00Z", "review")])


@pytest.mark.parametrize("backlog", [DARK, body(15, lot="old")], ids=["rejections", "fails"])
def test_a_thousand_refused_messages_do_not_hold_up_a_new_fail(site, receiver, subscribe, backlog):
    receiver.answer = lambda event: (204 if event["data"]["lot"] == "new" else 400, {})
    subscribe()
    site.predict("moisture", {"spectra": [backlog] * 1000}).raise_for_status()
    eventually(lambda: receiver.heard)
    site.predict("moisture", body(15, lot="new"))
    before = len(receiver.heard)
    eventually(lambda: receiver.received("fail"))
    assert [status for status, _, _ in receiver.heard].index(204) - before < 100


def test_results_that_hang_do_not_hold_up_a_fail(site, receiver, subscribe):
    arrived = threading.Event()

    def answer(event):
        return (204 if event["type"] == "fail" or arrived.wait(15) else 500), {}

    receiver.answer = answer
    subscribe(events=["result", "fail"])
    site.predict("moisture", {"spectra": [body(10)] * 20 + [body(15)]})
    eventually(lambda: receiver.heard)
    assert len(receiver.heard) == len(receiver.received("fail")) == 1
    arrived.set()
    eventually(lambda: len(receiver.received("result")) == 21)


def test_retry_after_is_waited_for(site, receiver, subscribe):
    times = []

    def answer(event):
        times.append(time.monotonic())
        return (204, {}) if times[1:] else (429, {"Retry-After": "3"})

    receiver.answer = answer
    subscribe()
    site.predict("moisture", DARK)
    eventually(lambda: receiver.received("rejected"))
    assert times[1] - times[0] >= 3


def test_a_receiver_that_is_gone_gets_nothing_more_until_it_is_set_again(site, receiver, subscribe):
    receiver.status = 410
    subscribe()
    site.predict("moisture", body(15))
    eventually(lambda: webhook_state(site)["disabled"])
    site.predict("moisture", body(15))
    time.sleep(1.5)
    assert (len(receiver.heard), webhook_state(site)["waiting"]) == (1, 2)
    assert "410" in site.client.get("/api/v1/audit").json()["items"][0]["reason"]
    receiver.status = 204
    assert subscribe()["secret"] is None
    eventually(lambda: len(receiver.received("fail")) == 2)


def test_a_plants_own_authority_is_trusted_only_when_given(site, subscribe, tmp_path):
    authority = Authority(tmp_path)
    with receiving(authority.serving()) as secure:
        subscribe(url=secure.url)
        site.predict("moisture", DARK)
        eventually(lambda: "CERTIFICATE_VERIFY" in (webhook_state(site)["last_error"] or ""))
        site.run(
            "webhooks", "set", "lims", secure.url, "--ca-file", authority.pem, "--reason", "Ours."
        )
        eventually(lambda: secure.received("rejected"))
    setting = {"url": secure.url, "ca_certificate": "not one", "reason": "Ours."}
    assert site.client.put("/api/v1/webhooks/lims", json=setting).status_code == 422
