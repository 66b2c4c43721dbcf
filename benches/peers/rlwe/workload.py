"""What both peers share: the workloads, the timing rule and the report."""

import json
import math
import random
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

PLAINTEXT_MODULUS = 65537
CKKS_LEVELS = {13: 2, 14: 7, 15: 18}


@dataclass(frozen=True)
class Workload:
    """A name such as `ckks14.multiply`, in its parts."""

    scheme: str
    log_size: int
    operation: str

    @staticmethod
    def parse(name: str) -> "Workload":
        parameters, operation = name.split(".")
        return Workload(parameters[:-2], int(parameters[-2:]), operation)

    @property
    def size(self) -> int:
        return 1 << self.log_size

    def values(self) -> list[float] | list[int]:
        if self.scheme == "ckks":
            return [random.uniform(-1, 1) for _ in range(self.size // 2)]
        half = PLAINTEXT_MODULUS // 2
        return [random.randint(-half, half) for _ in range(self.size)]

    def expected(self, x: Sequence[float], y: Sequence[float]) -> list[float]:
        if self.operation.startswith("multiply"):
            return [a * b for a, b in zip(x, y)]
        if self.operation == "rotate":
            row = self.size // 2
            return [x[i - i % row + (i + 1) % row] for i in range(len(x))]
        return list(x)

    def report(self, ms: float, found: Sequence[float], expected: Sequence[float], log_q: float) -> None:
        """Checks a result, and prints one JSON line."""
        line = {"ms": ms, "log_q": round(log_q)}
        if self.scheme == "ckks":
            error = max(abs(a - b) for a, b in zip(found, expected, strict=True))
            line["precision_bits"] = -math.log2(max(error, sys.float_info.epsilon))
            assert line["precision_bits"] > 10, line
        else:
            assert all((int(a) - b) % PLAINTEXT_MODULUS == 0 for a, b in zip(found, expected, strict=True))
        print(json.dumps(line))


def minimum_ms(work: Callable[[], object]) -> float:
    """The rule of `pozzolan bench`: the shortest run in a second, and in five runs or ten seconds."""
    start = time.perf_counter()
    times: list[float] = []
    while time.perf_counter() - start < (10 if len(times) < 5 else 1):
        before = time.perf_counter()
        work()
        times.append(time.perf_counter() - before)
    return min(times) * 1e3
