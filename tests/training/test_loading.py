import numpy as np
import pytest

from app.errors import InvalidInputError
from tests.training.tables import AXIS, fat_table, spectra, write_table
from training.data.loading import load_dataset, load_with_test
from training.data.table_layout import Layout
from training.tasks import TASKS


@pytest.fixture
def column(tmp_path):
    def load(cells, **layout):
        table = write_table(tmp_path / "t.csv", spectra(range(len(cells))), {"lab": cells})
        data, notes = load_dataset(table, targets=["lab"], **layout)
        return data.target, " ".join(notes)

    return load


def test_blank_and_missing_lab_values_are_left_out_and_counted(column):
    target, notes = column(["1.5", "", "NA", "n/a", "-", "2.5"])
    assert target.values.tolist() == [1.5, 2.5]
    assert "Left out 4 scans that have no reference value" in notes


@pytest.mark.parametrize("odd", ["1O.5", "inf", "1e99", "3-4"])
def test_one_odd_cell_never_turns_numbers_into_classes(column, odd):
    with pytest.raises(InvalidInputError, match=r"holds numbers, but 't\.csv scan 3' has"):
        column(["1.5", "2.5", odd, "4.5"])


def test_a_column_mostly_below_the_detection_limit_is_still_numbers(column):
    target, notes = column(["<0.1"] * 3 + ["n.d."] * 3 + ["0.2", "0.3%"])
    assert target.values.tolist() == [0.2, 0.3]
    assert "'<0.1', 'n.d.' is no measured value, and was taken as blank for 't.csv scan 1'" in notes


def test_small_codes_are_classes_unless_a_unit_or_kind_says_otherwise(column):
    codes = ["1", "2.0", "3", "1", "2", "3"]
    target, notes = column(codes)
    assert (target.classes, target.labels.tolist()) == (("1", "2", "3"), [0, 1, 2, 0, 1, 2])
    assert "--kind 'lab=number'" in notes
    assert column(codes, kinds={"Lab": "number"})[0].values.tolist() == [1, 2, 3] * 2
    assert not column(codes, units={"lab": "%"})[0].classes
    assert not column(["10", "20", "30"] * 2)[0].classes
    assert column(["101", "205"] * 2, kinds={"lab": "class"})[0].classes == ("101", "205")


def test_spellings_of_a_class_are_merged_under_the_commonest(column):
    target, notes = column(["Sweet potato", "sweet  POTATO ", "Sweet potato", "None", "None"])
    assert target.classes == ("None", "Sweet potato")
    assert target.labels.tolist() == [1, 1, 1, 0, 0]
    assert "taken as one class" in notes


def test_a_column_is_found_in_any_case_and_gives_its_unit(tmp_path):
    table = fat_table(tmp_path / "t.csv", name="Total Sugar (g/kg)")
    target = load_dataset(table, targets=["total_sugar"])[0].target
    assert (target.name, target.unit) == ("total_sugar", "g/kg")


def test_an_unknown_column_gets_a_suggestion(tmp_path):
    table = fat_table(tmp_path / "t.csv", name="moisture")
    with pytest.raises(InvalidInputError, match=r"no column 'moistre'.*Did you mean 'moisture'"):
        load_dataset(table, targets=["moistre"])


def test_the_axis_unit_follows_the_range_and_the_scale_is_never_guessed(tmp_path):
    axis = np.linspace(10000, 4000, len(AXIS))
    table = write_table(tmp_path / "t.csv", 100 * spectra([1, 2]), {"lab": [1.5, 2.5]}, axis)
    data, notes = load_dataset(table, targets=["lab"])
    assert (data.axis_unit, data.quantity) == ("cm-1", "unspecified")
    assert "taken as 4000-10000 cm-1" in notes[0]
    assert load_dataset(table, targets=["lab"], axis_unit="nm")[0].axis_unit == "nm"


def test_files_on_other_axes_and_quantities_are_brought_together(tmp_path):
    scans = spectra([1, 2, 3])
    write_table(tmp_path / "a.csv", scans[:2], {"lab": [1.5, 2.5], "quantity": ["absorbance"] * 2})
    other = {"Lab": [3.5], "quantity": ["reflectance"]}
    write_table(tmp_path / "b.csv", 10 ** -scans[2:, :1:-1], other, 1e7 / AXIS[:1:-1])
    data, _ = load_dataset(tmp_path, targets=["lab"], usual_quantity="reflectance")
    assert (data.quantity, data.target.values.tolist()) == ("absorbance", [1.5, 2.5, 3.5])
    np.testing.assert_allclose(data.axis, AXIS[2:])
    np.testing.assert_allclose(data.spectra, scans[:, 2:], atol=1e-5)


