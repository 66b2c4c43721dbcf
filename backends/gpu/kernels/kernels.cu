// Every kernel, as one module. Each parameter is made of 64-bit words, and shared memory is only
// dynamic.
// No size is limited by the grid: kernels stride over it, and a batch of bootstraps takes several.

#include "bootstrap.cuh"
#include "bootstrap_2048.cuh"
#include "keyswitch.cuh"
#include "linear.cuh"
#include "rns_strips.cuh"
#include "rns_tiles.cuh"
