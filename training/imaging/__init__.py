"""Training for cubes: tables from labelled cubes, the pixel graph, and simulated dishes."""
