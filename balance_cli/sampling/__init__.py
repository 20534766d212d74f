"""Which rows to keep, hold out or make. NumPy arrays in, positions out: no files, no printing."""
