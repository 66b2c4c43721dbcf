// The bootstrap. One block takes a ciphertext through its modulus switch, its whole blind rotation
// and its extraction.
#pragma once
#include "ggsw.cuh"

constexpr u32 GENERAL_THREADS = 256;

// What a blind rotation's key holds for each step.
enum Form : u64 {
    // One GGSW for one word of the mask.
    CLASSIC,
    // Three GGSWs for two words.
    PAIRED,
    // The sum of those three, from `sum_pairs`. Each ciphertext has a key of its own.
    SUMMED
};

// Adding this to a real below 2^51 rounds it, and leaves the integer in the low mantissa.
constexpr double ROUNDER = 0x1.8p52;

INLINE double fraction(double x) { return x - ((x + ROUNDER) - ROUNDER); }
INLINE u64 nearest(double x) { return __double_as_longlong(x + ROUNDER) - 0x4338000000000000ll; }

// Adds a real, modulo 1, to a torus word.
INLINE void accumulate(u32& word, double x) {
    word += __double_as_longlong(fraction(x) + 0x1.8p20);
}
INLINE void accumulate(u64& word, double x) {
    const double high = fraction(x) * 0x1p32;
    word += (nearest(high) << 32) + nearest(fraction(high) * 0x1p32);
}

INLINE double signed_field(u32 word, u32 right) { return static_cast<int>(word) >> right; }
INLINE double signed_field(u64 word, u32 right) { return static_cast<i64>(word) >> right; }

// Which table one input reads, and which coefficients of it go where.
struct Job {
    u64 table, first_output, outputs, stride;
};

// A blind rotation on an accumulator of `Word`s. The key product keeps `CHUNK` outputs in
// registers. If that is all of them they overwrite their inputs, and if not they follow them.
template <class Word, u32 THREADS, u32 CHUNK, u32 MIDDLE_BITS>
struct Rotation {
    static constexpr u32 BITS = 8 * sizeof(Word);

    using Fft = Transforms<THREADS, MIDDLE_BITS>;

    Word* accumulator;
    Fft fft;
    Form form;
    u32 polys, levels, base_log;

    INLINE u32 log_size() const { return fft.log_points + 1; }
    INLINE u32 size() const { return 1u << log_size(); }

    INLINE Word* polynomial(u32 poly) const { return accumulator + (poly << log_size()); }

    // Coefficient `index`, modulo 2N, of an accumulator polynomial. X^N is -1.
    INLINE Word coefficient(u32 poly, u32 index) const {
        const Word word = polynomial(poly)[index & (size() - 1)];
        return index & size() ? Word{0} - word : word;
    }

    // One step. A classic one is a CMux: accumulator += ggsw * (X^power - 1) accumulator. The
    // others have their powers in the GGSW: accumulator += sum * accumulator.
    INLINE void step(const double2* ggsw, u32 power, u32 second_power) const {
        const u32 rows = levels * polys, points = size() / 2, dropped = BITS - levels * base_log;
        // Half a digit at each level, and half of what is dropped, does every carry in one sum.
        Word halves = dropped ? Word{1} << (dropped - 1) : 0;
        for (u32 level = 1; level < levels; ++level)
            halves += Word{1} << (dropped + level * base_log - 1);
        fft.template first_pass<false>(rows, [&](u32 row, u32 j) {
            const u32 poly = row % polys, below = dropped + row / polys * base_log;
            // Ties round up at even coefficients and down at odd ones, so no bias adds up.
            const Word offset = (halves & ((Word{1} << below) - 1)) - (j & (dropped > 0));
            const auto digit = [&](u32 index) {
                const Word own = polynomial(poly)[index];
                const Word word =
                    offset + (form == CLASSIC ? coefficient(poly, index - power) - own : own);
                return signed_field(static_cast<Word>(word << (BITS - below - base_log)),
                                    BITS - base_log);
            };
            return double2{digit(j), digit(j + points)};
        });
        fft.template middle_passes<false>(rows);

        Fft products = fft;
        if (polys > CHUNK) products.points += u64{rows} * points;
#pragma unroll 1
        for (u32 group = threadIdx.x; group < fft.groups(); group += THREADS) {
            const StoredGgsw stored{ggsw, fft.log_points, group};
            if (form == PAIRED) {
                const double2* roots = roots_after(fft.twiddles, fft.log_points);
                const PairSum sum(stored, rows * polys, roots, power, second_power);
                for (u32 first = 0; first < polys; first += CHUNK)
                    multiply(products, sum, group, first);
            } else {
                for (u32 first = 0; first < polys; first += CHUNK)
                    multiply(products, stored, group, first);
            }
        }
        __syncthreads();

        products.template middle_passes<true>(polys);
        products.template first_pass<true>(polys, [&](u32 poly, u32 j, double2 point) {
            accumulate(polynomial(poly)[j], point.x);
            accumulate(polynomial(poly)[j + points], point.y);
        });
    }

