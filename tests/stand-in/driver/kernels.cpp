// The real kernel source, compiled for the CPU. The threads of a block are fibers, which take
// turns at each barrier.
#include "kernels.h"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <numeric>
#include <random>
#include <type_traits>
#include <utility>
#include <vector>

#define __device__
#define __global__
#define __shared__
#define __constant__ const
#define __grid_constant__
#define __forceinline__ inline __attribute__((always_inline))
#define __launch_bounds__(...)
#define __syncthreads() pause_at({BLOCK, __LINE__})
#define __syncwarp() pause_at({WARP, __LINE__})

struct alignas(16) double2 {
    double x, y;
};
struct Index {
    unsigned x;
};
static Index threadIdx, blockIdx, blockDim, gridDim;

// Where a thread waits, and for which others.
enum Scope { WARP, BLOCK, FINISHED };
struct Barrier {
    Scope scope;
    int line;
};

static void pause_at(Barrier barrier);

static void* __cvta_global_to_generic(size_t address) { return reinterpret_cast<void*>(address); }

template <class T>
static T __ldg(const T* address) {
    return *address;
}

#define __ldcs __ldg

template <class T>
static void atomicAdd(T* address, T value) {
    *address += value;
}

static long long __double_as_longlong(double value) {
    long long bits;
    std::memcpy(&bits, &value, sizeof bits);
    return bits;
}

static unsigned __brev(unsigned bits) {
    bits = (bits & 0x55555555) << 1 | (bits >> 1 & 0x55555555);
    bits = (bits & 0x33333333) << 2 | (bits >> 2 & 0x33333333);
    return __builtin_bswap32((bits & 0x0f0f0f0f) << 4 | (bits >> 4 & 0x0f0f0f0f));
}

#include "kernels.cu"

// After what a launch asks for come this many bytes that it must leave alone.
constexpr size_t SHARED_GUARD = 4096;
double2 shared_memory[(MAX_SHARED_BYTES + SHARED_GUARD) / sizeof(double2)];

void fault(const char* what) {
    std::fprintf(stderr, "stand-in driver: %s\n", what);
    std::abort();
}

template <class... Parameters, size_t... I>
static void unpack(void (*kernel)(Parameters...), const uint64_t* words,
                   std::index_sequence<I...>) {
    static_assert(((sizeof(Parameters) % 8 == 0) && ...), "every parameter is of whole words");
    const size_t sizes[] = {sizeof(Parameters) / 8 ...};
    kernel(*reinterpret_cast<const Parameters*>(words + std::accumulate(sizes, sizes + I, 0))...);
}

template <auto KERNEL, class... Parameters>
static Kernel describe(void (*)(Parameters...)) {
    const auto call = [](const uint64_t* words) {
        unpack(KERNEL, words, std::index_sequence_for<Parameters...>());
    };
    return {{sizeof(Parameters)...}, call, std::is_same_v<decltype(KERNEL), decltype(&rns_sum)>};
}

size_t row_bytes(const uint64_t* arguments) {
    const Slots& slots = *reinterpret_cast<const Slots*>(arguments);
    const uint64_t* rest = arguments + sizeof(Slots) / 8;
    const u64 *program = reinterpret_cast<const u64*>(rest[0]), count = rest[1];
    const RowJob* jobs = reinterpret_cast<const RowJob*>(program + count + 1);
    const Term* terms = reinterpret_cast<const Term*>(jobs + program[count]);
    std::map<const double*, size_t> rows;
    const auto add = [&](Address row, u64 shrink) {
        if (row) rows[slots.at(row)] = sizeof(double) << rest[2] >> shrink;
    };
    for (const RowJob* job = jobs; job < jobs + program[count]; ++job) {
        add(job->output, 0), add(job->row, 0);
        for (u32 term = job->first_term; term < job->first_term + job->term_count; ++term)
            add(terms[term].left, 0), add(terms[term].right, terms[term].shrink);
    }
    size_t bytes = 0;
    for (const auto& row : rows) bytes += row.second;
    return bytes;
}

