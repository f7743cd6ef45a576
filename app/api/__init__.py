"""HTTP: access, limits, errors and thin routes."""