    // The last forward pass, the product with the key and the first inverse pass.
    template <class Ggsw>
    INLINE void multiply(Fft products, const Ggsw& ggsw, u32 group, u32 first) const {
        double2 sums[CHUNK][4] = {};
#pragma unroll(CHUNK == 2 ? 2 : 1)
        for (u32 row = 0; row < levels * polys; ++row) {
            double2 x[4];
            fft.last_pass(x, row, group);
#pragma unroll
            for (u32 output = 0; output < CHUNK; ++output) {
                if (first + output >= polys) continue;
                const u32 poly = row * polys + first + output;
#pragma unroll
                for (u32 i = 0; i < 4; ++i)
                    sums[output][i] = add_product(sums[output][i], x[i], ggsw.at(poly, i));
            }
        }
#pragma unroll
        for (u32 output = 0; output < CHUNK; ++output) {
            if (first + output < polys)
                products.undo_last_pass(sums[output], first + output, group);
        }
    }

    // Asks the L2 cache for a GGSW, one 128-byte line at a time.
    INLINE void prefetch([[maybe_unused]] const double2* ggsw, [[maybe_unused]] u64 points) const {
#ifdef __CUDA_ARCH__
        for (u64 point = 8 * threadIdx.x; point < points; point += 8 * THREADS) {
            asm volatile("prefetch.global.L2 [%0];" ::"l"(__cvta_generic_to_global(ggsw + point)));
        }
#endif
    }

    // Takes the accumulator through the mask of the ciphertext that starts at `start`.
    INLINE void rotate(Words input, u64 start, u64 dimension, const double2* key) const {
        const u32 width = form == CLASSIC ? 1 : 2;
        const u64 points = u64{(form == PAIRED ? 3 : 1) * levels * polys * polys} << fft.log_points;
        if (form == SUMMED) key += blockIdx.x * (dimension / 2) * points;
        const auto word = [&](u64 index) { return input.torus(start + smaller(index, dimension)); };
        // Each step asks for the words and the key of the next, so as not to wait for them.
        u64 first = word(0), second = word(1);
#pragma unroll 1
        for (u64 next = width; next <= dimension; next += width, key += points) {
            const u32 power = power_of(first, log_size());
            const u32 second_power = power_of(second, log_size());
            first = word(next), second = word(next + 1);
            if (next < dimension) prefetch(key + points, points);
            step(key, power, second_power);
        }
    }

    // The centred modulus switch of the body, which takes half the mask's rounding errors.
    INLINE u32 body_power(Words input, u64 start, u64 dimension) const {
        const u32 shift = 63 - log_size();
        u64 half_errors = 0, odd_errors = 0;
        for (u64 index = start; index < start + dimension; ++index) {
            const u64 word = input.torus(index);
            const u64 error = (u64{power_of(word, log_size())} << shift) - word;
            half_errors += static_cast<i64>(error) >> 1;
            odd_errors += error & 1;
        }
        return (input.torus(start + dimension) + half_errors + odd_errors / 2) >> shift;
    }

