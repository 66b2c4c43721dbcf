// The bootstrap of the 4-bit sets: two polynomials of 2,048 words, and one level of at most 30
// bits. It has the transform of fft.cuh, in passes of 4, 4 and 2 levels.
//
// Each ciphertext has 128 threads, and each thread 16 points. The first pass cuts a spectrum into
// 16 branches. A warp then owns the same branches of every spectrum in its block, so it takes them
// through the other passes and the key's product, and back, without waiting for another warp. A
// thread meets the same twiddles in every step, and keeps them in registers.
#pragma once
#include "accumulator.cuh"
#include "turns.cuh"

// One thread's part in the blind rotations of COUNT ciphertexts, which share each load of the key.
//
// Shared memory has all their spectra, the middle pass's twiddles, their accumulators and their
// masks' powers.
template <Form FORM, u32 COUNT>
struct Rotation2048 {
    static constexpr u32 LOG_SIZE = 11, LOG_POINTS = 10, POINTS = 1 << LOG_POINTS, THREADS = 128;
    // Point 64 b + 4 m + r is stored at BRANCH b + m + RUN r. In every pass, eight neighbouring
    // threads then touch eight different groups of shared-memory banks.
    static constexpr u32 RUN = 18, BRANCH = 73, SPECTRUM = 16 * BRANCH;
    // The butterflies of the last pass that a thread has, in each spectrum of its block.
    static constexpr u32 GROUPS = 2 / COUNT;
    // The spectra of the key in one step.
    static constexpr u32 KEY_POLYS = FORM == PAIRED ? 12 : 4;
    // How many points before its use the key is loaded: as many as there are registers for.
    static constexpr u32 AHEAD = FORM == PAIRED ? 1 : 4;
    // The pairs' sums leave no registers in which to keep the accumulator and the middle pass's
    // twiddles from step to step.
    static constexpr bool HAS_ROOM = FORM != PAIRED;

    // What the thread multiplies by in one step.
    struct Key {
        const double2* ggsw;
        u32 step;
        double2 points[4 * GROUPS][KEY_POLYS];
        PairFactors factors[GROUPS][COUNT];
    };

    const double2* twiddles;
    u32 base_log;
    Turns<4> middle_turns;
    Turns<2> last_turns[GROUPS];
    // Every 64th coefficient of one polynomial of the accumulator.
    u32 own[32];

    static INLINE u32 lane() { return threadIdx.x % 32; }
    static INLINE u32 warp() { return threadIdx.x / 32; }
    // The thread's ciphertext, polynomial and first coefficient in the first pass.
    static INLINE u32 slot() { return threadIdx.x / THREADS; }
    static INLINE u32 poly() { return threadIdx.x / 64 % 2; }
    static INLINE u32 column() { return threadIdx.x % 64; }
    // Its branch in the middle pass, and its butterflies in the last.
    static INLINE u32 branch() { return (warp() * 4 + lane() / 4 * COUNT % 4) / COUNT; }
    static INLINE u32 group(u32 number) { return (warp() * GROUPS + number) * 32 + lane(); }

    static INLINE double2& first_point(u32 i) {
        const u32 start = threadIdx.x / 64 * SPECTRUM + column() / 4 + column() % 4 * RUN;
        return (shared_memory + start)[i * BRANCH];
    }

    static INLINE double2& middle_point(u32 i) {
        const u32 start = lane() * COUNT / 16 * SPECTRUM + branch() * BRANCH + lane() % 4 * RUN;
        return (shared_memory + start)[i];
    }

    static INLINE double2& last_point(u32 number, u32 spectrum, u32 i) {
        const u32 start = group(0) / 16 * BRANCH + lane() % 16;
        return (shared_memory + start)[spectrum * SPECTRUM + 2 * number * BRANCH + i * RUN];
    }

    // One point of padding after each branch's twiddles spreads them over the banks.
    static INLINE Turns<4>& stored_turns(u32 branch) {
        return *reinterpret_cast<Turns<4>*>(shared_memory + 2 * COUNT * SPECTRUM + 9 * branch);
    }

    static INLINE u32* accumulators() { return reinterpret_cast<u32*>(&stored_turns(16)); }

    static INLINE Accumulator<u32, THREADS> accumulator() {
        return {accumulators() + (2 * slot() << LOG_SIZE), 2, LOG_SIZE};
    }

    static INLINE u32& stored(u32 i) {
        return (accumulator().polynomial(poly()) + column())[64 * i];
    }

    static INLINE u16& power(u32 word, u32 slot) {
        return reinterpret_cast<u16*>(accumulators() +
                                      (2 * COUNT << LOG_SIZE))[word * COUNT + slot];
    }

    INLINE Rotation2048(const double2* twiddles, u32 base_log)
        : twiddles(twiddles), base_log(base_log), middle_turns(stored_turns(branch())) {
        UNROLLED(g, GROUPS) last_turns[g] = Turns<2>::below(twiddles, POINTS / 4 + group(g));
        UNROLLED(i, 32) own[i] = stored(i);
    }

    // Starts loading one of the thread's points of a step's key, if it has so many.
    INLINE void fetch(Key& key, u32 point) const {
        const u32 g = point / 4;
        if (g >= GROUPS) return;
        const double2* first = key.ggsw + group(0) + point % 4 * (POINTS / 4) + g * 32;
        UNROLLED(poly, KEY_POLYS) key.points[point][poly] = first[poly * POINTS];
        if (FORM == PAIRED && point % 4 == 0) {
            UNROLLED(c, COUNT) {
                key.factors[g][c] =
                    PairFactors::of(twiddles, LOG_POINTS, group(g), power(2 * key.step, c),
                                    power(2 * key.step + 1, c));
            }
        }
    }

