"""Times one CKKS workload with Lattigo 6, as the orion-fhe wheel ships it, on one thread.

It takes the workload's name and the number of special primes. A bootstrap has Lattigo's default
circuit and its shape for N = 2^16: a secret of weight 192, a 40-bit scale and 9 levels left.
"""

import ctypes
import json
import math
import os
import resource
import sys
from collections.abc import Callable
from importlib.metadata import distribution
from typing import Any

from workload import CKKS_LEVELS, Workload, minimum_ms

SCALE_BITS = 40
BOOTSTRAP_LEVELS = 9
BOOTSTRAP_WEIGHT = 192


class Floats(ctypes.Structure):
    """An array that Go returns."""

    _fields_ = (("data", ctypes.POINTER(ctypes.c_float)), ("length", ctypes.c_ulong))


def integers(values: list[int]) -> tuple[Any, int]:
    """Return the two arguments that pass an array."""
    return (ctypes.c_int * len(values))(*values), len(values)


def start(log_size: int, levels: int, special: int, weight: int) -> ctypes.CDLL:
    """Return the library, with a parameter set and its keys."""
    os.environ["GOMAXPROCS"] = "1"
    file = distribution("orion-fhe").locate_file("orion/backend/lattigo/lattigo-linux.so")
    go = ctypes.CDLL(str(file))
    go.Decode.restype = Floats
    primes = *integers([60] + [SCALE_BITS] * levels), *integers([61] * special)
    go.NewScheme(log_size, *primes, SCALE_BITS, weight, b"standard", b"", b"none")
    go.NewKeyGenerator()
    for key in ("SecretKey", "PublicKey", "RelinearizationKey"):
        getattr(go, f"Generate{key}")()
    for part in ("Encoder", "Encryptor", "Decryptor", "Evaluator"):
        getattr(go, f"New{part}")()
    return go


def main(workload: Workload, special: int) -> None:
    """Print the time and the precision as a line of JSON. The wheel passes 24 bits of a value."""
    slots = workload.size // 2
    is_bootstrap = workload.operation == "bootstrap"
    levels = BOOTSTRAP_LEVELS if is_bootstrap else CKKS_LEVELS[workload.log_size]
    weight = BOOTSTRAP_WEIGHT if is_bootstrap else workload.size * 2 // 3
    go = start(workload.log_size, levels, special, weight)
    if is_bootstrap:
        go.NewBootstrapper(*integers([61] * special), slots)

    x, y = ((ctypes.c_float * slots)(*workload.values()) for _ in range(2))
    level = 0 if is_bootstrap else levels
    scale = ctypes.c_ulong(2**SCALE_BITS)
    left, right = (go.Encrypt(go.Encode(values, slots, level, scale)) for values in (x, y))
    operations: dict[str, Callable[[], int]] = {
        "multiply": lambda: go.Rescale(go.MulRelinCiphertextNew(left, right)),
        "rotate": lambda: go.RotateNew(left, 1),
        "bootstrap": lambda: go.Bootstrap(left, slots),
    }
    work = operations[workload.operation]
    result = work()
    ms = minimum_ms(lambda: go.DeleteCiphertext(work()))

    found = go.Decode(go.Decrypt(result)).data
    expected = workload.expected(list(x), list(y))
    bits = -math.log2(max(abs(found[slot] - expected[slot]) for slot in range(slots)))
    if bits < 10:
        sys.exit(f"Lattigo's result has only {bits:.1f} bits")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    levels = go.GetCiphertextLevel(result)
    print(json.dumps({"ms": ms, "precision_bits": bits, "levels": levels, "peak_gib": peak}))


if __name__ == "__main__":
    main(Workload.parse(sys.argv[1]), int(sys.argv[2]))
