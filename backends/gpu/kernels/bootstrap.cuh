// The bootstrap of any shape. One block takes a ciphertext through its modulus switch, its whole
// blind rotation and its extraction.
#pragma once
#include "accumulator.cuh"

constexpr u32 GENERAL_THREADS = 256;

INLINE double signed_field(u32 word, u32 right) { return static_cast<int>(word) >> right; }
INLINE double signed_field(u64 word, u32 right) { return static_cast<i64>(word) >> right; }

// A blind rotation on an accumulator of `Word`s. The key product keeps `CHUNK` outputs in
// registers. If that is all of them they overwrite their inputs, and if not they follow them.
template <class Word, u32 THREADS, u32 CHUNK>
struct Rotation {
    static constexpr u32 BITS = 8 * sizeof(Word);

    using Fft = Transforms<THREADS>;

    Accumulator<Word, THREADS> accumulator;
    Fft fft;
    Form form;
    u32 polys, levels, base_log;

    // One step. A classic one is a CMux: accumulator += ggsw * (X^power - 1) accumulator. A paired
    // one has its powers in the GGSW: accumulator += sum * accumulator.
    INLINE void step(const double2* ggsw, u32 power, u32 second_power) const {
        const u32 rows = levels * polys, points = accumulator.size() / 2,
                  dropped = BITS - levels * base_log;
        // Half a digit at each level, and half of what is dropped, does every carry in one sum.
        Word halves = dropped ? Word{1} << (dropped - 1) : 0;
        for (u32 level = 1; level < levels; ++level)
            halves += Word{1} << (dropped + level * base_log - 1);
        fft.template first_pass<false>(rows, [&](u32 row, u32 j) {
            const u32 poly = row % polys, below = dropped + row / polys * base_log;
            // Ties round up at even coefficients and down at odd ones, so no bias adds up.
            const Word offset = (halves & ((Word{1} << below) - 1)) - (j & (dropped > 0));
            const auto digit = [&](u32 index) {
                const Word own = accumulator.polynomial(poly)[index];
                const Word word =
                    offset +
                    (form == CLASSIC ? accumulator.coefficient(poly, index - power) - own : own);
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
                const PairSum sum(stored, rows * polys, fft.twiddles, power, second_power);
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
            accumulate(accumulator.polynomial(poly)[j], point.x);
            accumulate(accumulator.polynomial(poly)[j + points], point.y);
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

    // Takes the accumulator through a ciphertext's mask.
    INLINE void rotate(const Lookup& lookup, const double2* key) const {
        const u32 width = form == CLASSIC ? 1 : 2;
        const u64 dimension = lookup.batch.dimension;
        const u64 points = u64{(form == PAIRED ? 3 : 1) * levels * polys * polys} << fft.log_points;
        // Each step asks for the words and the key of the next, so as not to wait for them.
        u64 first = lookup.word(0), second = lookup.word(1);
#pragma unroll 1
        for (u64 next = width; next <= dimension; next += width, key += points) {
            const u32 power = power_of(first, accumulator.log_size);
            const u32 second_power = power_of(second, accumulator.log_size);
            first = lookup.word(next), second = lookup.word(next + 1);
            if (next < dimension) prefetch(key + points, points);
            step(key, power, second_power);
        }
    }
};

template <class Word, u32 THREADS, u32 CHUNK>
INLINE void bootstrap(const Batch& batch) {
    const u32 log_size = batch.log_size, polys = batch.polys, levels = batch.levels;
    const u64 glwe_words = u64{polys} << log_size;
    const u64 points = u64{levels * polys + (polys > CHUNK ? polys : 0)} << (log_size - 1);
    Word* accumulator = reinterpret_cast<Word*>(shared_memory);
    double2* spectra = reinterpret_cast<double2*>(accumulator + glwe_words);
    if (batch.accumulators)
        accumulator = static_cast<Word*>(batch.accumulators) + blockIdx.x * glwe_words;
    if (batch.spectra) spectra = batch.spectra + blockIdx.x * points;
    const Rotation<Word, THREADS, CHUNK> rotation{{accumulator, polys, log_size},
                                                  {spectra, batch.twiddles, log_size - 1},
                                                  batch.form,
                                                  polys,
                                                  levels,
                                                  static_cast<u32>(batch.base_log)};

    const Lookup lookup{batch, blockIdx.x};
    rotation.accumulator.load(lookup);
    __syncthreads();
    rotation.rotate(lookup, batch.key);
    rotation.accumulator.extract(lookup, rotation.accumulator.body_power(lookup, spectra));
}

// The shape of the 2-bit set is compiled in, and always fits in shared memory.
extern "C" __global__ void __launch_bounds__(128, 2) bootstrap_512_5(Batch batch) {
    batch.accumulators = batch.spectra = nullptr;
    batch.form = CLASSIC, batch.log_size = 9, batch.polys = 5, batch.levels = 1;
    bootstrap<u32, 128, 5>(batch);
}

extern "C" __global__ void __launch_bounds__(GENERAL_THREADS, 1)
    bootstrap_narrow(const Batch batch) {
    bootstrap<u32, GENERAL_THREADS, 2>(batch);
}

extern "C" __global__ void __launch_bounds__(GENERAL_THREADS, 1) bootstrap_wide(const Batch batch) {
    bootstrap<u64, GENERAL_THREADS, 2>(batch);
}
