"""Spectra: their axes and quantities, and the files that hold them."""
