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
#include <utility>
#include <vector>

#define __device__
#define __global__
#define __shared__
#define __forceinline__ inline __attribute__((always_inline))
#define __launch_bounds__(...)
#define __syncthreads() pause_at(__LINE__)

struct alignas(16) double2 {
    double x, y;
};
struct Index {
    unsigned x;
};
static Index threadIdx, blockIdx, gridDim;

static void pause_at(int line);

template <class T>
static T __ldg(const T* address) {
    return *address;
}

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
    unsigned reversed = 0;
    for (int bit = 0; bit < 32; ++bit) reversed = reversed << 1 | (bits >> bit & 1);
    return reversed;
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
static void unpack(void (*kernel)(Parameters...), const uint64_t* values,
                   std::index_sequence<I...>) {
    static_assert(((sizeof(Parameters) == 8) && ...), "every parameter has 64 bits");
    kernel((Parameters)values[I]...);
}

template <auto KERNEL, class... Parameters>
static Kernel describe(void (*)(Parameters...)) {
    return {sizeof...(Parameters), [](const uint64_t* values) {
                unpack(KERNEL, values, std::index_sequence_for<Parameters...>());
            }};
}

const Kernel* find_kernel(const std::string& name) {
#define ENTRY(kernel)                     \
    {                                     \
        #kernel, describe<kernel>(kernel) \
    }
    static const std::map<std::string, Kernel> kernels = {
        ENTRY(scale_and_add),     ENTRY(combine),           ENTRY(keyswitch_narrow),
        ENTRY(keyswitch_wide),    ENTRY(transform_key),     ENTRY(bootstrap_512_5),
        ENTRY(bootstrap_2048_2),  ENTRY(bootstrap_narrow),  ENTRY(bootstrap_wide),
        ENTRY(rns_sum),           ENTRY(rns_permute),       ENTRY(ntt_forward_outer),
        ENTRY(ntt_forward_inner), ENTRY(ntt_inverse_inner), ENTRY(ntt_inverse_outer),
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

constexpr int FINISHED = -1;
constexpr size_t STACK_WORDS = 4096 + 8;

struct Fiber {
    alignas(16) void* stack[STACK_WORDS];
    void* top;
    // The source line of the barrier where it waits.
    int line;
};

Fiber fibers[1024];
void* scheduler;
const Kernel* running;
const uint64_t* running_arguments;

void start_fiber() {
    running->call(running_arguments);
    pause_at(FINISHED);
}

void arrange(std::vector<unsigned>& indices, size_t order, std::minstd_rand& random) {
    std::iota(indices.begin(), indices.end(), 0u);
    if (order == 1) std::reverse(indices.begin(), indices.end());
    if (order == 2) std::shuffle(indices.begin(), indices.end(), random);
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
    std::vector<unsigned> threads(grid.threads);
    do {
        arrange(threads, grid.order, random);
        for (const unsigned thread : threads) {
            threadIdx.x = thread;
            switch_stack(&scheduler, fibers[thread].top);
            if (fibers[thread].line != fibers[threads[0]].line)
                fault("threads diverged at a barrier");
        }
    } while (fibers[0].line != FINISHED);
    const unsigned char* guard = shared + grid.shared_bytes;
    if (guard[0] != POISON || std::memcmp(guard, guard + 1, SHARED_GUARD - 1)) {
        fault("a kernel wrote past its shared memory");
    }
}

}  // namespace

static void pause_at(int line) {
    Fiber& fiber = fibers[threadIdx.x];
    fiber.line = line;
    switch_stack(&fiber.top, scheduler);
}

void run_kernel(const Kernel& kernel, Grid grid, const uint64_t* arguments) {
    running = &kernel, running_arguments = arguments, gridDim.x = grid.blocks;
    std::minstd_rand random(1);
    std::vector<unsigned> blocks(grid.blocks);
    arrange(blocks, grid.order, random);
    for (const unsigned block : blocks) {
        blockIdx.x = block;
        run_block(grid, random);
    }
}
