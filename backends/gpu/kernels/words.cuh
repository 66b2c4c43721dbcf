// Torus words of either width, and what all kernels share.
#pragma once

using u16 = unsigned short;
using u32 = unsigned int;
using u64 = unsigned long long;
using i64 = long long;

#define INLINE __device__ __forceinline__
#define UNROLLED(i, count) _Pragma("unroll") for (u32 i = 0; i < (count); ++i)
#define KERNEL(threads) extern "C" __global__ void __launch_bounds__(threads)

extern __shared__ double2 shared_memory[];

// Adding this to a real below 2^51 rounds it, and leaves the integer in the low mantissa.
constexpr double ROUNDER = 0x1.8p52;

// An array of 32-bit or 64-bit words. Its width is a run-time value: the kernels that are bound by
// arithmetic touch words only on their way in and out.
struct Words {
    void* data;
    u32 bits;

    INLINE u64 get(u64 index) const {
        return bits == 32 ? static_cast<u32*>(data)[index] : static_cast<u64*>(data)[index];
    }

    INLINE void set(u64 index, u64 value) const {
        if (bits == 32) {
            static_cast<u32*>(data)[index] = static_cast<u32>(value);
        } else {
            static_cast<u64*>(data)[index] = value;
        }
    }

    INLINE void add_atomically(u64 index, u64 value) const {
        if (bits == 32) {
            atomicAdd(static_cast<u32*>(data) + index, static_cast<u32>(value));
        } else {
            atomicAdd(static_cast<u64*>(data) + index, value);
        }
    }

    // The words from `index` on.
    INLINE Words from(u64 index) const {
        return {static_cast<char*>(data) + index * (bits / 8), bits};
    }

    // The same torus element, modulo 2^64.
    INLINE u64 torus(u64 index) const { return get(index) << (64 - bits); }
};

INLINE Words words(const void* data, u64 bits) {
    return {const_cast<void*>(data), static_cast<u32>(bits)};
}

// The nearest torus element of `bits` bits.
INLINE u64 round_torus(u64 value, u32 bits) {
    return (value + ((1ull << (64 - bits)) >> 1)) >> (64 - bits);
}

INLINE u64 smaller(u64 a, u64 b) { return a < b ? a : b; }
