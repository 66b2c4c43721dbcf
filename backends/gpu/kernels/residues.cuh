// Residues modulo primes below 2^50, as doubles. The arithmetic is that of
// commons/src/rns/lanes.rs, but a quotient here has one rounding fewer.
#pragma once
#include "words.cuh"

// With both fields 0 it reduces nothing, which serves for copies.
struct Modulus {
    double p, reciprocal;

    // The centred residue, for a size below 2^52, which is 4 p for the widest primes. The error of
    // the reciprocal then moves the quotient by under 1 / 2p, and no quotient is that near a tie.
    // Up to 2^53 it is within 2 of the centred one. Only a centred result has the CPU's bits.
    INLINE double reduce(double a) const {
        return fma(ROUNDER - fma(a, reciprocal, ROUNDER), p, a);
    }

    template <u32 COUNT>
    INLINE void reduce(double (&x)[COUNT]) const {
        UNROLLED(k, COUNT) x[k] = reduce(x[k]);
    }

    // For a centred `b` and |a| up to 2^52, the size is at most p (1/2 + 1.5 |a| / 2^53).
    INLINE double mul(double a, double b) const {
        const double high = a * b;
        return reduce(high) + fma(a, b, -high);
    }

    // Adds mul(a, b) to each sum. Each stage is written out for all the values, since the compiler
    // otherwise finishes one product before it starts the next.
    template <u32 COUNT>
    INLINE void add_multiples(double (&sums)[COUNT], const double (&a)[COUNT], double b) const {
        double high[COUNT], quotient[COUNT];
        UNROLLED(k, COUNT) high[k] = a[k] * b;
        UNROLLED(k, COUNT) quotient[k] = fma(high[k], reciprocal, ROUNDER);
        UNROLLED(k, COUNT) sums[k] += fma(a[k], b, -high[k]);
        UNROLLED(k, COUNT) quotient[k] = ROUNDER - quotient[k];
        UNROLLED(k, COUNT) high[k] = fma(quotient[k], p, high[k]);
        UNROLLED(k, COUNT) sums[k] += high[k];
    }
};

// The position in a row of the value with this rank in bit-reversed order.
INLINE u32 position_of(u32 rank) { return (rank & ~31u) | (rank & 3) << 3 | (rank >> 2 & 7); }

// The rank of the value at psi^(e power), given that of the value at psi^e.
INLINE u32 permuted(u32 rank, u32 power, u32 log_size) {
    const u32 unused = 32 - log_size;
    const u32 exponent = (2 * (__brev(rank) >> unused) + 1) * power;
    return __brev(exponent >> 1) >> unused;
}
