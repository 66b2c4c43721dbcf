// The keyswitch as a matrix product, output = (0, body) - digits * key, equal to the CPU's bit for
// bit.
//
// A block takes TILE ciphertexts, a run of columns and a slice of the key's rows. Its digits are in
// shared memory and its sums in registers, so each key word is read once for TILE products. Slices
// meet by wrapping atomic additions, whose order does not matter, and give even a lone ciphertext
// hundreds of blocks.
#pragma once
#include "words.cuh"

constexpr u32 KEYSWITCH_THREADS = 256;
constexpr u32 TILE = 16;
constexpr u32 SLICE_ROWS = 128;

// Writes the balanced digits of a torus element, least significant first, `TILE` apart.
template <class Sum>
INLINE void decompose(u64 torus, u32 base_log, u32 levels, Sum* digits) {
    const u32 dropped = 64 - base_log * levels;
    const u64 middle = 1ull << 63 >> dropped, half = 1ull << (base_log - 1);
    u64 rest = (static_cast<i64>(torus) >> dropped) + ((torus << 1 >> dropped) & 1);
    if (rest == middle || rest == 0 - middle) rest = 0 - rest;
    for (u32 level = 0; level < levels; ++level) {
        const u64 low = rest & (half | (half - 1));
        const u64 high = static_cast<i64>(rest) >> (base_log - 1) >> 1;
        const u64 carry = low > half || (low == half && (high & half));
        rest = high + carry;
        digits[level * TILE] = static_cast<Sum>(low - (carry << (base_log - 1) << 1));
    }
}

// The output must start as zeros. With 32-bit sums, a 64-bit key is rounded as it is read.
template <class Sum>
INLINE void keyswitch(Words output, Words input, Words key, u64 count, u64 input_dimension,
                      u64 output_size, u32 base_log, u32 levels) {
    constexpr u32 SUM_BITS = 8 * sizeof(Sum);
    Sum* digits = reinterpret_cast<Sum*>(shared_memory);
    const u32 slice_words = SLICE_ROWS / levels;
    const u64 slices = (input_dimension + slice_words - 1) / slice_words;
    const u64 runs = (output_size + KEYSWITCH_THREADS - 1) / KEYSWITCH_THREADS;
    const u64 tiles = (count + TILE - 1) / TILE;
    // Neighbouring blocks share their part of the key, which so stays in the L2 cache.
    for (u64 item = blockIdx.x; item < slices * runs * tiles; item += gridDim.x) {
        const u64 first = item % tiles * TILE, start = item / tiles / runs * slice_words;
        const u64 column = item / tiles % runs * KEYSWITCH_THREADS + threadIdx.x;
        const u32 used = smaller(slice_words, input_dimension - start);
        for (u32 i = threadIdx.x; i < used * TILE; i += KEYSWITCH_THREADS) {
            const u64 word = i % used, ciphertext = first + i / used;
            const u64 at = ciphertext * (input_dimension + 1) + start + word;
            const u64 torus = ciphertext < count ? input.torus(at) : 0;
            decompose(torus, base_log, levels, digits + word * levels * TILE + i / used);
        }
        __syncthreads();
        if (column < output_size) {
            Sum sums[TILE] = {};
#pragma unroll 4
            for (u32 row = 0; row < used * levels; ++row) {
                const u64 word = key.torus((start * levels + row) * output_size + column);
                const Sum factor = static_cast<Sum>(round_torus(word, SUM_BITS));
#pragma unroll
                for (u32 i = 0; i < TILE; ++i) sums[i] -= digits[row * TILE + i] * factor;
            }
#pragma unroll
            for (u32 i = 0; i < TILE; ++i) {
                if (first + i >= count) break;
                u64 value = u64{sums[i]} << (output.bits - SUM_BITS);
                if (start == 0 && column + 1 == output_size) {
                    value += input.get((first + i + 1) * (input_dimension + 1) - 1);
                }
                output.add_atomically((first + i) * output_size + column, value);
            }
        }
        __syncthreads();
    }
}

#define KEYSWITCH(name, Sum)                                                               \
    KERNEL(KEYSWITCH_THREADS)                                                              \
    name(void* output, const void* input, const void* key, u64 count, u64 input_dimension, \
         u64 output_size, u64 base_log, u64 levels, u64 bits) {                            \
        keyswitch<Sum>(words(output, bits), words(input, bits), words(key, bits), count,   \
                       input_dimension, output_size, base_log, levels);                    \
    }

KEYSWITCH(keyswitch_narrow, u32)
KEYSWITCH(keyswitch_wide, u64)
