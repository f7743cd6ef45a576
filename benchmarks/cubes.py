"""Detection and false alarms on simulated dishes, shares on real scans, and speed and memory.

python -m benchmarks.cubes detection [--noise 0.005] [--dishes 40] [--side 200]
python -m benchmarks.cubes real [--data ../shared/data]
python -m benchmarks.cubes speed
"""

import asyncio
import contextlib
import io
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import typer

from app.cli.cube_files import CubeArguments, predict_cubes
from app.cli.options import DEFAULT_STORE
from app.history.schema import open_database
from app.imaging.analysis import analyse_cube
from app.imaging.cube import Cube
from app.imaging.envi import open_cube
from app.imaging.flat_field import CorrectedCube
from app.imaging.frames import CubeFiles
from app.models.store import ModelStore
from app.prediction.service import Service
from app.prediction.submission import Submission
from app.roles import Caller, Role
from app.spectra.spectrum import Spectrum
from tests.support.server import OVERTONE, Server, overtone
from training.data.loading import load_dataset
from training.imaging.dishes import write_dish
from training.train import train

cli = typer.Typer(add_completion=False)

# In the order in which the paper adds them.
ADULTERANTS = ("potato", "corn", "sweet_potato", "cassava")
REPEATS = 3


@cli.command()
def detection(
    noise: float = 0.005, dishes: int = 40, side: int = 200, seed: int = 1000,
    store: Path = DEFAULT_STORE,
) -> None:  # fmt: skip
    """Every dish has its own seed, so its own camera and its own lots."""
    model, random = ModelStore(store).load("starch"), np.random.default_rng(seed)
    seeds = iter(range(seed, seed + 10**6))

    def analyse(adulterants):
        with tempfile.TemporaryDirectory() as folder:
            size = {"lines": side, "samples": side, "noise": noise}
            files = write_dish(Path(folder, "dish"), adulterants, seed=next(seeds), **size)
            return analyse_cube(model, CubeFiles(*files).open())[0]

    named = exact = 0
    for dish in range(dishes):
        added = random.permutation(ADULTERANTS)[: dish % 4 + 1].tolist()
        found = analyse(dict.fromkeys(added, 0.2)).adulteration.adulterants
        named += set(added) <= set(found)
        exact += set(added) == set(found)
    print(f"0.2% each: all named in {named} of {dishes} dishes, and no other in {exact}")
    pure = Counter(f"{x.adulteration.finding} ({x.status})" for x in map(analyse, [{}] * dishes))
    print("pure dishes:", dict(pure))
    for percent in (0.2, 0.4, 0.6, 0.8, 1.0):
        shares = analyse(dict.fromkeys(ADULTERANTS, percent)).fractions
        print(f"{percent}%:", ", ".join(f"{name} {shares[name]:.2%}" for name in ADULTERANTS))


@cli.command()
def real(data: Path = Path("../shared/data"), recipe: str = "pls") -> None:
    """Measured spectra that the models were not trained on."""
    with tempfile.TemporaryDirectory() as name:
        store = ModelStore(Path(name))
        _powders(data / "powders", store, recipe)
        _plastics(data / "cube-plastics" / "grid.hdr", store, recipe)


def _powders(folder, store, recipe):
    fitted, test = (
        load_dataset(folder / name, targets=["substance"], group="operator")[0]
        for name in ("train.csv", "test.csv")
    )
    store.publish("powders", train(fitted, recipe).files)
    rows = np.random.default_rng(0).integers(len(test), size=(100, 100))
    cube = Cube(test.spectra[rows].transpose(0, 2, 1), test.axis)
    result, labels = analyse_cube(store.load("powders"), CorrectedCube(cube))
    truth = test.target.labels[rows]
    shares = np.bincount(truth.ravel()) / truth.size
    worst = np.abs(shares - list(result.fractions.values())).max()
    print(
        f"powders: {np.mean(labels == truth):.2%} of pixels right, worst share off by {worst:.2%}"
    )


def _plastics(header, store, recipe):
    """Each swatch's upper five lines train, and its lower five test."""
    boxes = [f"{header.resolve()},swatch {n},{n % 2 * 10},{n // 2 * 10},10,5" for n in range(4)]
    listing, table = store.root / "cubes.csv", store.root / "table.csv"
    listing.write_text("\n".join(["cube,swatch,left,top,width,height", *boxes]))
    overtone(
        "extract", listing, "--radius", 0, "--regions", 50, "--regions-as-samples", "-o", table
    )
    fitted = load_dataset(table, targets=["swatch"])[0]
    store.publish("plastics", train(fitted, recipe).files)
    result, labels = analyse_cube(store.load("plastics"), CorrectedCube(open_cube(header)))
    truth = np.kron([[0, 1], [2, 3]], np.ones((10, 10), int))
    unseen = np.arange(20) % 10 >= 5
    right, unknown = (labels == truth)[unseen].sum(), (labels < 0)[unseen].sum()
    print(f"plastics: {right} of 200 right, {unknown} unknown, {result.masked_fraction:.0%} masked")


