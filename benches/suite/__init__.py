"""The benchmark suite: `measure.py` runs it, and `publish.py` writes its results into the docs."""
