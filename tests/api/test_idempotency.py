import json
from concurrent.futures import ThreadPoolExecutor

from tests.support.calibrations import body


def test_retries_at_once_and_later_get_the_first_answer_and_store_one_record(shared_server):
    def ask(_):
        return shared_server.predict(
            "moisture", body(lot="retried"), headers={"Idempotency-Key": "1"}
        )

    with ThreadPoolExecutor(8) as threads:
        replies = [*threads.map(ask, range(16)), ask(None)]
    assert {(reply.status_code, reply.content) for reply in replies} == {(200, replies[0].content)}
    assert len(shared_server.records(lot="retried")) == 1


def test_the_same_key_with_other_content_is_a_conflict(shared_server):
    headers = {"Idempotency-Key": "2"}
    assert shared_server.predict("moisture", body(), headers=headers).status_code == 200
    for task, other in [
        ("moisture", body(13)),
        ("moisture", body(lot="other")),
        ("moisture", {"values": [1]}),
        ("grain", body()),
    ]:
        assert shared_server.predict(task, other, headers=headers).status_code == 409


def test_a_multipart_retry_is_recognised_under_its_new_boundary(shared_server):
    first, second = (
        shared_server.client.post(
            "/api/v1/tasks/moisture/predict",
            files={"file": ("scan.json", json.dumps(body()))},
            headers={"Idempotency-Key": "3"},
        )
        for _ in range(2)
    )
    assert first.request.headers["content-type"] != second.request.headers["content-type"]
    assert first.raise_for_status().content == second.content


def test_a_key_belongs_to_its_caller(server):
    callers = [server.key("instrument", name) | {"Idempotency-Key": "1"} for name in "ab"]
    ids = {
        server.predict("moisture", body(), headers=h).json()["results"][0]["id"] for h in callers
    }
    assert len(ids) == 2
