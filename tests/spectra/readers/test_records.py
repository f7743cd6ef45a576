import pytest

from app.errors import InvalidInputError
from app.spectra.readers import TableRow, read_records


@pytest.mark.parametrize(
    ("text", "first_row"),
    [
        ("sample_id,fat\n007,1.5\nb,NA\n", 2),
        (",fat\r\n007,1.5\r\nb,\r\n", 2),
        ("\ufeffsample_id;fat\n007 ;1,5\nb;\n", 2),
        ("Lab report\nExported,2027-01-02\n\nsample_id,fat\n007,1.5\nb,\n,\n", 5),
    ],
)
def test_records_keep_their_row_numbers_and_filled_cells(text, first_row):
    assert read_records(text.encode()) == [
        TableRow(first_row, {"sample_id": "007", "fat": "1.5"}),
        TableRow(first_row + 1, {"sample_id": "b"}),
    ]


def test_a_space_after_each_comma_is_not_the_separator():
    [record] = read_records(b"cube, left, top\nd.hdr, 10, 20\n")
    assert record.cells == {"cube": "d.hdr", "left": "10", "top": "20"}


def column(*cells, separator):
    rows = [f'a{separator}"{cell}"' for cell in cells]
    content = "\n".join([f"id{separator}x", *rows]).encode()
    return [record.cells["x"] for record in read_records(content)]


@pytest.mark.parametrize(
    ("cells", "separator", "numbers"),
    [
        (["1.234", "2.345"], ",", ["1.234", "2.345"]),
        (["1.234", "2.345"], ";", ["1.234", "2.345"]),
        (["1,234", "2,345"], ";", ["1.234", "2.345"]),
        (["1,234", "0,5"], "\t", ["1.234", "0.5"]),
        (["1,234", "2,345.5"], ",", ["1234", "2345.5"]),
        (["1.234", "2.345,5"], ";", ["1234", "2345.5"]),
        (["1\u00a0234,5", "−2"], ";", ["1234.5", "-2"]),
        (["12,5 %", "<0,1"], ";", ["12.5%", "<0,1"]),
        (["+", "-"], ",", ["+", "-"]),
    ],
)
def test_numbers_are_normalised_by_what_their_column_shows(cells, separator, numbers):
    assert column(*cells, separator=separator) == numbers


@pytest.mark.parametrize(
    ("cells", "separator"),
    [(["1,234", "2,345"], ","), (["1,234", "1.5"], "\t"), (["1.234", "0,5"], ";")],
)
def test_a_number_that_could_be_a_thousand_times_larger_is_refused(cells, separator):
    with pytest.raises(InvalidInputError, match=r"Row 2, column 'x' .* could be 1\.234 or 1234"):
        column(*cells, separator=separator)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sample_id,fat\n", "no rows under"),
        ("a,1.5\nb,2.5\n", "not a row of headers"),
        ("sample_id,fat,ash\na,1,2\nb,1\n", "Row 3 .* has 2 cells"),
        ("sample_id,fat\na,1,5\nb,2,5\n", "Row 2 .* has 3 cells"),
    ],
)
def test_a_broken_table_is_refused(text, message):
    with pytest.raises(InvalidInputError, match=message):
        read_records(text.encode())
