// Residues modulo primes below 2^50, as doubles, and the jobs of commons/src/rns/jobs.rs that need
// no transform. The arithmetic, and its bounds, are those of commons/src/rns/lanes.rs.
#pragma once
#include "words.cuh"

constexpr u32 RNS_THREADS = 256;

struct Modulus {
    double p, reciprocal;

    // The centred residue, for a size below 2^51, and within 2 of it up to 2^53.
    INLINE double reduce(double a) const { return fma(-rint(a * reciprocal), p, a); }

    // For a centred `b`, the size is at most p (1/2 + 1.5 |a| / 2^53).
    INLINE double mul(double a, double b) const {
        const double high = a * b;
        return reduce(high) + fma(a, b, -high);
    }
};

// weight * left * right. A null `left` is 1, and `right` has one residue for each 2^shrink.
struct Term {
    double weight;
    const double *left, *right;
    u64 shrink;
};

// One output row. A program is its jobs, and then their terms.
struct RowJob {
    double* output;
    Modulus modulus;
    // One for each node of the NTT, and then their inverses.
    const double* twiddles;
    u64 first_term, term_count;
    // What a sum starts from, or a lift is multiplied by.
    double constant;
    // The row that is transformed back, permuted, or added to a lift.
    const double* row;
    double row_factor;
    // How many sums, from this one on, run in order because each reads those before it.
    u64 chain;
};

// The position in a row of the value with this rank in bit-reversed order, and the inverse.
INLINE u32 position_of(u32 rank) { return (rank & ~31u) | (rank & 3) << 3 | (rank >> 2 & 7); }
INLINE u32 rank_of(u32 position) {
    return (position & ~31u) | (position & 7) << 2 | (position >> 3 & 3);
}

// The centred sum of a job's terms at one index.
INLINE double sum_terms(const RowJob& job, const Term* terms, u32 index, double sum) {
    const Modulus m = job.modulus;
    for (u64 k = 0; k < job.term_count; ++k) {
        const Term term = terms[job.first_term + k];
        double value = term.right[term.shrink ? rank_of(index) >> term.shrink : index];
        if (term.left) value = m.mul(term.left[index], value);
        sum = m.reduce(sum + (term.weight == 1 ? value : m.mul(value, term.weight)));
    }
    return sum;
}

INLINE const Term* terms_of(const RowJob* jobs, u64 count) {
    return reinterpret_cast<const Term*>(jobs + count);
}

KERNEL(RNS_THREADS)
rns_sum(const RowJob* jobs, u64 count, u64 log_size) {
    const u64 step = u64{gridDim.x} * RNS_THREADS;
    for (u64 i = u64{blockIdx.x} * RNS_THREADS + threadIdx.x; i < count << log_size; i += step) {
        const RowJob* first = jobs + (i >> log_size);
        const u32 index = i & ((1u << log_size) - 1);
        for (const RowJob* job = first; job < first + first->chain; ++job) {
            job->output[index] = sum_terms(*job, terms_of(jobs, count), index, job->constant);
        }
    }
}

// X -> X^power. The value at psi^e comes from the one at psi^(e power).
KERNEL(RNS_THREADS)
rns_permute(const RowJob* jobs, u64 count, u64 log_size, u64 power) {
    const u64 step = u64{gridDim.x} * RNS_THREADS;
    for (u64 i = u64{blockIdx.x} * RNS_THREADS + threadIdx.x; i < count << log_size; i += step) {
        const u32 index = i & ((1u << log_size) - 1), unused = 32 - log_size;
        const u32 exponent = (2 * (__brev(rank_of(index)) >> unused) + 1) * static_cast<u32>(power);
        const RowJob& job = jobs[i >> log_size];
        job.output[index] = job.row[position_of(__brev(exponent >> 1) >> unused)];
    }
}
