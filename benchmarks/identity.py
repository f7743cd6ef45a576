"""Identity libraries beside DD-SIMCA, through the exported graph.

python -m benchmarks.identity [--data ../shared/data]; DD-SIMCA needs `pip install ddsimca`.
"""

import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import typer
from ddsimca import ddsimca

from app.cli.terminal import print_table
from app.models.store import ModelStore
from app.prediction.pipeline import predict
from app.spectra.spectrum import Spectrum
from tests.support.libraries import scans_of, write_library
from training.data.loading import load_dataset
from training.data.table_layout import Layout
from training.job import TrainingJob, run_training
from training.preprocessing import snv
from training.train import train

SETS = (
    ("oregano", "material", None),
    ("powders", "substance", "operator"),
    ("textile-fibres", "fibre", "fabric"),
)
LARGE_LIBRARY, LARGE_AXIS = 500, np.linspace(1000, 2400, 701)


def overtone_matches(store, library, spectra):
    """[scans, materials]. A rejected scan matches nothing."""
    model = store.load("library", train(library, "identity").publish(store, "library"))
    results = predict(model, [Spectrum(scan) for scan in spectra])
    found = [r.predictions[library.target.name].matches if r.predictions else () for r in results]
    return np.array([[name in each for name in library.target.classes] for each in found])


def simca_matches(store, library, spectra):
    """On SNV spectra, with two components and alpha 0.05."""
    columns = []
    for label in range(len(library.target.classes)):
        own = pd.DataFrame(snv(library.spectra[library.target.labels == label]))
        own.insert(0, "class", "target")
        found = ddsimca(own, 2).predict(pd.DataFrame(snv(spectra)), alpha=0.05).as_df(2)
        columns.append(found["decision"] == "in")
    return np.column_stack(columns)


def count(flags):
    return f"{np.sum(flags)} of {len(flags)}" if len(flags) else "-"


def public_sets(folder, store):
    for name, target, group in SETS:
        library, test = (
            load_dataset(folder / name / file, targets=[target], group=group)[0]
            for file in ("train.csv", "test.csv")
        )
        truth = np.array(test.target.classes)[test.target.labels]
        own = truth[:, None] == np.array(library.target.classes)
        for method, matches_of in (("Overtone", overtone_matches), ("DD-SIMCA", simca_matches)):
            matches = matches_of(store, library, test.spectra)
            passes = matches & (matches.sum(axis=1, keepdims=True) == 1)
            rivalled = (~own).any(axis=1)
            # Each material is fitted alone, so leaving one out only removes its column.
            strangers = (matches & ~own).any(axis=1)[rivalled & own.any(axis=1)]
            false_passes = (passes & ~own).any(axis=1)[rivalled]
            yield name, method, count(passes[own]), count(false_passes), count(strangers)


def large_library(folder, store):
    materials = {f"material {number}": number for number in range(LARGE_LIBRARY)}
    table = write_library(folder / "large.csv", materials, axis=LARGE_AXIS)
    started = time.perf_counter()
    job = TrainingJob([table], "large", Layout(targets=["material"]), "identity")
    model = store.load("large", run_training(job, store)[0])
    trained = time.perf_counter() - started
    scans = [Spectrum(scans_of(number, 1, 1, 1, LARGE_AXIS)[0]) for number in materials.values()]
    started = time.perf_counter()
    results = [predict(model, [scan])[0] for scan in scans]
    each = (time.perf_counter() - started) / len(scans)
    found = [r.predictions["material"].matches for r in results]
    identified = [matches == [name] for matches, name in zip(found, materials, strict=True)]
    print(
        f"A simulated library of {LARGE_LIBRARY} materials, 12 scans of {len(LARGE_AXIS)} points "
        f"each: trained in {trained:.0f} s; {1000 * each:.2f} ms a scan, one at a time; "
        f"{count(identified)} new scans identified."
    )


def main(data: Path = Path("../shared/data")) -> None:
    with tempfile.TemporaryDirectory() as name:
        store = ModelStore(Path(name) / "store")
        headers = ["Data", "Method", "True claims pass", "Could pass as another"]
        print_table([*headers, "Match when left out"], public_sets(data, store))
        large_library(Path(name), store)


if __name__ == "__main__":
    typer.run(main)
