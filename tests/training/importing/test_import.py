"""Models fitted by scikit-learn and torch on simulated spectra give their own predictions here."""

import pickle
import warnings
from dataclasses import replace

import numpy as np
import onnx
import pytest
from scipy.signal import savgol_filter
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR
from typer.testing import CliRunner

from app.errors import InvalidInputError
from app.models.package import check_files
from app.models.store import ModelStore
from app.prediction.pipeline import predict
from app.spectra.spectrum import Spectrum
from tests.support.calibrations import AXIS, band, dataset
from training.cli.import_model import command
from training.data.dataset import Target
from training.importing.importer import import_model, open_model

FITTED, VALIDATION, FRESH = (dataset("moisture", seed=seed) for seed in (11, 12, 13))


def as_onnx(estimator, path, dtype=np.float32):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        from skl2onnx import to_onnx

        onnx.save(to_onnx(estimator, FITTED.spectra[:1].astype(dtype)), path)
    return path


def served(tmp_path, calibration, spectra):
    store = ModelStore(tmp_path / "store")
    model = store.load("own", store.publish("own", calibration.files))
    return model, predict(model, [Spectrum(each) for each in spectra])


def raw_outputs(model, data):
    return model.run(data.spectra.astype(np.float32), data.covariates)


def table_of(columns, intercept, axis=AXIS, separator=","):
    lines = [["wavelength", *columns], ["intercept", repr(intercept), *[""] * (len(columns) - 1)]]
    lines += [map(repr, row) for row in np.column_stack([axis, *columns.values()]).tolist()]
    return "".join(separator.join(line) + "\n" for line in lines)


def write_validation(path):
    rows = np.column_stack([VALIDATION.target.values, VALIDATION.spectra])
    np.savetxt(
        path, rows, delimiter=",", header=",".join(["moisture", *map(str, AXIS)]), comments=""
    )
    return path


@pytest.mark.parametrize(
    ("estimator", "dtype"),
    [
        (PLSRegression(4), np.float32),
        (PLSRegression(4), np.float64),
        (make_pipeline(StandardScaler(), Ridge(1.0)), np.float32),
        (make_pipeline(PCA(4), StandardScaler(), SVR(C=30)), np.float32),
        (RandomForestRegressor(10, random_state=0), np.float32),
    ],
    ids=["pls", "pls-double", "ridge", "svr", "forest"],
)
def test_a_regressor_gives_scikit_learns_predictions_with_true_intervals(
    estimator, dtype, tmp_path
):
    estimator.fit(FITTED.spectra, FITTED.target.values)
    path = as_onnx(estimator, tmp_path / "model.onnx", dtype)
    calibration = import_model(open_model(path), VALIDATION)
    foreign = FRESH.spectra[0] + 0.1 * band(1600, 15)
    model, (*results, spoilt) = served(tmp_path, calibration, [*FRESH.spectra, foreign])
    expected = estimator.predict(FRESH.spectra.astype(np.float32)).ravel()
    assert raw_outputs(model, FRESH)["moisture"] == pytest.approx(expected, abs=1e-3)
    pairs = zip(results, FRESH.target.values, strict=True)
    assert np.mean([each.predictions["moisture"].covers(lab) for each, lab in pairs]) >= 0.88
    assert (np.mean([each.status == "ok" for each in results]) >= 0.85, spoilt.status) == (
        True,
        "rejected",
    )
    assert b"imported from model.onnx" in calibration.files["report.html"]


def test_several_targets_follow_the_models_columns_and_can_be_added_as_a_package(tmp_path):
    def both(data):
        return replace(data, targets=(data.target, Target("dry", 100 - 2 * data.target.values)))

    values = np.column_stack([target.values for target in both(FITTED).targets])
    ridge = Ridge(1e-3).fit(FITTED.spectra, values)
    foreign = open_model(as_onnx(ridge, tmp_path / "two.onnx"))
    calibration = import_model(foreign, both(VALIDATION))
    outputs = raw_outputs(served(tmp_path, calibration, FRESH.spectra)[0], FRESH)
    found = np.column_stack([outputs["moisture"], outputs["dry"]])
    assert found == pytest.approx(ridge.predict(FRESH.spectra), abs=1e-3)
    check_files(calibration.files)
    with pytest.raises(InvalidInputError, match="gives 2 numbers"):
        import_model(foreign, VALIDATION)


