"""Quality control, shared by routes and commands. In each folder the maths is free of I/O."""
