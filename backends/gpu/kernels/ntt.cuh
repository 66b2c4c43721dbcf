// The negacyclic NTT of commons/src/rns/ntt.rs, in two halves.
//
// The outer half has the first levels, at most 5, and cuts a row into tiles. A thread does them
// all in registers. The inner half has the levels within a tile. A block does them three at a
// time, and passes the values between its threads through shared memory.
#pragma once
#include "residues.cuh"

constexpr u32 OUTER_LEVELS = 5;
// A tile has 8 values for each thread, and is not cut smaller than a warp's.
constexpr u32 THREAD_VALUES = 8, LEAST_TILE_LOG = 8;

using Values = double[THREAD_VALUES];

enum Direction { FORWARD, INVERSE };

// The levels of the outer half, which is the base-2 logarithm of the number of tiles.
INLINE u32 outer_levels(u32 log_size) {
    return log_size > LEAST_TILE_LOG ? smaller(log_size - LEAST_TILE_LOG, OUTER_LEVELS) : 0;
}

// The first `levels` levels below a node, on 2^BITS values. `twiddle(k)` is that of the node's
// descendant k, where the node itself is 1.
//
// Centred values stay under 5 p through five levels forward. They double with each level back, so
// they are reduced after three.
template <Direction DIRECTION, u32 BITS, class Twiddle>
INLINE void butterflies(Modulus m, double (&x)[1 << BITS], u32 levels, Twiddle twiddle) {
    UNROLLED(step, BITS) {
        const u32 level = DIRECTION == FORWARD ? step : BITS - 1 - step;
        const u32 half = 1u << (BITS - 1 - level);
        if (level >= levels) continue;
        if (DIRECTION == INVERSE && step == 3) m.reduce(x);
        UNROLLED(pair, 1u << (BITS - 1)) {
            const u32 low = 2 * half * (pair / half) + pair % half;
            const double w = twiddle((1u << level) + pair / half);
            const double a = x[low],
                         b = DIRECTION == FORWARD ? m.mul(x[low + half], w) : x[low + half];
            x[low] = a + b;
            x[low + half] = DIRECTION == FORWARD ? a - b : m.mul(a - b, w);
        }
    }
}

// The twiddles of three levels.
struct Twiddles {
    double w[8];

    INLINE Twiddles(const double* table, u32 node) {
        const double2* pairs = reinterpret_cast<const double2*>(table);
        w[1] = __ldg(table + node);
        UNROLLED(k, 3) {
            const double2 pair = __ldg(pairs + (k == 0 ? node : 2 * node + k - 1));
            w[2 * k + 2] = pair.x, w[2 * k + 3] = pair.y;
        }
    }

    INLINE double operator()(u32 k) const { return w[k]; }
};

// One tile of a row, as one thread of its block sees it.
//
// Between the halves, the thread has every `blockDim.x`th value of the tile. Of a transformed row
// it has 8 values of neighbouring ranks, which lie in four pairs.
struct Tile {
    u32 log_size, number;

    INLINE u32 bits() const { return log_size - outer_levels(log_size); }
    INLINE u32 start() const { return number << bits(); }
    INLINE u32 rank(u32 k) const { return start() + THREAD_VALUES * threadIdx.x + k; }

    INLINE void load_half(const double* row, Values& x) const {
        UNROLLED(k, 8) x[k] = row[start() + threadIdx.x + k * blockDim.x];
    }

    INLINE void store_half(double* row, const Values& x) const {
        UNROLLED(k, 8) row[start() + threadIdx.x + k * blockDim.x] = x[k];
    }

    INLINE void load(const double* row, Values& x) const {
        const double2* pairs = reinterpret_cast<const double2*>(row + position_of(rank(0)));
        UNROLLED(k, 4) {
            const double2 pair = pairs[4 * k];
            x[k] = pair.x, x[k + 4] = pair.y;
        }
    }

