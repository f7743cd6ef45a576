"""`overtone watch` as a process, with what can be tried here of an instrument's Windows PC."""

import json
import resource
import subprocess
import sys
from pathlib import Path

import pytest

from app.cli.commands.watch import watch
from app.errors import InvalidInputError
from tests.integrations.authority import Authority
from tests.integrations.receiver import receiving
from tests.integrations.watching.folder import HEADER, row, table, values
from tests.support.server import OVERTONE, Server, environment, eventually, overtone

ONCE = ("--task=moisture", "--once", "--settle=0")


def test_a_row_of_another_instrument_is_refused_and_the_others_go_on(
    folder, trained_store, tmp_path
):
    (folder.path / "today").mkdir()
    folder.write("today/样品.csv", f"instrument_id,{HEADER}line-9,{row('x')}line-2,{row('a')}")
    folder.write("b.json", json.dumps({"values": values("b"), "sample_id": "b"}))
    folder.write("c.csv.part", table("c"))
    with Server(tmp_path, trained_store) as server:
        key = server.key("instrument", instrument_id="line-2")["Authorization"].split()[1]
        command = ("watch", folder.path, "--url", server.url, *ONCE)
        assert "overtone keys create" in server.run(*command, check=False).stderr
        done = server.run(*command, "--key", key, check=False)
        assert (done.returncode, "today/样品.csv: 1 refused, 1 ok" in done.stdout) == (1, True)
        records = server.records(server.key("viewer"))
    found = sorted((each["sample_id"], each["instrument_id"]) for each in records)
    assert found == [("a", "line-2"), ("b", "line-2")]


def test_a_name_outside_the_code_page_is_reported_and_a_pattern_is_not_expanded(folder):
    folder.write("样品.csv", table("a"))
    folder.write("notes.csv", "No spectrum here.")
    folder.write("other.txt", table("b"))
    # Click expands wildcards itself where os.name says Windows, as it does in its module here.
    as_windows = (
        "import os, types, typer.core; from app.cli.main import main;"
        "typer.core.os = types.SimpleNamespace(**{**vars(os), 'name': 'nt'}); main()"
    )
    options = ("--pattern", "*.csv", "--instrument-id", folder.instrument_id, *ONCE)
    shown = subprocess.check_output(
        [sys.executable, "-c", as_windows, "watch", ".", *options],
        cwd=folder.path,
        env=environment(url=folder.server.url) | {"PYTHONIOENCODING": "cp1252"},
    )
    assert (rb"\u6837\u54c1.csv: 1 ok" in shown, b"notes.csv: refused" in shown) == (True, True)
    assert folder.names() == ["a"]


def test_it_outlasts_a_full_disk_and_a_kill(folder):
    def launch():
        options = ("--task=moisture", "--settle=0", "--instrument-id", folder.instrument_id)
        command = [OVERTONE, "watch", folder.path, "--state", folder.state, *options]
        return subprocess.Popen(
            command, env=environment(url=folder.server.url), stdout=subprocess.PIPE
        )

    names = [f"s{number}" for number in range(30)]
    for name in names[:-2]:
        folder.write(f"{name}.csv", table([name]))
    with launch() as watcher:
        try:
            eventually(lambda: len(folder.names()) == len(names) - 2)
            # A limit on file size, ten bytes past the ledger's end, tears its next line.
            size = (folder.state / "ledger.jsonl").stat().st_size
            resource.prlimit(
                watcher.pid, resource.RLIMIT_FSIZE, (size + 10, resource.RLIM_INFINITY)
            )
            folder.write("late.csv", table(names[-2:-1]))
            next(line for line in watcher.stdout if b"late.csv: waiting" in line)
            resource.prlimit(watcher.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
            eventually(lambda: names[-2] in folder.names())
        finally:
            watcher.kill()
    folder.write("late.csv", row(names[-1]), "a")
    folder.run()
    assert sorted(folder.names()) == sorted(names)


def test_it_trusts_a_plants_own_authority_only_when_given_it(folder, tmp_path):
    authority = Authority(tmp_path)
    folder.write("a.csv", table("a"))
    with receiving(authority.serving()) as service:
        command = ("watch", folder.path, "--url", service.url, *ONCE)
        assert "CERTIFICATE_VERIFY_FAILED" in overtone(*command, check=False).stderr
        assert service.heard == []
        overtone(*command, "--ca-file", authority.der, check=False)
        assert len(service.heard) == 1


@pytest.mark.parametrize(
    "bad",
    [
        {"url": "localhost:8000"},
        {"url": "http://x:y"},
        {"key": "钥"},
        {"lot": "x" * 201},
        {"ca_file": Path(__file__)},
    ],
)
def test_a_bad_option_stops_the_command(folder, bad):
    with pytest.raises(InvalidInputError):
        watch(folder.path, "moisture", **{"once": True, "url": folder.server.url, **bad})
