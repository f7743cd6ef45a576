import gzip
import json

from app.history.audit import Author
from app.history.backups import back_up, copy_tables, restore
from app.history.keys import create_key, list_keys
from app.history.records import RecordFilter, list_records
from app.history.schema import open_database
from app.history.writing import write_entry
from app.models.store import ModelStore
from app.roles import Role
from tests.support.calibrations import body
from tests.support.entries import entry
from tests.support.load import Load
from tests.support.server import Server, overtone


def test_a_snapshot_holds_nothing_that_was_written_after_it_began(database, tmp_path):
    before = write_entry(database, entry()).decode()
    with database.snapshot() as snapshot, open_database(f"sqlite:///{tmp_path}/copy.db") as copy:
        write_entry(database, entry())
        with database.write() as connection:
            create_key(connection, Author("test", "later"), "later", Role.ADMIN)
        with copy.write() as connection:
            copy_tables(snapshot, connection, print)
        with copy.read() as connection:
            assert [r.id for r in list_records(connection, RecordFilter(), limit=9).items] == [
                before
            ]
            assert list_keys(connection) == []


def test_a_backup_taken_under_load_restores_into_the_other_kind_of_database(
    server, postgres, tmp_path
):
    key = server.key("admin")
    with Load(server.url, clients=2, headers=key) as load:
        load.wait_for(30)
        answered_before = dict(load.answered)
        server.run("backup", "saved")
    assert set(load.outcomes) == {200}

    new = tmp_path / "new"
    new.mkdir()
    on_sqlite = server.database_url.startswith("sqlite")
    url = postgres.new_database() if on_sqlite else f"sqlite:///{new}/history.db"
    place = {"store": new / "store", "database_url": url}
    (new / "store").write_text("In the way.")
    assert overtone("restore", tmp_path / "saved", check=False, **place).returncode == 1
    (new / "store").unlink()
    overtone("restore", tmp_path / "saved", **place)
    assert "not empty" in overtone("restore", tmp_path / "saved", check=False, **place).stderr
    with Server(new, new / "store", url) as restored:
        records = restored.records(key)
        assert set(answered_before.values()) <= {record["id"] for record in records}
        assert records == server.records(key)[-len(records) :]
        replay = restored.client.get(f"/api/v1/predictions/{records[0]['id']}/replay", headers=key)
        assert replay.json()["same"]
        retry = restored.predict(
            "moisture", body(sample_id="0"), headers=key | {"Idempotency-Key": "0"}
        )
        assert retry.json()["results"][0]["id"] == load.answered["0"]
        restored.key("viewer")  # The audit trail goes on numbering.


def test_records_are_deleted_only_once_they_are_in_a_file(server):
    for name in "abc":
        server.predict("moisture", body(sample_id=name), headers={"Idempotency-Key": name})
    newest, *older = server.records()
    whole = [server.client.get(f"/api/v1/predictions/{each['id']}").json() for each in older]
    options = ("--before", newest["received_at"], "--reason", "Last year's.")

    assert server.run("archive", "no/folder.gz", *options, check=False).returncode == 1
    assert len(server.records()) == 3
    server.run("archive", "old.jsonl.gz", *options)
    assert server.records() == [newest]
    lines = gzip.decompress((server.folder / "old.jsonl.gz").read_bytes()).splitlines()
    assert [json.loads(line) for line in lines] == [each | {"lab_values": []} for each in whole]
    (change,) = server.client.get("/api/v1/audit").json()["items"]
    assert (change["action"], change["after"]["records"]) == ("history.archive", 2)
    assert "exists" in server.run("archive", "old.jsonl.gz", *options, check=False).stderr

    for name in "ac":
        server.predict("moisture", body(sample_id=name), headers={"Idempotency-Key": name})
    assert [record["sample_id"] for record in server.records()] == ["a", "c"]


def test_a_backup_of_the_wrong_store_says_that_it_lacks_models(tmp_path):
    url = f"sqlite:///{tmp_path}/history.db"
    with open_database(url) as database:
        write_entry(database, entry())
    assert "no model in" in overtone("backup", "saved", cwd=tmp_path, database_url=url).stdout


def test_a_restore_writes_nothing_to_the_backup(tmp_path):
    folder = tmp_path / "saved"
    with open_database(f"sqlite:///{tmp_path}/history.db") as database:
        record_id = write_entry(database, entry()).decode()
        back_up(ModelStore(tmp_path / "store"), database, folder, print)

    def state():
        return {path: path.stat().st_mtime_ns for path in (folder, *folder.rglob("*"))}

    before = state()
    folder.chmod(0o500)
    with open_database(f"sqlite:///{tmp_path}/new.db") as database:
        restore(folder, ModelStore(tmp_path / "new"), database, print)
        with database.read() as connection:
            assert list_records(connection, RecordFilter(), limit=9).items[0].id == record_id
    folder.chmod(0o700)
    assert state() == before
    assert list((tmp_path / "new").iterdir()) == []
