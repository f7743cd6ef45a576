import numpy as np
import onnx
import pytest

from app.errors import BrokenModelError
from tests.support.calibrations import dataset
from training.export import export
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
    assert not any(part.doc_string or part.metadata_props for part in [model, *model.graph.node])


@pytest.mark.parametrize(
    ("predict", "fault"),
    [
        (lambda x: (x[:, 30] + 1e7) - 1e7, "at batch 256: they differ"),  # lost in float32
        (lambda x: x[:, 30] + isinstance(x, np.ndarray), "at batch 256: they differ"),
        (lambda x: 100 * (x[:, 30] - x[:, 30].mean()), "at batch 1: they differ"),
        (lambda x: np.exp(x[:, 30] * 500), "not finite"),
    ],
)
def test_export_fails_where_the_graph_disagrees(predict, fault):
    with pytest.raises(BrokenModelError, match=fault):
        export(lambda spectra, _: {"moisture": predict(spectra)}, dataset("moisture", 30))
