"""Fits the checks and intervals of a foreign model on validation samples, and exports the whole."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from app.errors import InvalidInputError
from app.spectra.axes import plan_resampling
from app.spectra.spectrum import Floats
from app.text.lab_values import class_label
from app.text.names import listing, name_key
from training.calibration import Calibration
from training.data.dataset import Dataset, Target
from training.data.trainability import check_trainable
from training.graph.tracing import trace
from training.importing.coefficients import Coefficients, read_coefficients
from training.importing.foreign_graph import cannot_import, read_onnx
from training.importing.named_steps import named_steps
from training.preprocessing import Step
from training.recipe import Fit, Options, Predictor, Run
from training.train import build_calibration

RECIPE = "imported"
PICKLE_SUFFIXES = (".pkl", ".pickle", ".joblib", ".sav", ".pt", ".pth", ".ckpt")
PICKLE_START, ONNX_START = b"\x80", b"\x08"


class Origin(Options):
    """Where an imported model came from, as its manifest keeps it."""

    file: str
    sha256: str
    preprocessing: str


@dataclass(frozen=True)
class ForeignModel:
    """A model's file. `coefficients` is None for ONNX.

    `output` chooses among an ONNX model's outputs, and `classes` names a classifier's columns.
    """

    path: Path
    coefficients: Coefficients | None
    preprocessing: str
    output: str | None = None
    classes: Sequence[str] = ()


def open_model(
    path: Path,
    *,
    preprocessing: str | None = None,
    output: str | None = None,
    classes: Sequence[str] = (),
) -> ForeignModel:
    with path.open("rb") as file:
        start = file.read(1)
    if start == PICKLE_START or path.suffix.lower() in PICKLE_SUFFIXES:
        raise InvalidInputError(
            f"{listing([path.name])} is a pickle, which could run any code, so it is not opened.",
            "Export the model as ONNX (skl2onnx, torch.onnx.export), or give its coefficients.",
        )
    if start == ONNX_START or path.suffix.lower() == ".onnx":
        return ForeignModel(path, None, preprocessing or "none", output, classes)
    table = read_coefficients(path)
    named = {name_key(each) for each in (preprocessing, table.preprocessing) if each}
    if len(named) != 1:
        raise InvalidInputError(
            "The table and --preprocess name different preprocessing."
            if named
            else "The coefficients' preprocessing is not named.",
            'Give it once, as in --preprocess "snv, savgol(11, 2, 1)" or --preprocess none.',
        )
    return ForeignModel(path, table, named.pop())


def import_model(
    foreign: ForeignModel, data: Dataset, *, seed: int = 0, notes: Sequence[str] = ()
) -> Calibration:
    """`data` are samples that the model has not seen. Its own predictions are left as they are."""
    table, path = foreign.coefficients, foreign.path
    if table is not None:
        onto_table = plan_resampling(data.axis, table.axis, data.axis_unit, "the imported model")
        data = replace(data, spectra=onto_table(data.spectra), axis=table.axis)
    check_trainable(data)
    data = data.as_served()
    steps = named_steps(foreign.preprocessing, table.step_columns if table else {})

    def preprocess(spectra: Floats) -> Floats:
        for step in steps:
            spectra = step(spectra)
        return spectra

    if table is None:
        summary, predictors = _from_onnx(foreign, preprocess, data)
    else:
        summary, predictors = "linear coefficients", _from_table(table, preprocess, data)
    fits = {}
    for target in data.targets:
        own, predict = data.for_target(target), predictors[target.name]
        predicted = predict(own.spectra, own.covariates)
        if not np.isfinite(predicted).all():
            raise InvalidInputError(
                f"The model gives no finite {target.name} for some of the validation spectra.",
                "Check their quantity, and the preprocessing.",
            )
        fits[target.name] = Fit(predict, f"{summary}, imported from {path.name}", predicted)
    sha256 = hashlib.sha256(path.read_bytes()).hexdigest()
    origin = (
        f"Imported from {path.name} ({summary}; SHA-256 {sha256}), with this preprocessing before "
        f"it: {foreign.preprocessing}."
    )
    return build_calibration(
        data,
        fits,
        recipe=RECIPE,
        options=Origin(file=path.name, sha256=sha256, preprocessing=foreign.preprocessing),
        run=Run(seed=seed),
        notes=[origin, *notes],
    )


def _from_table(table: Coefficients, preprocess: Step, data: Dataset) -> Mapping[str, Predictor]:
    # Centred, since in float32 a sum over large, nearly equal values would lose its digits.
    centre = preprocess(data.spectra).mean(axis=0).astype(np.float32).astype(np.float64)

    def predictor(target: Target) -> Predictor:
        if target.classes:
            raise InvalidInputError(
                f"{target.name} holds classes, but coefficients predict a number.",
                f"Import a classifier as ONNX, or give --kind {target.name}=number.",
            )
        header = table.header_for(target.name, len(data.targets))
        weights = table.weights[header]
        level = table.intercepts[header] + float(centre @ weights)
        return lambda spectra, _: (preprocess(spectra) - centre) @ weights + level

    return {target.name: predictor(target) for target in data.targets}


def _from_onnx(
    foreign: ForeignModel, preprocess: Step, data: Dataset
) -> tuple[str, Mapping[str, Predictor]]:
    graph = read_onnx(foreign.path, len(data.axis), foreign.output)
    try:
        trace(lambda spectra, _: {"answer": graph(spectra)}, len(data.axis))
    except Exception as error:  # As when an operator has no form in the service's opset.
        raise cannot_import(foreign.path, error) from error
    summary = f"an ONNX model by {graph.producer}" if graph.producer else "an ONNX model"

    def answers(spectra: Floats) -> Floats:
        return graph(preprocess(spectra))

    def column(index: int) -> Predictor:
        return lambda spectra, _: answers(spectra)[:, index]

    if len(data.targets) == 1 and data.target.classes:
        labels = foreign.classes or graph.labels
        return summary, {data.target.name: _classifier(answers, labels, graph.width, data)}
    if graph.labels or graph.width != len(data.targets) or any(t.classes for t in data.targets):
        raise InvalidInputError(
            f"The model gives {graph.width} numbers for a spectrum, which are not the values of "
            f"{listing(target.name for target in data.targets)}.",
            "Give a --target for each value, in the model's order, or one that holds its classes.",
        )
    return summary, {target.name: column(index) for index, target in enumerate(data.targets)}


def _classifier(answers: Step, labels: Sequence[str], width: int, data: Dataset) -> Predictor:
    """Probabilities in the order of the target's classes. Scores become them by a softmax."""
    classes = data.target.classes
    keys, wanted = ([name_key(class_label(each)) for each in side] for side in (labels, classes))
    if len(keys) != width or sorted(keys) != sorted(wanted):
        raise InvalidInputError(
            f"The model has {width} classes, named {listing(labels) or 'nowhere in its file'}, and "
            f"the validation samples have {listing(classes)}.",
            "Validate every class. --class, once for each, names the model's in its own order.",
        )
    order = np.eye(width)[:, [keys.index(key) for key in wanted]]
    sample = answers(data.spectra)
    are_probabilities = sample.min() >= 0 and np.allclose(sample.sum(axis=1), 1, atol=1e-3)

    def predict(spectra: Floats, covariates: Floats) -> Floats:
        scores: Floats = answers(spectra) @ order
        if not are_probabilities:
            scores = np.exp(scores - scores.max(axis=1, keepdims=True))
            scores = scores / scores.sum(axis=1, keepdims=True)
        return scores

    return predict
