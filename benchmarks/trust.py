"""Coverage, false alarms and missed faults, through exported models and the service's Judge.

python -m benchmarks.trust [--recipe auto] [--data ../shared/data] [--time-budget SECONDS]
    [--part ordinary]... [--only corn-oil]...
"""

import statistics
import tempfile
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import get_args

import numpy as np
import typer

from app.cli.terminal import print_table
from app.models.model import Model
from app.models.result import Status
from app.models.store import SHIPPED_STORE, ModelStore
from app.models.targets import ValuePrediction
from app.spectra.readers import read_file
from tests.support.spoiling import faults
from training.data.dataset import Dataset
from training.data.loading import load_dataset
from training.evaluation.new_data import load_for_model
from training.extension import extend
from training.recipe import Run
from training.train import train


@dataclass(frozen=True)
class Case:
    """`strange` are files from another instrument, or from beyond the calibrated range."""

    folder: str
    target: str
    group: str | None = None
    covariates: tuple[str, ...] = ()
    strange: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"{self.folder}, {self.target}"


CASES = (
    Case("corn-oil", "oil", strange=("test_mp5", "test_mp6")),
    Case("corn-starch", "starch", strange=("test_mp5", "test_mp6")),
    Case("diesel-bp50", "bp50"),
    Case("tecator", "fat", strange=("test_extrapolation",)),
    Case("tablets-idrc2002", "assay", strange=("test_instrument2",)),
    Case("nirsoil", "Ciso"),
    Case("nirsoil", "CEC"),
    Case("leaf-powder", "reference", "leaf"),
    Case("mixtures-temperature", "ethanol", "mixture", ("temperature",)),
    Case("wheat-kernels", "protein"),
    Case("biscuit-dough", "fat"),
    Case("biscuit-dough", "sucrose"),
    Case("cassava-roots", "dry_matter", strange=("test_intact",)),
    Case("forages", "forage_type"),
    Case("powders", "substance", "operator"),
    Case("textile-fibres", "fibre", "fabric"),
)
UNSEEN_MATERIALS = ("powders", "textile-fibres")
SAME_SAMPLES = ("test_mp5", "test_mp6", "test_instrument2")
DRIFTS = (0.1, 0.2, 0.3, 0.4, 0.6)
ADDED_SAMPLES = 20
SHIFTS = (
    ("cassava-roots", "dry_matter", "test_intact"),
    ("cassava-roots", "carotenoids", "test_intact"),
    ("wheat-kernels", "protein", "test"),
    ("tablets-idrc2002", "assay", "test_instrument2"),
)
REAL_FOR_SHIPPED = (
    ("wool", "textile-fibres/train.csv"),
    ("wool", "sugarcane/Micronir1700rep1.CSV"),
    ("starch", "powders/train.csv"),
    ("tobacco", "leaf-powder/train.csv"),
    ("guzheng", "wood-paulownia/spectra.csv"),
)


@dataclass(frozen=True)
class Outcome:
    """For each scan: its status, and whether its interval or plausible classes miss the truth."""

    statuses: np.ndarray
    misses: np.ndarray
    wrong_labels: np.ndarray
    half_widths: list[float]

    @classmethod
    def pool(cls, outcomes: list["Outcome"]) -> "Outcome":
        return cls(
            np.concatenate([each.statuses for each in outcomes]),
            np.concatenate([each.misses for each in outcomes]),
            np.concatenate([each.wrong_labels for each in outcomes]),
            [],
        )

    @property
    def coverage(self) -> str:
        """Of the scans that were given a value."""
        return f"{1 - self.misses[self.statuses != 'rejected'].mean():.1%}"


def shares(statuses: np.ndarray) -> list[object]:
    return [len(statuses), *(f"{np.mean(statuses == each):.1%}" for each in get_args(Status))]


def answer(model: Model, data: Dataset) -> Outcome:
    spectra, covariates = data.spectra.astype(np.float32), data.covariates.astype(np.float32)
    results = model.judge(model.run(spectra, covariates), covariates)
    target = data.target
    misses, wrong_labels = np.zeros((2, len(data)), bool)
    half_widths = []
    for row, (result, truth) in enumerate(zip(results, target.values, strict=True)):
        if result.predictions is None:
            continue
        prediction = result.predictions[target.name]
        if isinstance(prediction, ValuePrediction):
            low, high = prediction.interval
            misses[row] = not low <= truth <= high
            half_widths.append((high - low) / 2)
        else:
            misses[row] = target.classes[int(truth)] not in prediction.plausible
            wrong_labels[row] = target.classes[int(truth)] != prediction.label
    return Outcome(np.array([each.status for each in results]), misses, wrong_labels, half_widths)


class Bench:
    """Trains each case once, from its training file alone."""

    def __init__(self, folder: Path, store: Path, recipe: str, run: Run, cases: list[Case]) -> None:
        self.folder, self.recipe, self.cases = folder, recipe, cases
        self._store, self._run = ModelStore(store), run
        self.training = {
            case: load_dataset(
                folder / case.folder / "train.csv",
                targets=[case.target],
                group=case.group,
                covariates=case.covariates,
            )[0]
            for case in cases
        }

    @cached_property
    def models(self) -> dict[Case, Model]:
        return {case: self.train(data, self.recipe) for case, data in self.training.items()}

    @cached_property
    def tests(self) -> dict[Case, Dataset]:
        return {case: self.read(case, "test") for case in self.cases}

    def train(self, data: Dataset, recipe: str) -> Model:
        files = train(data, recipe, run=self._run).files
        return self._store.load("bench", self._store.publish("bench", files))

    def read(self, case: Case, name: str) -> Dataset:
        data = load_for_model(self.models[case], self.folder / case.folder / f"{name}.csv")[0]
        return data.for_target(data.target)


