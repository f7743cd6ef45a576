import json
import re
from concurrent.futures import ThreadPoolExecutor
from html import unescape

import numpy as np
import pytest
from sqlalchemy.exc import DBAPIError

from app.errors import UnavailableError
from app.quality.release.certificate import FOLDER, current_certificate, issued_certificate
from app.quality.release.disposition import decide_lot, void_scan
from app.quality.release.lots import summarise_lot
from app.spectra.spectrum import Spectrum
from tests.quality.plant import ANN
from tests.quality.release.steps import archive_all, lot_of, specify
from tests.support.calibrations import scan


def certificate(plant, lot="L", language="en", task="moisture"):
    return current_certificate(plant, "ann", task, lot, language)


def words(page):
    return " ".join(unescape(re.sub("<[^>]+>", " ", page.partition("<body>")[2])).split())


def test_no_certificate_is_issued_while_alarms_cannot_be_brought_up_to_date(plant, monkeypatch):
    def refuse():
        raise UnavailableError("The disk is full.")

    specify(plant)
    plant.measure(Spectrum(scan(12), sample_id="A", lot="L"))
    with monkeypatch.context() as patch, pytest.raises(UnavailableError):
        patch.setattr(plant.database, "write", refuse)
        summarise_lot(plant, "moisture", "L")
    assert "PASS" in words(certificate(plant))


def test_a_certificate_is_kept_as_issued_until_any_change_supersedes_it(plant, tmp_path):
    specify(plant)
    first = plant.scan(12, "A", lot="L")
    page = certificate(plant)
    assert all(text in words(page) for text in ("Number 1 ", "PASS", "10 to 13"))
    plant.scan(15, "A", lot="another")
    specify(plant, limits={"moisture": {"high": 14}})
    archive_all(plant, tmp_path / "old.jsonl.gz")
    assert certificate(plant, "l ") == issued_certificate(plant, 1) == page

    changes = [
        lambda: plant.scan(12, "B", lot="L"),
        lambda: plant.lab_value(12.01, "B"),
        lambda: void_scan(plant, ANN, first.id),
        lambda: decide_lot(plant, ANN, "moisture", "L", "reject"),
    ]
    for number, change in enumerate(changes, 1):
        assert "SUPERSEDED" not in issued_certificate(plant, number)
        change()
        assert "the lot has changed since it was issued" in issued_certificate(plant, number)
        assert f"Number {number + 1} It replaces No. {number}." in words(certificate(plant))
    assert words(issued_certificate(plant, 1)).endswith(f"No. 5 replaces it. {words(page)}")
    last = words(certificate(plant))
    assert all(text in last for text in ("REJECTED", "PASS", "12.01 lab", "Voided scans"))

    with (
        pytest.raises((DBAPIError, UnavailableError), match="append-only"),
        plant.database.write() as connection,
    ):
        connection.exec_driver_sql("UPDATE certificate_pages SET html = ''")


def test_readers_at_the_same_time_get_one_number_a_lot(plant):
    for lot in "AB":
        plant.scan(12, lot=lot)
    with ThreadPoolExecutor(4) as threads:
        pages = set(threads.map(lambda lot: certificate(plant, lot), "AABBAB"))
    assert sorted(re.search(r"Number (\d+)", words(page))[1] for page in pages) == ["1", "2"]


def test_the_counts_agree_with_the_certificate_when_the_specification_came_late(small_plant):
    small_plant.scan(12, "A", lot="L")
    specify(small_plant)
    small_plant.scan(12, "B", lot="L")
    assert lot_of(small_plant, "L").verdicts == {"review": 1, "pass": 1}
    page = words(certificate(small_plant))
    assert "neither passed nor failed: 1 of 2" in page
    assert "No specification was in force when this sample was scanned." in page


def test_names_stay_text_and_a_sample_without_a_value_is_explained(small_plant):
    markup = '"}</style><script>alert(1)</script><!-- notice -->{0}'
    specify(small_plant, "grain", classes={"KIND": ["Oats"]})
    spectra = [
        Spectrum(values, sample_id=f"{markup}{row}", lot=markup, instrument_id=markup)
        for row, values in enumerate([scan(kind="rye"), np.full(71, 0.5)])
    ]
    small_plant.measure(*spectra, task="grain")
    english, chinese = (certificate(small_plant, markup, each, "grain") for each in ("en", "zh"))
    for page in (english, chinese):
        assert ("<script" in page, page.count("</style>"), page.count("<!--")) == (False, 1, 1)
    assert all(text in words(english) for text in (markup, "FAIL", "oats", "rye: 1", "Rejected."))
    assert all(text in words(chinese) for text in ("分析证书", "不合格", "光谱是平的"))


def test_every_word_of_a_certificate_has_its_chinese():
    templates = "".join(path.read_text(encoding="utf-8") for path in FOLDER.glob("*.html"))
    chinese = json.loads((FOLDER / "certificate.zh.json").read_bytes())
    assert set(re.findall(r'\bt\("([^"]+)"', templates)) == set(chinese)
    for english, translation in chinese.items():
        assert set(re.findall("{.*?}", english)) == set(re.findall("{.*?}", translation))
