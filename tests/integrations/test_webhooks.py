import json

import pytest
from standardwebhooks import Webhook

from tests.integrations.receiver import receiving
from tests.support.calibrations import AXIS, body
from tests.support.server import eventually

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
