import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from app.errors import ConflictError
from app.history.feed import FeedCursor, add_to_feed, end_of_feed, read_feed
from app.history.ids import new_ids
from app.history.schema import open_database
from tests.support.calibrations import body
from tests.support.server import Server


def follow(server, cursor="0", **query):
    """The records up to the present end, and the cursor there."""
    items = []
    while True:
        reply = server.client.get("/api/v1/feed", params={"cursor": cursor, **query})
        page = reply.raise_for_status().json()
        items, cursor = items + page["items"], page["next"]
        if not page["more"]:
            return items, cursor


@pytest.mark.parametrize("limit", [1, 7, 100, 1000])
def test_pages_of_any_size_give_each_record_once_in_order_of_commit(database, limit):
    commits = [new_ids(count)[1] for count in (1, 205, 3, 100)][::-1]
    for ids in commits:
        with database.write() as connection:
            add_to_feed(connection, ids)
    found = [FeedCursor()]
    while places := read_feed(database, FeedCursor.parse(str(found[-1])), limit):
        assert len(places) <= limit
        found += places
    assert [each.record_id for each in found[1:]] == [id for ids in commits for id in ids]
    assert end_of_feed(database) == found[-1]
    for foreign in (FeedCursor(1, commits[-1][0]), FeedCursor(99, commits[0][0])):
        with pytest.raises(ConflictError, match="not from this history"):
            read_feed(database, foreign, limit)


def test_a_commit_that_began_first_and_ends_last_is_not_passed_over(postgres):
    _, (early, late) = new_ids(2)
    with open_database(postgres.new_database()) as database:
        with database.write() as slow:
            add_to_feed(slow, [early])
            with database.write() as quick:
                add_to_feed(quick, [late])
            (first,) = read_feed(database, FeedCursor(), 10)
        (second,) = read_feed(database, first, 10)
    assert (first.record_id, second.record_id) == (late, early)


def test_followers_miss_nothing_while_two_workers_store(trained_store, database_url, tmp_path):
    def send(count):
        reply = server.predict("moisture", {"spectra": [body()] * count})
        return [result["id"] for result in reply.raise_for_status().json()["results"]]

    def keep_following():
        found, cursor, deadline = [], "0", time.monotonic() + 60
        while len(found) < sum(counts) and time.monotonic() < deadline:
            items, cursor = follow(server, cursor, wait=0.2, limit=50)
            found += [item["id"] for item in items]
        return found

    counts = [1, 1, 60, 1, 3] * 16
    with (
        Server(tmp_path, trained_store, database_url, workers=2) as server,
        ThreadPoolExecutor(8) as pool,
    ):
        followers = [pool.submit(keep_following) for _ in range(2)]
        sent = [id for ids in pool.map(send, counts) for id in ids]
        one, other = (each.result() for each in followers)
    assert (sorted(one), one) == (sorted(sent), other)


def test_it_can_start_at_the_present_keeps_to_a_task_and_repeats_a_voided_record(service):
    service.predict("moisture", body())
    nothing, cursor = follow(service, "latest")
    (result,) = service.predict("moisture", body()).json()["results"]
    service.predict("grain", body(kind="rye"))
    (item,), cursor = follow(service, cursor, task="moisture")
    assert (nothing, item["id"], item["void"]) == ([], result["id"], None)

    service.client.post(f"/api/v1/predictions/{result['id']}/void", json={"reason": "Wrong cup."})
    (item,), _ = follow(service, cursor)
    assert (item["id"], item["void"]["reason"]) == (result["id"], "Wrong cup.")
