import json

from tests.spectra.readers.writers import nirscan
from tests.support.server import overtone


def test_json_holds_only_what_the_file_states(tmp_path):
    (tmp_path / "小麦.csv").write_bytes(nirscan())
    assert json.loads(overtone("read", tmp_path / "小麦.csv", "--json").stdout) == {
        "spectra": [
            {
                "values": [0.2, 0.3, 0.4],
                "axis": [901.5, 905.4, 909.3],
                "axis_unit": "nm",
                "quantity": "absorbance",
                "sample_id": "小麦",
                "instrument_id": "6100014",
            }
        ]
    }


def test_the_summary_shows_names_as_text(tmp_path):
    (tmp_path / "a.csv").write_text("id,fat\x1b[2J,1100,1102\n[bold]a,1,0.1,0.2\nb,2,0.3,0.4\n")
    output = overtone("read", tmp_path / "a.csv").stdout
    assert "[bold]a" in output
    assert "1100 to 1102 (unit not stated)" in output
    assert output.endswith("2 spectra.\nColumns: id, fat\ufffd[2J\n")


def test_a_damaged_file_prints_no_part_of_a_result(tmp_path):
    (tmp_path / "a.csv").write_text("id,1100,1102\na,0.1,0.2\nb,0.3\n")
    done = overtone("read", tmp_path / "a.csv", "--json", check=False)
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr.startswith("Error: 'a.csv': Row 3")
