"""Steps from spectra [n, points] to spectra. Each runs on NumPy arrays and inside the graph."""

from training.preprocessing.crop import Crop
from training.preprocessing.savitzky_golay import SavitzkyGolay
from training.preprocessing.scaling import Centre, Standardise
from training.preprocessing.scatter import Msc, snv
from training.preprocessing.steps import Step, chain

__all__ = ["Centre", "Crop", "Msc", "SavitzkyGolay", "Standardise", "Step", "chain", "snv"]
