// The kernels of CKKS, BGV and BFV. Each runs one step: a program of jobs on rows of one size.
// src/rns/step.rs says what each kernel does with a job's fields.
//
// A task is a run of jobs that one block does in order, on one tile of each row. A program is the
// first job of each task, the number of jobs, the jobs, and then their terms.
#pragma once
#include "ntt.cuh"
#include "slots.cuh"

// weight * left * right. A null `left` is 1, and `right` has one residue for each 2^shrink.
struct Term {
    double weight;
    Address left, right;
    u64 shrink;
};

struct RowJob {
    Address output, row;
    const double* twiddles;
    Modulus modulus;
    double constant, factor;
    u32 first_term, term_count;
    u64 power;
};

// One tile of one task, as one thread sees it.
template <Half HALF>
struct Task {
    const Slots& slots;
    const RowJob *first, *end;
    const Term* terms;
    Tile<HALF> tile;

    INLINE void load(Address row, Values& x) const {
        const double* values = slots.at(row);
        EACH_VALUE(k) x[k] = values[tile.index(k)];
    }

    // Adds a job's terms to centred values, and leaves them centred.
    INLINE void add_terms(const RowJob& job, Values& sums) const {
        const Modulus m = job.modulus;
#pragma unroll 1
        for (u32 number = 0; number < job.term_count; ++number) {
            const Term term = terms[job.first_term + number];
            Values x;
            if (term.shrink) {
                const double* compact = slots.at(term.right);
                EACH_VALUE(k) x[k] = compact[rank_of(tile.index(k)) >> term.shrink];
            } else {
                load(term.right, x);
            }
            if (term.left) {
                Values left;
                load(term.left, left);
                EACH_VALUE(k) x[k] = m.mul(left[k], x[k]);
            }
            if (term.weight != 1) EACH_VALUE(k) x[k] = m.mul(x[k], term.weight);
            EACH_VALUE(k) sums[k] = m.reduce(sums[k] + x[k]);
        }
    }

    // constant + terms
    INLINE void sum(const RowJob& job, Values& x) const {
        EACH_VALUE(k) x[k] = job.constant;
        add_terms(job, x);
    }

    INLINE void store(const RowJob& job, const Values& x) const {
        double* output = slots.at(job.output);
        if (job.power == 1) {
            EACH_VALUE(k) output[tile.index(k)] = x[k];
        } else {
            EACH_VALUE(k) output[permuted(tile.index(k), job.power, tile.log_size)] = x[k];
        }
    }

    // The first half of a transform, of constant + terms.
    template <Direction DIRECTION>
    INLINE void start_transform(const RowJob& job) const {
        const Modulus m = job.modulus;
        Values x;
        sum(job, x);
        tile.template transform<DIRECTION>(m, job.twiddles, x);
        EACH_VALUE(k) x[k] = m.reduce(x[k]);
        store(job, x);
    }

    // The second half of a transform, of `row`, times factor, plus constant + terms. The product
    // is at most 1.25 p.
    template <Direction DIRECTION>
    INLINE void finish_transform(const RowJob& job) const {
        const Modulus m = job.modulus;
        Values x;
        load(job.row, x);
        tile.template transform<DIRECTION>(m, job.twiddles, x);
        EACH_VALUE(k) x[k] = m.reduce(m.mul(x[k], job.factor) + job.constant);
        add_terms(job, x);
        store(job, x);
    }

    // Does the task's followers, from `job` on. An automorphism maps tiles to tiles, so they work
    // on the one that this block has just written.
    INLINE void follow(const RowJob* job) const {
        if (job == end) return;
        const u32 moved = permuted(tile.in_row(0), first->power, tile.log_size) >> tile.bits();
        const Task next{slots, first, end, terms, {tile.log_size, moved}};
        __syncthreads();
#pragma unroll 1
        for (; job < end; ++job) {
            Values x;
            next.sum(*job, x);
            if (job->twiddles) {
                next.tile.template transform<INVERSE>(job->modulus, job->twiddles, x);
                EACH_VALUE(k) x[k] = job->modulus.reduce(x[k]);
            }
            double* output = slots.at(job->output);
            EACH_VALUE(k) output[next.tile.index(k)] = x[k];
        }
    }
};

template <Half HALF, class Work>
INLINE void each_task(const Slots& slots, const u64* program, u64 count, u32 log_size, Work work) {
    const RowJob* jobs = reinterpret_cast<const RowJob*>(program + count + 1);
    const Term* terms = reinterpret_cast<const Term*>(jobs + program[count]);
    const u32 shift = log_tiles(log_size);
#pragma unroll 1
    for (u64 item = blockIdx.x; item < count << shift; item += gridDim.x) {
        const u64* starts = program + (item >> shift);
        const Tile<HALF> tile{log_size, static_cast<u32>(item) & ((1u << shift) - 1)};
        work(Task<HALF>{slots, jobs + starts[0], jobs + starts[1], terms, tile});
    }
}

// `blocks` is how many must fit on a multiprocessor, which bounds the registers.
#define RNS_KERNEL(name, blocks)                                      \
    extern "C" __global__ void __launch_bounds__(RNS_THREADS, blocks) \
        name(const __grid_constant__ Slots slots, const u64* program, u64 count, u64 log_size)

RNS_KERNEL(rns_sum, 3) {
    each_task<INNER>(slots, program, count, log_size, [](const Task<INNER>& task) {
        Values x;
        task.sum(*task.first, x);
        task.store(*task.first, x);
        task.follow(task.first + 1);
    });
}

RNS_KERNEL(ntt_forward_outer, 3) {
    each_task<OUTER>(slots, program, count, log_size,
                     [](const Task<OUTER>& task) { task.start_transform<FORWARD>(*task.first); });
}

RNS_KERNEL(ntt_forward_inner, 3) {
    each_task<INNER>(slots, program, count, log_size, [](const Task<INNER>& task) {
        task.finish_transform<FORWARD>(*task.first);
        task.follow(task.first + 1);
    });
}

RNS_KERNEL(ntt_inverse_inner, 3) {
    each_task<INNER>(slots, program, count, log_size,
                     [](const Task<INNER>& task) { task.start_transform<INVERSE>(*task.first); });
}

// A job's terms are the outputs of those before it, at the indices that this same thread wrote.
RNS_KERNEL(ntt_inverse_outer, 2) {
    each_task<OUTER>(slots, program, count, log_size, [](const Task<OUTER>& task) {
#pragma unroll 1
        for (const RowJob* job = task.first; job < task.end; ++job)
            task.finish_transform<INVERSE>(*job);
    });
}

// The transformed digits never reach memory. Each product is at most 1.01 p.
RNS_KERNEL(key_product, 2) {
    each_task<INNER>(slots, program, count, log_size, [](const Task<INNER>& task) {
        const Modulus m = task.first->modulus;
        Values sums[2];
#pragma unroll
        for (u32 part = 0; part < 2; ++part) task.sum(task.first[part], sums[part]);
        const RowJob* digit = task.first + 2;
#pragma unroll 1
        for (; digit < task.end && !digit->output; ++digit) {
            Values x, key;
            task.load(digit->row, x);
            task.tile.transform<FORWARD>(m, digit->twiddles, x);
#pragma unroll
            for (u32 part = 0; part < 2; ++part) {
                task.load(task.terms[digit->first_term + part].right, key);
                EACH_VALUE(k) sums[part][k] = m.reduce(sums[part][k] + m.mul(x[k], key[k]));
            }
        }
#pragma unroll
        for (u32 part = 0; part < 2; ++part) task.store(task.first[part], sums[part]);
        task.follow(digit);
    });
}