    INLINE void store(double* row, const Values& x) const {
        double2* pairs = reinterpret_cast<double2*>(row + position_of(rank(0)));
        UNROLLED(k, 4) pairs[4 * k] = {x[k], x[k + 4]};
    }

    // Two words of padding after each 16 spread every pass over the banks. For indices that share
    // no bit, the place of their sum is the sum of their places.
    static INLINE u32 place(u32 index) { return index + 2 * (index >> 4); }

    // In the pass whose levels are on the bits from `low` up, the thread's first index.
    static INLINE u32 first(u32 low) {
        return threadIdx.x >> low << (low + 3) | (threadIdx.x & ((1u << low) - 1));
    }

    static INLINE void write(u32 low, const Values& x) {
        double* values = reinterpret_cast<double*>(shared_memory) + place(first(low));
        UNROLLED(k, 8) values[place(k << low)] = x[k];
    }

    static INLINE void read(u32 low, Values& x) {
        const double* values = reinterpret_cast<double*>(shared_memory) + place(first(low));
        UNROLLED(k, 8) x[k] = values[place(k << low)];
    }

    static INLINE void write_ranks(const Values& x) {
        UNROLLED(k, 4) shared_memory[place(first(0)) / 2 + k] = {x[2 * k], x[2 * k + 1]};
    }

    static INLINE void read_ranks(Values& x) {
        UNROLLED(k, 4) {
            const double2 pair = shared_memory[place(first(0)) / 2 + k];
            x[2 * k] = pair.x, x[2 * k + 1] = pair.y;
        }
    }

    INLINE Twiddles twiddles(const double* table, u32 low) const {
        return {table, ((1u << log_size) + rank(0)) >> (low + 3)};
    }

    // The pass on the highest bits has the levels that the others leave.
    INLINE u32 top_levels() const { return (bits() - 1) % 3 + 1; }

    // The inner half forward, from centred values to values under 2.7 p.
    INLINE void forward(Modulus m, const double* table, Values& x) const {
        butterflies<FORWARD, 3>(m, x, top_levels(), twiddles(table, bits() - 3));
        __syncthreads();
        write(bits() - 3, x);
        UNROLLED(pass, 2) {
            const u32 low = 6 - 3 * pass;
            if (bits() <= low + 3) continue;
            const Twiddles w = twiddles(table, low);
            __syncthreads();
            read(low, x);
            m.reduce(x);
            butterflies<FORWARD, 3>(m, x, 3, w);
            write(low, x);
        }
        const Twiddles w = twiddles(table, 0);
        __syncthreads();
        read_ranks(x);
        m.reduce(x);
        butterflies<FORWARD, 3>(m, x, 3, w);
    }

    // The inner half back, from centred values to centred values.
    INLINE void inverse(Modulus m, const double* table, Values& x) const {
        table += 1u << log_size;
        butterflies<INVERSE, 3>(m, x, 3, twiddles(table, 0));
        __syncthreads();
        write_ranks(x);
        UNROLLED(pass, 2) {
            const u32 low = 3 + 3 * pass;
            if (bits() <= low + 3) continue;
            const Twiddles w = twiddles(table, low);
            __syncthreads();
            read(low, x);
            m.reduce(x);
            butterflies<INVERSE, 3>(m, x, 3, w);
            write(low, x);
        }
        const Twiddles w = twiddles(table, bits() - 3);
        __syncthreads();
        read(bits() - 3, x);
        m.reduce(x);
        butterflies<INVERSE, 3>(m, x, top_levels(), w);
        m.reduce(x);
    }

    // Moves the value at psi^e to psi^(e power). An automorphism maps tiles to tiles, and this
    // returns the one that the values are then of.
    INLINE Tile permute(u32 power, Values& x) const {
        __syncthreads();
        double* values = reinterpret_cast<double*>(shared_memory);
        UNROLLED(k, 8)
        values[place(permuted(rank(k), power, log_size) & ((1u << bits()) - 1))] = x[k];
        __syncthreads();
        read_ranks(x);
        return {log_size, permuted(start(), power, log_size) >> bits()};
    }
};
