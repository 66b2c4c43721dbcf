// What the driver needs from the compiled kernels.
#pragma once
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

constexpr size_t MAX_SHARED_BYTES = 227 << 10;
// Not 0xff, which is almost zero on the torus.
constexpr int POISON = 0x6b;

// A launch's parameters are passed as their words, end to end.
struct Kernel {
    // The size of each parameter, in bytes.
    std::vector<size_t> parameters;
    void (*call)(const uint64_t* arguments);
    // Whether it runs a program of jobs on rows.
    bool is_rns;
};

struct Grid {
    unsigned blocks, threads;
    size_t shared_bytes, order;
};

// Null if there is none of that name.
const Kernel* find_kernel(const std::string& name);
// Only one may run at a time.
void run_kernel(const Kernel& kernel, Grid grid, const uint64_t* arguments);
// The bytes of the rows that an RNS kernel reads or writes, each counted once, without twiddles.
size_t row_bytes(const uint64_t* arguments);
// Ends the process for something that a real GPU might let pass.
[[noreturn]] void fault(const char* what);