    // The first pass, on the digits of the accumulator, or of X^power - 1 times it.
    INLINE void decompose(u32 step) const {
        // Ties round up at even coefficients and down at odd ones, so no bias adds up.
        const u32 dropped = 32 - base_log, offset = (1u << (dropped - 1)) - (column() & 1);
        const u32 source = column() - power(step, slot());
        const auto digit = [&](u32 i) -> double {
            u32 word = own[i];
            if (FORM == CLASSIC) word = accumulator().coefficient(poly(), source + 64 * i) - word;
            return static_cast<int>(word + offset) >> dropped;
        };
        pass<false>(
            FIRST_TURNS,
            [&](u32 i) {
                return double2{digit(i), digit(i + 16)};
            },
            [](u32 i, double2 point) { first_point(i) = point; });
    }

    template <bool INVERSE>
    INLINE void middle_pass() const {
        pass<INVERSE>(
            HAS_ROOM ? middle_turns : stored_turns(branch()), [](u32 i) { return middle_point(i); },
            [](u32 i, double2 point) { middle_point(i) = point; });
    }

    // The last pass, the product with the key and the pass back, for one of the thread's groups.
    INLINE void multiply(Key& key, u32 g) const {
        double2 x[2 * COUNT][4];
        UNROLLED(spectrum, 2 * COUNT) {
            UNROLLED(i, 4) x[spectrum][i] = last_point(g, spectrum, i);
            last_turns[g].template quartet<false>(x[spectrum]);
        }
        UNROLLED(i, 4) {
            fetch(key, 4 * g + i + AHEAD);
            const double2* points = key.points[4 * g + i];
            UNROLLED(c, COUNT) {
                const auto at = [&](u32 poly) {
                    if constexpr (FORM != PAIRED)
                        return points[poly];
                    else
                        return key.factors[g][c].sum(i, points[poly], points[4 + poly],
                                                     points[8 + poly]);
                };
                const double2 mask = x[2 * c][i], body = x[2 * c + 1][i];
                UNROLLED(poly, 2) {
                    const double2 of_mask = add_product({0, 0}, mask, at(poly));
                    x[2 * c + poly][i] = add_product(of_mask, body, at(2 + poly));
                }
            }
        }
        UNROLLED(spectrum, 2 * COUNT) {
            last_turns[g].template quartet<true>(x[spectrum]);
            UNROLLED(i, 4) last_point(g, spectrum, i) = x[spectrum][i];
        }
    }

    // The first pass back, into the accumulator.
    INLINE void recompose() {
        if (!HAS_ROOM) UNROLLED(i, 32) own[i] = stored(i);
        const auto add = [&](u32 i, double real) {
            accumulate(own[i], real);
            if (FORM != SUMMED) stored(i) = own[i];
        };
        pass<true>(
            FIRST_TURNS, [](u32 i) { return first_point(i); },
            [&](u32 i, double2 point) { add(i, point.x), add(i + 16, point.y); });
    }

    // A classic step is a CMux: accumulator += ggsw * (X^power - 1) accumulator. The others have
    // their powers in the GGSW: accumulator += sum * accumulator.
    INLINE void step(const double2* ggsw, u32 number) {
        decompose(number);
        Key key{ggsw, number};
        UNROLLED(point, AHEAD) fetch(key, point);
        __syncthreads();
        middle_pass<false>();
        __syncwarp();
        UNROLLED(g, GROUPS) multiply(key, g);
        __syncwarp();
        middle_pass<true>();
        __syncthreads();
        recompose();
        // Only a CMux reads other threads' coefficients.
        if (FORM == CLASSIC) __syncthreads();
    }

    // A slot past the end of the batch repeats the last ciphertext, and gives nothing.
    static INLINE void bootstrap(const Batch& batch) {
        const u64 number = blockIdx.x * COUNT + slot();
        const Lookup lookup{batch, smaller(number, batch.count - 1)};
        accumulator().load(lookup);
        for (u32 word = threadIdx.x % THREADS; word < batch.dimension; word += THREADS)
            power(word, slot()) = power_of(lookup.word(word), LOG_SIZE);
        if (threadIdx.x < 16)
            stored_turns(threadIdx.x) = Turns<4>::below(batch.twiddles, 16 + threadIdx.x);
        __syncthreads();

        Rotation2048 rotation(batch.twiddles, batch.base_log);
        const u32 steps = FORM == CLASSIC ? batch.dimension : batch.dimension / 2;
        const double2* ggsw =
            batch.key + (FORM == SUMMED ? number * steps * KEY_POLYS * POINTS : 0);
#pragma unroll 1
        for (u32 step = 0; step < steps; ++step, ggsw += KEY_POLYS * POINTS)
            rotation.step(ggsw, step);
        if (FORM == SUMMED) UNROLLED(i, 32) stored(i) = rotation.own[i];
        __syncthreads();

        const u32 body = accumulator().body_power(lookup, shared_memory + slot());
        if (number < batch.count) accumulator().extract(lookup, body);
    }
};

#define BOOTSTRAP_2048(name, FORM, COUNT)                                                  \
    extern "C" __global__ void __launch_bounds__(128 * COUNT, 1) name(const Batch batch) { \
        Rotation2048<FORM, COUNT>::bootstrap(batch);                                       \
    }

BOOTSTRAP_2048(bootstrap_2048, CLASSIC, 1)
BOOTSTRAP_2048(bootstrap_summed, SUMMED, 1)
BOOTSTRAP_2048(bootstrap_paired, PAIRED, 1)
BOOTSTRAP_2048(bootstrap_paired_two, PAIRED, 2)
