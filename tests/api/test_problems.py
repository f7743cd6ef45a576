import errno

from app.api.problems import describe
from app.errors import InvalidInputError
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