@cli.command()
def speed(store: Path = DEFAULT_STORE, folder: Path | None = None) -> None:
    """The paper's cube, already in the page cache. `--folder` keeps it for the next run."""
    model = ModelStore(store).load("starch")
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        files = [(folder or scratch) / f"dish{kind}.hdr" for kind in ("", "_white", "_dark")]
        if not files[-1].exists():
            write_dish(files[0], {"potato": 0.2}, seed=1, lines=666, samples=640)
        url = f"sqlite:///{scratch / 'history.db'}"
        with open_database(url) as database:
            service = Service(ModelStore(store), database)
            contenders = {
                "overtone predict": lambda: _command(service, files[0], scratch),
                "  its analysis alone": lambda: analyse_cube(model, CubeFiles(*files).open()),
                "Spectral Python": lambda: _spectral_python(model, files, whole=True),
                "  correcting only the graph's bands": lambda: _spectral_python(model, files),
            }
            for label, work in contenders.items():
                wall, cpu = np.median([_timed(work) for _ in range(REPEATS)], axis=0)
                print(f"{label}: {wall:.2f} s, {cpu:.2f} CPU s")
        command = [OVERTONE, "predict", "starch", files[0], "--store", store, "--database-url", url]
        seconds, megabytes = _whole_process(command)
        print(f"whole process: {seconds:.2f} s, {megabytes:.0f} MB beyond the mapped files")
        with Server(scratch, store.resolve()) as server:
            _over_http(server, files)


def _timed(work):
    wall, cpu = time.perf_counter(), time.process_time()
    work()
    return time.perf_counter() - wall, time.process_time() - cpu


def _command(service, header, folder):
    """All that follows the loading of the model: analysis, hashes, map, record and output."""

    def submit(spectra, cube):
        submission = Submission(
            "starch", spectra, Caller("benchmark", Role.ADMIN), "cli", cube=cube
        )
        return asyncio.run(service.predict(submission))

    given, nothing = CubeArguments(None, None, folder, None), Spectrum(np.empty(0))
    with contextlib.redirect_stdout(io.StringIO()):
        predict_cubes(submit, service.model("starch"), [header], nothing, given, as_json=False)


def _spectral_python(model, files, *, whole=False):
    """Load, correct, and run the same pixel graph: no background, finding, map or record."""
    from spectral.io import envi

    cube, white, dark = (np.asarray(envi.open(str(path)).load()) for path in files)
    white, dark = white.mean(axis=0), dark.mean(axis=0)
    first = int(np.searchsorted(open_cube(files[0]).axis, model.manifest.axis[0] - 0.1))
    bands = first + np.array(model.pixel_graph.manifest.bands)
    with np.errstate(all="ignore"):
        if whole:
            pixels = ((cube - dark) / (white - dark))[..., bands]
        else:
            pixels = (cube[..., bands] - dark[:, bands]) / (white - dark)[:, bands]
    blocks = np.array_split(pixels.reshape(-1, len(bands)), 100)
    return np.concatenate([model.pixel_graph(block, 0.005)[0].argmax(axis=1) for block in blocks])


def _whole_process(command):
    """Seconds, and the most memory that no file backs, which only Linux reports this way."""
    started, peak = time.perf_counter(), 0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            for line in Path(f"/proc/{process.pid}/status").read_text().splitlines():
                peak = max(peak, int(line.split()[1])) if line.startswith("RssAnon") else peak
            time.sleep(0.005)
    if process.returncode:
        sys.exit("overtone predict failed")
    return time.perf_counter() - started, peak / 1024


def _over_http(server, files):
    example = server.client.get("/api/v1/tasks/starch/example").json()

    def latency():
        return 1000 * _timed(lambda: server.predict("starch", example).raise_for_status())[0]

    upload = [
        "curl",
        "--silent",
        "--fail",
        "--noproxy",
        "*",
        f"{server.url}/api/v1/tasks/starch/cubes",
    ]
    for prefix, header in zip(("", "white_", "dark_"), files, strict=True):
        upload += ["-F", f"{prefix}header=@{header}"]
        upload += ["-F", f"{prefix}data=@{header.with_suffix('.raw')}"]
    alone = [_timed(lambda: subprocess.check_output(upload))[0] for _ in range(REPEATS)]
    print(f"over HTTP: {statistics.median(alone):.2f} s")
    idle, busy = [latency() for _ in range(300)], []
    with ThreadPoolExecutor(1) as uploader:
        sent = uploader.submit(_timed, lambda: subprocess.check_output(upload))
        while not sent.done():
            busy.append(latency())
    print(f"  beside a client that sends spectra without pause: {sent.result()[0]:.2f} s")
    for label, times in (("idle", idle), ("meanwhile", busy)):
        median, slow = statistics.median(times), np.quantile(times, 0.99)
        print(f"  one spectrum, {label}: median {median:.1f} ms, 99% under {slow:.1f} ms")


if __name__ == "__main__":
    cli()
