"""The commands that the walkthrough leaves out, run in this process to save their start."""

import json
import shlex

import pytest
from typer.testing import CliRunner

from app.cli.main import build_cli
from app.errors import InvalidInputError
from tests.quality.plant import reads_high, second_instrument
from tests.quality.test_routes import table
from tests.support.calibrations import scan


@pytest.fixture
def run(small_plant, store, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    settings = {"OVERTONE_STORE": str(store), "OVERTONE_DATABASE_URL": "sqlite:///history.db"}

    def run(line):
        arguments = shlex.split(line)
        cli = build_cli(arguments[0])
        done = CliRunner().invoke(cli, arguments, env=settings, catch_exceptions=False)
        assert done.exit_code == 0, done.output
        return json.loads(done.stdout) if "--json" in line else done.stdout

    return run


def test_specifications_lots_and_replay(small_plant, run, tmp_path):
    assert "oats, rye" in run(
        "specification set grain --allow kind=Oats --allow kind=rye --reason x"
    )
    assert "no specification" in run("specification withdraw grain --reason x")
    run("specification set moisture --low moisture=10 --high moisture=13 --reason x")
    assert (
        run("specification show moisture --json")["specification"]["limits"]["moisture"]["low"]
        == 10
    )
    for bad in ("--low moisture", "--low moisture=1x", "--low moisture=nan", ""):
        with pytest.raises(InvalidInputError):
            run(f"specification set moisture {bad} --reason x")

    results = [small_plant.scan(12, "[red]\x1b[2J", lot="L1") for _ in range(2)]
    printed = run("results lot moisture L1 --certificate lot.html")
    assert ("[red]" in printed, "\x1b" in printed, "Lot L1: pass" in printed) == (True, False, True)
    assert "PASS" in (tmp_path / "lot.html").read_text()
    (sample,) = run("results sample moisture '[red]\x1b[2J' --json")["items"]
    assert sample["predictions"]["moisture"]["unit"] == "%"
    assert "The same." in run(f"results replay {results[0].id}")


def test_lab_values_and_charts(small_plant, run):
    monday, _ = (small_plant.scan(12, "1", hour=hour) for hour in (0, 24))
    assert "held 1" in run("lab add moisture -12 --sample-id 1")
    assert "ambiguous" in run("lab confirm 1 --reason x")
    assert monday.id in run("lab show 1")
    run(f"lab settle 1 {monday.id} --reason x")
    assert "beyond the action limit" in run("quality chart moisture")
    assert "calls for action" in run("quality alarms moisture")
    assert "calls for action" in run("quality attention")
    assert "closed" in run("quality close moisture 1 --reason x")
    with pytest.raises(InvalidInputError, match="open alarms"):
        run("quality close moisture --instrument-id '' --reason x")
    run("lab amend 1 12 --reason x")
    assert run("quality performance moisture --json")["targets"]["moisture"]["coverage"] == 1
    run("lab withdraw 1 --reason x")
    assert run("lab list --state withdrawn --json")["items"][0]["value"] == 12
    assert "matched" in run("lab restore 1 --reason x")

    small_plant.checked_run(100, 6, like=reads_high, instrument_id="line-1")
    assert " * " in run("quality performance moisture --since 2026-03-01")
    assert "Lab \\ predicted" in run("quality performance grain")
    assert "in_control" in run("quality drift moisture --instrument-id line-1")
    run("quality monitor moisture --check-sample 1 --standard-error moisture=0.2 --reason x")
    assert "action at ±0.6" in run("quality check-samples moisture")
    assert "No baseline yet" in run("quality check-samples moisture")
    assert "held to 12" in run(
        "quality monitor moisture --check-sample 1 --value moisture=12 --reason x"
    )
    with pytest.raises(InvalidInputError, match="certified values"):
        run("quality monitor moisture --check-sample 1 --since 2026-06-01 --reason x")
    run("quality monitor moisture --check-sample 1 --since 2026-06-01 --no-values --reason x")


def test_corrections_and_versions(run, tmp_path):
    (tmp_path / "a.csv").write_text(table(scan, 1))
    (tmp_path / "b.csv").write_text(table(second_instrument, 2))
    printed = run("corrections transfer moisture b --reference a --files a.csv b.csv --reason x")
    assert "transfer to a, 15 samples" in printed
    run("corrections register moisture c --reason x")
    run("corrections withdraw moisture b --reason x")
    listed = run("corrections list moisture --json")["items"]
    assert [each["instrument_id"] for each in listed] == ["a", "c"]
    assert "serving" in run("models list moisture")
