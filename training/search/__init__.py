"""The search behind `auto`: many small models, scored on held-out samples and blended."""
