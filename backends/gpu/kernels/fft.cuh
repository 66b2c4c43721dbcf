// A negacyclic FFT with no twist pass and no reordering, across the threads of a block.
//
// A polynomial modulo X^N + 1 is held as N/2 points a[j] + i a[j + N/2], modulo X^(N/2) - i. Moduli
// form a binary tree: node m splits Y^2 - w^2 into Y - w at node 2m and Y + w at node 2m + 1, with
// w = twiddles[m]. A pass takes one thread down several levels in registers: first up to
// MIDDLE_BITS, then that many at a time, and 2 at the end. Inverse passes are unscaled.
//
// Products are fused only where fma() says so, which lets any compiler give the same bits.
#pragma once
#include "words.cuh"

constexpr u32 MIDDLE_BITS = 4;
constexpr u32 LAST_BITS = 2;

INLINE double2 add_product(double2 sum, double2 a, double2 b) {
    return {fma(a.x, b.x, fma(-a.y, b.y, sum.x)), fma(a.x, b.y, fma(a.y, b.x, sum.y))};
}

// The twiddle of node `(parent << depth) + child`. An odd child's is i times its sibling's.
INLINE double2 twiddle(const double2* twiddles, u32 parent, u32 depth, u32 child) {
    const double2 w = __ldg(twiddles + (parent << depth) + (child & ~1u));
    return child & 1 ? double2{-w.y, w.x} : w;
}

// Takes the 2^BITS values of one butterfly down from `node`, or back up to it.
template <u32 BITS, bool INVERSE>
INLINE void butterflies(double2 (&x)[1 << BITS], const double2* twiddles, u32 node) {
#pragma unroll
    for (u32 step = 0; step < BITS; ++step) {
        const u32 depth = INVERSE ? BITS - 1 - step : step, span = 1u << (BITS - 1 - depth);
#pragma unroll
        for (u32 pair = 0; pair < 1u << (BITS - 1); ++pair) {
            const u32 child = pair / span, low = 2 * span * child + pair % span;
            const double2 a = x[low], b = x[low + span], w = twiddle(twiddles, node, depth, child);
            if (INVERSE) {
                const double2 d = {a.x - b.x, a.y - b.y};
                x[low] = {a.x + b.x, a.y + b.y};
                x[low + span] = {fma(d.x, w.x, d.y * w.y), fma(d.y, w.x, -d.x * w.y)};
            } else {
                const double2 p = {fma(b.x, w.x, -b.y * w.y), fma(b.y, w.x, b.x * w.y)};
                x[low] = {a.x + p.x, a.y + p.y};
                x[low + span] = {a.x - p.x, a.y - p.y};
            }
        }
    }
}

// Transforms of the same size, end to end, which the threads of a block work on together.
template <u32 THREADS>
struct Transforms {
    double2* points;
    const double2* twiddles;
    u32 log_points;

    // The levels in the first pass.
    INLINE u32 first_bits() const { return (log_points - LAST_BITS - 1) % MIDDLE_BITS + 1; }

    // Where point `index` is stored. In every pass, eight neighbouring threads then touch eight
    // different groups of shared-memory banks.
    static INLINE u32 swizzle(u32 index) {
        return index ^ ((index >> 3) & 3) ^ ((index >> MIDDLE_BITS) & 4);
    }

    INLINE double2& at(u32 row, u32 index) const {
        return points[(u64{row} << log_points) + swizzle(index)];
    }

    // The first pass on `rows` rows, which gets each point from `source(row, index)`. Its inverse
    // gives each to `source(row, index, point)`.
    template <bool INVERSE, class Source>
    INLINE void first_pass(u32 rows, Source source) const {
        switch (first_bits()) {
            case 1:
                return first_pass_of<1, INVERSE>(rows, source);
            case 2:
                return first_pass_of<2, INVERSE>(rows, source);
            case 3:
                return first_pass_of<3, INVERSE>(rows, source);
            default:
                return first_pass_of<4, INVERSE>(rows, source);
        }
    }

    template <u32 BITS, bool INVERSE, class Source>
    INLINE void first_pass_of(u32 rows, Source source) const {
        const u32 log_stride = log_points - BITS;
#pragma unroll 1
        for (u32 item = threadIdx.x; item < rows << log_stride; item += THREADS) {
            const u32 row = item >> log_stride, offset = item & ((1u << log_stride) - 1);
            double2 x[1 << BITS];
#pragma unroll
            for (u32 i = 0; i < 1u << BITS; ++i) {
                const u32 index = offset + (i << log_stride);
                if constexpr (INVERSE)
                    x[i] = at(row, index);
                else
                    x[i] = source(row, index);
            }
            butterflies<BITS, INVERSE>(x, twiddles, 1);
#pragma unroll
            for (u32 i = 0; i < 1u << BITS; ++i) {
                const u32 index = offset + (i << log_stride);
                if constexpr (INVERSE)
                    source(row, index, x[i]);
                else
                    at(row, index) = x[i];
            }
        }
        __syncthreads();
    }

    // Every pass between the first and the last.
    template <bool INVERSE>
    INLINE void middle_passes(u32 rows) const {
        const u32 first = first_bits(), log_items = log_points - MIDDLE_BITS;
        const u32 passes = (log_points - first - LAST_BITS) / MIDDLE_BITS;
#pragma unroll 1
        for (u32 pass = 0; pass < passes; ++pass) {
            const u32 depth = first + MIDDLE_BITS * (INVERSE ? passes - 1 - pass : pass);
            const u32 log_stride = log_items - depth;
#pragma unroll 1
            for (u32 item = threadIdx.x; item < rows << log_items; item += THREADS) {
                const u32 row = item >> log_items,
                          group = (item - (row << log_items)) >> log_stride;
                const u32 offset = item & ((1u << log_stride) - 1);
                const u32 start = (group << (log_stride + MIDDLE_BITS)) + offset;
                double2 x[1 << MIDDLE_BITS];
#pragma unroll
                for (u32 i = 0; i < 1u << MIDDLE_BITS; ++i)
                    x[i] = at(row, start + (i << log_stride));
                butterflies<MIDDLE_BITS, INVERSE>(x, twiddles, (1u << depth) + group);
#pragma unroll
                for (u32 i = 0; i < 1u << MIDDLE_BITS; ++i)
                    at(row, start + (i << log_stride)) = x[i];
            }
            __syncthreads();
        }
    }

    // The number of butterflies in the last pass of one row.
    INLINE u32 groups() const { return 1u << (log_points - LAST_BITS); }

    INLINE void last_pass(double2 (&x)[4], u32 row, u32 group) const {
#pragma unroll
        for (u32 i = 0; i < 4; ++i) x[i] = at(row, 4 * group + i);
        butterflies<LAST_BITS, false>(x, twiddles, groups() + group);
    }

    INLINE void undo_last_pass(double2 (&x)[4], u32 row, u32 group) const {
        butterflies<LAST_BITS, true>(x, twiddles, groups() + group);
#pragma unroll
        for (u32 i = 0; i < 4; ++i) at(row, 4 * group + i) = x[i];
    }
};
