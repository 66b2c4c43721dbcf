"""Times one workload with Microsoft SEAL."""

import sys
from collections.abc import Callable

import numpy
import seal
from workload import CKKS_LEVELS, PLAINTEXT_MODULUS, Workload, minimum_ms


def main(workload: Workload) -> None:
    approximate = workload.scheme == "ckks"
    parameters = seal.EncryptionParameters(getattr(seal.scheme_type, workload.scheme))
    parameters.set_poly_modulus_degree(workload.size)
    if approximate:
        primes = seal.CoeffModulus.Create(workload.size, [60, *[40] * CKKS_LEVELS[workload.log_size], 60])
    else:
        primes = seal.CoeffModulus.BFVDefault(workload.size)
        parameters.set_plain_modulus(PLAINTEXT_MODULUS)
    parameters.set_coeff_modulus(primes)
    context = seal.SEALContext(parameters)
    generator, evaluator = seal.KeyGenerator(context), seal.Evaluator(context)
    encryptor = seal.Encryptor(context, generator.create_public_key())
    decryptor = seal.Decryptor(context, generator.secret_key())
    encoder = seal.CKKSEncoder(context) if approximate else seal.BatchEncoder(context)
    relinearization, rotation = generator.create_relin_keys(), seal.GaloisKeys()
    generator.create_galois_keys([1], rotation)

    def encode(values: numpy.ndarray) -> seal.Plaintext:
        return encoder.encode(values, 2.0**40) if approximate else encoder.encode(values)

    x, y = numpy.array(workload.values()), numpy.array(workload.values())
    plain = encode(x), encode(y)
    a, b = encryptor.encrypt(plain[0]), encryptor.encrypt(plain[1])

    def multiply() -> seal.Ciphertext:
        product = evaluator.multiply(a, b)
        evaluator.relinearize_inplace(product, relinearization)
        if approximate:
            evaluator.rescale_to_next_inplace(product)
        elif workload.scheme == "bgv":
            evaluator.mod_switch_to_next_inplace(product)
        return product

    operations: dict[str, Callable[[], object]] = {
        "multiply": multiply,
        "rotate": lambda: (evaluator.rotate_vector if approximate else evaluator.rotate_rows)(a, 1, rotation),
        "multiply_plain": lambda: evaluator.multiply_plain(a, plain[1]),
        "encode": lambda: encode(x),
        "encrypt": lambda: encryptor.encrypt(plain[0]),
        "decrypt": lambda: encoder.decode(decryptor.decrypt(a)),
    }
    work = operations[workload.operation]
    ms, result = minimum_ms(work), work()
    if isinstance(result, seal.Ciphertext):
        result = decryptor.decrypt(result)
    found = encoder.decode(result) if isinstance(result, seal.Plaintext) else result
    log_q = sum(prime.bit_count() for prime in primes[:-1])
    workload.report(ms, found, workload.expected(x.tolist(), y.tolist()), log_q)


if __name__ == "__main__":
    main(Workload.parse(sys.argv[1]))
