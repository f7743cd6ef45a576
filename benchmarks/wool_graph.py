"""The wool network as Overtone exports it, beside its plain torch export, on one core.

python -m benchmarks.wool_graph

It is trained here on simulated fabrics, and both files then label other simulated fabrics.
"""

import statistics
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from app.cli.terminal import print_table
from app.models.graph import Graph
from app.spectra.spectrum import Floats
from training.data.dataset import Dataset
from training.data.loading import load_dataset
from training.graph.tracing import trace
from training.networks.network_step import Network, torch_export
from training.recipe import Run
from training.recipes.attention_unet import RECIPE
from training.simulation.simulator import simulate
from training.simulation.tasks import find_description

BATCHES = (1, 8, 32, 256)
ROUNDS = 15
SPECTRA_A_ROUND = 64

Logits = Callable[[Floats], Floats]


def fabrics(seed: int) -> Dataset:
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder, "wool.csv")
        simulate(find_description("wool"), seed=seed).save(table)
        return load_dataset(table, targets=["grade"])[0]


def plain_export(network: Network) -> Logits:
    graph = Graph(torch_export(network.module, network.shape).SerializeToString())
    return lambda inputs: graph(inputs)[graph.output_names[0]]


def served_export(network: Network) -> Logits:
    model = trace(lambda inputs, _: {"logits": network(inputs[:, None])}, network.shape.points)
    graph = Graph(model.SerializeToString())
    return lambda inputs: graph(inputs[:, 0])["logits"]


def microseconds_a_spectrum(graphs: Sequence[Logits], batch: Floats) -> list[float]:
    """The graphs take turns, so that a busy moment of the machine slows both."""
    calls = max(1, SPECTRA_A_ROUND // len(batch))
    times: list[list[float]] = [[] for _ in graphs]
    for _ in range(ROUNDS):
        for graph, own in zip(graphs, times, strict=True):
            started = time.thread_time()
            for _ in range(calls):
                graph(batch)
            own.append(1e6 * (time.thread_time() - started) / (calls * len(batch)))
    return [statistics.median(own) for own in times]


def main() -> None:
    predictor = RECIPE.fit(fabrics(seed=0), RECIPE.defaults, Run(validate=False)).predict
    new = fabrics(seed=1)
    inputs = predictor.inputs(new.spectra, new.covariates).astype(np.float32)
    graphs = plain_export(predictor.network), served_export(predictor.network)

    plain, served = (graph(inputs) for graph in graphs)
    same = (plain.argmax(axis=1) == served.argmax(axis=1)).sum()
    print(f"The same label for {same} of {len(new)} simulated scans.")
    print(f"Logits differ by {np.abs(plain - served).max():.1e} at most.\n")
    rows = []
    for size in BATCHES:
        slow, fast = microseconds_a_spectrum(graphs, inputs[:size])
        rows.append([size, f"{slow:.0f}", f"{fast:.0f}", f"{slow / fast:.2f}"])
    print_table(["Batch", "Plain export, µs a spectrum", "Overtone's", "Speed-up"], rows)


if __name__ == "__main__":
    main()
