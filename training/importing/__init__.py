"""Makes an ordinary version of a model that was fitted elsewhere."""
