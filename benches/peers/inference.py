#!/usr/bin/env python3
"""Measures `pozzolan run` on three models, and on the first against TenSEAL, in interleaved rounds.

POZZOLAN_DATA names a folder with models/{iris_mlp,mnist_cntk}.onnx, tables/iris.csv and
mnist/t10k-images-idx3-ubyte.gz. Every result is checked against onnxruntime's.
"""

import argparse
import csv
import gzip
import os
import re
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

sys.dont_write_bytecode = True
from rlwe.compare import ROOT, build, install, measure  # noqa: E402

SIDES = Path(__file__).resolve().parent / "inference_sides.py"
Table = list[list[float]]


@dataclass(frozen=True)
class Run:
    results: Table
    summary: str
    seconds: float
    cpu_seconds: float
    gibibytes: float


def table(text: str) -> Table:
    return [[float(cell) for cell in row] for row in list(csv.reader(text.splitlines()))[1:]]


def run(command: list[str]) -> Run:
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        start = time.perf_counter()
        _, status, usage = os.wait4(subprocess.Popen(command, stdout=out, stderr=err).pid, 0)
        seconds = time.perf_counter() - start
        out.seek(0)
        err.seek(0)
        if status != 0:
            sys.exit(f"{command} failed:\n{err.read()}")
        return Run(table(out.read()), err.read(), seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 2**20)


def checked(command: list[str], expected: Table, error: float) -> Run:
    found = run(command)
    pairs = (zip(ours, theirs, strict=True) for ours, theirs in zip(found.results, expected, strict=True))
    difference = max(abs(a - b) for row in pairs for a, b in row)
    if difference > error:
        sys.exit(f"{command} is {difference} from onnxruntime")
    print(f"{found.seconds:.2f} s, {found.cpu_seconds:.2f} CPU s, {found.gibibytes:.2f} GiB, off by {difference:.1e} as printed")
    print(re.sub("(?m)^", "    ", found.summary), flush=True)
    return found


def write_images(data: Path, path: Path, images: range) -> None:
    pixels = gzip.decompress((data / "mnist/t10k-images-idx3-ubyte.gz").read_bytes())[16:]
    with path.open("w", newline="") as file:
        out = csv.writer(file)
        out.writerow(f"pixel_{index}" for index in range(784))
        out.writerows([pixel / 255 for pixel in pixels[784 * image :][:784]] for image in images)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=["breast_cancer", "iris", "mnist"])
    parser.add_argument("--rounds", type=int, default=1, choices=range(1, 100), metavar="N")
    parser.add_argument("--images", type=int, default=20, choices=range(1, 1001), metavar="N")
    arguments = parser.parse_args()
    sides = [install("3.12", "tenseal==0.3.16", "onnx", "onnxruntime"), str(SIDES)]
    with tempfile.TemporaryDirectory() as folder:
        if arguments.job == "breast_cancer":
            data, error = ROOT / "examples/data", 1e-4
            model, rows, options = data / "breast_cancer_logistic.onnx", data / "breast_cancer.csv", ["--ignore=benign"]
        elif arguments.job == "iris":
            data, error = Path(os.environ["POZZOLAN_DATA"]), 0.05
            model, rows, options = data / "models/iris_mlp.onnx", data / "tables/iris.csv", ["--ignore=species"]
        else:
            data, error, sample = Path(os.environ["POZZOLAN_DATA"]), 1, Path(folder, "sample.csv")
            model, rows = data / "models/mnist_cntk.onnx", Path(folder, "images.csv")
            options = ["--trust-calibration", f"--calibrate={sample}"]
            write_images(data, rows, range(arguments.images))
            write_images(data, sample, range(1000, 2000))
        files = [str(model), str(rows)]
        command, expected = [build(), "run", *files, f"--error={error}", "--device=cpu", *options], run([*sides, "clear", *files]).results
        for _ in range(arguments.rounds):
            found = checked(command, expected, error)
            if arguments.job == "breast_cancer":
                print(f"TenSEAL: {measure([*sides, 'tenseal', *files])}")
            elif any(ours.index(max(ours)) != theirs.index(max(theirs)) for ours, theirs in zip(found.results, expected)):
                sys.exit("a label is not onnxruntime's")


if __name__ == "__main__":
    main()
