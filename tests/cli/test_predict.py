import json

from tests.support.calibrations import body
from tests.support.server import overtone


def test_the_command_gives_the_servers_reply_and_is_recorded_beside_it(server):
    (server.folder / "scan.json").write_text(json.dumps(body(sample_id="S-1")))
    arguments = ("predict", "oven", "scan.json", "--covariate", "temperature=21", "--json")
    printed = json.loads(server.run(*arguments).stdout)
    served = server.predict("oven", body(sample_id="S-1", covariates={"temperature": 21})).json()
    ids = [reply["results"][0].pop("id") for reply in (served, printed)]
    assert printed == served
    assert [(r["id"], r["source"]) for r in server.records()] == [(ids[0], "json"), (ids[1], "cli")]


def test_the_table_shows_names_as_text_and_gives_the_reasons(trained_store, tmp_path):
    spectra = [body(sample_id="[bold]a\x1b[2J"), {"values": [0] * 71, "sample_id": "dark"}]
    (tmp_path / "scans.json").write_text(json.dumps({"spectra": spectra}))
    shown = overtone("predict", "moisture", "scans.json", cwd=tmp_path, store=trained_store).stdout
    assert "[bold]a\ufffd[2J" in shown
    assert "\ndark: " in shown


def test_a_missing_file_or_task_is_one_line(trained_store, tmp_path):
    for task, words in [("moisture", "absent.csv"), ("maize", "There is no task 'maize'")]:
        done = overtone(
            "predict", task, "absent.csv", cwd=tmp_path, store=trained_store, check=False
        )
        assert (done.returncode, done.stderr.count("\n"), words in done.stderr) == (1, 1, True)
