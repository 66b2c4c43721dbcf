// The kernels of the NTT's outer half. They see a row as 32 lines, and a block has a strip of 32
// columns. Every term is a plain multiple.
//
// A block does a job for each of its warps at once, in two views that meet in shared memory. To
// transform, a thread has a whole column of one job. To add terms, it has 8 lines of a column of
// every job, so a row that all the jobs read is loaded once.
#pragma once
#include "ntt.cuh"
#include "program.cuh"

constexpr u32 LINES = 1 << OUTER_LEVELS, WARP_THREADS = 32, MOST_WARPS = 4;

// So many products, each under 0.6 p, take a value under 2^50 to less than 2^52.
constexpr u32 STRIP_TERMS = 5;

using Column = double[LINES];
using Sums = double[MOST_WARPS][THREAD_VALUES];

// The jobs that a block does at once, as one thread sees them.
struct StripJobs {
    const Program& program;
    const RowJob* jobs;
    u32 count, column;

    static INLINE u32 warp() { return threadIdx.x / WARP_THREADS; }
    static INLINE u32 warps() { return blockDim.x / WARP_THREADS; }
    INLINE u32 line_size() const { return 1u << (program.log_size - OUTER_LEVELS); }

    // A short row has fewer columns than a warp has threads.
    INLINE bool has_column() const { return column < line_size(); }

    static INLINE double& staged(u32 job, u32 line) {
        double* strips = reinterpret_cast<double*>(shared_memory) + threadIdx.x % WARP_THREADS;
        return strips[(job * LINES + line) * WARP_THREADS];
    }

    // These take the column's values from `line` on.
    template <u32 COUNT>
    INLINE void load(Address row, u32 line, double (&x)[COUNT]) const {
        const double* values = program.slots.at(row) + line * line_size() + column;
        UNROLLED(k, COUNT) x[k] = *values, values += line_size();
    }

    template <u32 COUNT>
    INLINE void store(Address row, u32 line, const double (&x)[COUNT]) const {
        double* values = program.slots.at(row) + line * line_size() + column;
        UNROLLED(k, COUNT)* values = x[k], values += line_size();
    }

    template <Direction DIRECTION>
    INLINE void transform(const RowJob& job, Column& x) const {
        const double* table = job.twiddles + (DIRECTION == INVERSE ? 1u << program.log_size : 0);
        butterflies<DIRECTION, OUTER_LEVELS>(job.modulus, x, outer_levels(program.log_size),
                                             [&](u32 node) { return __ldg(table + node); });
    }

    // Adds the first job's terms from `first` on, whose rows all the jobs have in the same places,
    // to values under 2^50. The sums are left centred. Each term is loaded while the one before it
    // is added.
    INLINE void add_shared_terms(u32 first, u32 line, Sums& sums) const {
        const u32 end = jobs->term_count;
        const Term* terms = program.terms(*jobs);
        u32 starts[MOST_WARPS];
        Modulus moduli[MOST_WARPS];
        UNROLLED(j, MOST_WARPS) {
            const RowJob& job = jobs[j < count ? j : 0];
            starts[j] = job.first_term - jobs->first_term, moduli[j] = job.modulus;
        }
        Values next = {};
        double next_weights[MOST_WARPS] = {};
        Address next_row = first < end ? terms[first].right : 0;
        const auto fetch = [&](u32 number) {
            if (number >= end) return;
            load(next_row, line, next);
            UNROLLED(j, MOST_WARPS) next_weights[j] = terms[starts[j] + number].weight;
            if (number + 1 < end) next_row = terms[number + 1].right;
        };
        fetch(first);
#pragma unroll 1
        for (u32 number = first; number < end;) {
#pragma unroll 1
            for (const u32 stop = smaller(number + STRIP_TERMS, end); number < stop; ++number) {
                Values x;
                double weights[MOST_WARPS];
                UNROLLED(k, 8) x[k] = next[k];
                UNROLLED(j, MOST_WARPS) weights[j] = next_weights[j];
                fetch(number + 1);
                UNROLLED(j, MOST_WARPS) {
                    if (j < count) moduli[j].add_multiples(sums[j], x, weights[j]);
                }
            }
            if (number < end) UNROLLED(j, MOST_WARPS) moduli[j].reduce(sums[j]);
        }
        UNROLLED(j, MOST_WARPS) if (j < count) moduli[j].reduce(sums[j]);
    }

