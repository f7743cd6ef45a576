"""The commands and routes of release 0.1.0's manual still work, on what that release stored."""

import json
import shlex
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from app.cli.main import build_cli
from tests.released import names
from tests.released.frozen import thaw
from tests.support import cubes
from tests.support.calibrations import AXIS, scan

RELEASED = json.loads(Path(__file__).with_name("names-0.1.0.json").read_bytes())
# Each line is a command of that manual, with this site's names, and a part of what it prints.
RUNNING_A_PLANT = """
read new.csv | new-0
read new.csv --json | "spectra"
predict moisture new.csv | new-0
predict oven new.csv --covariate temperature=22.5 | new-0
predict grain dish.hdr --map dish.png | barley
specification show moisture | 14
specification set moisture --high moisture=15.5 --reason "Contract 2027" | 15.5
results sample moisture 样品-1 | pass
results lot moisture failed --certificate failed.html | fail
results replay RECORD | same
lab import new-lab.csv --task moisture | Stored 12
lab list --state ambiguous | twin
lab show AMBIGUOUS | tuesday
lab settle AMBIGUOUS TWIN --reason "Monday's" | Matched
quality performance moisture | moisture
quality chart moisture | moisture
quality drift moisture | line-1
quality check-samples moisture | QC
quality alarms moisture | line-3
quality monitor moisture --check-sample QC --standard-error moisture=0.1 --reason R | 0.1
corrections list moisture --json | "allowances"
corrections transfer moisture line-2 --reference line-1 --lot transfer --reason R | line-2
corrections slope-bias moisture line-3 --reason "New lamp" | lab values
corrections register moisture line-4 --reason R | line-4
corrections withdraw moisture line-5 --all-versions --reason R | line-1
models list | serving
models compare moisture 3 | moisture
models promote moisture 3 --corrections refit --reason "Knows the new lamp" | version 3
models rollback moisture --reason "Not signed off yet" | version 1
webhooks list | mes
webhooks withdraw mes --reason R |
export history --output all.csv |
export history --output all.jsonl |
export training moisture --output table.csv | sample_group
keys create line-2 --role instrument --instrument-id line-2 | Keep this key
keys list | line-2
keys revoke line-2 | revoked
backup today |
restore today --store S --database-url sqlite:///restored.db |
archive 2025.jsonl.gz --before 2099-01-01 --reason Retention | records
"""
TRAINING = """
simulate tobacco --samples 60 --output lab.csv | simulated
simulate tobacco --samples 2 --seed 1 --output fresh.csv | simulated
train lab.csv --task leaf --target nicotine --unit nicotine=% | nicotine
predict leaf fresh.csv | nicotine
evaluate leaf fresh.csv --version 1 --json | nicotine
export training moisture --output table.csv | sample_group
train table.csv --task moisture --group sample_group --recipe pls | version 4
train new.csv --references new-lab.csv --task wheat --target moisture --recipe pls | wheat
train lab.csv --task meat --target nicotine --recipe cnnr --time-budget 5 | meat
compare lab.csv --target nicotine --method pls --method pls-cars --test fresh.csv | pls-cars
select lab.csv --count 10 |
select new.csv --count 3 --task moisture | new-
simulate starch --cube --adulterant potato=0.2 -o starch.hdr | simulated
predict starch starch.hdr --map dish.png | potato
extract starch.hdr --label lotus_root --target starch --from 940 --to 1675 -o regions.csv |
"""


def write_files(folder):
    scans, lab = [f"sample_id,{','.join(map(str, AXIS))}"], ["sample_id,moisture"]
    for row, moisture in enumerate(np.linspace(9, 13, 12)):
        scans.append(f"new-{row},{','.join(map(str, scan(moisture, seed=row)))}")
        lab.append(f"new-{row},{moisture + (-1) ** row * 0.03:.2f}")
    (folder / "new.csv").write_text("\n".join(scans))
    (folder / "new-lab.csv").write_text("\n".join(lab))
    cubes.save(folder / "dish.hdr", cubes.grain_pixels(cubes.grain_labels()))


@pytest.mark.parametrize(
    "lines", [RUNNING_A_PLANT, pytest.param(TRAINING, marks=pytest.mark.long)], ids=["plant", "lab"]
)
def test_the_manuals_commands_work(lines, tmp_path, monkeypatch):
    frozen = thaw(tmp_path)
    write_files(frozen.folder)
    monkeypatch.chdir(frozen.folder)
    records = {each["sample_id"]: each["id"] for each in frozen.facts["records"]}
    values = frozen.facts["answers"]["references?limit=1000"]["items"]
    (ambiguous,) = [str(each["id"]) for each in values if each["state"] == "ambiguous"]
    ids = {"RECORD": records["wet"], "TWIN": records["twin"], "AMBIGUOUS": ambiguous}

    for line in lines.strip().splitlines():
        command, expected = line.split("|")
        arguments = [ids.get(word, word) for word in shlex.split(command)]
        done = CliRunner().invoke(build_cli(arguments[0]), arguments, catch_exceptions=False)
        assert (done.exit_code, expected.strip() in done.output) == (0, True), (line, done.output)
        for written in set(arguments) & {"dish.png", "failed.html", "all.csv", "all.jsonl"}:
            assert Path(written).stat().st_size > 100


def test_no_command_or_option_has_gone():
    assert set(RELEASED["commands"]) - set(names.commands()) == set()


def test_no_route_or_parameter_has_gone(shared_server):
    assert set(RELEASED["routes"]) - set(names.routes(shared_server)) == set()