def test_a_blank_covariate_is_named(tmp_path):
    table = fat_table(tmp_path / "t.csv", 3, sample_id="abc", heat=[20, "", 22])
    with pytest.raises(InvalidInputError, match="'heat' is blank for 'b'"):
        load_dataset(table, targets=["fat"], covariates=["heat"])


@pytest.mark.parametrize(
    ("header", "targets"), [("grade", ()), ("Wool %", ()), ("wool_percent", ["wool_percent"])]
)
def test_wool_percentages_are_graded(tmp_path, header, targets):
    shares = [5, 29.9, 30, 59.9, 60, 100]
    table = write_table(tmp_path / "t.csv", spectra(shares), {header: shares})
    target = load_with_test(table, TASKS["wool"].complete(Layout(targets)))[0].target
    assert target.name == "grade"
    grades = [target.classes[label] for label in target.labels]
    assert grades == ["low", "low", "medium", "medium", "high", "high"]


def test_wool_fractions_are_refused_instead_of_all_being_low(tmp_path):
    table = write_table(tmp_path / "t.csv", spectra([1, 2]), {"wool": [0.2, 0.8]})
    with pytest.raises(InvalidInputError, match="from 0 to 100"):
        load_with_test(table, TASKS["wool"].complete(Layout()))


def test_test_classes_take_the_training_numbers(tmp_path):
    train = write_table(tmp_path / "a.csv", spectra([1, 2, 3]), {"lab": ["oats", "rye", "wheat"]})
    test = write_table(tmp_path / "b.csv", spectra([1, 2], seed=1), {"lab": ["Wheat", "corn"]})
    _, test_data, notes = load_with_test(train, Layout(["lab"]), test=test)
    assert test_data.target.labels.tolist() == [2]
    assert any("no class 'corn'" in note for note in notes)


def test_test_samples_that_are_also_in_training_are_reported(tmp_path):
    def warnings(seed):
        test = fat_table(tmp_path / "b.csv", seed=seed, sample_id=range(30))
        notes = load_with_test(train, Layout(["fat"]), test=test)[2]
        return [note for note in notes if note.startswith("Warning")]

    train = fat_table(tmp_path / "a.csv", sample_id=range(30))
    assert "30 of the 30 test scans" in warnings(0)[0]
    assert not warnings(1)  # The same numbering, but other samples.


def test_a_first_column_of_classes_does_not_name_the_samples(tmp_path):
    table = write_table(tmp_path / "t.csv", spectra(range(8)), {"kind": ["oats", "rye"] * 4})
    assert load_dataset(table, targets=["kind"])[0].groups.tolist() == list(range(8))


def test_only_the_wools_own_percentage_is_graded(tmp_path):
    columns = {"polyester_percent": [90, 10], "wool_micron": [19, 35], "Wool content (%)": [10, 90]}
    table = write_table(tmp_path / "t.csv", spectra([1, 2]), columns)
    grade = load_with_test(table, TASKS["wool"].complete(Layout()))[0].target
    assert [grade.classes[label] for label in grade.labels] == ["low", "high"]
    other = load_with_test(table, TASKS["wool"].complete(Layout(["polyester_percent"])))[0].target
    assert other.values.tolist() == [90, 10]


@pytest.mark.parametrize(
    ("name", "lab", "samples"),
    [
        ("fabric{sample}-{scan}.sam", "{kind}", 12),
        ("{sample}{letter}", "{sample}.5", 12),
        ("s{sample}_rep{scan}", "{sample}.5", 12),
        ("{kind}_{sample}{scan}", "{kind}", 36),
        ("lot{sample}-{scan}", "{sample}.{scan}", 36),
    ],
)
def test_numbered_replicates_stay_together_however_they_differ(tmp_path, name, lab, samples):
    parts = [
        {"sample": sample, "scan": scan, "letter": "abc"[scan], "kind": "xy"[sample % 2]}
        for sample in range(12)
        for scan in range(3)
    ]
    columns = {
        "sample_id": [name.format(**each) for each in parts],
        "lab": [lab.format(**each) for each in parts],
    }
    table = write_table(tmp_path / "t.csv", spectra(np.ones(36)), columns)
    assert len(set(load_dataset(table, targets=["lab"])[0].groups)) == samples


