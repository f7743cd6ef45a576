"""How good a calibration is: figures of merit, fitness for use, and comparisons."""
