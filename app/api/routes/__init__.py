"""One module a resource, each with a `router`, found by its file name."""
