"""Steps from spectra [n, points] to spectra. Each runs on NumPy arrays and inside the graph."""

from collections.abc import Callable

from app.spectra.spectrum import Floats
from training.preprocessing.savitzky_golay import SavitzkyGolay
from training.preprocessing.scaling import Standardise
from training.preprocessing.scatter import snv
from training.preprocessing.treatment import Crop, Treatment

Step = Callable[[Floats], Floats]

__all__ = ["Crop", "SavitzkyGolay", "Standardise", "Step", "Treatment", "snv"]
