// The negacyclic NTT of commons/src/rns/ntt.rs, in two kernels for each direction.
//
// A block holds a tile of 2,048 values in shared memory. The inner kernel's tile is contiguous, and
// takes the 11 levels within it. The outer kernel's has a few columns from each of those, and takes
// the other levels, at most 6. A thread does three levels at a time, in registers.
#pragma once
#include "residues.cuh"

constexpr u32 TILE_LOG = 11;

struct Tile {
    const RowJob& job;
    u32 log_size;
    // The bits of an index in the tile: all of them, and the low ones that no level acts on.
    u32 bits, column_bits;
    // How far the other bits move up in an index of the row, and where the tile starts.
    u32 gap, start;

    INLINE u32 in_row(u32 i) const {
        return start + (i >> column_bits << (column_bits + gap)) + (i & ((1u << column_bits) - 1));
    }

    // One word of padding after each 16 spreads the strided accesses over the banks.
    INLINE double& operator[](u32 i) const {
        return reinterpret_cast<double*>(shared_memory)[i + (i >> 4)];
    }
};

INLINE u32 tile_bits(u64 log_size) { return smaller(log_size, TILE_LOG); }

template <bool OUTER>
INLINE Tile tile_at(const RowJob* jobs, u64 number, u32 log_size) {
    const u32 bits = tile_bits(log_size), outer = log_size - bits;
    const u32 within = number & ((1u << outer) - 1);
    if (OUTER)
        return {jobs[number >> outer], log_size, bits,
                bits - outer,          outer,    within << (bits - outer)};
    return {jobs[number >> outer], log_size, bits, 0, 0, within << bits};
}

// The levels on LEVELS bits of the index, from `low` up. Values are reduced as they are read, so
// three levels leave them under 2.7 p going forward, and 4 p going back.
template <bool FORWARD, u32 LEVELS>
INLINE void ntt_pass(const Tile& tile, u32 low) {
    constexpr u32 COUNT = 1 << LEVELS;
    const Modulus m = tile.job.modulus;
    const double* twiddles = tile.job.twiddles + (FORWARD ? 0 : 1u << tile.log_size);
    for (u32 group = threadIdx.x; group < 1u << (tile.bits - LEVELS); group += RNS_THREADS) {
        const u32 first = group >> low << (low + LEVELS) | (group & ((1u << low) - 1));
        const u32 top = ((1u << tile.log_size) + tile.in_row(first)) >> (low + tile.gap + LEVELS);
        double x[COUNT];
#pragma unroll
        for (u32 k = 0; k < COUNT; ++k) x[k] = m.reduce(tile[first + (k << low)]);
#pragma unroll
        for (u32 step = 0; step < LEVELS; ++step) {
            const u32 level = FORWARD ? step : LEVELS - 1 - step, half = COUNT >> (level + 1);
#pragma unroll
            for (u32 k = 0; k < COUNT; ++k) {
                if (k & half) continue;
                const double w = __ldg(twiddles + (top << level) + (k >> (LEVELS - level)));
                const double a = x[k], b = FORWARD ? m.mul(x[k | half], w) : x[k | half];
                x[k] = a + b;
                x[k | half] = FORWARD ? a - b : m.mul(a - b, w);
            }
        }
#pragma unroll
        for (u32 k = 0; k < COUNT; ++k) tile[first + (k << low)] = x[k];
    }
}

// Fills each tile by `load(job, index in the row)`, transforms it, and hands each value to
// `store(job, index in the row, value)`. Rows of values are in the order of `position_of`.
template <bool FORWARD, bool OUTER, class Load, class Store>
INLINE void transform(const RowJob* jobs, u64 count, u64 log_size, Load load, Store store) {
    for (u64 number = blockIdx.x; number < count << (log_size - tile_bits(log_size));
         number += gridDim.x) {
        const Tile tile = tile_at<OUTER>(jobs, number, log_size);
        for (u32 i = threadIdx.x; i < 1u << tile.bits; i += RNS_THREADS) {
            tile[!FORWARD && !OUTER ? rank_of(i) : i] = load(tile.job, tile.in_row(i));
        }
        __syncthreads();
        const u32 levels = tile.bits - tile.column_bits;
        for (u32 done = 0; done < levels;) {
            // The short pass is on the highest bits.
            const u32 now =
                FORWARD && done == 0 && levels % 3 ? levels % 3 : smaller(3, levels - done);
            const u32 low = tile.column_bits + (FORWARD ? levels - done - now : done);
            if (now == 3) ntt_pass<FORWARD, 3>(tile, low);
            if (now == 2) ntt_pass<FORWARD, 2>(tile, low);
            if (now == 1) ntt_pass<FORWARD, 1>(tile, low);
            done += now;
            __syncthreads();
        }
        for (u32 i = threadIdx.x; i < 1u << tile.bits; i += RNS_THREADS) {
            store(tile.job, tile.in_row(i), tile[FORWARD && !OUTER ? rank_of(i) : i]);
        }
        __syncthreads();
    }
}

struct FromOutput {
    INLINE double operator()(const RowJob& job, u32 index) const { return job.output[index]; }
};

struct FromRow {
    INLINE double operator()(const RowJob& job, u32 index) const { return job.row[index]; }
};

struct FromTerms {
    const Term* terms;
    INLINE double operator()(const RowJob& job, u32 index) const {
        return sum_terms(job, terms, index, 0);
    }
};

struct Reduced {
    INLINE void operator()(const RowJob& job, u32 index, double value) const {
        job.output[index] = job.modulus.reduce(value);
    }
};

// The two products are at most 1.01 p and 0.6 p.
struct Lifted {
    INLINE void operator()(const RowJob& job, u32 index, double value) const {
        const Modulus m = job.modulus;
        const double addend = job.row ? m.mul(job.row[index], job.row_factor) : 0;
        job.output[index] = m.reduce(m.mul(value, job.constant) + addend);
    }
};

KERNEL(RNS_THREADS)
ntt_forward_outer(const RowJob* jobs, u64 count, u64 log_size) {
    transform<true, true>(jobs, count, log_size, FromTerms{terms_of(jobs, count)}, Reduced{});
}

KERNEL(RNS_THREADS)
ntt_forward_inner(const RowJob* jobs, u64 count, u64 log_size) {
    transform<true, false>(jobs, count, log_size, FromOutput{}, Lifted{});
}

KERNEL(RNS_THREADS)
ntt_inverse_inner(const RowJob* jobs, u64 count, u64 log_size) {
    transform<false, false>(jobs, count, log_size, FromRow{}, Reduced{});
}

KERNEL(RNS_THREADS)
ntt_inverse_outer(const RowJob* jobs, u64 count, u64 log_size) {
    transform<false, true>(jobs, count, log_size, FromOutput{}, Reduced{});
}
