"""One version of a calibration, checked and ready to run."""

import hashlib
from functools import lru_cache
from pathlib import Path

import numpy as np
from pydantic import ValidationError

from app.errors import BrokenModelError, invalid_input
from app.models.graph import Graph, Outputs
from app.models.judgement import Judge
from app.models.manifest import MANIFEST_FILE, MODEL_FILE, Manifest
from app.models.pixel_graph import PixelGraph
from app.models.pixel_manifest import PIXEL_FILE
from app.models.result import ModelIdentity
from app.spectra.alignment import Aligner
from app.spectra.spectrum import Floats

# Processors round differently, so a known answer may move by this share of its target's range.
KNOWN_ANSWER_TOLERANCE = 2e-3
# Larger batches are no faster, and a network's working memory grows with them.
MAX_BATCH = 256

RESTORE = "Restore the folder from a backup, or promote another version."


class Model:
    """Loading fails unless the graph has the manifest's hash and gives its known answers."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.name = f"{folder.parent.name} version {folder.name}"
        self.manifest = manifest = read_manifest(folder)
        self.identity = ModelIdentity(
            folder.parent.name, folder.name, manifest.sha256, manifest.trained_on
        )
        self.aligner = Aligner(
            self.name,
            np.array(manifest.axis),
            manifest.axis_unit,
            manifest.quantity,
            [covariate.name for covariate in manifest.covariates],
        )
        self.library = manifest.identity_target
        self.judge = Judge(self.identity.task, manifest)
        try:
            self._graph = load_graph(folder / MODEL_FILE, manifest.sha256)
            self._replay_known_answers()
            self.pixel_graph: PixelGraph | None = None
            if pixel := manifest.pixel:
                self.pixel_graph = PixelGraph(load_graph(folder / PIXEL_FILE, pixel.sha256), pixel)
        except Exception as error:  # onnxruntime's errors share no narrower base.
            raise BrokenModelError(
                "{model} cannot serve: {problem}",
                RESTORE,
                code="model_cannot_serve",
                model=self.name,
                problem=error,
            ) from error

    def run(self, spectra: Floats, covariates: Floats) -> Outputs:
        """The graph's outputs for aligned float32 `spectra` [n, points] and `covariates` [n, k]."""
        if len(spectra) <= MAX_BATCH:
            return self._graph(spectra, covariates)
        parts = [
            self._graph(spectra[start : start + MAX_BATCH], covariates[start : start + MAX_BATCH])
            for start in range(0, len(spectra), MAX_BATCH)
        ]
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

    def _replay_known_answers(self) -> None:
        known = self.manifest.known_answers
        covariates = np.array([answer.covariates for answer in known], np.float32)
        outputs = self.run(np.array([answer.values for answer in known], np.float32), covariates)
        for target in self.manifest.targets:
            expected = np.array([answer.outputs[target.name] for answer in known])
            error = np.abs(outputs[target.name].reshape(expected.shape) - expected)
            if not np.all(error <= KNOWN_ANSWER_TOLERANCE * target.known_answer_scale(expected)):
                worst = error.max()
                raise ValueError(f"its known answers for {target.name} are off by {worst:.3g}.")
        # A manifest that does not describe the graph's other outputs must fail now, not in use.
        self.judge(outputs, covariates)


def load_graph(path: Path, sha256: str, *, threads: int = 1) -> Graph:
    serialized = path.read_bytes()
    if hashlib.sha256(serialized).hexdigest() != sha256:
        raise BrokenModelError(
            "{file} does not have the SHA-256 that its manifest states.",
            code="wrong_hash",
            file=path.name,
        )
    return Graph(serialized, threads=threads)


def read_manifest(folder: Path) -> Manifest:
    try:
        stat = (path := folder / MANIFEST_FILE).stat()
        return _parsed(path, stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
    except OSError as error:
        cause = "{file} of {task} version {version} cannot be read: {problem}."
        problem = error.strerror
    except ValidationError as error:
        cause = "{file} of {task} version {version} is invalid. {problem}"
        problem = invalid_input(error.errors()).cause
    raise BrokenModelError(
        cause,
        RESTORE,
        code="bad_manifest",
        file=MANIFEST_FILE,
        task=folder.parent.name,
        version=folder.name,
        problem=problem,
    )


@lru_cache(maxsize=32)
def _parsed(path: Path, *signature: int) -> Manifest:
    """Remembered until the file changes, since every sample that is judged needs its manifest."""
    return Manifest.model_validate_json(path.read_bytes())
