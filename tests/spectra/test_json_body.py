import json
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.errors import InvalidInputError, TooLargeError
from app.spectra.readers.json_body import read_json, spectrum_as_json

NUMBERS = st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=8)
ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=4),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["spectra", "values", "axis", "lot", "quantity"]), inner)
    ),
)


@given(values=NUMBERS, axis=NUMBERS, name=st.text(min_size=1))
def test_a_spectrum_is_written_back_as_it_was_read(values, axis, name):
    sent = {"values": values, "axis": axis, "sample_id": name, "quantity": "counts"}
    (spectrum,) = read_json(json.dumps(sent).encode())
    assert spectrum_as_json(spectrum) == sent


@given(ANY_JSON)
def test_any_json_gives_spectra_or_a_short_error(document):
    try:
        assert read_json(json.dumps(document).encode())
    except InvalidInputError as error:
        assert len(str(error)) < 400


def test_a_body_as_windows_saves_it_reads_the_same():
    text = '{\r\n "values": [1, 2.5],\r\n "quantity": "Absorbance", "sample_id": 17, "lot": "批次"}'
    (spectrum,) = read_json(text.encode("utf-8-sig"))
    expected = {"values": [1, 2.5], "quantity": "absorbance", "sample_id": "17", "lot": "批次"}
    assert spectrum_as_json(spectrum) == expected


def test_a_time_is_kept_in_utc():
    (spectrum,) = read_json(b'{"values": [1], "measured_at": "2027-01-02T16:30:00+08:00"}')
    assert spectrum.measured_at.isoformat() == datetime(2027, 1, 2, 8, 30, tzinfo=UTC).isoformat()


def test_too_many_numbers_are_refused_before_they_are_parsed():
    with pytest.raises(TooLargeError):
        read_json(b'{"values": [' + b"1," * 2000, max_values=1000)
