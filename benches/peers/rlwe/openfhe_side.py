"""Times one workload with OpenFHE, by one keyswitching technique: BV or HYBRID."""

import math
import sys
from collections.abc import Callable

import openfhe
from workload import CKKS_LEVELS, PLAINTEXT_MODULUS, Workload, minimum_ms

# The depths at which OpenFHE picks 180 and 360 bits, which are the nearest to 170 and 380.
DEPTHS = {("bgv", 13): 3, ("bgv", 14): 7, ("bfv", 13): 3, ("bfv", 14): 9}


def make_context(workload: Workload, technique: str) -> openfhe.CryptoContext:
    parameters = getattr(openfhe, f"CCParams{workload.scheme.upper()}RNS")()
    if workload.scheme == "ckks":
        parameters.SetMultiplicativeDepth(CKKS_LEVELS[workload.log_size])
        parameters.SetFirstModSize(60)
        parameters.SetScalingModSize(40)
    else:
        parameters.SetMultiplicativeDepth(DEPTHS[workload.scheme, workload.log_size])
        parameters.SetPlaintextModulus(PLAINTEXT_MODULUS)
    if workload.scheme != "bfv":
        parameters.SetScalingTechnique(openfhe.FIXEDMANUAL)
    parameters.SetRingDim(workload.size)
    parameters.SetKeySwitchTechnique(getattr(openfhe, technique))
    # OpenFHE's own check finds no hybrid keys secure at most of these sizes. It is given 120 special
    # bits all the same, which is past the limit and can only make it faster than a secure set.
    parameters.SetSecurityLevel(openfhe.HEStd_NotSet)
    parameters.SetNumLargeDigits(0 if technique == "BV" else math.ceil(prime_count(workload) / 2))
    return openfhe.GenCryptoContext(parameters)


def prime_count(workload: Workload) -> int:
    if workload.scheme == "bfv":
        return {13: 3, 14: 6}[workload.log_size]
    return 1 + (CKKS_LEVELS[workload.log_size] if workload.scheme == "ckks" else DEPTHS["bgv", workload.log_size])


def main(workload: Workload, technique: str) -> None:
    approximate, context = workload.scheme == "ckks", make_context(workload, technique)
    for feature in (openfhe.PKE, openfhe.KEYSWITCH, openfhe.LEVELEDSHE):
        context.Enable(feature)
    keys = context.KeyGen()
    context.EvalMultKeyGen(keys.secretKey)
    context.EvalRotateKeyGen(keys.secretKey, [1])
    encode = context.MakeCKKSPackedPlaintext if approximate else context.MakePackedPlaintext
    x, y = workload.values(), workload.values()
    plain = encode(x), encode(y)
    a, b = (context.Encrypt(keys.publicKey, each) for each in plain)

    def multiply() -> openfhe.Ciphertext:
        product = context.EvalMult(a, b)
        if workload.scheme != "bfv":
            context.ModReduceInPlace(product)
        return product

    operations: dict[str, Callable[[], object]] = {
        "multiply": multiply,
        "rotate": lambda: context.EvalRotate(a, 1),
        "multiply_plain": lambda: context.EvalMult(a, plain[1]),
        "encode": lambda: encode(x),
        "encrypt": lambda: context.Encrypt(keys.publicKey, plain[0]),
        "decrypt": lambda: context.Decrypt(a, keys.secretKey),
    }
    work = operations[workload.operation]
    ms, result = minimum_ms(work), work()
    if isinstance(result, openfhe.Ciphertext):
        result = context.Decrypt(result, keys.secretKey)
    found = result.GetRealPackedValue() if approximate else result.GetPackedValue()
    log_q = math.log2(context.GetModulus())
    workload.report(ms, found, workload.expected(x, y), log_q)


if __name__ == "__main__":
    main(Workload.parse(sys.argv[1]), sys.argv[2])