const Kernel* find_kernel(const std::string& name) {
#define ENTRY(kernel) \
    { #kernel, describe < kernel>(kernel) }
    static const std::map<std::string, Kernel> kernels = {
        ENTRY(scale_and_add),
        ENTRY(combine),
        ENTRY(keyswitch_narrow),
        ENTRY(keyswitch_wide),
        ENTRY(transform_key),
        ENTRY(sum_pairs),
        ENTRY(bootstrap_512_5),
        ENTRY(bootstrap_2048),
        ENTRY(bootstrap_summed),
        ENTRY(bootstrap_paired),
        ENTRY(bootstrap_paired_two),
        ENTRY(bootstrap_narrow),
        ENTRY(bootstrap_wide),
        ENTRY(fill_slots),
        ENTRY(rns_sum),
        ENTRY(ntt_forward_outer),
        ENTRY(ntt_forward_inner),
        ENTRY(ntt_inverse_inner),
        ENTRY(ntt_inverse_outer),
        ENTRY(key_product),
    };
    const auto found = kernels.find(name);
    return found == kernels.end() ? nullptr : &found->second;
}

// Saves the registers that a call preserves, and continues on another stack.
extern "C" void switch_stack(void** save, void* load);
asm(R"(
    .pushsection .text
switch_stack:
    push %rbx; push %rbp; push %r12; push %r13; push %r14; push %r15
    mov %rsp, (%rdi)
    mov %rsi, %rsp
    pop %r15; pop %r14; pop %r13; pop %r12; pop %rbp; pop %rbx
    ret
    .popsection
)");

namespace {

constexpr size_t STACK_WORDS = 4096 + 8;

struct Fiber {
    alignas(16) void* stack[STACK_WORDS];
    void* top;
    Barrier barrier;
};

Fiber fibers[1024];
void* scheduler;
const Kernel* running;
const uint64_t* running_arguments;

void start_fiber() {
    running->call(running_arguments);
    pause_at({FINISHED, 0});
}

void arrange(std::vector<unsigned>& indices, size_t order, std::minstd_rand& random) {
    std::iota(indices.begin(), indices.end(), 0u);
    if (order == 1) std::reverse(indices.begin(), indices.end());
    if (order == 2) std::shuffle(indices.begin(), indices.end(), random);
}

void expect_together(unsigned thread, unsigned other) {
    const Barrier a = fibers[thread].barrier, b = fibers[other].barrier;
    if (a.scope != b.scope || a.line != b.line) fault("threads diverged at a barrier");
}

// Takes a warp through all its own barriers, so it gets as far ahead of the others as it can.
void run_warp(unsigned first, Grid grid, std::minstd_rand& random) {
    static std::vector<unsigned> lanes;
    lanes.resize(std::min(WARP_THREADS, grid.threads - first));
    do {
        arrange(lanes, grid.order, random);
        for (const unsigned lane : lanes) {
            threadIdx.x = first + lane;
            switch_stack(&scheduler, fibers[first + lane].top);
            expect_together(first + lane, first + lanes[0]);
        }
    } while (fibers[first].barrier.scope == WARP);
}

void run_block(Grid grid, std::minstd_rand& random) {
    unsigned char* shared = reinterpret_cast<unsigned char*>(shared_memory);
    std::memset(shared, POISON, grid.shared_bytes + SHARED_GUARD);
    for (unsigned thread = 0; thread < grid.threads; ++thread) {
        // Six saved registers, then where to return, then a slot that aligns the stack as a call
        // does.
        Fiber& fiber = fibers[thread];
        fiber.stack[STACK_WORDS - 2] = reinterpret_cast<void*>(start_fiber);
        fiber.top = &fiber.stack[STACK_WORDS - 8];
    }
    std::vector<unsigned> warps((grid.threads + WARP_THREADS - 1) / WARP_THREADS);
    do {
        arrange(warps, grid.order, random);
        for (const unsigned warp : warps) {
            run_warp(warp * WARP_THREADS, grid, random);
            expect_together(warp * WARP_THREADS, warps[0] * WARP_THREADS);
        }
    } while (fibers[0].barrier.scope != FINISHED);
    const unsigned char* guard = shared + grid.shared_bytes;
    if (guard[0] != POISON || std::memcmp(guard, guard + 1, SHARED_GUARD - 1)) {
        fault("a kernel wrote past its shared memory");
    }
}

}  // namespace

static void pause_at(Barrier barrier) {
    Fiber& fiber = fibers[threadIdx.x];
    fiber.barrier = barrier;
    switch_stack(&fiber.top, scheduler);
}

void run_kernel(const Kernel& kernel, Grid grid, const uint64_t* arguments) {
    running = &kernel, running_arguments = arguments, gridDim.x = grid.blocks;
    blockDim.x = grid.threads;
    std::minstd_rand random(1);
    std::vector<unsigned> blocks(grid.blocks);
    arrange(blocks, grid.order, random);
    for (const unsigned block : blocks) {
        blockIdx.x = block;
        run_block(grid, random);
    }
}