def test_a_classifier_gives_scikit_learns_labels_whatever_the_order_of_the_classes(tmp_path):
    fitted, validation, fresh = (dataset("grain", seed=seed) for seed in (11, 12, 13))
    names = np.array(fitted.target.classes)
    classifier = make_pipeline(StandardScaler(), LogisticRegression())
    classifier.fit(fitted.spectra, names[fitted.target.labels])
    turned = Target("kind", 2 - validation.target.values, tuple(map(str, names[::-1])))
    foreign = open_model(as_onnx(classifier, tmp_path / "kinds.onnx"))
    calibration = import_model(foreign, replace(validation, targets=(turned,)))
    _, results = served(tmp_path, calibration, fresh.spectra)
    assert [r.predictions["kind"].label for r in results] == classifier.predict(
        fresh.spectra
    ).tolist()
    with pytest.raises(InvalidInputError, match="Validate every class"):
        import_model(replace(foreign, classes=["barley", "oats", "wheat"]), validation)


def test_a_torch_network_exported_with_the_defaults_gives_torchs_predictions(tmp_path):
    import torch
    from torch import nn

    torch.manual_seed(0)
    network = nn.Sequential(
        nn.Conv1d(1, 4, 5), nn.Tanh(), nn.Flatten(), nn.Linear(4 * 67, 1)
    ).eval()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        batch = ({0: torch.export.Dim.DYNAMIC},)
        torch.onnx.export(
            network, (torch.zeros(2, 1, 71),), tmp_path / "net.onnx", dynamic_shapes=batch
        )
    calibration = import_model(open_model(tmp_path / "net.onnx"), VALIDATION)
    model, _ = served(tmp_path, calibration, FRESH.spectra)
    expected = network(torch.tensor(FRESH.spectra[:, None], dtype=torch.float32)).detach().ravel()
    assert raw_outputs(model, FRESH)["moisture"] == pytest.approx(expected.numpy(), abs=1e-5)
    assert not model.manifest.fit_for_use  # It was never trained.


def snv(x, ddof=0):
    return (x - x.mean(axis=1, keepdims=True)) / x.std(axis=1, ddof=ddof, keepdims=True)


def msc(x):
    lines = (np.polyfit(FITTED.spectra.mean(axis=0), each, 1) for each in x)
    return np.array([(each - offset) / gain for each, (gain, offset) in zip(x, lines, strict=True)])


@pytest.mark.parametrize(
    ("named", "treat", "points"),
    [
        ("none", lambda x: x, slice(None)),
        ("SNV, savgol(11, 2, 1)", lambda x: savgol_filter(snv(x), 11, 2, 1), slice(60, 5, -1)),
        ("savgol(7,3,0) + snv-sample", lambda x: snv(savgol_filter(x, 7, 3), 1), slice(None)),
        ("msc; autoscale", msc, slice(None)),
    ],
)
def test_coefficients_give_scikit_learns_predictions(named, treat, points, tmp_path):
    x, scaler = treat(FITTED.spectra[:, points]), StandardScaler(with_mean=False, with_std=False)
    columns = {}
    if "autoscale" in named:
        scaler = StandardScaler().fit(x)
        columns = {
            "Mean": scaler.mean_,
            "scale": scaler.scale_,
            "msc_reference": FITTED.spectra.mean(0),
        }
    pipeline = make_pipeline(scaler, Ridge(1e-3 * x.var(axis=0).sum() if not columns else 1.0))
    ridge = pipeline.fit(x, FITTED.target.values)[-1]
    path = tmp_path / "b.csv"
    path.write_text(
        table_of({"coefficient": ridge.coef_, **columns}, float(ridge.intercept_), AXIS[points])
    )
    calibration = import_model(open_model(path, preprocessing=named), VALIDATION)
    model, _ = served(tmp_path, calibration, FRESH.spectra[:, points])
    found = model.run(*model.aligner([Spectrum(each, axis=AXIS) for each in FRESH.spectra]))
    expected = pipeline.predict(treat(FRESH.spectra[:, points]))
    assert found["moisture"] == pytest.approx(expected, abs=1e-3)


