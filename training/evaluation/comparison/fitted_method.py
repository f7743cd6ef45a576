"""What a method in a comparison is given, and what it gives back."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from app.spectra.spectrum import Indices
from training.data.dataset import Dataset
from training.graph.tracing import trace
from training.recipe import Fit, Predictor, Run

Result = TypeVar("Result")


class Fold:
    """One fold's training rows. Methods share a band selection, and each is charged its time."""

    def __init__(self, data: Dataset, seed: int) -> None:
        self.data = data
        self.run = Run(seed=seed, validate=False)
        self._shared: dict[str, tuple[Any, float]] = {}
        self._saved_seconds = 0.0

    def shared(self, name: str, work: Callable[[], Result]) -> Result:
        if name in self._shared:
            self._saved_seconds += self._shared[name][1]
        else:
            self._shared[name] = self.timed(work)
        result: Result = self._shared[name][0]
        return result

    def timed(self, work: Callable[[], Result]) -> tuple[Result, float]:
        """The result, and the seconds that it would have taken with nothing shared."""
        started = time.perf_counter() + self._saved_seconds
        result = work()
        return result, time.perf_counter() + self._saved_seconds - started


@dataclass(frozen=True)
class FittedMethod:
    """`size` gives its bytes, when asked. `bands` are the only points that it reads, if chosen."""

    predict: Predictor
    summary: str
    size: Callable[[], int]
    bands: Indices | None = None

    @classmethod
    def of(cls, fit: Fit, data: Dataset) -> "FittedMethod":
        def size() -> int:
            graph = trace(
                lambda spectra, covariates: {"result": fit.predict(spectra, covariates)},
                len(data.axis),
                len(data.covariate_names),
            )
            return len(graph.SerializeToString())

        return cls(fit.predict, fit.summary, size, fit.bands)


def on_bands(fit: Callable[[Dataset], FittedMethod], data: Dataset, bands: Indices) -> FittedMethod:
    """Fitted to these points alone, and yet given whole spectra to predict."""
    narrow = fit(replace(data, spectra=data.spectra[:, bands], axis=data.axis[bands]))
    return replace(
        narrow,
        predict=lambda spectra, covariates: narrow.predict(spectra[:, bands], covariates),
        bands=bands,
    )
