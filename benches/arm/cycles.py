#!/usr/bin/env python3
"""Prints llvm-mca's cycles for the hot kernels on Neoverse cores, with NEON and without.

qemu-user traces each instruction that a job executes, and llvm-mca schedules a tenth of them. Its
model has no caches and predicts every branch, so the cycles are estimates and not times.
It needs Debian's qemu-user, gcc-aarch64-linux-gnu and llvm-19, and Rust's library for the target.
"""

import os
import re
import subprocess
import tempfile
from collections.abc import Iterable
from pathlib import Path

TARGET = "aarch64-unknown-linux-gnu"
CORES = ("neoverse-n1", "neoverse-v2")
REPOSITORY = Path(__file__).parents[2]
QEMU = ("qemu-aarch64", "-cpu", "neoverse-n1", "-d", "in_asm,exec,nochain")
# llvm-mca is slow, so it gets a window of so many instructions from each period.
WINDOW = 1_000
PERIOD = 10_007

INSTRUCTION = re.compile(r"0x([0-9a-f]+): +([0-9a-f]{8}) ")
EXECUTED = re.compile(r"Trace \d+: \S+ \[\w+/(\w+)/")
CALL = re.compile(r"\tblr?\t")
ON_STACK = re.compile(r"\t(ld|st)\w+\t[qd]\d.*\[sp")


def build() -> Path:
    """Return the example, linked statically so that the trace names its C functions too."""
    example = ["--package=pozzolan-backend-default", "--example=traced_kernels"]
    options = ["-Clinker=aarch64-linux-gnu-gcc", "-Ctarget-feature=+crt-static"]
    command = ["cargo", "rustc", "--release", f"--target={TARGET}", *example, "--", *options]
    subprocess.run(command, cwd=REPOSITORY, check=True)
    folder = REPOSITORY / os.environ.get("CARGO_TARGET_DIR", "target")
    return folder / TARGET / "release/examples/traced_kernels"


def marked_streams(log: Iterable[str]) -> list[list[str]]:
    """Return the machine code that ran between each two marks, as words in hexadecimal."""
    blocks: dict[int, list[str]] = {}
    block: list[str] = []
    streams: list[list[str]] = []
    is_marked = False
    for line in log:
        if line.startswith("IN:"):
            block = []
        elif found := INSTRUCTION.match(line):
            if not block:
                blocks[int(found[1], 16)] = block
            block.append(found[2])
        elif "trace_mark" in line:
            is_marked = not is_marked
            streams += [[]] if is_marked else []
        elif is_marked and (found := EXECUTED.match(line)):
            streams[-1] += blocks[int(found[1], 16)]
    return streams


def disassemble(stream: list[str]) -> list[str]:
    """Return a line of assembly for each word."""
    words = sorted(set(stream))
    code = "\n".join(" ".join(map(hex, bytes.fromhex(word)[::-1])) for word in words)
    command = ["llvm-mc-19", "--disassemble", "-triple=aarch64", "-mcpu=neoverse-n1"]
    text = subprocess.run(command, input=code, text=True, capture_output=True, check=True).stdout
    lines = [line for line in text.splitlines() if re.match(r"\t\w", line)]
    of_word = dict(zip(words, lines, strict=True))
    return [of_word[word] for word in stream]


def cycles(lines: list[str], core: str) -> int:
    """Return the cycles of a stream. A call costs what a branch does, since its callee follows."""
    sample = [line for place, line in enumerate(lines) if place % PERIOD < WINDOW]
    text = "\n".join("\tb\t#4" if CALL.match(line) else line for line in sample)
    views = ["-iterations=1", "-all-views=false", "-summary-view"]
    # The models lack the few atomic instructions that count references.
    model = ["-mtriple=aarch64", f"-mcpu={core}", "-skip-unsupported-instructions=lack-sched"]
    command = ["llvm-mca-19", *model, *views]
    report = subprocess.run(command, input=text, text=True, capture_output=True, check=True).stdout
    return int(re.findall(r"Total Cycles: +(\d+)", report)[0]) * len(lines) // len(sample)


def trace(program: Path, kernels: str) -> dict[str, list[str]]:
    """Return the instructions of each job."""
    with tempfile.NamedTemporaryFile("r") as log:
        command = [*QEMU, "-D", log.name, str(program), kernels]
        names = subprocess.run(command, text=True, stdout=subprocess.PIPE, check=True).stdout
        return dict(zip(names.splitlines(), map(disassemble, marked_streams(log)), strict=True))


def main() -> None:
    """Print a row for each job and each set of kernels."""
    program = build()
    print("| Job | Kernels | Instructions | Calls | Vectors on the stack |", end="")
    print("".join(f" {core} |" for core in CORES))
    traces = {kernels: trace(program, kernels) for kernels in ("portable", "NEON")}
    for job in traces["NEON"]:
        for kernels, jobs in traces.items():
            lines = jobs[job]
            counts = [sum(1 for line in lines if kind.match(line)) for kind in (CALL, ON_STACK)]
            figures = [len(lines), *counts, *(cycles(lines, core) for core in CORES)]
            print(f"| {job} | {kernels} |" + "".join(f" {figure:,} |" for figure in figures))


if __name__ == "__main__":
    main()
