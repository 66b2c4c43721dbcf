"""What a call costs from Python beyond the same call from Rust, in alternating rounds.

It takes the program that `rust_side.rs` builds, and prints a line of JSON. It needs pandas.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd

import pozzolan

ROUNDS = 160
DATA = Path(__file__).parents[3] / "examples/data"


def cases(folder: Path) -> list[tuple[str, str, int, Callable[[], object]]]:
    """Returns each case's title, its name in Rust, the calls in a round, and the call."""
    frame = pd.read_csv(DATA / "breast_cancer.csv").drop(columns="benign")
    rows = np.ascontiguousarray(frame)
    model = pozzolan.compile(DATA / "breast_cancer_logistic.onnx", frame, device="cpu")
    model.save(folder)
    np.savetxt(folder / "rows", rows)
    x = pozzolan.VectorKey.reals(1, magnitude=4, device="cpu").encrypt([0.5] * 4, (0, 1))
    n = pozzolan.IntegerKey(device="cpu").encrypt([3], "uint8")
    return [
        ("569 rows, as an array", "predict", 3, lambda: model.predict_proba(rows)),
        ("569 rows, as a frame", "predict", 3, lambda: model.predict_proba(frame)),
        ("reals: x + x", "x + x", 50, lambda: x + x),
        ("reals: x + 0.5", "x + 0.5", 50, lambda: x + 0.5),
        ("reals: x * x", "x * x", 20, lambda: x * x),
        ("reals: a rotation", "rotate", 20, lambda: x.rotate_left(1)),
        ("uint8: n + n", "n + n", 50, lambda: n + n),
        ("uint8: n + 1", "n + 1", 50, lambda: n + 1),
    ]


def seconds(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def main(rust_side: str, folder: Path) -> None:
    ours = cases(folder)
    # Both sides then hold all their keys, so their allocators are in a like state.
    for *_, call in ours:
        call()
    figures = {}
    environment = os.environ | {"POZZOLAN_OVERHEAD": str(folder)}
    pipe = subprocess.PIPE
    with subprocess.Popen(rust_side, env=environment, stdin=pipe, stdout=pipe, text=True) as rust:
        assert rust.stdin and rust.stdout
        for title, name, count, call in ours:
            rounds = []
            for _ in range(ROUNDS):
                print(f"{name},{count}", file=rust.stdin, flush=True)
                theirs = median(map(float, rust.stdout.readline().split()))
                rounds.append((theirs, median(seconds(call) for _ in range(count))))
            in_rust, in_python = np.median(rounds, axis=0)
            figures[title] = {"rust_seconds": in_rust, "python_seconds": in_python}
    print(json.dumps(figures))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(sys.argv[1], Path(temporary))
