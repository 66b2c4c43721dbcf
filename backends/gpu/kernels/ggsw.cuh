// Bootstrap keys in the Fourier domain.
//
// A key polynomial's spectrum is stored as [point of a last-pass butterfly][butterfly], so that
// neighbouring threads read neighbouring points.
//
// A multi-bit key has three GGSWs G for each two words of a mask. Their sum, each times X^a - 1,
// does the work of two CMuxes in one external product (Bourse, Minelli, Minihold and Paillier,
// CRYPTO 2018). backends/default/src/kernels/fused/pairs.rs is the CPU's form.
#pragma once
#include "fft.cuh"

constexpr u32 KEY_THREADS = 256;

// What a blind rotation's key holds for each step.
enum Form : u64 {
    // One GGSW for one word of the mask.
    CLASSIC,
    // Three GGSWs for two words.
    PAIRED,
    // The sum of those three, from `sum_pairs`. Each ciphertext has a key of its own.
    SUMMED
};

// Puts `count` polynomials in the Fourier domain, with the inverse transform's scale folded in.
// The workspace has one spectrum for each block.
KERNEL(KEY_THREADS)
transform_key(double2* spectra, const void* key, const double2* twiddles, double2* workspace,
              u64 count, u64 log_size, u64 bits) {
    const u32 log_points = log_size - 1, points = 1u << log_points;
    const Transforms<KEY_THREADS> fft{workspace + u64{blockIdx.x} * points, twiddles, log_points};
    const double scale = 0x1p-64 / points;
    for (u64 poly = blockIdx.x; poly < count; poly += gridDim.x) {
        const auto real = [&](u32 index) {
            return static_cast<i64>(words(key, bits).torus((poly << log_size) + index)) * scale;
        };
        fft.first_pass<false>(1, [&](u32, u32 j) { return double2{real(j), real(j + points)}; });
        fft.middle_passes<false>(1);
        for (u32 group = threadIdx.x; group < fft.groups(); group += KEY_THREADS) {
            double2 x[4];
            fft.last_pass(x, 0, group);
#pragma unroll
            for (u32 i = 0; i < 4; ++i) spectra[poly * points + i * fft.groups() + group] = x[i];
        }
        __syncthreads();
    }
}

// The modulus switch of a word of a mask, to an exponent modulo 2N.
INLINE u32 power_of(u64 torus, u32 log_size) { return round_torus(torus, log_size + 1); }

// The points of a stored GGSW that one butterfly meets.
struct StoredGgsw {
    const double2* points;
    u32 log_points, group;

    INLINE u64 index(u32 poly, u32 i) const {
        return (u64{poly} << log_points) + (i << (log_points - LAST_BITS)) + group;
    }

    INLINE double2 at(u32 poly, u32 i) const { return __ldg(points + index(poly, i)); }
};

// X^a - 1 at the points of one butterfly, for the three powers a of a pair. The points are z, -z,
// iz and -iz, for a root z whose exponent is 1 plus 4 times the butterfly's number with its bits
// reversed.
struct PairFactors {
    u32 first, second;
    // z to those two powers.
    double2 first_root, second_root;

    // After the FFT's twiddles comes exp(i pi k / N) for each k below 2N.
    static INLINE PairFactors of(const double2* twiddles, u32 log_points, u32 group, u32 first,
                                 u32 second) {
        const u32 k = 1 + 4 * (__brev(group) >> (32 - (log_points - LAST_BITS)));
        const double2* roots = twiddles + (1u << log_points);
        const u32 mask = (4u << log_points) - 1;
        return {first, second, roots[k * first & mask], roots[k * second & mask]};
    }

    // The sum at point `i`, of the three GGSWs' values there.
    INLINE double2 sum(u32 i, double2 of_first, double2 of_second, double2 of_both) const {
        const double2 both_root = add_product({0, 0}, first_root, second_root);
        double2 sum = add_product({0, 0}, factor(first_root, first, i), of_first);
        sum = add_product(sum, factor(second_root, second, i), of_second);
        return add_product(sum, factor(both_root, first + second, i), of_both);
    }

    static INLINE double2 factor(double2 root, u32 power, u32 i) {
        const u32 quarter_turns = (i >> 1 | (i & 1) << 1) * power;
        const double2 z = quarter_turns & 1 ? double2{-root.y, root.x} : root;
        const double sign = quarter_turns & 2 ? -1 : 1;
        return {fma(sign, z.x, -1.0), sign * z.y};
    }
};

// The points of a pair's sum that one butterfly meets, from three stored GGSWs of `polys` spectra
// each.
struct PairSum {
    StoredGgsw stored;
    u32 polys;
    PairFactors factors;

    INLINE PairSum(StoredGgsw stored, u32 polys, const double2* twiddles, u32 first, u32 second)
        : stored(stored),
          polys(polys),
          factors(PairFactors::of(twiddles, stored.log_points, stored.group, first, second)) {}

    INLINE double2 at(u32 poly, u32 i) const {
        return factors.sum(i, stored.at(poly, i), stored.at(polys + poly, i),
                           stored.at(2 * polys + poly, i));
    }
};

// The sum of every pair, for each of `count` ciphertexts. No sum depends on an accumulator, so the
// whole card shares them. Neighbouring blocks read the same GGSWs.
//
// The rotation is faster if the sums are still in the L2 cache. So the last are written first, and
// the key is loaded as data that the cache need not keep.
KERNEL(KEY_THREADS)
sum_pairs(double2* sums, const void* input, const double2* key, const double2* twiddles, u64 count,
          u64 pairs, u64 log_size, u64 polys, u64 bits) {
    const u32 log_points = log_size - 1;
    const u64 ggsw_points = polys << log_points;
    for (u64 item = blockIdx.x; item < count * pairs; item += gridDim.x) {
        const u64 ciphertext = item % count, pair = pairs - 1 - item / count;
        const u64 word = ciphertext * (2 * pairs + 1) + 2 * pair;
        const u32 first = power_of(words(input, bits).torus(word), log_size);
        const u32 second = power_of(words(input, bits).torus(word + 1), log_size);
        double2* output = sums + (ciphertext * pairs + pair) * ggsw_points;
        for (u32 group = threadIdx.x; group < 1u << (log_points - LAST_BITS);
             group += KEY_THREADS) {
            const StoredGgsw stored{key + 3 * pair * ggsw_points, log_points, group};
            const PairFactors factors = PairFactors::of(twiddles, log_points, group, first, second);
#pragma unroll 1
            for (u32 poly = 0; poly < polys; ++poly) {
                UNROLLED(i, 4) {
                    const double2* points = stored.points + stored.index(poly, i);
                    output[stored.index(poly, i)] =
                        factors.sum(i, __ldcs(points), __ldcs(points + ggsw_points),
                                    __ldcs(points + 2 * ggsw_points));
                }
            }
        }
    }
}
