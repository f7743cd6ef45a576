import pytest

from tests.support.server import overtone

CHANGES = [
    ["keys", "create", "line-1", "--role", "instrument"],
    ["specification", "set", "tobacco", "--high", "nicotine=3", "--reason", "Contract."],
    ["lab", "import", "lab.csv", "--task", "tobacco"],
]


@pytest.mark.parametrize("command", CHANGES, ids=lambda command: command[0])
def test_a_change_in_another_folder_creates_no_history(command, trained_store, tmp_path):
    (tmp_path / "lab.csv").write_text("sample_id,nicotine\nA,2.1\n")
    refused = overtone(*command, cwd=tmp_path, check=False, store=trained_store)
    assert refused.returncode == 1
    assert "There is no history in" in refused.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["lab.csv"]


@pytest.mark.parametrize("way", ["init", "models", "named"])
def test_a_new_site_can_be_set_up_before_it_first_serves(way, tmp_path):
    if way == "init":
        overtone("init", cwd=tmp_path)
    elif way == "models":
        (tmp_path / "models_store").mkdir()
    named = {"database_url": f"sqlite:///{tmp_path}/overtone.db"} if way == "named" else {}
    overtone(*CHANGES[0], cwd=tmp_path, **named)
    assert "line-1" in overtone("keys", "list", cwd=tmp_path).stdout


def test_a_command_finds_the_site_by_the_environment(trained_store, tmp_path):
    site = {"store": trained_store, "database_url": f"sqlite:///{tmp_path}/site.db"}
    limit = ["--high", "moisture=15", "--reason", "Contract."]
    overtone("specification", "set", "moisture", *limit, cwd=tmp_path, **site)
    assert "15" in overtone("specification", "show", "moisture", cwd=tmp_path, **site).stdout
