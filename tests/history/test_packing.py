import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import func, select

from app.history.packing import pack_values, unpack_values
from app.history.records import records_by_id
from app.history.tables.records import axes
from app.history.writing import Entry, write_entries
from tests.support.entries import entry

VALUES = np.random.default_rng(0).uniform(-0.2, 1.9, 700)


@pytest.mark.parametrize(
    ("values", "size"),
    [
        (VALUES.round(6), 4),
        ((100 * VALUES).round(3), 4),
        ((30_000 * VALUES).round(), 4),
        (VALUES.astype("f4").astype("f8"), 4),
        (VALUES, 8),
    ],
)
def test_values_as_instruments_give_them_take_four_bytes(values, size):
    (packing, packed), _ = pack_values([values, VALUES.round(2)])
    assert len(packed) == size * len(values)
    assert unpack_values(packed, 8, packing).tobytes() == values.tobytes()


@given(st.floats(), st.integers(0, 699), st.integers(-9, 12), st.integers(0, 14))
def test_any_values_come_back_bit_for_bit(odd_one, place, scale, decimals):
    values = (VALUES * 10.0**scale).round(decimals)
    values[place] = odd_one
    (packing, packed), _ = pack_values([values, VALUES.round(2)])
    assert unpack_values(bytes(packed), 8, packing).tobytes() == values.tobytes()


def test_an_axis_is_stored_once_even_if_its_first_commit_failed(database):
    def fail(connection):
        raise ValueError

    axis = np.linspace(900, 1700, 700)
    write_entries(database, [Entry(entry(values=VALUES, axis=axis).rows, b"", also=fail)])
    sent = [axis, axis.copy(), axis + 1]
    ids = [write_entries(database, [entry(values=VALUES, axis=each)])[0].decode() for each in sent]
    with database.read() as connection:
        records = records_by_id(connection, ids)
        assert connection.scalar(select(func.count()).select_from(axes)) == 2
    assert np.array_equal([records[each].spectrum.axis for each in ids], sent)
