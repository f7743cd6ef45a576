"""Training commands. They import heavy libraries only when run, so that help stays quick."""
