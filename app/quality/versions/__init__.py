"""A task's versions: comparing them, and choosing the one that serves."""