    // Bootstraps this block's ciphertext. With null `jobs`, input i has table i and output i.
    INLINE void bootstrap(Words output, Words input, Words tables, const Job* jobs,
                          const double2* key, u64 dimension) const {
        const u32 glwe_words = polys << log_size(), mask_words = glwe_words - size();
        const u64 ciphertext = blockIdx.x;
        const u64 table = jobs ? jobs[ciphertext].table : ciphertext;
        for (u32 i = threadIdx.x; i < glwe_words; i += THREADS) {
            accumulator[i] = round_torus(tables.torus(table * glwe_words + i), BITS);
        }
        __syncthreads();

        rotate(input, ciphertext * (dimension + 1), dimension, key);
        const u32 body = body_power(input, ciphertext * (dimension + 1), dimension);

        const Job job = jobs ? jobs[ciphertext] : Job{ciphertext, ciphertext, 1, 1};
        for (u64 sample = 0; sample < job.outputs; ++sample) {
            const u32 index = body + sample * job.stride;
            for (u32 i = threadIdx.x; i <= mask_words; i += THREADS) {
                const u64 extracted = coefficient(i >> log_size(), index - (i & (size() - 1)));
                const u64 rounded = round_torus(extracted << (64 - BITS), output.bits);
                output.set((job.first_output + sample) * (mask_words + 1) + i, rounded);
            }
        }
    }
};

// A null `accumulators` or `spectra` puts that part in shared memory, the accumulator first.
// Otherwise it holds one for each block.
#define BOOTSTRAP_PARAMETERS                                                                     \
    void *output, const void *input, const void *tables, const Job *jobs, const double2 *key,    \
        const double2 *twiddles, void *accumulators, double2 *spectra, u64 dimension, Form form, \
        u64 log_size, u64 polys, u64 levels, u64 base_log, u64 bits

template <class Word, u32 THREADS, u32 CHUNK, u32 MIDDLE_BITS>
INLINE void bootstrap(BOOTSTRAP_PARAMETERS) {
    const u64 glwe_words = polys << log_size;
    const u64 points = (levels * polys + (polys > CHUNK ? polys : 0)) << (log_size - 1);
    Word* shared = reinterpret_cast<Word*>(shared_memory);
    const Rotation<Word, THREADS, CHUNK, MIDDLE_BITS> rotation{
        accumulators ? static_cast<Word*>(accumulators) + blockIdx.x * glwe_words : shared,
        {spectra ? spectra + blockIdx.x * points : reinterpret_cast<double2*>(shared + glwe_words),
         twiddles, static_cast<u32>(log_size - 1)},
        form,
        static_cast<u32>(polys),
        static_cast<u32>(levels),
        static_cast<u32>(base_log)};
    rotation.bootstrap(words(output, bits), words(input, bits), words(tables, bits), jobs, key,
                       dimension);
}

// The shapes of the 2-bit and 4-bit sets are compiled in, and always fit in shared memory. At least
// BLOCKS blocks fit on a multiprocessor.
#define NAMED_BOOTSTRAP(name, FORM, LOG_SIZE, POLYS, THREADS, MIDDLE_BITS, BLOCKS)               \
    extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS) name(BOOTSTRAP_PARAMETERS) {   \
        bootstrap<u32, THREADS, POLYS, MIDDLE_BITS>(output, input, tables, jobs, key, twiddles,  \
                                                    nullptr, nullptr, dimension, FORM, LOG_SIZE, \
                                                    POLYS, 1, base_log, bits);                   \
    }

#define GENERAL_BOOTSTRAP(name, Word)                                                             \
    extern "C" __global__ void __launch_bounds__(GENERAL_THREADS, 1) name(BOOTSTRAP_PARAMETERS) { \
        bootstrap<Word, GENERAL_THREADS, 2, 4>(output, input, tables, jobs, key, twiddles,        \
                                               accumulators, spectra, dimension, form, log_size,  \
                                               polys, levels, base_log, bits);                    \
    }

NAMED_BOOTSTRAP(bootstrap_512_5, CLASSIC, 9, 5, 128, 4, 2)
NAMED_BOOTSTRAP(bootstrap_2048_2, CLASSIC, 11, 2, 128, 4, 3)
NAMED_BOOTSTRAP(bootstrap_paired, PAIRED, 11, 2, 128, 4, 3)
NAMED_BOOTSTRAP(bootstrap_summed_128, SUMMED, 11, 2, 128, 4, 1)
NAMED_BOOTSTRAP(bootstrap_summed_256, SUMMED, 11, 2, 256, 3, 1)
GENERAL_BOOTSTRAP(bootstrap_narrow, u32)
GENERAL_BOOTSTRAP(bootstrap_wide, u64)