    // Calls `work` with the first of each 8 lines that are this warp's.
    template <class Work>
    INLINE void each_eight_lines(Work work) const {
#pragma unroll 1
        for (u32 line = 8 * warp(); line < LINES && has_column(); line += 8 * warps()) work(line);
    }

    INLINE void forward() const {
        each_eight_lines([&](u32 line) {
            Sums sums;
            load(program.terms(*jobs)->right, line, sums[0]);
            UNROLLED(j, MOST_WARPS) UNROLLED(k, 8) sums[j][k] = sums[0][k];
            add_shared_terms(1, line, sums);
            UNROLLED(j, MOST_WARPS) if (j < count) UNROLLED(k, 8) staged(j, line + k) = sums[j][k];
        });
        __syncthreads();
        if (warp() >= count || !has_column()) return;
        const RowJob job = jobs[warp()];
        Column x;
        UNROLLED(k, LINES) x[k] = staged(warp(), k);
        transform<FORWARD>(job, x);
        job.modulus.reduce(x);
        store(job.output, 0, x);
    }

    // Each job's terms are the outputs before it in its task. The thread that reads one wrote it.
    INLINE void inverse() const {
        if (warp() < count && has_column()) {
            const RowJob job = jobs[warp()];
            Column x;
            load(job.row, 0, x);
            transform<INVERSE>(job, x);
            UNROLLED(k, LINES) staged(warp(), k) = job.modulus.mul(x[k], job.factor);
        }
        __syncthreads();
        each_eight_lines([&](u32 line) {
            Sums sums = {};
            UNROLLED(j, MOST_WARPS) if (j < count) UNROLLED(k, 8) sums[j][k] = staged(j, line + k);
            add_shared_terms(0, line, sums);
            UNROLLED(j, MOST_WARPS) {
                if (j >= count) continue;
                const Modulus m = jobs[j].modulus;
                const Term* own_terms = program.terms(jobs[j]) + jobs->term_count;
                UNROLLED(earlier, j) {
                    const double weight = __ldg(&own_terms[earlier].weight);
                    m.add_multiples(sums[j], sums[earlier], weight);
                }
                if (j > 0) m.reduce(sums[j]);
            }
            UNROLLED(j, MOST_WARPS) if (j < count) store(jobs[j].output, line, sums[j]);
        });
    }
};

template <class Work>
INLINE void each_strip(const Program& program, Work work) {
    const u32 shift = program.log_size > 10 ? program.log_size - 10 : 0;
#pragma unroll 1
    for (u64 item = blockIdx.x; item < u64{program.tasks} << shift; item += gridDim.x) {
        const u32 task = item >> shift, strip = item & ((1u << shift) - 1);
        const u32 column = strip * WARP_THREADS + threadIdx.x % WARP_THREADS;
        const RowJob* end = program.start(task + 1);
#pragma unroll 1
        for (const RowJob* jobs = program.start(task); jobs < end; jobs += StripJobs::warps()) {
            const u32 count = smaller(end - jobs, StripJobs::warps());
            work(StripJobs{program, jobs, count, column});
            __syncthreads();
        }
    }
}

RNS_KERNEL(ntt_forward_outer, 384) {
    each_strip(program, [](const StripJobs& jobs) { jobs.forward(); });
}

RNS_KERNEL(ntt_inverse_outer, 256) {
    each_strip(program, [](const StripJobs& jobs) { jobs.inverse(); });
}
