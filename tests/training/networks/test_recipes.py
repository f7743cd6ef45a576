from dataclasses import replace

import numpy as np
import pytest

from app.models.graph import Graph
from app.models.manifest import MODEL_FILE
from tests.training.networks.samples import RECIPES, brief, dataset
from training.evaluation.figures_of_merit import target_metrics
from training.export import run_graph
from training.graph.tracing import trace
from training.recipe import Run
from training.recipes import find_recipe
from training.train import train

UNVALIDATED = Run(validate=False)


def fit(name, data, steps, run=UNVALIDATED, **changes):
    return find_recipe(name).fit(data, brief(name, steps, **changes), run)


def predictions(fitted, data):
    return fitted.predict(data.spectra, data.covariates)


@pytest.mark.parametrize("name", RECIPES)
def test_the_exported_graph_predicts_new_samples_as_the_trained_network_does(name):
    kind = {"classes": 3} if name in ("attention-unet", "camm-cnn", "kpca-cnn") else {}
    data = dataset(60, temperature=True, **kind)
    new = dataset(30, temperature=True, seed=1, **kind)
    calibration = train(data, name, options=brief(name, 80, learning_rate=3e-3))

    serialized = calibration.files[MODEL_FILE]
    served = run_graph(Graph(serialized), new)["y"]
    trained = predictions(calibration.fits["y"], new)
    if kind:  # The graph also recalibrates the probabilities.
        np.testing.assert_array_equal(served.argmax(axis=1), trained.argmax(axis=1))
    else:
        np.testing.assert_allclose(served, trained, atol=2e-3)
    figures = target_metrics(new.target, served)
    assert figures["accuracy" if kind else "r2"] > 0.9
    for leak in (b"training/", b"torch", b"stack_trace"):
        assert leak not in serialized


@pytest.mark.parametrize("name", RECIPES)
@pytest.mark.parametrize(("points", "classes"), [(4, 0), (7, 2), (4001, 0)])
def test_any_axis_length_and_the_fewest_samples_will_do(name, points, classes):
    data = dataset(8, points, classes=classes)
    fitted = fit(name, data, 2, Run())

    assert fitted.held_out.shape == ((8, classes) if classes else (8,))
    assert np.isfinite(fitted.held_out).all()
    assert np.isfinite(predictions(fitted, data)).all()


@pytest.mark.parametrize("name", RECIPES[:-1])
def test_the_published_settings_train_and_hold_samples_out(name):
    data = dataset(24, classes=0 if name in ("cnnr", "vtarnet") else 2)
    fitted = fit(name, data, 4, Run(), published=True)

    held = np.isfinite(fitted.held_out).reshape(len(data), -1).all(axis=1).sum()
    assert held == {"attention-unet": 24, "cnnr": 6}.get(name, 5)


@pytest.mark.parametrize("name", RECIPES)
def test_every_recipe_reads_its_covariates(name):
    data = dataset(temperature=True)
    fitted = fit(name, data, 10)

    warmer = predictions(fitted, replace(data, covariates=data.covariates + 5))
    assert np.abs(warmer - predictions(fitted, data)).max() > 1e-4


@pytest.mark.parametrize(
    ("name", "changes", "called"),
    [
        ("attention-unet", {"nested": False, "attention": False}, "U-Net of"),
        ("attention-unet", {"nested": False}, "Attention U-Net of"),
        ("attention-unet", {"attention": False}, "U-Net++ of"),
        ("vtarnet", {"attention": False}, "VTRNet of"),
        ("kpca-cnn", {"compression": "spa"}, "SPA bands"),
        ("kpca-cnn", {"compression": "pca"}, "on principal components"),
        ("camm-cnn", {"bands": 3}, "on 3 bands"),
    ],
)
def test_an_ablation_is_another_model_and_says_so(name, changes, called):
    data, size = dataset(), {"levels": 3} if name == "attention-unet" else {}
    whole, ablated = fit(name, data, 3, **size), fit(name, data, 3, **size, **changes)

    assert called in ablated.summary
    assert not np.array_equal(predictions(whole, data), predictions(ablated, data))


def test_camm_cnn_reads_its_bands_and_nothing_else():
    data = dataset(classes=2)
    fitted = fit("camm-cnn", data, 10, bands=6, snv=(True,))

    blanked = np.full_like(data.spectra, np.nan)
    blanked[:, fitted.bands] = data.spectra[:, fitted.bands]
    assert len(fitted.bands) == 6
    np.testing.assert_array_equal(
        predictions(fitted, replace(data, spectra=blanked)), predictions(fitted, data)
    )


@pytest.mark.parametrize("name", ["attention-unet", "camm-cnn"])
def test_an_outlier_is_listed_and_left_out_of_the_fit(name):
    data = dataset(80, classes=2)
    data.spectra[17, 10:40] += 0.5
    fitted = fit(name, data, 3)

    assert 17 in fitted.removed
    clean = data.take(np.setdiff1d(np.arange(len(data)), list(fitted.removed)))
    unscreened = fit(name, clean, 3, screen=False)
    np.testing.assert_array_equal(predictions(fitted, data), predictions(unscreened, data))


def test_the_seed_alone_decides_the_model():
    data = dataset()
    first, again, other = (
        predictions(fit("vtarnet", data, 5, Run(seed, validate=False)), data) for seed in (3, 3, 4)
    )

    np.testing.assert_array_equal(first, again)
    assert not np.array_equal(first, other)


def test_cnnr_does_not_saturate_at_the_published_rate():
    data = dataset(30, 128)
    fitted = fit("cnnr", data, 300, published=True, runs=1, band="whole")

    assert fitted.curves["training loss"][-1] < 0.15  # A saturated output would give about 1/3.


def test_the_published_gamma_keeps_its_digits_on_faint_derivatives():
    data = dataset(60, 400, classes=2)
    data = replace(data, spectra=data.spectra / 10)
    features = fit("kpca-cnn", data, 1, published=True).predict.inputs.features
    model = trace(lambda spectra, covariates: {"scores": features(spectra)}, 400)

    served = run_graph(Graph(model.SerializeToString()), data)["scores"]
    np.testing.assert_allclose(served, features(data.spectra), atol=2e-3)
