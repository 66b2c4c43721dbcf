"""Times OpenFHE's slim bootstrap of 32,768 reals at N = 2^16, warm, for one kind of secret."""

import json
import math
import resource
import sys

import openfhe
from workload import Workload, minimum_ms

# Its example's scales. They leave 5 levels, and three for each transform.
LEVELS, BUDGET, FIRST_BITS, SCALE_BITS = 5, [3, 3], 60, 59


def main(secret: openfhe.SecretKeyDist) -> None:
    workload, parameters = Workload.parse("ckks16.bootstrap"), openfhe.CCParamsCKKSRNS()
    depth, slots = LEVELS + openfhe.CryptoContext.GetBootstrapDepth(BUDGET, secret), workload.size // 2
    parameters.SetSecretKeyDist(secret)
    parameters.SetSecurityLevel(openfhe.HEStd_NotSet)
    parameters.SetRingDim(workload.size)
    parameters.SetScalingTechnique(openfhe.FLEXIBLEAUTO)
    parameters.SetFirstModSize(FIRST_BITS)
    parameters.SetScalingModSize(SCALE_BITS)
    parameters.SetMultiplicativeDepth(depth)
    context = openfhe.GenCryptoContext(parameters)
    for feature in (openfhe.PKE, openfhe.KEYSWITCH, openfhe.LEVELEDSHE, openfhe.ADVANCEDSHE, openfhe.FHE):
        context.Enable(feature)
    context.EvalBootstrapSetup(BUDGET, [0, 0], slots, BTSlotsEncoding=True)
    keys = context.KeyGen()
    context.EvalMultKeyGen(keys.secretKey)
    context.EvalBootstrapKeyGen(keys.secretKey, slots)
    values = workload.values()
    low = context.Encrypt(keys.publicKey, context.MakeCKKSPackedPlaintext(values, 1, depth - 1 - BUDGET[1]))
    high = context.EvalBootstrap(low)
    ms = minimum_ms(lambda: context.EvalBootstrap(low))
    found = context.Decrypt(high, keys.secretKey).GetRealPackedValue()
    bits = -math.log2(max(abs(a - b) for a, b in zip(found, values, strict=True)))
    assert bits > 5, bits
    levels = depth - high.GetLevel() - (high.GetNoiseScaleDeg() - 1) - BUDGET[1]
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(json.dumps({"ms": ms, "levels": levels, "precision_bits": bits, "peak_gib": peak}))


if __name__ == "__main__":
    main(getattr(openfhe.SecretKeyDist, sys.argv[1]))
