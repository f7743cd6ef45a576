import ast
import re
from dataclasses import replace
from html.parser import HTMLParser
from pathlib import Path
from string import Formatter

import numpy as np
import pytest
from scipy import stats

import training
from app.models.manifest import REPORT_FILE, REPORT_FILES
from app.models.store import ModelStore
from tests.training.trust.mixtures import AXIS, mixtures
from training.data.dataset import Target
from training.evaluation.fitness import LabCriteria
from training.recipe import Fit
from training.report import figures
from training.report.importance import band_importance
from training.train import build_calibration, train
from training.wording import WORDING

HOSTILE = '<script src="x">羊毛</script>&amp;'


class Page(HTMLParser):
    """A report's text, tags and attribute names, and its tables' rows."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.rows, self.text, self._cell = set(), set(), [], "", False
        self.feed(html if isinstance(html, str) else html.decode())

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.attributes |= {name for name, _ in attrs}
        if tag == "tr":
            self.rows.append([])
        if tag in ("td", "th"):
            self.rows[-1].append("")
            self._cell = True

    def handle_endtag(self, tag):
        self._cell &= tag not in ("td", "th")

    def handle_data(self, data):
        self.text += data
        if self._cell:
            self.rows[-1][-1] += data

    def row(self, name):
        return next(row[1:] for row in self.rows if row[0] == name)


@pytest.fixture(scope="module")
def audited(tmp_path_factory):
    """Twice-scanned samples with a lab value that is a little off, a biased test set and more."""
    data, test = mixtures(60, seed=1, scans=2), mixtures(30, seed=2)
    data.target.values[34:36] += 1.1
    test.target.values[:] -= 0.2
    calibration = train(
        data,
        "pls",
        test=test,
        notes=["Two rows were blank."],
        criteria=LabCriteria({"fat": 0.5}, {"fat": 0.2}),
        excluded={"sample-99": "The cup was cracked."},
    )
    store = ModelStore(tmp_path_factory.mktemp("audited"))
    for _ in range(2):
        folder = store.folder("meat", calibration.publish(store, "meat"))
    pages = {
        language: Page((folder / name).read_bytes()) for language, name in REPORT_FILES.items()
    }
    return calibration, test, pages


def numbers(cells):
    return [float(cell) for cell in cells]


def test_a_report_says_which_model_it_is_of_and_can_be_signed(audited):
    calibration, _, pages = audited
    page = pages["en"]
    assert (page.row("Task"), page.row("Version")) == (["meat"], ["2"])
    assert page.row("Model SHA-256") == [calibration.manifest.sha256]
    assert page.row("sample-99") == ["A person", "The cup was cracked."]
    assert page.row("Approved by") == ["", "", ""]
    assert ["fat", "RMSECV, by the lab's criterion", "≤ 0.5"] in [row[:3] for row in page.rows]
    for words in (calibration.manifest.fitness, "Two rows were blank.", "(SEL) is 0.2"):
        assert words in page.text
    for chart in ("PC 1 (", "Hotelling's T² / limit", "Q residual / limit"):
        assert chart in page.text
    assert "simulated" not in page.text


def test_a_reports_figures_are_those_of_their_definitions(audited):
    calibration, test, pages = audited
    page, data, fit = pages["en"], calibration.data, calibration.fits["fat"]
    fitted, predicted = (fit.predict(each.spectra, each.covariates) for each in (data, test))
    for name, errors in {
        "Calibration (SEC)": fitted - data.target.values,
        "Held out (RMSECV, SECV)": fit.held_out - data.target.values,
        "Test set (RMSEP, SEP)": predicted - test.target.values,
    }.items():
        expected = [len(errors), np.sqrt(np.mean(errors**2)), errors.mean(), errors.std(ddof=1)]
        assert numbers(page.row(name)[:4]) == pytest.approx(expected, rel=2e-3, abs=1e-6)

    tests = {row[1]: row[2:] for row in page.rows if row[0] == "Test set"}
    line = stats.linregress(predicted, test.target.values)
    slope_p = 2 * stats.t.sf(abs(line.slope - 1) / line.stderr, len(test) - 2)
    assert numbers(tests["Slope"][::2]) == pytest.approx([line.slope, slope_p], abs=2e-3)
    assert (tests["Bias"][-1], tests["SEP against SECV"][-1]) == ("Significant", "Not significant")

    repeatability = float(re.search(r"repeat scans' results is ([\d.]+),", page.text)[1])
    assert repeatability == pytest.approx(np.sqrt(np.mean(np.diff(fitted)[::2] ** 2) / 2), 1e-3)
    lab = data.target.values[::2]
    spread = [60, lab.min(), lab.max(), lab.mean(), lab.std(ddof=1)]
    assert numbers(page.row("Calibration")) == pytest.approx(spread, 1e-3)


def test_a_report_lists_each_samples_residual_and_points_out_a_doubtful_one(audited):
    calibration, _, pages = audited
    rows = [row for row in pages["en"].rows if row[0].startswith("sample-") and len(row) == 5]
    suspects, residuals = rows[: -60 - 30], rows[-60 - 30 :]
    assert [row[0] for row in suspects if row[1] == "Held out"] == ["sample-17"]
    errors = calibration.fits["fat"].held_out - calibration.data.target.values
    stated = numbers(row[-1] for row in residuals[:60])
    assert stated == pytest.approx(errors.reshape(-1, 2).mean(axis=1), rel=1e-3)


def test_the_chinese_report_has_the_same_figures(audited):
    english, chinese = audited[2]["en"], audited[2]["zh"]
    assert chinese.row("校正集（SEC）") == english.row("Calibration (SEC)")
    assert len(chinese.rows) == len(english.rows)
    sentences = [each["en"] for each in WORDING.values() if len(each["en"].split()) > 2]
    assert not [each for each in sentences if each in chinese.text]


def test_every_wording_is_in_every_language_with_the_same_fields():
    for key, languages in WORDING.items():
        assert set(languages) == set(REPORT_FILES), key
        english, chinese = (
            {field for _, field, _, _ in Formatter().parse(languages[each]) if field}
            for each in ("en", "zh")
        )
        assert english == chinese, key
        if re.search("[a-z]{3}", re.sub(r"\{\w+\}", "", languages["en"])):
            assert re.search("[\u4e00-\u9fff]", languages["zh"]), key


def test_the_source_words_no_part_of_the_report_itself():
    """Each key that the source names exists, and no block is given English of its own."""
    for file in Path(training.__file__).parent.rglob("*.py"):
        for call in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            name = getattr(getattr(call, "func", None), "id", None)
            if name in ("Text", "Heading", "Paragraph") and call.args:
                first = call.args[0]
                if isinstance(first, ast.Constant | ast.JoinedStr):
                    assert name == "Text", (file, call.lineno)
                    parts = first.values if isinstance(first, ast.JoinedStr) else [first]
                    key = "".join(x.value if isinstance(x, ast.Constant) else ".+" for x in parts)
                    assert any(re.fullmatch(key, each) for each in WORDING), (file, call.lineno)


def test_a_report_of_classes_counts_confusions_and_finds_a_wrong_label():
    data = mixtures(60, seed=1, classes=("cotton", "nylon", "wool"))
    data.target.values[0] = 2
    page = Page(train(data, "pls").files[REPORT_FILE])
    assert page.row("cotton") == ["19", "0", "0", "1", "0.95"]
    assert page.row("wool")[:3] == ["1", "0", "20"]
    assert page.row("sample-0")[:2] == ["wool", "cotton"]


def test_users_text_stays_text_and_nothing_is_fetched():
    data = mixtures(40, seed=1)
    value = replace(data.target, name=HOSTILE, unit=HOSTILE)
    value.values[3] += 9
    grade = Target("grade", (value.values > 15) * 1.0, (HOSTILE, "rich"))
    data = replace(data, targets=(value, grade), sample_ids=(HOSTILE,) * 40, trained_on="simulated")
    html = (
        train(data, "pls", notes=[HOSTILE], excluded={HOSTILE: HOSTILE}).files[REPORT_FILE].decode()
    )
    page = Page(html)
    assert not page.tags & {"script", "link", "img", "a", "iframe"}
    assert not page.attributes & {"src", "href", "style"}
    assert "url(" not in html
    assert f"Predicted ({HOSTILE})" in page.text
    assert "Trained on simulated spectra" in page.text


def test_a_report_shows_what_a_recipe_did_and_cuts_long_lists_short():
    data = mixtures(100, seed=1)
    fit = Fit(
        lambda spectra, _: spectra[:, 12] * 50,
        "One band",
        held_out=data.target.values + np.random.default_rng(0).normal(size=100),
        removed={7: "Its spectrum is an outlier."},
        bands=np.array([12]),
        curves={"training loss": np.geomspace(9, 0.01, 2000)},
        tried=[{"model": f"ridge {step}", "RMSECV": 1 / step} for step in range(1, 500)],
    )
    page = Page(build_calibration(data, {"fat": fit}, recipe="band").files[REPORT_FILE])
    assert ["sample-7", "Its spectrum is an outlier."] in page.rows
    for words in ("selected: 1060 nm", "log10 of training loss", "And 489 more."):
        assert words in page.text


def test_the_bands_that_matter_are_those_that_the_model_reads():
    centres, importance = band_importance(lambda x, _: x[:, 58] - x[:, 0], mixtures(50, seed=1))
    assert abs(centres[importance.argmax()] - AXIS[58]) < 15
    assert not importance[centres > 1350].any()


def test_a_crowded_chart_keeps_and_names_its_farthest_points():
    lab = np.linspace(0, 1, 5000)
    predicted = lab + np.random.default_rng(0).normal(0, 0.01, 5000)
    predicted[[1234, 7]] = 9, np.nan
    points = figures.Points(lab, predicted, [f"S{n}" for n in range(5000)], abs(predicted - lab))
    svg = figures.agreement({"held_out": points}, None).svg("en")
    assert 400 < svg.count("<title>") <= figures.MOST_DOTS
    assert "<title>S1234</title>" in svg
    assert ">S1234</text>" in svg
