"""The search behind the `auto` recipe: many small models, scored on held-out samples and blended."""
