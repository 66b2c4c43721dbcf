// The negacyclic NTT of commons/src/rns/ntt.rs, in two halves.
//
// A block holds a tile of 2,048 values in shared memory. The inner half's tile is contiguous, and
// takes the 11 levels within it. The outer half's has a few columns from each of those, and takes
// the other levels, at most 6. A thread does three levels at a time, in registers.
#pragma once
#include "residues.cuh"

constexpr u32 TILE_LOG = 11;
// A block has one thread for so many values of its tile.
constexpr u32 THREAD_VALUES = 8;
constexpr u32 RNS_THREADS = (1 << TILE_LOG) / THREAD_VALUES;

using Values = double[THREAD_VALUES];

#define EACH_VALUE(k) _Pragma("unroll") for (u32 k = 0; k < THREAD_VALUES; ++k)

enum Half { INNER, OUTER };
enum Direction { FORWARD, INVERSE };

// The base-2 logarithm of the number of tiles in a row.
INLINE u32 log_tiles(u32 log_size) { return log_size > TILE_LOG ? log_size - TILE_LOG : 0; }

template <Half HALF>
struct Tile {
    u32 log_size, number;

    // The bits of an index in the tile: all of them, and the low ones that no level acts on.
    INLINE u32 bits() const { return log_size - log_tiles(log_size); }
    INLINE u32 column_bits() const { return HALF == OUTER ? bits() - gap() : 0; }
    // How far the other bits move up in an index of the row.
    INLINE u32 gap() const { return HALF == OUTER ? log_tiles(log_size) : 0; }

    INLINE u32 in_row(u32 i) const {
        if (HALF == INNER) return (number << bits()) + i;
        const u32 low = column_bits();
        return (number << low) + (i >> low << bits()) + (i & ((1u << low) - 1));
    }

    // The index of this thread's value `k`, in the tile and in the row.
    INLINE u32 own(u32 k) const { return threadIdx.x + k * blockDim.x; }
    INLINE u32 index(u32 k) const { return in_row(own(k)); }

    // One word of padding after each 16 spreads the strided accesses over the banks.
    INLINE double& operator[](u32 i) const {
        return reinterpret_cast<double*>(shared_memory)[i + (i >> 4)];
    }

    // The levels on LEVELS bits of the index, from `low` up. Values are reduced as they are read,
    // so three levels leave them under 2.7 p going forward, and 4 p going back.
    template <Direction DIRECTION, u32 LEVELS>
    INLINE void pass(Modulus m, const double* twiddles, u32 low) const {
        constexpr u32 COUNT = 1 << LEVELS;
        constexpr bool IS_FORWARD = DIRECTION == FORWARD;
#pragma unroll 1
        for (u32 group = threadIdx.x; group < 1u << (bits() - LEVELS); group += blockDim.x) {
            const u32 first = group >> low << (low + LEVELS) | (group & ((1u << low) - 1));
            const u32 top = ((1u << log_size) + in_row(first)) >> (low + gap() + LEVELS);
            double x[COUNT];
#pragma unroll
            for (u32 k = 0; k < COUNT; ++k) x[k] = m.reduce((*this)[first + (k << low)]);
#pragma unroll
            for (u32 step = 0; step < LEVELS; ++step) {
                const u32 level = IS_FORWARD ? step : LEVELS - 1 - step;
                const u32 half = COUNT >> (level + 1);
#pragma unroll
                for (u32 k = 0; k < COUNT; ++k) {
                    if (k & half) continue;
                    const double w = __ldg(twiddles + (top << level) + (k >> (LEVELS - level)));
                    const double a = x[k], b = IS_FORWARD ? m.mul(x[k | half], w) : x[k | half];
                    x[k] = a + b;
                    x[k | half] = IS_FORWARD ? a - b : m.mul(a - b, w);
                }
            }
#pragma unroll
            for (u32 k = 0; k < COUNT; ++k) (*this)[first + (k << low)] = x[k];
        }
    }

    // Takes the block's values through this half's levels, and leaves them unreduced. The table
    // has a twiddle for each node, and then their inverses. Rows of values, unlike rows of
    // coefficients, are in the order of `position_of`.
    template <Direction DIRECTION>
    INLINE void transform(Modulus m, const double* table, Values& x) const {
        constexpr bool IS_FORWARD = DIRECTION == FORWARD;
        const u32 levels = bits() - column_bits();
        if (levels == 0) return;
        const double* twiddles = table + (IS_FORWARD ? 0 : 1u << log_size);
        EACH_VALUE(k)(*this)[HALF == INNER && !IS_FORWARD ? rank_of(own(k)) : own(k)] = x[k];
        __syncthreads();
        for (u32 done = 0; done < levels;) {
            // The short pass is on the highest bits.
            const u32 now =
                IS_FORWARD && done == 0 && levels % 3 ? levels % 3 : smaller(3, levels - done);
            const u32 low = column_bits() + (IS_FORWARD ? levels - done - now : done);
            if (now == 3) pass<DIRECTION, 3>(m, twiddles, low);
            if (now == 2) pass<DIRECTION, 2>(m, twiddles, low);
            if (now == 1) pass<DIRECTION, 1>(m, twiddles, low);
            done += now;
            __syncthreads();
        }
        EACH_VALUE(k) x[k] = (*this)[HALF == INNER && IS_FORWARD ? rank_of(own(k)) : own(k)];
        __syncthreads();
    }
};
