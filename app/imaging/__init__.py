"""Hyperspectral cubes: reading, correction, background removal, a class for each pixel."""
