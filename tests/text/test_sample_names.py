import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.text.names import name_key
from app.text.sample_names import key_prefixes, lab_keys, loosest_key, scans_meant


@pytest.mark.parametrize(
    ("lab", "scans", "meant"),
    [
        ("lot1", ["LOT1-1.sam", "LOT1-2.sam", "LOT11-1.sam"], [["LOT1-1.sam", "LOT1-2.sam"]]),
        ("LOT1-2", ["LOT1-1.sam", "LOT1-2.sam"], [["LOT1-2.sam"]]),
        ("S1", ["S1", "S1-2"], [["S1"]]),
        ("123", ["00123", "1230"], [["00123"]]),
        ("123", ["00123", "123"], [["123"]]),
        ("123", ["00123", "0123"], [["00123"], ["0123"]]),
        ("00123", ["123_1", "123_2"], [["123_1", "123_2"]]),
        ("Wheat", ["Wheat A", "Wheats"], []),
    ],
)
def test_the_surest_rule_that_fits_decides(lab, scans, meant):
    assert scans_meant(lab, scans) == meant


@given(st.text("01aA-_ .", min_size=1, max_size=6))
def test_both_directions_of_the_rule_agree(scan):
    for lab in filter(None, lab_keys(scan)):
        assert scans_meant(lab, [scan]) == [[scan]]
        assert name_key(scan).startswith(tuple(key_prefixes(lab)))
        assert loosest_key(lab) in lab_keys(scan)
