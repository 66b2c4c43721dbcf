"""Encrypted integers and a Boolean circuit, against tfhe-rs."""

from functools import partial
from pathlib import Path

from suite import cells
from suite.process import BenchmarkError, Figures, reported, run
from suite.results import Results
from suite.section import Case, Section
from suite.tools import Tools

WORKLOADS = [
    f"integer.u{bits}_{operation}" for bits in (8, 32) for operation in ("add", "gt", "mul")
]
# The key, the block and the ciphertext of FIPS-197, appendix C.1.
AES_KEY = "000102030405060708090a0b0c0d0e0f"
AES_BLOCK = "00112233445566778899aabbccddeeff"
AES_CIPHERTEXT = "69c4e0d86a7b0430d8cdb78070b4c55a"


def time_aes(pozzolan: Path, circuit: Path) -> Figures:
    finished = run([pozzolan, "circuit", circuit, AES_KEY, AES_BLOCK, "--device=cpu"])
    if finished.output.strip() != AES_CIPHERTEXT:
        raise BenchmarkError(f"AES gave {finished.output}")
    return {"seconds": finished.seconds}


def prepare(tools: Tools) -> list[Case]:
    cases = []
    for name in WORKLOADS:
        peer = partial(reported, [tools.tfhe_rs, "integer", name])
        cases.append(Case(name, {"pozzolan": tools.bench(name), "tfhe-rs": peer}))
    circuit = tools.data / "bristol/aes_128.txt"
    ours = partial(time_aes, tools.pozzolan, circuit)
    estimate = partial(reported, [tools.tfhe_rs, "circuit", circuit])
    return [*cases, Case("aes", {"pozzolan": ours, "tfhe-rs": estimate}, rounds=2)]


def table(results: Results) -> str:
    labels = {name: f"`{name}`" for name in WORKLOADS} | {"aes": "AES-128, estimated for tfhe-rs"}
    rows = []
    for case, label in labels.items():
        ours = results.side(case)
        theirs = results.side(case, "tfhe-rs")
        rows.append([label, cells.time(ours), cells.time(theirs), cells.speedup(ours, theirs)])
    return cells.table(["Work", "pozzolan", "tfhe-rs", "Times as fast"], rows)


SECTION = Section(prepare, {"integers": table})
