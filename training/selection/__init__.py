"""Fewer variables for a model: chosen bands, or components made from all of them."""
