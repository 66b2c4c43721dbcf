#!/usr/bin/env python3
"""Times `pozzolan evaluate` on one, two and eight single-threaded ranks of this host, and compares their results.

It takes a `pozzolan` that was built with `--features mpi`, and the iris table. It needs scikit-learn and skl2onnx.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from skl2onnx import to_onnx
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

ROWS = 24 * 4096
LOCAL = "--mca btl self,vader --mca pml ob1 --mca oob_tcp_if_include lo --bind-to none --allow-run-as-root"


def main(pozzolan: str, iris: Path, folder: Path) -> None:
    def run(line: str, launcher: str = "") -> bytes:
        command = [*launcher.split(), pozzolan, *line.split()]
        return subprocess.run(command, cwd=folder, check=True, capture_output=True).stdout

    table = np.loadtxt(iris, delimiter=",", skiprows=1)
    rows = table[:, :4].astype(np.float32)
    model = make_pipeline(StandardScaler(), MLPClassifier((32,), activation="tanh", random_state=0, max_iter=400))
    model.fit(rows, table[:, 4].astype(int))
    (folder / "model.onnx").write_bytes(to_onnx(model, rows[:1], options={"zipmap": False}).SerializeToString())
    np.savetxt(folder / "rows.csv", np.resize(table[:, :4], (ROWS, 4)), "%g", ",")
    run("compile model.onnx --calibrate rows.csv --error 0.001 --output .")
    run("keygen client.plan --secret-key secret --evaluation-key key")
    run("encrypt client.plan rows.csv --secret-key secret --output query")
    first = None
    for ranks in [1, 2, 1, 2, 8]:
        start = time.perf_counter()
        evaluate = "evaluate server.plan query --evaluation-key key --output reply --device cpu --threads 1"
        run(evaluate, f"mpirun --host localhost:{ranks} -n {ranks} {LOCAL}")
        seconds = time.perf_counter() - start
        results = run("decrypt client.plan reply --secret-key secret")
        first = first or results
        print(f"{ranks} ranks: {seconds:.2f} s, {'the same' if results == first else 'other'} results", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(str(Path(sys.argv[1]).resolve()), Path(sys.argv[2]), Path(scratch))