def ordinary(bench: Bench) -> None:
    rows, pools = [], defaultdict(list)
    for case, test in bench.tests.items():
        model = bench.models[case]
        outcome, width = answer(model, test), ""
        if outcome.half_widths:
            errors = model.run(test.spectra, test.covariates)[case.target] - test.target.values
            width = f"{statistics.median(outcome.half_widths) / np.sqrt(np.mean(errors**2)):.2f}"
        rows.append([case, *shares(outcome.statuses), outcome.coverage, width])
        for pool in ("all values" if width else "all classes", "all"):
            pools[pool].append(outcome)
    for name in sorted(pools, reverse=True):
        pooled = Outcome.pool(pools[name])
        rows.append([name, *shares(pooled.statuses), pooled.coverage, ""])
    show("Ordinary test scans", ["Coverage", "Half-width / RMSEP"], rows)


def strange(bench: Bench) -> None:
    rows = []
    for case in bench.cases:
        for name in case.strange:
            outcome = answer(bench.models[case], bench.read(case, name))
            rows.append(
                [f"{case}, {name}", *shares(outcome.statuses), f"{outcome.misses.mean():.1%}"]
            )
    show("Other instruments and ranges", ["Interval misses"], rows)


def drifting(bench: Bench) -> None:
    """The same samples part of the way to another instrument, where only widening can help."""
    rows = []
    for case in bench.cases:
        for name in (name for name in case.strange if name in SAME_SAMPLES):
            own, other = bench.tests[case], bench.read(case, name)
            row: list[object] = [f"{case}, {name}"]
            for share in DRIFTS:
                spectra = own.spectra + share * (other.spectra - own.spectra)
                outcome = answer(bench.models[case], replace(own, spectra=spectra))
                row.append(
                    f"{outcome.misses.mean():.0%} ({np.mean(outcome.statuses == 'ok'):.0%} ok)"
                )
            rows.append(row)
    print()
    print_table(["Interval misses, at this share of the way", *map(str, DRIFTS)], rows)


def unseen(bench: Bench) -> None:
    """Each class in turn is left out of training, and all its scans are sent.

    A classifier's statuses do not depend on its recipe, so these many fits use the quickest.
    """
    rows = []
    for case in (case for case in bench.cases if case.folder in UNSEEN_MATERIALS):
        data, outcomes = bench.training[case], []
        target = data.target
        for label in range(len(target.classes)):
            others = replace(
                target,
                values=np.where(
                    target.values == label, np.nan, target.values - (target.values > label)
                ),
                classes=target.classes[:label] + target.classes[label + 1 :],
            )
            model = bench.train(data.for_target(others), "pls")
            for scans in (data, bench.tests[case]):
                outcomes.append(
                    answer(model, scans.take(np.flatnonzero(scans.target.values == label)))
                )
        rows.append([case, *shares(Outcome.pool(outcomes).statuses)])
    show("A material left out of training", [], rows)


def extended(bench: Bench) -> None:
    """Twenty evenly spaced rows of a shifted file are added, and its other rows are sent."""
    rows = []
    for folder, target, name in SHIFTS:
        if folder not in {case.folder for case in bench.cases}:
            continue
        base, new = (
            load_dataset(bench.folder / folder / f"{part}.csv", targets=[target])[0]
            for part in ("train", name)
        )
        added = np.linspace(0, len(new) - 1, ADDED_SAMPLES).round().astype(int)
        model = bench.train(extend(base, new.take(added)), bench.recipe)
        outcome = answer(model, new.take(np.setdiff1d(np.arange(len(new)), added)))
        rows.append([f"{folder}, {target}, {name}", *shares(outcome.statuses), outcome.coverage])
    show("After --extend", ["Coverage"], rows)


def spoiled(bench: Bench) -> None:
    outcomes = defaultdict(dict)
    for case, test in bench.tests.items():
        for fault, spectra in faults(test).items():
            outcomes[fault][case] = answer(bench.models[case], replace(test, spectra=spectra))
    rows = []
    for fault, by_case in outcomes.items():
        wrong = {
            case: int(np.sum((each.statuses == "ok") & (each.misses | each.wrong_labels)))
            for case, each in by_case.items()
        }
        where = "; ".join(f"{case}: {count}" for case, count in wrong.items() if count)
        rows.append([fault, *shares(Outcome.pool(list(by_case.values())).statuses), where or 0])
    show("Spoiled test scans", ["Ok and wrong"], rows)


def simulated(bench: Bench) -> None:
    rows = []
    for task, name in REAL_FOR_SHIPPED:
        model = ModelStore(SHIPPED_STORE).load(task)
        spectra, covariates = model.aligner(read_file(bench.folder / name))
        results = model.judge(model.run(spectra, covariates), covariates)
        statuses = np.array([result.status for result in results])
        rows.append([f"{task}, {name}", *shares(statuses)])
    show("Real scans sent to a simulated model", [], rows)


def show(title: str, columns: list[str], rows: list[list[object]]) -> None:
    print()
    print_table([title, "Scans", "Ok", "Suspect", "Rejected", *columns], rows)


PARTS = {
    part.__name__: part
    for part in (ordinary, strange, drifting, unseen, spoiled, extended, simulated)
}


def main(
    recipe: str = "auto",
    data: Path = Path("../shared/data"),
    time_budget: float | None = None,
    part: list[str] | None = None,
    only: list[str] | None = None,
) -> None:
    cases = [case for case in CASES if not only or case.folder in only]
    with tempfile.TemporaryDirectory() as store:
        bench = Bench(data, Path(store), recipe, Run(time_budget=time_budget), cases)
        for name in part or PARTS:
            PARTS[name](bench)


if __name__ == "__main__":
    typer.run(main)
