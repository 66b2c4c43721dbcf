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

// Those points of a pair's sum, which it computes from three stored GGSWs of `polys` spectra each.
struct PairSum {
    StoredGgsw stored;
    u32 polys;
    // X^a - 1 at each point, for each of the three.
    double2 factors[3][4];

    // `roots` has exp(i pi k / N) for each k below 2N. The butterfly's points are z, -z, iz and
    // -iz, for a root z whose k is 1 plus 4 times the butterfly's number with its bits reversed.
    INLINE PairSum(StoredGgsw stored, u32 polys, const double2* roots, u32 first, u32 second)
        : stored(stored), polys(polys) {
        const u32 k = 1 + 4 * (__brev(stored.group) >> (32 - (stored.log_points - LAST_BITS)));
        const u32 powers[3] = {first, second, first + second}, quarter_turns[4] = {0, 2, 1, 3};
#pragma unroll
        for (u32 j = 0; j < 3; ++j) {
            const double2 root = __ldg(roots + (k * powers[j] & ((4u << stored.log_points) - 1)));
#pragma unroll
            for (u32 i = 0; i < 4; ++i) {
                const u32 turns = quarter_turns[i] * powers[j];
                const double2 z = turns & 1 ? double2{-root.y, root.x} : root;
                factors[j][i] = turns & 2 ? double2{-z.x - 1, -z.y} : double2{z.x - 1, z.y};
            }
        }
    }

    INLINE double2 at(u32 poly, u32 i) const {
        double2 sum = {0, 0};
#pragma unroll
        for (u32 j = 0; j < 3; ++j)
            sum = add_product(sum, factors[j][i], stored.at(j * polys + poly, i));
        return sum;
    }
};

// The roots follow the FFT's twiddles.
INLINE const double2* roots_after(const double2* twiddles, u32 log_points) {
    return twiddles + (1u << log_points);
}

// The sum of every pair, for each of `count` ciphertexts. No sum depends on an accumulator, so the
// whole card shares them. Neighbouring blocks read the same GGSWs.
KERNEL(KEY_THREADS)
sum_pairs(double2* sums, const void* input, const double2* key, const double2* twiddles, u64 count,
          u64 pairs, u64 log_size, u64 polys, u64 bits) {
    const u32 log_points = log_size - 1;
    const u64 ggsw_points = polys << log_points;
    for (u64 item = blockIdx.x; item < count * pairs; item += gridDim.x) {
        const u64 ciphertext = item % count, pair = item / count;
        const u64 word = ciphertext * (2 * pairs + 1) + 2 * pair;
        const u32 first = power_of(words(input, bits).torus(word), log_size);
        const u32 second = power_of(words(input, bits).torus(word + 1), log_size);
        double2* output = sums + (ciphertext * pairs + pair) * ggsw_points;
        for (u32 group = threadIdx.x; group < 1u << (log_points - LAST_BITS);
             group += KEY_THREADS) {
            const StoredGgsw stored{key + 3 * pair * ggsw_points, log_points, group};
            const PairSum sum(stored, polys, roots_after(twiddles, log_points), first, second);
#pragma unroll 1
            for (u32 poly = 0; poly < polys; ++poly) {
#pragma unroll
                for (u32 i = 0; i < 4; ++i) output[stored.index(poly, i)] = sum.at(poly, i);
            }
        }
    }
}
