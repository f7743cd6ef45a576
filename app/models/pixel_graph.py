"""Runs a model's pixel graph."""

import numpy as np

from app.models.graph import Graph
from app.models.pixel_manifest import (
    BLEND_OUTPUT,
    DISTANCE_OUTPUT,
    PROBABILITIES_OUTPUT,
    PixelManifest,
)
from app.spectra.spectrum import Floats

# Processors round differently.
TOLERANCE = 1e-2


class PixelGraph:
    """Raises `ValueError` unless the graph gives its known answers."""

    def __init__(self, graph: Graph, manifest: PixelManifest) -> None:
        self._graph = graph
        self.manifest = manifest
        for known in manifest.known_answers:
            probabilities, distance = self(np.array([known.values], np.float32), known.noise)
            given = [*probabilities[0], distance[0]]
            if not np.allclose(given, [*known.probabilities, known.distance], TOLERANCE, TOLERANCE):
                raise ValueError("its pixel graph does not give its known answers.")

    def __call__(self, pixels: Floats, noise: float) -> tuple[Floats, Floats]:
        """Probabilities [n, classes] and distances [n] of float32 `pixels` [n, bands]."""
        outputs = self._graph(pixels, np.full((len(pixels), 1), noise, np.float32))
        return outputs[PROBABILITIES_OUTPUT], outputs[DISTANCE_OUTPUT]

    def blend(self, spectrum: Floats) -> Floats:
        """How much of each class a noise-free `spectrum` [points] seems to have mixed in."""
        pixel = spectrum[None, self.manifest.bands]
        parts: Floats = self._graph(pixel, np.zeros((1, 1), np.float32))[BLEND_OUTPUT][0]
        return parts
