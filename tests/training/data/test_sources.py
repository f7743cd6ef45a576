import shutil

import pytest

from app.errors import InvalidInputError
from tests.spectra.readers.writers import nirscan, opus, workbook, zipped
from training.data.loading import load_dataset
from training.data.sources import read_labelled_spectra


@pytest.fixture
def joined(tmp_path):
    """Joins tables given as their non-spectral columns, and returns each scan's name and fat."""

    def join(scans, references):
        header, *rows = scans.split()
        lines = [f"{header},1100,1102", *(f"{row},0.1,0.2" for row in rows)]
        (tmp_path / "scans.csv").write_text("\n".join(lines))
        (tmp_path / "lab.csv").write_text("\n".join(references.split()))
        spectra, notes = read_labelled_spectra(tmp_path / "scans.csv", tmp_path / "lab.csv")
        return [(each.sample_id, each.columns.get("fat")) for each in spectra], notes

    return join


@pytest.mark.parametrize(
    ("scans", "references", "expected"),
    [
        ("id a b a", "Sample,fat B,2 A,1", [("a", "1"), ("b", "2"), ("a", "1")]),
        ("id a A", "id,fat A,2 a,1", [("a", "1"), ("A", "2")]),
        ("id a b", "Probe,fat b,2 a,1 a,1.0", [("a", "1"), ("b", "2")]),
        ("id a", "id,fat,ash a,,3 a,1,", [("a", "1")]),
        ("id a-1.sam a-2.sam b_1", "id,fat a,1 b,2", [("a", "1"), ("a", "1"), ("b_1", "2")]),
        ("ref 7 8", "SampleID,ref,fat 8,7,1 7,8,2", [("7", "1"), ("8", "2")]),
        ("id,leaf s1,x s2,x s3,y", "leaf,fat y,2 x,1", [("x", "1"), ("x", "1"), ("s3", "2")]),
        # R numbers the rows of both tables, which are in different orders.
        (",ref 1,x 2,y", ",ref,fat 1,y,2 2,x,1", [("1", "1"), ("2", "2")]),
        # A running number pairs more scans than the names do, and wrongly.
        ("id,No a,1 b,2", "id,No,fat c,2,3 b,1,2", [("a", None), ("b", "2")]),
    ],
)
def test_each_scan_gets_its_own_samples_values(joined, scans, references, expected):
    assert joined(scans, references)[0] == expected


def test_every_unmatched_name_on_either_side_is_reported(joined):
    extra = [f"x{number}" for number in range(30)]
    _, notes = joined("id a b " + " ".join(extra), "id,fat a,1 b,2 c,3 ,4")
    assert notes == [
        "Joined 'lab.csv' to 2 of 32 scans by sample name.",
        f"Scanned, but not in 'lab.csv' (30): {', '.join(map(repr, extra))}.",
        "In 'lab.csv', but not scanned (2): 'c', 'row 5'.",
    ]


def test_the_labs_value_overrules_an_older_one_with_a_note(joined):
    found, notes = joined("id,Fat a,9 b,2", "id,fat a,1 b,2")
    assert found == [("a", "1"), ("b", "2")]
    assert "For 1 scans, 'fat' differs" in notes[-1]


@pytest.mark.parametrize(
    ("references", "message"),
    [
        ("id,fat a,1 b,2 a,3", "two values of 'fat': '1' in row 2 and '3' in row 4"),
        ("id,fat x,1 y,2", r"No name in 'lab.csv' \('x', 'y'\) matches a scan \('a', 'b'\)"),
    ],
)
def test_references_that_cannot_be_joined_are_refused(joined, references, message):
    with pytest.raises(InvalidInputError, match=message):
        joined("id a b", references)


