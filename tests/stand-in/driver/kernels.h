// What the driver needs from the compiled kernels.
#pragma once
#include <cstddef>
#include <cstdint>
#include <string>

constexpr size_t MAX_SHARED_BYTES = 227 << 10;
// Not 0xff, which is almost zero on the torus.
constexpr int POISON = 0x6b;

struct Kernel {
    size_t parameters;
    void (*call)(const uint64_t* arguments);
};

struct Grid {
    unsigned blocks, threads;
    size_t shared_bytes, order;
};

// Null if there is none of that name.
const Kernel* find_kernel(const std::string& name);
// Only one may run at a time.
void run_kernel(const Kernel& kernel, Grid grid, const uint64_t* arguments);
// Ends the process for something that a real GPU might let pass.
[[noreturn]] void fault(const char* what);
