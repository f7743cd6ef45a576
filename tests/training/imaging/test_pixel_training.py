from dataclasses import replace

import numpy as np
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from app.errors import BrokenModelError
from app.models.store import ModelStore
from tests.support.calibrations import AXIS, dataset
from training.imaging.pixel_bands import BANDS, choose_bands
from training.imaging.pixel_model import PixelModel
from training.imaging.pixel_training import train_pixel_graph
from training.preprocessing.scatter import snv
from training.recipe import Fit

GRAIN = dataset("grain")
PERFECT = {"kind": Fit(None, "", held_out=np.eye(3)[GRAIN.target.labels])}


def test_the_bands_gather_where_the_classes_differ():
    random, labels = np.random.default_rng(0), np.arange(200) % 2
    spectra = np.sin(np.arange(400) / 50) + random.normal(0, 1e-3, (200, 400))
    spectra[labels == 1, 301:309] += 0.01
    bands = choose_bands(spectra, labels, np.arange(400.0), noise=0.01)
    assert len(set(bands)) == BANDS
    assert set(range(301, 309)) <= set(bands)


@pytest.mark.parametrize("noise", [0.03, 0.08])
def test_one_model_matches_a_discriminant_trained_for_each_noise(noise):
    random, rows = np.random.default_rng(0), np.arange(9000) % len(GRAIN)
    labels = GRAIN.target.labels[rows]
    fitted, pixels = GRAIN.spectra[rows] + random.normal(0, noise, (2, len(rows), len(AXIS)))
    reference = LinearDiscriminantAnalysis().fit(snv(fitted), labels).score(snv(pixels), labels)
    model = PixelModel.fit(GRAIN.spectra, GRAIN.target.labels, AXIS, None)
    probabilities, distances = model(pixels, np.full((len(rows), 1), noise))
    assert np.mean(probabilities.argmax(axis=1) == labels) > reference - 0.01
    assert probabilities.max(axis=1).mean() == pytest.approx(reference, abs=0.02)
    assert 0.7 < np.median(distances) < 1.4


def test_a_mixed_pixel_is_known_and_goes_to_its_larger_part():
    model = PixelModel.fit(GRAIN.spectra, GRAIN.target.labels, AXIS, pure=0)
    parts = np.array([[0.1], [0.3], [0.7], [0.9]])
    pixels = (1 - parts) * GRAIN.spectra[0] + parts * GRAIN.spectra[2]
    probabilities, distances = model(pixels, np.full((4, 1), 0.003))
    assert probabilities.argmax(axis=1).tolist() == [0, 0, 2, 2]
    assert distances.max() < 3


def test_false_alarms_are_measured_where_a_pure_class_is_named():
    data = replace(GRAIN, targets=(replace(GRAIN.target, pure_class="oats"),))
    manifest, _ = train_pixel_graph(data, PERFECT, seed=0)
    quiet = manifest.levels[1]
    assert quiet.found == pytest.approx([0.75, 1, 0.75], abs=0.03)
    assert quiet.false_alarms[1] == [0, 0, 0]


def test_a_pixel_graph_worse_than_the_main_graph_is_not_kept():
    """The classes differ only in level, which a pixel's shape cannot show."""
    spectra = dataset("moisture").spectra + GRAIN.target.values[:, None]
    assert train_pixel_graph(replace(GRAIN, spectra=spectra), PERFECT, seed=0) is None


def test_a_model_with_an_altered_pixel_graph_does_not_load(store):
    graph = store / "grain" / "1" / "pixel.onnx"
    graph.write_bytes(graph.read_bytes() + b"\0")
    with pytest.raises(BrokenModelError, match=r"pixel\.onnx does not have the SHA-256"):
        ModelStore(store).load("grain")
