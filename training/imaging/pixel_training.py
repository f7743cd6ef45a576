"""Gives a classification model its pixel graph."""

from collections.abc import Mapping

from app.models.pixel_manifest import PixelManifest
from training.data.dataset import Dataset
from training.recipe import Fit


def train_pixel_graph(
    data: Dataset, fits: Mapping[str, Fit], seed: int
) -> tuple[PixelManifest, bytes] | None:
    return None
