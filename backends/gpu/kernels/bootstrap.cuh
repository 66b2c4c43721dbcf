// The bootstrap. One block takes a ciphertext through its modulus switch, its whole blind rotation
// and its extraction.
//
// A key polynomial's spectrum is stored as [point of a last-pass butterfly][butterfly], so that
// neighbouring threads read neighbouring points.
#pragma once
#include "fft.cuh"

constexpr u32 NAMED_THREADS = 128;
constexpr u32 GENERAL_THREADS = 256;

// Puts `count` polynomials in the Fourier domain, with the inverse transform's scale folded in.
// The workspace has one spectrum for each block.
KERNEL(GENERAL_THREADS)
transform_key(double2* spectra, const void* key, const double2* twiddles, double2* workspace,
              u64 count, u64 log_size, u64 bits) {
    const u32 log_points = log_size - 1, points = 1u << log_points;
    const Transforms<GENERAL_THREADS> fft{workspace + u64{blockIdx.x} * points, twiddles,
                                          log_points};
    const double scale = 0x1p-64 / points;
    for (u64 poly = blockIdx.x; poly < count; poly += gridDim.x) {
        const auto real = [&](u32 index) {
            return static_cast<i64>(words(key, bits).torus((poly << log_size) + index)) * scale;
        };
        fft.first_pass<false>(1, [&](u32, u32 j) { return double2{real(j), real(j + points)}; });
        fft.middle_passes<false>(1);
        for (u32 group = threadIdx.x; group < fft.groups(); group += GENERAL_THREADS) {
            double2 x[4];
            fft.last_pass(x, 0, group);
#pragma unroll
            for (u32 i = 0; i < 4; ++i) spectra[poly * points + i * fft.groups() + group] = x[i];
        }
        __syncthreads();
    }
}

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
template <class Word, u32 THREADS, u32 CHUNK>
struct Rotation {
    static constexpr u32 BITS = 8 * sizeof(Word);

    Word* accumulator;
    Transforms<THREADS> fft;
    u32 polys, levels, base_log;

    INLINE u32 log_size() const { return fft.log_points + 1; }
    INLINE u32 size() const { return 1u << log_size(); }

    INLINE Word* polynomial(u32 poly) const { return accumulator + (poly << log_size()); }

    // Coefficient `index`, modulo 2N, of an accumulator polynomial. X^N is -1.
    INLINE Word coefficient(u32 poly, u32 index) const {
        const Word word = polynomial(poly)[index & (size() - 1)];
        return index & size() ? Word{0} - word : word;
    }

    // accumulator += ggsw * (X^power * accumulator - accumulator)
    INLINE void cmux(const double2* ggsw, u32 power) const {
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
                const Word word =
                    coefficient(poly, index - power) + offset - polynomial(poly)[index];
                return signed_field(static_cast<Word>(word << (BITS - below - base_log)),
                                    BITS - base_log);
            };
            return double2{digit(j), digit(j + points)};
        });
        fft.template middle_passes<false>(rows);

        Transforms<THREADS> products = fft;
        if (polys > CHUNK) products.points += u64{rows} * points;
