import re
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pytest

from app.models.manifest import REPORT_FILE
from tests.training.trust.mixtures import AXIS, mixtures
from training.data.dataset import Target
from training.recipe import Fit
from training.report import figures
from training.report.importance import band_importance
from training.train import build_calibration, train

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


def test_a_report_states_the_errors_the_verdict_and_a_mistyped_lab_value():
    data, test = mixtures(60, seed=1), mixtures(30, seed=2)
    data.target.values[17] += 5
    calibration = train(data, "pls", test=test, notes=["Two rows were blank."])
    page = Page(calibration.files[REPORT_FILE])
    fit = calibration.fits["fat"]
    for name, errors in {
        "Held out (RMSECV)": fit.held_out - data.target.values,
        "Test set (RMSEP)": fit.predict(test.spectra, test.covariates) - test.target.values,
    }.items():
        stated = [float(cell) for cell in page.row(name)[:3]]
        assert stated == pytest.approx(
            [len(errors), np.sqrt(np.mean(errors**2)), errors.mean()], 1e-3
        )
    assert page.row("") == [
        "Scans",
        "RMSE",
        "Bias",
        "SEP",
        "Slope",
        "R²",
        "RPD",
        "Coverage",
        "95% interval (±)",
    ]
    assert float(page.row("sample-17")[0]) == pytest.approx(data.target.values[17], 1e-3)
    for words in (calibration.manifest.fitness, "Two rows were blank.", "What was tried"):
        assert words in page.text
    assert "simulated" not in re.sub(r"\.simulated", "", page.text)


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
    html = train(data, "pls", notes=[HOSTILE]).files[REPORT_FILE].decode()
    page = Page(html)
    assert not page.tags & {"script", "link", "img", "a", "iframe"}
    assert not page.attributes & {"src", "href", "style"}
    assert "url(" not in html
    assert f"Predicted ({HOSTILE})" in page.text
    assert "Trained on simulated spectra" in page.text


def test_a_report_of_many_targets_and_scans_stays_small():
    data = mixtures(3000, seed=1)
    lab = data.target.values
    fit = Fit(
        lambda spectra, _: spectra[:, 12] * 50,
        "One band",
        held_out=lab + np.random.default_rng(0).standard_t(2, len(lab)),
        removed=dict.fromkeys(range(300), "Its spectrum is an outlier."),
        bands=np.arange(0, 141, 4),
        curves={"training loss": np.geomspace(9, 0.01, 2000), "validation loss": np.ones(2000)},
        tried=[{"model": f"ridge {step}", "RMSECV": 1 / step} for step in range(1, 500)],
    )
    data = replace(data, targets=tuple(replace(data.target, name=f"y{n}") for n in range(13)))
    fits = {target.name: fit for target in data.targets}
    assert len(build_calibration(data, fits, recipe="band").files[REPORT_FILE]) < 300_000


def test_the_bands_that_matter_are_those_that_the_model_reads():
    centres, importance = band_importance(lambda x, _: x[:, 58] - x[:, 0], mixtures(50, seed=1))
    assert abs(centres[importance.argmax()] - AXIS[58]) < 15
    assert not importance[centres > 1350].any()


def test_thinning_a_chart_keeps_its_outliers():
    lab = np.linspace(0, 1, 5000)
    predicted = lab + np.random.default_rng(0).normal(0, 0.01, 5000)
    predicted[[1234, 7]] = 9, np.nan
    _, shown = figures.thinned(lab, predicted, 100)
    assert (len(shown), shown.max()) == (100, 9)
