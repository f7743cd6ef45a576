"""Lab reference values: entering them, and matching each to its sample."""
