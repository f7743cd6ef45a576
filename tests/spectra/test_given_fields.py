import pytest

from app.errors import InvalidInputError
from app.spectra.alignment import sent_covariate
from app.spectra.given_fields import ConflictRules, described, parse_description
from app.spectra.readers import read_spectra

TABLE = b"id,instrument_id,product,Temperature (C),1100,1102\nS1,N1,Feed,50,0.1,0.2\n"


def given(on_conflict=None, content=TABLE, **fields):
    [scan] = read_spectra(content, "scan.csv")
    return described(scan, parse_description(fields, ["temperature"]), ConflictRules(on_conflict))


@pytest.mark.parametrize("fields", [{"temperature": "30"}, {"product": "Flour"}])
def test_a_contradicted_covariate_or_product_is_refused(fields):
    with pytest.raises(InvalidInputError, match="but the file says") as refusal:
        given(**fields)
    assert refusal.value.code == "given_contradicts_file"


def test_what_agrees_or_adds_is_taken():
    scan = given("refuse", temperature="50.0", product="FEED", lot="L1", stream="belt")
    assert (sent_covariate(scan, "temperature"), scan.lot, scan.stream) == (50, "L1", "belt")


def test_names_replace_the_files_unless_the_caller_wants_to_be_asked():
    assert given(instrument_id="N2").instrument_id == "N2"
    with pytest.raises(InvalidInputError, match="'instrument_id' is given as 'N2'"):
        given("refuse", instrument_id="N2")


@pytest.mark.parametrize(("winner", "expected"), [("given", (30, "S2")), ("file", (50, "S1"))])
def test_the_caller_may_say_which_holds(winner, expected):
    scan = given(winner, temperature="30", sample_id="S2")
    assert (sent_covariate(scan, "temperature"), scan.sample_id) == expected


def test_a_name_taken_from_the_file_name_contradicts_nothing():
    assert given("refuse", b"1100,1102\n0.1,0.2\n", sample_id="S2").sample_id == "S2"
