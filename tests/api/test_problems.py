import ast
import errno
from pathlib import Path

import app
from app.api.problems import describe
from app.errors import InvalidInputError, OvertoneError
from tests.support.calibrations import body


def test_a_refusal_has_a_code_and_its_parameters_and_is_kept_with_its_names(shared_server):
    scans = [body(sample_id="A"), body(sample_id="B", lot="L" * 300, instrument_id="line-1")]
    problem = shared_server.predict("moisture", {"spectra": scans}).json()
    assert (problem["code"], problem["parameters"]["spectrum"]) == ("text_too_long", 1)
    kept = shared_server.client.get("/api/v1/refusals").json()["items"][0]
    assert (kept["code"], kept["fix"]) == (problem["code"], problem["fix"])
    assert (kept["sample_id"], kept["instrument_id"]) == ("B", "line-1")


def test_braces_in_a_users_text_stay_text():
    error = InvalidInputError("{name!r} is wrong.", code="wrong", name="{0.__class__}")
    placed = error.within("In {file}: {cause}", file="{x}.csv")
    assert (placed.cause, placed.code) == ("In {x}.csv: '{0.__class__}' is wrong.", "wrong")


def test_a_full_disk_is_not_an_unexpected_failure():
    problem = describe(OSError(errno.ENOSPC, "No space left on device", "/secret/path"))
    assert (problem.status, problem.code) == (503, "disk_full")
    assert "secret" not in problem.model_dump_json()


def test_every_error_of_the_service_has_a_code_and_keeps_templates_apart_from_f_strings():
    kinds = {each.__name__ for each in OvertoneError.__subclasses__()} - {"OutdatedRulesError"}
    faults = []
    for path in Path(app.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Call) and ast.unparse(node.func).split(".")[-1] in kinds:
                keywords = {keyword.arg for keyword in node.keywords}
                # A user's braces would be taken for fields.
                mixed = keywords - {"code", "field"} and any(
                    isinstance(each, ast.JoinedStr) for each in node.args
                )
                if mixed or (keywords.isdisjoint({"code", None}) and path.name != "errors.py"):
                    faults.append(f"{path.name}:{node.lineno}")
    assert faults == []
