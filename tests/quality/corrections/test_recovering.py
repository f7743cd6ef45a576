"""From an alarm to passing results again, by the commands and by the routes."""

import shlex

from typer.testing import CliRunner

from app.cli.commands.corrections import command
from tests.quality.plant import reads_high
from tests.support.server import Server

CORRECTIONS = "/api/v1/tasks/moisture/corrections"


def drift(plant):
    plant.checked_run(0, 10, instrument_id="line 1")
    plant.checked_run(100, 10, instrument_id="line 1", like=reads_high)
    plant.scan(12, "mistyped", hour=150, instrument_id="line 1", like=reads_high)
    plant.lab_value(15.0, "mistyped")
    return plant.alarms()[-1].id


def test_the_command_that_the_advice_prints_mends_the_drift(small_plant, store, tmp_path):
    def run(*words):
        site = ["--store", str(store), "--database-url", f"sqlite:///{tmp_path / 'history.db'}"]
        said = CliRunner().invoke(command, [*words, *site], catch_exceptions=False).output
        return " ".join(said.split())

    advice = run("advise", "moisture", "--alarm", str(drift(small_plant)))
    assert ("Recommended: bias." in advice, "is an estimate" in advice) == (True, True)
    made = run(*shlex.split(advice.partition("overtone corrections")[2]))
    assert "from 10 lab values" in made
    assert "Left out for moisture on line 1: mistyped. Its error lies so far" in made
    assert "Retired: line 1" in run("retire", "moisture", "line 1", "--reason", "Sold")


def test_the_routes_advise_correct_and_retire(small_plant, store, tmp_path):
    alarm = drift(small_plant)
    with Server(tmp_path, store, f"sqlite:///{tmp_path / 'history.db'}") as server:

        def post(route, **body):
            body = {"instrument_id": "LINE 1", "reason": "a test", **body}
            return server.client.post(f"{CORRECTIONS}/{route}", json=body)

        def advice(**query):
            return server.client.get(f"{CORRECTIONS}/advice", params=query).json()

        assert advice(alarm=alarm)["recommended"] == "bias"
        assert [advice(**each)["code"] for each in ({}, {"alarm": 99}, {"instrument_id": "x"})] == [
            "no_instrument_named",
            "no_alarm",
            "instrument_has_no_scans",
        ]
        (made,) = post("slope-bias", alarm=alarm, based_on=0).json()["items"]
        assert (made["kinds"], made["left_out"][0]["sample_id"]) == (["bias"], "mistyped")
        assert advice(alarm=alarm)["recommended"] == "nothing"
        assert post("register", based_on=0).status_code == 409
        assert [each["state"] for each in post("retire").json()["instruments"]] == ["retired"]
