// Residues modulo primes below 2^50, as doubles. The arithmetic, and its bounds, are those of
// commons/src/rns/lanes.rs.
#pragma once
#include "words.cuh"

// With both fields 0 it reduces nothing, which serves for copies.
struct Modulus {
    double p, reciprocal;

    // The centred residue, for a size below 2^51, and within 2 of it up to 2^53.
    INLINE double reduce(double a) const { return fma(-rint(a * reciprocal), p, a); }

    // For a centred `b`, the size is at most p (1/2 + 1.5 |a| / 2^53).
    INLINE double mul(double a, double b) const {
        const double high = a * b;
        return reduce(high) + fma(a, b, -high);
    }
};

// The position in a row of the value with this rank in bit-reversed order, and the inverse.
INLINE u32 position_of(u32 rank) { return (rank & ~31u) | (rank & 3) << 3 | (rank >> 2 & 7); }
INLINE u32 rank_of(u32 position) {
    return (position & ~31u) | (position & 7) << 2 | (position >> 3 & 3);
}

// The position of the value at psi^(e power), given that of the value at psi^e. It maps each
// aligned run of 32 positions to another, so a warp's scattered stores are still coalesced.
INLINE u32 permuted(u32 position, u32 power, u32 log_size) {
    const u32 unused = 32 - log_size;
    const u32 exponent = (2 * (__brev(rank_of(position)) >> unused) + 1) * power;
    return position_of(__brev(exponent >> 1) >> unused);
}
