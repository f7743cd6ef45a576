import httpx

from tests.support.calibrations import body, publish
from tests.support.load import Load
from tests.support.nginx import nginx, shipped_site
from tests.support.server import Server, eventually


def test_two_replicas_survive_a_kill_and_a_promotion(postgres, store, tmp_path):
    publish(store, "moisture", seed=2)
    url = postgres.new_database()
    first, second = replicas = [Server(tmp_path, store, url).launch() for _ in range(2)]
    try:
        eventually(lambda: first.is_ready() and second.is_ready(), seconds=90)
        with nginx(shipped_site(*replicas)) as port:
            front = f"http://127.0.0.1:{port}"
            assert httpx.get(f"{front}/api/v1/tasks", trust_env=False).status_code == 403
            key = first.key("admin")
            with Load(front, headers=key) as load:
                load.wait_for(100)
                first.kill()
                second.run("models", "promote", "moisture", "2", "--reason", "A better model.")
                first.start()
                load.wait_for(100)
        load.assert_stored_once(first.records(key))
        assert (load.versions[0], set(load.versions[-50:])) == ("1", {"2"})
    finally:
        for replica in replicas:
            replica.__exit__()


def test_a_promotion_and_a_rollback_reach_every_worker_and_drop_no_request(store, tmp_path):
    def versions():
        fresh = {"Connection": "close"}
        replies = [server.predict("moisture", body(lot="-"), headers=fresh) for _ in range(12)]
        return {reply.json()["model"]["version"] for reply in replies}

    publish(store, "moisture", seed=2)
    with Server(tmp_path, store, workers=2) as server:
        eventually(lambda: server.log.read_text().count("startup complete") == 2, seconds=90)
        with Load(server.url) as load:
            server.run("models", "promote", "moisture", "2", "--reason", "A better model.")
            assert versions() == {"2"}
            server.run("models", "rollback", "moisture", "--reason", "It was not.")
            assert versions() == {"1"}
        assert set(load.outcomes) == {200}
        records = server.records()
        load.assert_stored_once([record for record in records if not record["lot"]])
        counted = [
            float(line.split()[-1])
            for line in server.client.get("/metrics").text.splitlines()
            if line.startswith("overtone_predictions_total")
        ]
        assert sum(counted) == len(records)
