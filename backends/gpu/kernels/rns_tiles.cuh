// The kernels of CKKS, BGV and BFV in which a block does a task's jobs in order, on one tile of
// each row.
#pragma once
#include "ntt.cuh"
#include "program.cuh"

// Sums must be reduced before they reach 4 p. A centred value has room for 4 terms of 0.61 p, or
// for 3 digits' products of 1.01 p, and one under 2 p has room for 3 terms.
constexpr u32 LAZY_TERMS = 4, LAZY_DIGITS = 3;

struct TileTask {
    const Program& program;
    const RowJob *first, *end;
    Tile tile;

    INLINE double* at(Address row) const { return program.slots.at(row); }

    // Adds a job's terms to values under 2 p, and leaves them centred.
    INLINE void add_terms(const RowJob& job, Values& sums) const {
        const Modulus m = job.modulus;
        const Term* terms = program.terms(job);
#pragma unroll 1
        for (u32 number = 0; number < job.term_count; ++number) {
            const Term term = terms[number];
            Values x;
            if (term.shrink) {
                const double* compact = at(term.right);
                UNROLLED(k, 8) x[k] = compact[tile.rank(k) >> term.shrink];
            } else {
                tile.load(at(term.right), x);
            }
            if (term.left) {
                Values left;
                tile.load(at(term.left), left);
                UNROLLED(k, 8) x[k] = m.mul(left[k], x[k]);
            }
            if (term.weight != 1) UNROLLED(k, 8) x[k] = m.mul(x[k], term.weight);
            if (number % LAZY_TERMS == LAZY_TERMS - 1) m.reduce(sums);
            UNROLLED(k, 8) sums[k] += x[k];
        }
        m.reduce(sums);
    }

    // constant + terms
    INLINE void sum(const RowJob& job, Values& x) const {
        UNROLLED(k, 8) x[k] = job.constant;
        add_terms(job, x);
    }

    // Stores a job's result where its power says, and goes on to the tile that it has written.
    INLINE void store(const RowJob& job, Values& x) {
        if (job.power != 1) tile = tile.permute(job.power, x);
        tile.store(at(job.output), x);
    }

    // Does the jobs from `job` on. A thread reads only what it has itself written.
    INLINE void follow(const RowJob* job) const {
#pragma unroll 1
        for (; job < end; ++job) {
            Values x;
            sum(*job, x);
            if (job->twiddles) {
                tile.inverse(job->modulus, job->twiddles, x);
                tile.store_half(at(job->output), x);
            } else {
                tile.store(at(job->output), x);
            }
        }
    }
};

template <class Work>
INLINE void each_tile(const Program& program, Work work) {
    const u32 shift = outer_levels(program.log_size);
#pragma unroll 1
    for (u64 item = blockIdx.x; item < u64{program.tasks} << shift; item += gridDim.x) {
        const u32 task = item >> shift, number = item & ((1u << shift) - 1);
        work(TileTask{
            program, program.start(task), program.start(task + 1), {program.log_size, number}});
    }
}

RNS_KERNEL(rns_sum, 1024) {
    each_tile(program, [](TileTask task) {
        Values x;
        task.sum(*task.first, x);
        task.store(*task.first, x);
        task.follow(task.first + 1);
    });
}

// The product with the factor is at most 1.01 p.
RNS_KERNEL(ntt_forward_inner, 1024) {
    each_tile(program, [](TileTask task) {
        const RowJob& job = *task.first;
        const Modulus m = job.modulus;
        Values x;
        task.tile.load_half(task.at(job.row), x);
        task.tile.forward(m, job.twiddles, x);
        UNROLLED(k, 8) x[k] = m.mul(x[k], job.factor) + job.constant;
        task.add_terms(job, x);
        task.store(job, x);
        task.follow(task.first + 1);
    });
}

RNS_KERNEL(ntt_inverse_inner, 1024) {
    each_tile(program, [](TileTask task) { task.follow(task.first); });
}

// The transformed digits never reach memory.
RNS_KERNEL(key_product, 512) {
    each_tile(program, [](TileTask task) {
        const Modulus m = task.first->modulus;
        Values sums[2];
        UNROLLED(part, 2) task.sum(task.first[part], sums[part]);
        const RowJob* digit = task.first + 2;
#pragma unroll 1
        for (u32 number = 1; digit < task.end && !digit->output; ++digit, ++number) {
            const Term* key = task.program.terms(*digit);
            Values x, factors;
            task.tile.load_half(task.at(digit->row), x);
            task.tile.forward(m, digit->twiddles, x);
            UNROLLED(part, 2) {
                task.tile.load(task.at(key[part].right), factors);
                UNROLLED(k, 8) sums[part][k] += m.mul(x[k], factors[k]);
                if (number % LAZY_DIGITS == 0) m.reduce(sums[part]);
            }
        }
        UNROLLED(part, 2) {
            m.reduce(sums[part]);
            task.tile.store(task.at(task.first[part].output), sums[part]);
        }
        task.follow(digit);
    });
}
