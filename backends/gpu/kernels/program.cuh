// The work of one launch of CKKS, BGV or BFV: a program of jobs on rows of one size.
// src/rns/step.rs says what each kernel does with a job's fields.
#pragma once
#include "residues.cuh"
#include "slots.cuh"

// weight * left * right. A null `left` is 1, and `right` has one residue for each 2^shrink.
struct Term {
    double weight;
    Address left, right;
    u64 shrink;
};

struct RowJob {
    Address output, row;
    // A twiddle for each node, and then their inverses.
    const double* twiddles;
    Modulus modulus;
    double constant, factor;
    u32 first_term, term_count;
    u64 power;
};

// A task is a run of jobs. A program's words are the first job of each task, the number of jobs,
// the jobs, and then their terms.
struct Program {
    const Slots& slots;
    const u64* words;
    u32 tasks, log_size;

    // The first job of a task, which is also the end of the task before it.
    INLINE const RowJob* start(u32 task) const {
        return reinterpret_cast<const RowJob*>(words + tasks + 1) + words[task];
    }

    INLINE const Term* terms(const RowJob& job) const {
        return reinterpret_cast<const Term*>(start(tasks)) + job.first_term;
    }
};

// A multiprocessor has registers for `threads` threads of the kernel, and no block has more.
#define RNS_KERNEL(name, threads)                                                           \
    INLINE void name##_on(const Program& program);                                          \
    extern "C" __global__ void __launch_bounds__(threads, 1)                                \
        name(const __grid_constant__ Slots slots, const u64* __restrict__ words, u64 tasks, \
             u64 log_size) {                                                                \
        name##_on({slots, words, static_cast<u32>(tasks), static_cast<u32>(log_size)});     \
    }                                                                                       \
    INLINE void name##_on(const Program& program)
