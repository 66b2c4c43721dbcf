// Addresses that name a slot and an offset. A program that has them does not depend on where its
// operands lie, so it can stay on the card. src/kernels/slots.rs writes them.
#pragma once
#include "words.cuh"

constexpr u32 SLOT_COUNT = 127;
constexpr u32 SLOT_SHIFT = 40;
constexpr u64 SLOT_TAG = 1ull << 63;

// A plain address, or the tag with a slot and an offset in bytes.
using Address = u64;

// The base of each slot, as a kernel's parameter. A graph's parameters are fixed, so its bases are
// in a table that is written before each replay.
struct Slots {
    const u64* table;
    u64 bases[SLOT_COUNT];

    INLINE double* at(Address address) const {
        if (address & SLOT_TAG) {
            const u32 slot = (address ^ SLOT_TAG) >> SLOT_SHIFT;
            address = (table ? table[slot] : bases[slot]) + (address & ((1ull << SLOT_SHIFT) - 1));
        }
        return static_cast<double*>(__cvta_global_to_generic(address));
    }
};

// Copies one base for each thread into a table.
KERNEL(SLOT_COUNT)
fill_slots(const __grid_constant__ Slots slots, u64* table) {
    table[threadIdx.x] = slots.bases[threadIdx.x];
}
