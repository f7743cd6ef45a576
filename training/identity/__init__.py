"""Identity libraries: a one-class model and a limit for each material, from good samples alone."""
