"""What release 0.1.0 stored opens whole, and means what it meant."""

import gzip
import hashlib
import json
from pathlib import Path

import pytest
from standardwebhooks import Webhook

from app.history.records import RecordFilter, list_records
from app.history.schema import open_database
from app.history.writing import encode_json
from tests.integrations.receiver import receiving
from tests.released.frozen import thaw
from tests.support.server import eventually

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture(scope="module")
def receiver():
    with receiving() as running:
        yield running


@pytest.fixture(scope="module", params=["sqlite", "postgres"])
def frozen(request, tmp_path_factory):
    postgres = request.getfixturevalue("postgres") if request.param == "postgres" else None
    return thaw(tmp_path_factory.mktemp("frozen"), postgres)


@pytest.fixture(scope="module")
def upgraded(frozen, receiver):
    with frozen.server(receiver.url) as running:
        yield running


@pytest.fixture(scope="module")
def local(upgraded):
    """A key for the caller that sent everything, before any key existed."""
    return upgraded.key("admin", name="local")


def get(server, path):
    return server.client.get(f"/api/v1/{path}").raise_for_status().json()


def within(now, then):
    """What `now` has of the fields in `then`, since a later release may add others."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {name: within(now[name], then[name]) for name in then if name in now}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return [within(*pair) for pair in zip(now, then, strict=True)]
    return now


def assert_kept(server, frozen, path, *fields, key="id"):
    """Each item that the route listed is still listed, with these fields, or all, unchanged."""
    now = {item[key]: item for item in get(server, path)["items"]}
    items = frozen.facts["answers"][path]["items"]
    assert items
    for item in items:
        then = {name: item[name] for name in fields or item}
        assert within(now[item[key]], then) == then


def test_the_shipped_models_are_the_same_byte_for_byte():
    lines = Path(__file__).with_name("shipped.sha256").read_text().splitlines()
    then = {name: digest for digest, name in map(str.split, lines)}
    now = {name: hashlib.sha256((ROOT / name).read_bytes()).hexdigest() for name in then}
    assert now == then


def test_every_record_reads_as_it_did(upgraded, frozen):
    listed = {record["id"] for record in upgraded.records()}
    for then in frozen.facts["records"]:
        assert then["id"] in listed
        assert within(get(upgraded, f"predictions/{then['id']}"), then) == then


def test_every_record_replays_the_same_and_the_cube_has_its_map(upgraded, frozen):
    for record in frozen.facts["records"]:
        if record["source"] == "cube":
            assert upgraded.client.get(record["map"]).content.startswith(b"\x89PNG")
        else:
            replay = get(upgraded, f"predictions/{record['id']}/replay")
            assert replay["same"], replay


def test_every_model_serves_with_its_card_and_report(upgraded, frozen):
    def identities(models):
        return [(each["version"], each["sha256"], each["fit_for_use"]) for each in models]

    answers, now = frozen.facts["answers"], get(upgraded, "tasks")
    assert (identities(now["tasks"]), now["broken"]) == (identities(answers["tasks"]["tasks"]), [])
    for task in now["tasks"]:
        assert get(upgraded, f"tasks/{task['task']}")["sha256"] == task["sha256"]
        assert upgraded.client.get(f"/api/v1/tasks/{task['task']}/report").is_success
    path = "tasks/moisture/versions"
    assert identities(get(upgraded, path)["versions"]) == identities(answers[path]["versions"])


def test_settings_lab_values_alarms_and_the_audit_trail_are_kept(upgraded, frozen):
    for path in ("moisture/specification", "grain/specification", "moisture/monitoring"):
        then = frozen.facts["answers"][f"tasks/{path}"]
        assert within(get(upgraded, f"tasks/{path}"), then) == then
    assert_kept(upgraded, frozen, "audit?limit=1000")
    assert_kept(upgraded, frozen, "refusals")
    assert_kept(upgraded, frozen, "tasks/moisture/corrections", key="instrument_id")
    assert_kept(upgraded, frozen, "alarms", "chart", "version", "instrument_id", "record_id")
    assert_kept(upgraded, frozen, "references?limit=1000", "value", "sample_id", "state")


def test_the_charts_keep_their_points(upgraded, frozen):
    def points(*charts):
        fields = ("record_id", "predicted", "reference")
        return {tuple(point[name] for name in fields) for c in charts for point in c["points"]}

    then = frozen.facts["answers"]
    path = "tasks/moisture/chart"
    assert points(get(upgraded, path)) == points(then[path])
    path = "tasks/moisture/check-samples"
    assert points(*get(upgraded, path)["items"]) == points(*then[path]["items"])


def test_lots_keep_their_samples_and_none_gains_a_pass(upgraded, frozen):
    # The drifted lot passed under an alarm, which may now hold it.
    verdicts = {"good": {"pass"}, "failed": {"fail"}, "doubtful": {"review"}}
    for lot, allowed in {**verdicts, "drifted": {"pass", "review"}}.items():
        path = f"tasks/moisture/lots/summary?lot={lot}"
        now, then = get(upgraded, path), frozen.facts["answers"][path]
        assert now["verdict"] in allowed
        assert [each["prediction_ids"] for each in now["samples"]] == [
            each["prediction_ids"] for each in then["samples"]
        ]
        assert upgraded.client.get(f"/api/v1/tasks/moisture/lots/certificate?lot={lot}").is_success


def test_keys_keep_their_roles_and_a_revoked_one_stays_revoked(upgraded, frozen):
    def status(role, path):
        headers = {"Authorization": f"Bearer {frozen.facts['keys'][role]}"}
        return upgraded.client.get(f"/api/v1/{path}", headers=headers).status_code

    asked = [("viewer", "predictions"), ("viewer", "webhooks"), ("lab", "predictions")]
    assert [status(*each) for each in asked] == [200, 403, 401]


def test_the_waiting_webhook_message_arrives_under_its_old_secret(upgraded, frozen, receiver):
    def heard():
        return [each for each in receiver.heard if each[1]["Webhook-Id"] == record_id]

    record_id = frozen.facts["announced"]
    _, headers, content = eventually(heard)[0]
    event = Webhook(frozen.facts["webhook_secret"]).verify(content, headers)
    assert (event["type"], event["data"]["result"]["id"]) == ("fail", record_id)


def test_the_watcher_sends_just_what_it_had_not_sent(upgraded, frozen, local):
    with (frozen.folder / "exports/log.csv").open("r+") as log:
        log.write(log.read().splitlines()[1].replace("watched-a", "watched-e") + "\n")
    options = ("--task=moisture", "--instrument-id=line-1", "--once", "--settle=0")
    key = local["Authorization"].split()[1]
    frozen.run("watch", "exports", *options, url=upgraded.url, key=key)
    names = [each["sample_id"] or "" for each in upgraded.records()]
    assert sorted(name for name in names if "watched" in name) == [f"watched-{n}" for n in "abcde"]


def test_a_retry_from_before_the_upgrade_gets_its_first_answer(upgraded, frozen, local):
    headers = local | {"Idempotency-Key": "frozen"}
    reply = upgraded.predict("moisture", frozen.facts["retried"], headers=headers)
    (first,) = [each for each in frozen.facts["records"] if each["sample_id"] == "once"]
    assert reply.raise_for_status().json()["results"][0]["id"] == first["id"]


def test_the_archive_is_the_one_that_the_audit_trail_names(upgraded, frozen):
    content = (frozen.folder / "archive.jsonl.gz").read_bytes()
    (entry,) = get(upgraded, "audit?action=history.archive")["items"]
    assert entry["after"]["sha256"] == hashlib.sha256(content).hexdigest()
    cube, *records = map(json.loads, gzip.decompress(content).splitlines())
    assert (len(records) + 1, "map_png" in cube) == (entry["after"]["records"], True)
    for record in records:
        (again,) = upgraded.predict("moisture", record["request"]).json()["results"]
        value = record["predictions"]["moisture"]["value"]
        assert again["predictions"]["moisture"]["value"] == pytest.approx(value, abs=1e-3)


def test_the_backup_restores_into_either_database(empty_database_url, tmp_path):
    frozen = thaw(tmp_path)
    frozen.run("restore", "backup", "--store", "restored", "--database-url", empty_database_url)
    with open_database(empty_database_url) as database, database.read() as connection:
        records = list_records(connection, RecordFilter(), limit=1000, with_spectra=True).items
    now = json.loads(encode_json([record.as_json() for record in records]))
    assert within(now, frozen.facts["records"]) == frozen.facts["records"]
    for model in frozen.store.glob("*/*/model.onnx"):
        restored = frozen.folder / "restored" / model.relative_to(frozen.store)
        assert restored.read_bytes() == model.read_bytes()


def test_the_feed_begins_with_the_old_records_oldest_first(upgraded, frozen):
    then = [record["id"] for record in reversed(frozen.facts["records"])]
    assert [item["id"] for item in get(upgraded, f"feed?limit={len(then)}")["items"]] == then
