"""A fitted model as a comparison sees it, whether or not it could be exported."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from app.spectra.spectrum import Indices
from training.data.dataset import Dataset
from training.graph.tracing import trace
from training.recipe import Fit, Predictor


@dataclass(frozen=True)
class Candidate:
    """`size` gives its bytes, when asked. `bands` are the only points that it reads, if chosen."""

    predict: Predictor
    summary: str
    size: Callable[[], int]
    bands: Indices | None = None

    @classmethod
    def of(cls, fit: Fit, data: Dataset) -> "Candidate":
        def size() -> int:
            graph = trace(
                lambda spectra, covariates: {"result": fit.predict(spectra, covariates)},
                len(data.axis),
                len(data.covariate_names),
            )
            return len(graph.SerializeToString())

        return cls(fit.predict, fit.summary, size, fit.bands)


def on_bands(fit: Callable[[Dataset], Candidate], data: Dataset, bands: Indices) -> Candidate:
    """Fitted to these points alone, and yet given whole spectra to predict."""
    narrow = fit(replace(data, spectra=data.spectra[:, bands], axis=data.axis[bands]))
    return replace(
        narrow,
        predict=lambda spectra, covariates: narrow.predict(spectra[:, bands], covariates),
        bands=bands,
    )
