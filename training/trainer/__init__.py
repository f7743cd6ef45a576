"""The process that runs the console's jobs: it reads files for the plots, and trains."""
