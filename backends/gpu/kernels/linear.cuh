// Linear operations, which are bound by memory.
#pragma once
#include "slots.cuh"

constexpr u32 LINEAR_THREADS = 256;

// output = factor * first + other_factor * second, plus `constant` in the last word. A null `first`
// stands for the output itself, and a null `second` for zero.
KERNEL(LINEAR_THREADS)
scale_and_add(void* output, const void* first, u64 factor, const void* second, u64 other_factor,
              u64 constant, u64 count, u64 bits) {
    const Words out = words(output, bits), a = words(first ? first : output, bits);
    const u64 step = u64{gridDim.x} * LINEAR_THREADS;
    for (u64 i = u64{blockIdx.x} * LINEAR_THREADS + threadIdx.x; i < count; i += step) {
        const u64 other = second ? other_factor * words(second, bits).get(i) : 0;
        out.set(i, factor * a.get(i) + other + (i + 1 == count ? constant : 0));
    }
}

// One sparse sum of ciphertexts for each row. The program starts with three entries for each row:
// its constant, and where its terms start and end. A term is an address and a weight.
KERNEL(LINEAR_THREADS)
combine(const __grid_constant__ Slots slots, void* output, const u64* program, u64 rows, u64 width,
        u64 bits) {
    for (u64 row = blockIdx.x; row < rows; row += gridDim.x) {
        const u64* header = program + 3 * row;
        for (u64 column = threadIdx.x; column < width; column += LINEAR_THREADS) {
            u64 sum = column + 1 == width ? header[0] : 0;
            for (u64 term = header[1]; term < header[2]; term += 2) {
                const Words input = words(slots.at(program[term]), bits);
                sum += program[term + 1] * input.get(column);
            }
            words(output, bits).set(row * width + column, sum);
        }
    }
}
