import numpy as np
import onnx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.errors import BrokenModelError
from app.models.graph import Graph
from tests.support import mixtures
from tests.support.calibrations import dataset
from training.export import export, run_graph
from training.train import train


@pytest.mark.parametrize("task", ["moisture", "oven", "grain"])
def test_the_graph_is_standard_and_says_nothing_of_this_machine(task):
    data = dataset(task, 30)
    model = onnx.load_from_string(train(data, "pls").files["model.onnx"])
    onnx.checker.check_model(model, full_check=True)
    assert {node.domain for node in model.graph.node} == {""}
    inputs = [each.name for each in model.graph.input]
    assert inputs == ["spectra", "covariates"][: 1 + len(data.covariate_names)]
    assert data.target.name in [each.name for each in model.graph.output]
    names = [node.name for node in model.graph.node]
    assert all(names)
    assert len(set(names)) == len(names)
    assert not any(part.doc_string or part.metadata_props for part in [model, *model.graph.node])


@pytest.mark.parametrize(
    ("predict", "fault"),
    [
        (lambda x: np.exp(x[:, 30] * 500), "not finite"),
        (lambda x: x[:, 30] + isinstance(x, np.ndarray), "at batch 256: they differ"),
        (lambda x: 100 * (x[:, 30] - x[:, 30].mean()), "at batch 1: they differ"),
    ],
)
def test_export_fails_where_the_graph_disagrees(predict, fault):
    with pytest.raises(BrokenModelError, match=fault):
        export(lambda spectra, _: {"moisture": predict(spectra)}, dataset("moisture", 30))


def test_what_float32_would_lose_is_computed_in_float64():
    data = dataset("moisture", 30)
    _, graph = export(lambda spectra, _: {"moisture": (spectra[:, 45] + 1e7) - 1e7}, data)
    np.testing.assert_allclose(run_graph(graph, data)["moisture"], data.spectra[:, 45], atol=1e-6)


@settings(max_examples=25, derandomize=True, deadline=None)
@given(
    samples=st.sampled_from([8, 13, 40]),
    points=st.sampled_from([5, 12, 100, 700, 3000]),
    offset=st.sampled_from([0, 3, 100, -2]),
    scale=st.sampled_from([1e-3, 1, 100, 65_000]),
    noise=st.sampled_from([0, 1e-7, 1e-5, 1e-3]),
    recipe=st.sampled_from(["pls", "auto"]),
    classes=st.sampled_from([0, 0, 2]),
    seed=st.integers(0, 1000),
)
def test_every_table_that_can_be_trained_on_exports(
    samples, points, offset, scale, noise, recipe, classes, seed
):
    random = np.random.default_rng(seed)
    amounts = random.uniform(0, 1, (samples, 4))
    bands = np.exp(-0.5 * ((np.linspace(0, 1, points) - np.c_[[0.1, 0.4, 0.6, 0.9]]) / 0.1) ** 2)
    spectra = offset + (0.1 + 0.02 * amounts) @ bands + random.normal(0, noise, (samples, points))
    values = amounts[:, 0] > np.median(amounts[:, 0]) if classes else 10 + amounts[:, 0]
    data = mixtures.dataset(scale * spectra, values, classes=classes)
    calibration = train(data, recipe)
    predicted = run_graph(Graph(calibration.files["model.onnx"]), data)["y"]
    if classes:
        assert np.isfinite(predicted).all()
    else:
        expected = calibration.fits["y"].predict(data.as_served().spectra, data.covariates)
        np.testing.assert_allclose(predicted, expected, atol=1e-3)