def test_a_test_set_that_is_simulated_or_in_another_unit_is_called_so(tmp_path):
    train = fat_table(tmp_path / "a.csv", name="fat (%)")
    test = fat_table(tmp_path / "b.csv", seed=1, name="fat (g/kg)", origin=["simulated"] * 30)
    notes = " ".join(load_with_test(train, Layout(["fat"]), test=test)[2])
    assert "The test set is simulated" in notes
    assert "fat is in g/kg here, but the model's is in %" in notes


@pytest.mark.parametrize(
    ("lab", "other", "samples", "note"),
    [
        ("{sample}.5", "batch {sample}", 12, "'other' was taken to name samples"),
        ("{kind}", "{sample}.25", 12, "'other' was taken to name samples"),
        ("{kind}", "also {kind}", 36, "No repeat scans"),
        ("{kind}", "operator {scan}", 36, "No repeat scans"),
        ("{kind}", "{supplier}", 36, "looks like the names of 3 samples"),
    ],
)
def test_a_column_of_sample_names_is_used_unasked(tmp_path, lab, other, samples, note):
    parts = [
        {"sample": at, "scan": scan, "kind": "xy"[at % 2], "supplier": "abcb"[at % 4]}
        for at in range(12)
        for scan in range(3)
    ]
    columns = {"lab": lab, "other": other}
    cells = {name: [form.format(**each) for each in parts] for name, form in columns.items()}
    table = write_table(tmp_path / "t.csv", spectra(np.ones(36)), cells)
    data, notes = load_dataset(table, targets=["lab"])
    assert len(set(data.groups)) == samples
    assert note in " ".join(notes)


def test_a_code_for_no_value_is_blank_only_far_from_the_real_values(column):
    assert column([1, 2, 3, 4, 5, 6.5, -999, 9999])[0].values.tolist() == [1, 2, 3, 4, 5, 6.5]
    assert column([100, 200, 300, 400, 500, 600, 999])[0].values[-1] == 999


def test_a_labs_origins_do_not_make_simulated_scans_measured(tmp_path):
    columns = {"sample_id": ["a", "b"], "origin": ["simulated"] * 2}
    table = write_table(tmp_path / "t.csv", spectra([1, 2]), columns)
    (tmp_path / "lab.csv").write_text("sample_id,fat,origin\na,1.5,Yunnan\nb,2.5,Henan\n")
    data, _ = load_dataset(table, references=tmp_path / "lab.csv", targets=["fat"])
    assert data.trained_on == "simulated"


def test_the_labs_own_sample_names_group_scans_that_another_key_joins(tmp_path):
    table = write_table(tmp_path / "t.csv", spectra(range(20)), {"ref": range(100, 120)})
    rows = (f"specimen {scan // 2},{100 + scan},{scan}.5" for scan in range(20))
    (tmp_path / "lab.csv").write_text("\n".join(["SampleID,ref,moisture", *rows]))
    data, _ = load_dataset(table, references=tmp_path / "lab.csv", targets=["moisture"])
    assert data.groups.tolist() == [scan // 2 for scan in range(20)]


def test_several_files_are_one_table_however_each_heads_its_columns(tmp_path):
    first = write_table(tmp_path / "a.csv", spectra([1, 2]), {"fat": [1.5, 2.5], "ash": [7, 8.5]})
    second = write_table(tmp_path / "b.csv", spectra([3], seed=1), {"Fat (%)": [3.5]})
    fat, ash = load_dataset([first, second], targets=["fat", "ash"])[0].targets
    assert (fat.values.tolist(), fat.unit) == ([1.5, 2.5, 3.5], "%")
    np.testing.assert_array_equal(ash.values, [7, 8.5, np.nan])


@pytest.mark.parametrize(
    ("column", "cell", "count"),
    [
        ("Batch", "B{}", 3),
        ("Date", "2026-03-0{} 08:30", 3),
        ("Date", "0{}/04/2026", 3),
        ("Lot", "A", 0),
    ],
)
def test_lots_or_days_are_the_batches(tmp_path, column, cell, count):
    table = fat_table(tmp_path / "t.csv", **{column: [cell.format(1 + n // 10) for n in range(30)]})
    batches = load_dataset(table, targets=["fat"])[0].batches
    assert batches.tolist() == [n // 10 for n in range(30)] if count else batches is None
