"""The parts of a manifest that describe the data and the graph's answers."""

import hashlib
from collections.abc import Mapping

import numpy as np

from app.models.graph import Graph
from app.models.manifest import Covariate, Envelope, KnownAnswer, Provenance, reference_digest
from app.spectra.spectrum import Floats, scan_digest
from training.data.dataset import Dataset
from training.data.splits import sample_count
from training.export import run_graph, spaced_rows

KNOWN_ANSWERS = 3


def describe_covariates(data: Dataset) -> list[Covariate]:
    columns = zip(data.covariate_names, map(_as_float32, data.covariates.T), strict=True)
    return [Covariate(name=name, low=min(values), high=max(values)) for name, values in columns]


def fingerprint(data: Dataset) -> str:
    """It covers all that a fit sees, so it does not depend on how a file was saved."""
    digest = hashlib.sha256(repr([(each.name, each.classes) for each in data.targets]).encode())
    references = [np.nan_to_num(target.values, nan=np.inf) for target in data.targets]
    for array in (data.axis, data.spectra, data.covariates, data.groups, *references):
        digest.update(array.astype("<f4").tobytes())
    return digest.hexdigest()


def provenance(data: Dataset, excluded: Mapping[str, str], extends: str | None) -> Provenance:
    return Provenance(
        fingerprint=fingerprint(data),
        excluded=dict(excluded),
        extends=extends,
        scans=len(data),
        samples=sample_count(data),
        group=data.group_name,
        sample_ids=list(dict.fromkeys(data.sample_ids)),
        scan_digests=[scan_digest(scan) for scan in data.spectra],
        reference_digests=sorted(
            {
                reference_digest(data.sample_ids[row], target.name, target.reference(row))
                for target in data.targets
                for row in target.known
            }
        ),
    )


def envelope(data: Dataset) -> Envelope:
    return Envelope(
        low=_as_float32(data.spectra.min(axis=0)),
        mean=_as_float32(data.spectra.mean(axis=0)),
        high=_as_float32(data.spectra.max(axis=0)),
    )


def known_answers(graph: Graph, data: Dataset, scores: Floats) -> list[KnownAnswer]:
    """Ordinary scans, by outlier `scores` [scans, checks]. The first is the API's example."""
    ordinary = np.argsort(scores.max(axis=1), kind="stable")[: max(KNOWN_ANSWERS, len(data) // 2)]
    sample = data.take(ordinary)
    sample = sample.take(spaced_rows(sample, KNOWN_ANSWERS))
    outputs = run_graph(graph, sample)
    return [
        KnownAnswer(
            values=_as_float32(sample.spectra[row]),
            covariates=_as_float32(sample.covariates[row]),
            outputs={each.name: _as_float32(outputs[each.name][row]) for each in data.targets},
        )
        for row in range(len(sample))
    ]


def _as_float32(values: Floats) -> list[float]:
    """The shortest decimals that give the same float32, which halves the manifest."""
    return [float(str(value)) for value in np.ravel(values).astype(np.float32)]
