// What every bootstrap does around its blind rotation: it loads a table, and extracts samples.
#pragma once
#include "ggsw.cuh"

// Adding this to a fraction leaves its first 32 bits in the low mantissa.
constexpr double WORD_ROUNDER = 0x1.8p20;

INLINE double fraction(double x) { return x - ((x + ROUNDER) - ROUNDER); }
INLINE u64 nearest(double x) { return __double_as_longlong(x + ROUNDER) - 0x4338000000000000ll; }

// Adds a real, modulo 1, to a torus word.
INLINE void accumulate(u32& word, double x) {
    word += __double_as_longlong(x - ((x + ROUNDER) - (ROUNDER + WORD_ROUNDER)));
}
INLINE void accumulate(u64& word, double x) {
    const double high = fraction(x) * 0x1p32;
    word += (nearest(high) << 32) + nearest(fraction(high) * 0x1p32);
}

// Which table one input reads, and which coefficients of it go where.
struct Job {
    u64 table, first_output, outputs, stride;
};

// The parameter of every bootstrap kernel. The input and the tables have words of `bits` bits.
struct Batch {
    void* output;
    const void *input, *tables;
    // If this is null, input i has table i and output i.
    const Job* jobs;
    const double2 *key, *twiddles;
    // Each is null for shared memory, where the accumulator comes first, or has one for each block.
    void* accumulators;
    double2* spectra;
    u64 count, dimension;
    Form form;
    u64 log_size, polys, levels, base_log, bits;
};

// One input of a batch.
struct Lookup {
    const Batch& batch;
    u64 number;

    INLINE Job job() const { return batch.jobs ? batch.jobs[number] : Job{number, number, 1, 1}; }

    // A word of the mask, or the body if the mask has ended.
    INLINE u64 word(u64 index) const {
        const u64 start = number * (batch.dimension + 1);
        return words(batch.input, batch.bits).torus(start + smaller(index, batch.dimension));
    }
};

// A GLWE ciphertext, which THREADS neighbouring threads share.
template <class Word, u32 THREADS>
struct Accumulator {
    static constexpr u32 BITS = 8 * sizeof(Word);

    Word* data;
    u32 polys, log_size;

    INLINE u32 size() const { return 1u << log_size; }
    INLINE Word* polynomial(u32 poly) const { return data + (poly << log_size); }

    // Coefficient `index`, modulo 2N, of a polynomial. X^N is -1.
    INLINE Word coefficient(u32 poly, u32 index) const {
        const Word word = polynomial(poly)[index & (size() - 1)];
        return index & size() ? Word{0} - word : word;
    }

    INLINE void load(const Lookup& lookup) const {
        const u32 count = polys << log_size;
        const Words table =
            words(lookup.batch.tables, lookup.batch.bits).from(lookup.job().table * count);
        for (u32 i = threadIdx.x % THREADS; i < count; i += THREADS)
            data[i] = round_torus(table.torus(i), BITS);
    }

    // The centred modulus switch of the body, which takes half the mask's rounding errors. Each
    // thread adds up some of those, and they meet in `scratch`.
    INLINE u32 body_power(const Lookup& lookup, double2* scratch) const {
        const u32 shift = 63 - log_size;
        const u64 dimension = lookup.batch.dimension;
        u64* sums = reinterpret_cast<u64*>(scratch);
        if (threadIdx.x % THREADS < 2) sums[threadIdx.x % THREADS] = 0;
        __syncthreads();
        u64 half_errors = 0, odd_errors = 0;
        for (u64 index = threadIdx.x % THREADS; index < dimension; index += THREADS) {
            const u64 word = lookup.word(index);
            const u64 error = (u64{power_of(word, log_size)} << shift) - word;
            half_errors += static_cast<i64>(error) >> 1;
            odd_errors += error & 1;
        }
        atomicAdd(sums, half_errors);
        atomicAdd(sums + 1, odd_errors);
        __syncthreads();
        return (lookup.word(dimension) + sums[0] + sums[1] / 2) >> shift;
    }

    // Rotates by the body's power as it extracts.
    INLINE void extract(const Lookup& lookup, u32 body) const {
        const Job job = lookup.job();
        const Words outputs = words(lookup.batch.output, lookup.batch.bits);
        const u32 mask_words = (polys - 1) << log_size;
        for (u64 sample = 0; sample < job.outputs; ++sample) {
            const u32 index = body + sample * job.stride;
            const Words output = outputs.from((job.first_output + sample) * (mask_words + 1));
            for (u32 i = threadIdx.x % THREADS; i <= mask_words; i += THREADS) {
                const u64 word = coefficient(i >> log_size, index - (i & (size() - 1)));
                output.set(i, round_torus(word << (64 - BITS), output.bits));
            }
        }
    }
};
