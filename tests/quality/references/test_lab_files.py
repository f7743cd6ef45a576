import pytest

from app.errors import InvalidInputError
from app.quality.references.lab_files import read_lab_files
from app.quality.references.lab_input import check_references
from tests.spectra.readers.writers import workbook


def values_in(plant, text, task="moisture"):
    table = read_lab_files(plant, [(text.encode(), "lab.csv")], task=task)
    return [
        (c.sample_id, c.target, c.value) for c in check_references(plant, table.references).values
    ]


@pytest.mark.parametrize(
    "text",
    [
        "sample_id,moisture\n007,12.5\nB,9\n",
        "Lab report\n\nSample;Analyst;Moisture (%)\n007;Li;12,5\n\nB;Li;9\nC;Li;NA\n",
        "task,sample_id,target,value\nMoisture,007,MOISTURE,12.5\nmoisture,B,moisture,9\n",
        "sample_id,moisture\n007,12.5\nB,9\nTotal,21.5\nMean:,10.75\n",
        "样品编号,检测项目,检测结果\n007,moisture,12.5%\nB,moisture,9 %\n",
        "sample_id\tvalue\n007\t12.5\nB\t9\n",
        "Sample ID,Analyte,Result,Unit\n007,Moisture,12.5,%\nB,Moisture,9,%\n",
    ],
)
def test_tables_as_labs_save_them_give_the_same_values(small_plant, text):
    assert values_in(small_plant, text) == [("007", "moisture", 12.5), ("B", "moisture", 9.0)]


def test_classes_take_the_models_spelling_and_unknown_ones_are_kept(small_plant):
    found = values_in(small_plant, "sample_id,Kind\nA,OATS\nB,wheat\n", "grain")
    assert found == [("A", "kind", "oats"), ("B", "kind", "wheat")]


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("sample_id,moisture\nA,12\nB,twelve\n", "row 3: The value of moisture is 'twelve'"),
        ("sample_id,moisture\nA,12\n,13\n", "row 3: The value names no sample"),
        ("sample_id,target,value\nA,moisture,12\nA,fat,3\n", "row 3: .* no target 'fat'"),
        ("sample_id,moisture (g/kg)\nA,120\n", "given in 'g/kg'"),
        (
            "sample_id,moisture,measured_at\nA,12,01/02/2027\n",
            "Row 2, column 'measured_at' .* could be the month",
        ),
        ("task,sample_id,value\noven,A,12\n", "row 2: The task is 'oven'"),
        ("sample_id,fat\nA,3\n", "No column holds lab values"),
        ("sample_id,moisture,Moisture (%)\nA,12,13\n", "both hold moisture"),
    ],
)
def test_a_bad_table_is_refused_with_its_row_and_cause(small_plant, text, says):
    with pytest.raises(InvalidInputError, match=says):
        values_in(small_plant, text)


def test_a_record_implies_the_task_of_its_row(small_plant):
    record = small_plant.scan(12, "A")
    text = f"prediction_id,Moisture\n{record.id},12.5\n"
    assert values_in(small_plant, text, None) == [("A", "moisture", 12.5)]
    with pytest.raises(InvalidInputError, match="row 3: There is no record"):
        values_in(small_plant, text + "nothing,9\n", None)


def test_every_row_of_every_sheet_is_accounted_for(small_plant):
    header = ["Sample", "Batch", "Date", "moisture"]
    monday = [
        header,
        ["A", "L1", "2026/3/2", 12.5],
        ["B", "L1", None, 13.5],
        ["C"],
        ["Mean", None, None, 13],
    ]
    content = workbook(monday, [header, ["D", None, None, 9]], [["Sample", "Shelf"], ["A", 3]])
    table = read_lab_files(small_plant, [(content, "lab.xlsx")], task="moisture")
    first, *others = (each.reference for each in table.references)
    assert (first.lot, first.whole_day, [each.sample_id for each in others]) == (
        "L1",
        True,
        ["B", "D"],
    )
    assert [(each.where, each.cause) for each in table.skipped] == [
        ("'lab.xlsx', sheet 'Sheet 1', row 4", "The row holds no lab value."),
        ("'lab.xlsx', sheet 'Sheet 1', row 5", "The row sums up the rows above it."),
    ]
    assert table.rows == len(table.references) + len(table.skipped)
    assert table.notes == [
        "The sheet 'Sheet 3' was passed over: no column is named after a target."
    ]