#pragma unroll 1
        for (u32 group = threadIdx.x; group < fft.groups(); group += THREADS) {
            for (u32 first = 0; first < polys; first += CHUNK)
                multiply(products, ggsw, group, first);
        }
        __syncthreads();

        products.template middle_passes<true>(polys);
        products.template first_pass<true>(polys, [&](u32 poly, u32 j, double2 point) {
            accumulate(polynomial(poly)[j], point.x);
            accumulate(polynomial(poly)[j + points], point.y);
        });
    }

    // The last forward pass, the product with the key and the first inverse pass.
    INLINE void multiply(Transforms<THREADS> products, const double2* ggsw, u32 group,
                         u32 first) const {
        double2 sums[CHUNK][4] = {};
#pragma unroll(CHUNK == 2 ? 2 : 1)
        for (u32 row = 0; row < levels * polys; ++row) {
            double2 x[4];
            fft.last_pass(x, row, group);
#pragma unroll
            for (u32 output = 0; output < CHUNK; ++output) {
                if (first + output >= polys) break;
                const double2* key =
                    ggsw + (u64{row * polys + first + output} << fft.log_points) + group;
#pragma unroll
                for (u32 i = 0; i < 4; ++i) {
                    sums[output][i] =
                        add_product(sums[output][i], x[i], __ldg(key + i * fft.groups()));
                }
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

    // Bootstraps this block's ciphertext. With null `jobs`, input i has table i and output i.
    // A `paired` key has a third GGSW after each two, whose power is the sum of theirs.
    INLINE void bootstrap(Words output, Words input, Words tables, const Job* jobs,
                          const double2* key, u64 dimension, bool paired) const {
        const u32 glwe_words = polys << log_size(), mask_words = glwe_words - size();
        const u32 shift = 63 - log_size();
        const u64 ggsw_points = u64{levels * polys} * (glwe_words / 2);
        const u64 ciphertext = blockIdx.x;
        const u64 table = jobs ? jobs[ciphertext].table : ciphertext;
        for (u32 i = threadIdx.x; i < glwe_words; i += THREADS) {
            accumulator[i] = round_torus(tables.torus(table * glwe_words + i), BITS);
        }
        __syncthreads();

        // The centred modulus switch: half the mask's rounding errors go into the body.
        const u64 start = ciphertext * (dimension + 1);
        u64 word = input.torus(start), half_errors = 0, odd_errors = 0;
        const u64 steps = paired ? dimension / 2 * 3 : dimension;
        u32 power = 0, previous = 0;
        for (u64 step = 0, next = start + 1; step < steps; ++step) {
            if (paired && static_cast<u32>(step) % 3 == 2) {
                power += previous;
            } else {
                previous = power;
                power = round_torus(word, 64 - shift);
                const u64 error = (u64{power} << shift) - word;
                half_errors += static_cast<i64>(error) >> 1;
                odd_errors += error & 1;
                word = input.torus(next++);
            }
            if (step + 1 < steps) prefetch(key + (step + 1) * ggsw_points, ggsw_points);
            cmux(key + step * ggsw_points, power);
        }
        const u32 body = (word + half_errors + odd_errors / 2) >> shift;

        const Job job = jobs ? jobs[ciphertext] : Job{ciphertext, ciphertext, 1, 1};
        for (u64 step = 0; step < job.outputs; ++step) {
            const u32 index = body + step * job.stride;
            for (u32 i = threadIdx.x; i <= mask_words; i += THREADS) {
                const u64 extracted = coefficient(i >> log_size(), index - (i & (size() - 1)));
                const u64 rounded = round_torus(extracted << (64 - BITS), output.bits);
                output.set((job.first_output + step) * (mask_words + 1) + i, rounded);
            }
        }
    }
};

// A null `accumulators` or `spectra` puts that part in shared memory, the accumulator first.
// Otherwise it holds one for each block.
#define BOOTSTRAP_PARAMETERS                                                                  \
    void *output, const void *input, const void *tables, const Job *jobs, const double2 *key, \
        const double2 *twiddles, void *accumulators, double2 *spectra, u64 dimension,         \
        u64 paired, u64 log_size, u64 polys, u64 levels, u64 base_log, u64 bits

template <class Word, u32 THREADS, u32 CHUNK>
INLINE void bootstrap(BOOTSTRAP_PARAMETERS) {
    const u64 glwe_words = polys << log_size;
    const u64 points = (levels * polys + (polys > CHUNK ? polys : 0)) << (log_size - 1);
    Word* shared = reinterpret_cast<Word*>(shared_memory);
    const Rotation<Word, THREADS, CHUNK> rotation{
        accumulators ? static_cast<Word*>(accumulators) + blockIdx.x * glwe_words : shared,
        {spectra ? spectra + blockIdx.x * points : reinterpret_cast<double2*>(shared + glwe_words),
         twiddles, static_cast<u32>(log_size - 1)},
        static_cast<u32>(polys),
        static_cast<u32>(levels),
        static_cast<u32>(base_log)};
    rotation.bootstrap(words(output, bits), words(input, bits), words(tables, bits), jobs, key,
                       dimension, paired);
}

// The shapes of the 2-bit and 4-bit sets are compiled in, and always fit in shared memory.
#define NAMED_BOOTSTRAP(name, LOG_SIZE, POLYS)                                                    \
    extern "C" __global__ void __launch_bounds__(NAMED_THREADS, 2) name(BOOTSTRAP_PARAMETERS) {   \
        bootstrap<u32, NAMED_THREADS, POLYS>(output, input, tables, jobs, key, twiddles, nullptr, \
                                             nullptr, dimension, paired, LOG_SIZE, POLYS, 1,      \
                                             base_log, bits);                                     \
    }

#define GENERAL_BOOTSTRAP(name, Word)                                                             \
    extern "C" __global__ void __launch_bounds__(GENERAL_THREADS, 1) name(BOOTSTRAP_PARAMETERS) { \
        bootstrap<Word, GENERAL_THREADS, 2>(output, input, tables, jobs, key, twiddles,           \
                                            accumulators, spectra, dimension, paired, log_size,   \
                                            polys, levels, base_log, bits);                       \
    }

NAMED_BOOTSTRAP(bootstrap_512_5, 9, 5)
NAMED_BOOTSTRAP(bootstrap_2048_2, 11, 2)
GENERAL_BOOTSTRAP(bootstrap_narrow, u32)
GENERAL_BOOTSTRAP(bootstrap_wide, u64)