@pytest.fixture
def folder(tmp_path):
    for name in ("wool/a.csv", "wool/b.csv", "silk/c.csv"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(nirscan())
    (tmp_path / "README.txt").write_text("Scanned on line 2.")
    (tmp_path / "wool/._a.csv").write_bytes(b"\0\5\x16\7")
    return tmp_path


@pytest.mark.parametrize("pattern", ["{name}", "{name}.csv", "{folder}/{name}.csv"])
def test_a_folder_is_joined_by_its_file_names(folder, pattern):
    rows = [("wool", "a", 1), ("wool", "b", 2), ("silk", "c", 3)]
    lines = [f"{pattern.format(folder=place, name=name)},{fat}" for place, name, fat in rows]
    (folder / "lab.csv").write_text("\n".join(["file,fat", *lines]))
    spectra, notes = read_labelled_spectra(folder, folder / "lab.csv")
    found = [(each.columns["folder"], each.sample_id, int(each.columns["fat"])) for each in spectra]
    assert found == sorted(rows)
    assert notes[0].startswith("Passed over 'README.txt'")


@pytest.mark.parametrize("content", [b"", nirscan()[:100], nirscan()[:-30]])
def test_a_damaged_scan_in_a_folder_is_not_passed_over(folder, content):
    (folder / "silk/d.csv").write_bytes(content)
    with pytest.raises(InvalidInputError, match=r"silk/d\.csv"):
        read_labelled_spectra(folder)


def test_scans_with_a_default_title_are_named_after_their_files(tmp_path):
    for name in ("a.0", "a.1", "b.0"):
        (tmp_path / name).write_bytes(opus(name="Default"))
    assert [each.sample_id for each in read_labelled_spectra(tmp_path)[0]] == ["a", "a", "b"]


def test_an_empty_folder_is_refused(tmp_path):
    with pytest.raises(InvalidInputError, match="holds no spectra"):
        read_labelled_spectra(tmp_path)


@pytest.mark.parametrize(
    ("place", "scans", "references", "count", "name", "target", "value"),
    [
        ("sugarcane", "Micronir1700rep1.CSV", "References.csv", 60, "101", "TS", "48.40"),
        ("wood-aspen-poplar", "PHAZIRspectra.csv", "refData.csv", 54, "22", "MC", "75.8"),
        ("wood-paulownia", "spectra.csv", "prop.csv", 106, "Aga3", "mc", "73.11960543"),
    ],
)
def test_public_sets_join_as_published(
    public_data, place, scans, references, count, name, target, value
):
    place = public_data / place
    spectra, [note] = read_labelled_spectra(place / scans, place / references)
    assert f"to {count} of {count} scans" in note
    assert [each.columns[target] for each in spectra if each.sample_id == name] == [value]


def test_replicate_files_share_their_sample_names(public_data, tmp_path):
    for file in (public_data / "sugarcane").glob("Micronir1700rep*"):
        shutil.copy(file, tmp_path)
    spectra, _ = read_labelled_spectra(tmp_path, public_data / "sugarcane/References.csv")
    assert (len(spectra), len({each.sample_id for each in spectra})) == (180, 60)


def test_a_folder_for_each_sample_is_joined_by_its_name(tmp_path):
    for sample in ("wheat", "rye"):
        (tmp_path / "scans" / sample).mkdir(parents=True)
        for scan in ("1.csv", "2.csv"):
            (tmp_path / "scans" / sample / scan).write_text("1100,0.1\n1102,0.2\n1104,0.3\n")
    (tmp_path / "lab.csv").write_text("sample,fat\nwheat,1.5\nrye,2.5\n")
    spectra, _ = read_labelled_spectra(tmp_path / "scans", tmp_path / "lab.csv")
    found = [(each.sample_id, each.columns["fat"]) for each in spectra]
    assert found == [("rye", "2.5")] * 2 + [("wheat", "1.5")] * 2


@pytest.mark.parametrize(
    ("scans", "references", "fat"),
    [
        ("id 00123 00124", "id,fat 124,2 123,1", ["1", "2"]),
        ("id 123 124", "id,fat 0124,2 0123,1", ["1", "2"]),
        ("id 0123 123", "id,fat 123,1", [None, "1"]),
        ("id 0123 00123 7", "id,fat 123,1 7,2", [None, None, "2"]),
        ("id S-1 S-2_1 S-2_2", "id,fat S-1,1 S-2,2", ["1", "2", "2"]),
        ("id a a(2) b", "id,fat a,1 b,2", ["1", "1", "2"]),
        ("id a b", "id,fat a,1 b,2 Mean,1.5", ["1", "2"]),
    ],
)
def test_names_are_joined_as_lab_uploads_join_them(joined, scans, references, fat):
    assert [value for _, value in joined(scans, references)[0]] == fat


def test_tables_without_names_are_joined_in_order_only_on_request(tmp_path):
    scans, lab = tmp_path / "x.csv", tmp_path / "y.csv"
    scans.write_text("1100,1102\n0.1,0.2\n0.3,0.4\n0.6,0.5\n")
    lab.write_text("fat\n1.5\nNA\n2.5\n")
    with pytest.raises(InvalidInputError, match="--join-in-order"):
        read_labelled_spectra(scans, lab)
    spectra, _ = read_labelled_spectra(scans, lab, in_order=True)
    assert [each.columns.get("fat") for each in spectra] == ["1.5", None, "2.5"]
    lab.write_text("fat\n1.5\n2.5\n")
    with pytest.raises(InvalidInputError, match=r"3 scans, but .y\.csv. has 2 rows"):
        read_labelled_spectra(scans, lab, in_order=True)


def test_a_zip_is_joined_to_every_sheet_of_a_workbook(tmp_path):
    (tmp_path / "scans.zip").write_bytes(zipped({"a.0": opus(), "b.0": opus()}))
    sheets = [["Sample", "fat"], ["a", 1.5]], [["ID", "Fat"], ["b", 2.5]]
    (tmp_path / "lab.xlsx").write_bytes(workbook(*sheets))
    data, _ = load_dataset(
        tmp_path / "scans.zip", references=tmp_path / "lab.xlsx", targets=["fat"]
    )
    assert (data.sample_ids, data.target.values.tolist()) == (("a", "b"), [1.5, 2.5])
