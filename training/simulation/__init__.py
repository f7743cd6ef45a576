"""Simulated spectra, for demonstration models and as templates of a lab's own table.

Bands lie where the real ones do, but their heights are plausible rather than measured. A score on
these spectra proves nothing about real samples.
"""