def test_the_command_takes_a_table_as_a_spreadsheet_saves_it(tmp_path):
    ridge = Ridge(1e-3).fit(snv(FITTED.spectra), FITTED.target.values)
    table = table_of({"Moisture": ridge.coef_}, float(ridge.intercept_), separator=";")
    path = tmp_path / "b.csv"
    path.write_text(f"Exported model\n\n{table.replace('.', ',')}Preprocessing;SNV\n", "utf-8-sig")
    data, store = write_validation(tmp_path / "validation.csv"), tmp_path / "store"
    words = [path, "--task", "own", "--validate", data, "--store", store]
    said = CliRunner().invoke(command, list(map(str, words)), catch_exceptions=False).output
    model = ModelStore(store).load("own")
    (target,) = model.manifest.targets
    assert ("now serving" in said, model.manifest.options["preprocessing"]) == (True, "snv")
    assert raw_outputs(model, FRESH)[target.name] == pytest.approx(
        ridge.predict(snv(FRESH.spectra)), abs=1e-3
    )


def test_a_tables_columns_may_come_in_any_order_and_with_remarks(tmp_path):
    (tmp_path / "b.csv").write_text("Remarks,fat,nm\nchecked,2,1000\n,3,1002\n,0.5,Intercept\n")
    table = open_model(tmp_path / "b.csv", preprocessing="none").coefficients
    assert (table.axis.tolist(), table.weights["fat"].tolist()) == ([1000, 1002], [2, 3])
    assert table.intercepts == {"fat": 0.5}


ONES = table_of({"moisture": np.ones(71)}, 1.0)


@pytest.mark.parametrize(
    ("name", "content", "named", "cause"),
    [
        ("model.onnx", pickle.dumps(Ridge()), None, "is a pickle"),
        ("model.pt", b"PK\x03\x04", None, "is a pickle"),
        ("model.onnx", b"\x08\x01 not a graph", None, "cannot be imported"),
        ("b.csv", ONES, None, "preprocessing is not named"),
        ("b.csv", ONES + "preprocessing,snv\n", "none", "different preprocessing"),
        ("b.csv", ONES, "snv, detrend", "no preprocessing step 'detrend'"),
        ("b.csv", ONES, "autoscale", "needs a column mean"),
        ("b.csv", ONES.replace("intercept,1.0\n", ""), "none", "with an intercept"),
        ("b.csv", ONES.replace("1010.0,1.0", "1010.0,"), "none", "Row 4 of the coefficients"),
        ("b.csv", ONES.replace("moisture", "fat"), "none", "are for 'fat'"),
        ("b.csv", table_of({"moisture": AXIS}, 1.0, AXIS + 500), "none", "needs 1500"),
        ("b.csv", table_of({"moisture": AXIS, "mean": AXIS}, 1.0), "snv", "no step"),
    ],
    ids=range(12),
)
def test_what_cannot_be_imported_is_refused_with_its_cause(name, content, named, cause, tmp_path):
    path = tmp_path / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    with pytest.raises(InvalidInputError, match=cause):
        import_model(open_model(path, preprocessing=named), VALIDATION)


def test_a_model_of_another_number_of_points_is_refused(tmp_path):
    path = as_onnx(Ridge().fit(FITTED.spectra, FITTED.target.values), tmp_path / "model.onnx")
    fewer = replace(VALIDATION, axis=AXIS[:60], spectra=VALIDATION.spectra[:, :60])
    with pytest.raises(InvalidInputError, match="takes 71 values"):
        import_model(open_model(path), fewer)
