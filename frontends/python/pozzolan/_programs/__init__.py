"""Functions of arrays as plans."""
