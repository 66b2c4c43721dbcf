// The functions of libcuda that gpu-sys calls, made as unforgiving as CUDA allows.
//
// - A stream runs only when something waits for it, so a missing wait gives stale data.
// - Fresh memory is poisoned and lies between guard pages, and freed memory is unmapped at once.
// - A call must have the context of its stream, and a kernel may be given only its own card's
// memory.
// - Entry names, parameter sizes and thread limits are read from the real PTX.
// - A stream that is capturing takes only launches, and a graph's memory must outlive its run.
// - Timers give NaN, so that no figure from here can pass for a GPU's.
#include <sys/mman.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <utility>
#include <vector>

#include "kernels.h"

namespace {

enum Result {
    SUCCESS = 0,
    INVALID_VALUE = 1,
    OUT_OF_MEMORY = 2,
    DEVICE_UNAVAILABLE = 46,
    INVALID_DEVICE = 101,
    INVALID_CONTEXT = 201,
    INVALID_PTX = 218,
    NOT_FOUND = 500,
    ILLEGAL_ADDRESS = 700,
    CAPTURE_UNSUPPORTED = 900,
    ILLEGAL_STATE = 401,
};

// What has ever been asked of a card. `Counts` in `src/lib.rs` has the same fields, and says what
// they count.
struct Counts {
    size_t allocations, module_loads, launches, kernels, uploads, uploaded_bytes,
        overlapped_kernels, downloads, downloaded_bytes, host_waits, cross_stream_waits, row_bytes,
        widest_launch;
};

// A card is also its own primary context.
struct Card {
    size_t memory = 64 << 20, shared_bytes = MAX_SHARED_BYTES;
    int fp64_ratio = 2, multiprocessors = 2, major_version = 9;
    size_t references = 0, objects = 0, bytes = 0;
    bool lost = false, is_dry = false;
    Counts counts = {};
    // The number of each kernel that has not run, and has not been counted as overlapped.
    std::set<size_t> pending = {};
    size_t queued = 0;
};

struct Allocation {
    Card* card;
    size_t bytes;
    bool pinned;
};

struct Graph {
    Card* card;
    std::vector<std::function<void()>> launches;
};

struct Queue {
    Card* card;
    std::unique_ptr<Graph> capture;
    std::deque<std::function<void()>> work;
    size_t queued = 0, done = 0;
    // Its next work follows no kernel with this number or a later one.
    size_t follows = 0;

    void push(std::function<void()> step) { work.push_back(std::move(step)), ++queued; }

    void run_to(size_t position) {
        while (done < position) {
            const auto step = std::move(work.front());
            work.pop_front(), ++done;
            step();
        }
    }
};

using Stream = std::shared_ptr<Queue>;

struct Event {
    Card* card;
    Stream queue;
    size_t position, follows;

    void reach() const {
        if (queue) queue->run_to(position);
    }
};

struct Function {
    Card* card;
    const Kernel* kernel;
    size_t max_threads, max_shared_bytes;
};

struct Module {
    Card* card;
    std::string ptx;
    std::deque<Function> functions;
};

constexpr int CARDS = 23;
const Card FULL = {size_t{80} << 30, MAX_SHARED_BYTES, 64, 132};
constexpr size_t PAGE = 4096;

// `src/lib.rs` names them.
Card cards[CARDS] = {{size_t{16} << 30},
                     {size_t{16} << 30, 99 << 10, 64},
                     {},
                     {},
                     {},
                     {},
                     {},
                     {},
                     {},
                     {},
                     {},
                     {256 << 20, 99 << 10, 64, 4, 8},
                     {64 << 20, 48 << 10, 2, 8, 6},
                     FULL,
                     FULL,
                     FULL,
                     FULL,
                     FULL,
                     FULL,
                     FULL,
                     FULL,
                     FULL,
                     FULL};
std::map<uintptr_t, Allocation> allocations;
std::mutex big_lock;
thread_local Card* current;
// The contexts under the current one.
thread_local std::vector<Card*> covered;
thread_local bool capturing;
thread_local size_t thread_order, calls_left = SIZE_MAX, failures;
// If it is not 0, every card reports this ratio to this thread.
thread_local size_t forced_fp64_ratio = [] {
    const char* text = std::getenv("POZZOLAN_STAND_IN_FP64_RATIO");
    return text ? std::strtoul(text, nullptr, 10) : 0;
}();

bool injected() {
    if (calls_left == 0) return ++failures;
    calls_left -= calls_left != SIZE_MAX;
    return false;
}

size_t round_up(size_t value, size_t step) { return (value + step - 1) / step * step; }

// The allocation that holds a range, if any.
const Allocation* holder(uintptr_t address, size_t bytes) {
    auto after = allocations.upper_bound(address);
    if (after == allocations.begin()) return nullptr;
    --after;
    const size_t offset = address - after->first, size = after->second.bytes;
    return offset <= size && bytes <= size - offset ? &after->second : nullptr;
}

bool on_card(uintptr_t address, size_t bytes, const Card* card) {
    const Allocation* allocation = holder(address, bytes);
    return allocation && !allocation->pinned && allocation->card == card;
}

int allocate(uintptr_t* address, size_t bytes, bool pinned) {
    if (bytes == 0) return INVALID_VALUE;
    if (capturing) return CAPTURE_UNSUPPORTED;
    if (injected() || (!pinned && bytes > current->memory - current->bytes)) return OUT_OF_MEMORY;
    const size_t inner = round_up(bytes, PAGE);
    void* pages = mmap(nullptr, inner + 2 * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED) return OUT_OF_MEMORY;
    char* start = static_cast<char*>(pages) + PAGE;
    mprotect(start, inner, PROT_READ | PROT_WRITE);
    // Pinned buffers are large and mostly unused, so their pages are left untouched.
    if (!pinned) std::memset(start, POISON, inner), current->bytes += bytes;
    *address = reinterpret_cast<uintptr_t>(start) + inner - round_up(bytes, 256);
    allocations[*address] = {current, bytes, pinned};
    ++current->objects, ++current->counts.allocations;
    return SUCCESS;
}

int release(uintptr_t address, bool pinned) {
    const auto found = allocations.find(address);
    if (found == allocations.end() || found->second.pinned != pinned) fault("a bad or double free");
    const auto [card, bytes, _] = found->second;
    if (card != current) fault("a free in another context");
    munmap(reinterpret_cast<void*>(address / PAGE * PAGE - PAGE), round_up(bytes, PAGE) + 2 * PAGE);
    allocations.erase(found);
    --card->objects, card->bytes -= pinned ? 0 : bytes;
    return SUCCESS;
}

// Queues a step that touches device ranges, which must be allocated both now and then.
int queue_copy(Stream* stream, std::function<bool()> valid, std::function<void()> step) {
    if (!valid()) return INVALID_VALUE;
    if ((*stream)->capture) fault("a copy was captured");
    if (injected()) return DEVICE_UNAVAILABLE;
    (*stream)->push([=] { valid() ? step() : fault("memory was freed before its copy ran"); });
    return SUCCESS;
}

void queue_kernel(Stream* stream, std::function<void()> run) {
    Card* card = (*stream)->card;
    const size_t number = card->queued++;
    ++card->counts.kernels;
    card->pending.insert(number), (*stream)->follows = number + 1;
    (*stream)->push([=] { run(), card->pending.erase(number); });
}

void* pointer(uintptr_t address) { return reinterpret_cast<void*>(address); }

template <class T>
int create(T** handle, T value) {
    if (injected()) return DEVICE_UNAVAILABLE;
    *handle = new T(std::move(value)), ++current->objects;
    return SUCCESS;
}

template <class T>
int destroy(T* handle, Card* card) {
    delete handle, --card->objects;
    return SUCCESS;
}

}  // namespace

#define LOCKED const std::lock_guard<std::mutex> guard(big_lock)
// Starts a call that needs a healthy context, which must be `card`.
#define IN(card)                                                                       \
    LOCKED;                                                                            \
    if (!current || !current->references || current != (card)) return INVALID_CONTEXT; \
    if (current->lost) return ILLEGAL_ADDRESS

extern "C" {

size_t stand_in_set_order(size_t order) { return thread_order = order; }
size_t stand_in_set_fp64_ratio(size_t ratio) { return forced_fp64_ratio = ratio; }
size_t stand_in_fail_after(size_t count) { return calls_left = count, std::exchange(failures, 0); }
size_t stand_in_lose(size_t card) {
    LOCKED;
    return cards[card % CARDS].lost = true;
}
size_t stand_in_live_bytes(size_t card) {
    LOCKED;
    return cards[card % CARDS].bytes;
}
size_t stand_in_skip_kernels(size_t card) {
    LOCKED;
    return cards[card % CARDS].is_dry = true;
}
size_t stand_in_run_kernels(size_t card) {
    LOCKED;
    return cards[card % CARDS].is_dry = false;
}
size_t stand_in_has_context(size_t) { return current != nullptr; }
Counts stand_in_take_counts(size_t card) {
    LOCKED;
    return std::exchange(cards[card % CARDS].counts, {});
}
size_t stand_in_live_objects(size_t card) {
    LOCKED;
    return cards[card % CARDS].objects + cards[card % CARDS].references;
}

int cuInit(unsigned flags) { return flags ? INVALID_VALUE : SUCCESS; }
int cuDeviceGetCount(int* count) { return *count = CARDS, SUCCESS; }
int cuDeviceGet(int* card, int index) {
    return *card = index, unsigned(index) < CARDS ? 0 : INVALID_DEVICE;
}
int cuDeviceTotalMem_v2(size_t* bytes, int card) { return *bytes = cards[card].memory, SUCCESS; }
int cuDeviceGetName(char* name, int length, int card) {
    return std::snprintf(name, length, "stand-in %d, not a GPU", card), SUCCESS;
}

int cuDeviceGetAttribute(int* value, int attribute, int card) {
    switch (attribute) {
        case 16:
            return *value = cards[card].multiprocessors, SUCCESS;
        case 75:
            return *value = cards[card].major_version, SUCCESS;
        case 76:
            return *value = 0, SUCCESS;  // minor version
        case 87:
            return *value = forced_fp64_ratio ? forced_fp64_ratio : cards[card].fp64_ratio, SUCCESS;
        case 97:
            return *value = cards[card].shared_bytes, SUCCESS;  // shared memory, opted in
        default:
            return INVALID_VALUE;
    }
}

int cuCtxPushCurrent_v2(Card* context) {
    return covered.push_back(std::exchange(current, context)), SUCCESS;
}
int cuCtxPopCurrent_v2(Card** context) {
    if (covered.empty()) fault("a context was popped and never pushed");
    return *context = std::exchange(current, covered.back()), covered.pop_back(), SUCCESS;
}
int cuDevicePrimaryCtxRetain(Card** context, int card) {
    LOCKED;
    if (injected()) return DEVICE_UNAVAILABLE;
    return *context = &cards[card], ++cards[card].references, SUCCESS;
}
int cuDevicePrimaryCtxRelease_v2(int card) {
    LOCKED;
    if (--cards[card].references == 0 && cards[card].objects) fault("a context ended while in use");
    return SUCCESS;
}

int cuMemGetInfo_v2(size_t* free, size_t* total) {
    IN(current);
    if (injected()) return DEVICE_UNAVAILABLE;
    return *total = current->memory, *free = *total - current->bytes, SUCCESS;
}
int cuMemAlloc_v2(uintptr_t* address, size_t bytes) {
    IN(current);
    return allocate(address, bytes, false);
}
int cuMemHostAlloc(uintptr_t* address, size_t bytes, unsigned) {
    IN(current);
    return allocate(address, bytes, true);
}
int cuMemFree_v2(uintptr_t address) {
    LOCKED;
    return release(address, false);
}
int cuMemFreeHost(uintptr_t address) {
    LOCKED;
    return release(address, true);
}

int cuMemcpyHtoDAsync_v2(uintptr_t to, const void* from, size_t bytes, Stream* stream) {
    IN((*stream)->card);
    ++current->counts.uploads, current->counts.uploaded_bytes += bytes;
    // A GPU could run the copy beside each earlier kernel that it does not wait for.
    std::set<size_t>& pending = current->pending;
    const auto beside = pending.lower_bound((*stream)->follows);
    current->counts.overlapped_kernels += std::distance(beside, pending.end());
    pending.erase(beside, pending.end());
    const auto copy = [=] { std::memcpy(pointer(to), from, bytes); };
    return queue_copy(
        stream, [=, card = current] { return on_card(to, bytes, card); }, copy);
}

int cuMemcpyDtoHAsync_v2(void* to, uintptr_t from, size_t bytes, Stream* stream) {
    IN((*stream)->card);
    ++current->counts.downloads, current->counts.downloaded_bytes += bytes;
    return queue_copy(
        stream, [=, card = current] { return on_card(from, bytes, card); },
        [=] { std::memcpy(to, pointer(from), bytes); });
}

int cuMemcpyPeerAsync(uintptr_t to, Card* here, uintptr_t from, Card* there, size_t bytes,
                      Stream* stream) {
    IN((*stream)->card);
    return queue_copy(
        stream, [=] { return on_card(to, bytes, here) && on_card(from, bytes, there); },
        [=] { std::memcpy(pointer(to), pointer(from), bytes); });
}

int cuMemsetD8Async(uintptr_t to, unsigned char value, size_t bytes, Stream* stream) {
    IN((*stream)->card);
    return queue_copy(
        stream, [=, card = current] { return on_card(to, bytes, card); },
        [=] { std::memset(pointer(to), value, bytes); });
}

int cuStreamCreate(Stream** stream, unsigned) {
    IN(current);
    return create(stream, Stream(new Queue{current}));
}
int cuStreamDestroy_v2(Stream* stream) {
    LOCKED;
    if ((*stream)->capture) fault("a stream was destroyed while it was capturing");
    return destroy(stream, (*stream)->card);
}
int cuStreamSynchronize(Stream* stream) {
    IN((*stream)->card);
    if ((*stream)->capture) return CAPTURE_UNSUPPORTED;
    return ++current->counts.host_waits, (*stream)->run_to((*stream)->queued), SUCCESS;
}
int cuStreamWaitEvent(Stream* stream, Event* event, unsigned) {
    IN((*stream)->card);
    if (injected()) return DEVICE_UNAVAILABLE;
    current->counts.cross_stream_waits += event->queue && event->queue != *stream;
    (*stream)->follows = std::max((*stream)->follows, event->follows);
    return (*stream)->push([mark = *event] { mark.reach(); }), SUCCESS;
}

int cuEventCreate(Event** event, unsigned) {
    IN(current);
    return create(event, Event{current});
}
int cuEventDestroy_v2(Event* event) {
    LOCKED;
    return destroy(event, event->card);
}
int cuEventSynchronize(Event* event) {
    IN(event->card);
    return ++current->counts.host_waits, event->reach(), SUCCESS;
}
int cuEventElapsedTime(float* milliseconds, Event*, Event*) { return *milliseconds = NAN, SUCCESS; }
int cuEventRecord(Event* event, Stream* stream) {
    IN((*stream)->card);
    if (event->card != current) return INVALID_CONTEXT;
    if (injected()) return DEVICE_UNAVAILABLE;
    event->follows = (*stream)->follows;
    return event->queue = *stream, event->position = (*stream)->queued, SUCCESS;
}

int cuModuleUnload(Module* module) {
    LOCKED;
    return destroy(module, module->card);
}
int cuModuleLoadDataEx(Module** module, const char* ptx, unsigned count, int* options,
                       void** values) {
    IN(current);
    const int INFO_LOG = 3, ERROR_LOG = 5;
    std::map<int, void*> given;
    for (unsigned i = 0; i < count; ++i) given[options[i]] = values[i];
    // The option after a log's is its length.
    const auto print = [&](int log, const char* text) {
        const auto length = reinterpret_cast<uintptr_t>(given[log + 1]);
        if (given[log]) std::snprintf(static_cast<char*>(given[log]), length, "%s\n", text);
    };
    if (!std::strstr(ptx, ".target sm_"))
        return print(ERROR_LOG, "the PTX has no target"), INVALID_PTX;
    ++current->counts.module_loads;
    return print(INFO_LOG, "the stand-in compiled nothing"), create(module, Module{current, ptx});
}

int cuModuleGetFunction(Function** function, Module* module, const char* name) {
    IN(module->card);
    if (injected()) return DEVICE_UNAVAILABLE;
    const size_t start = module->ptx.find(".entry " + std::string(name) + "(");
    const Kernel* kernel = find_kernel(name);
    if (start == std::string::npos || !kernel) return NOT_FOUND;
    const std::string header = module->ptx.substr(start, module->ptx.find('{', start) - start);
    std::vector<size_t> parameters;
    for (size_t at = 0; (at = header.find(".param ", at + 1)) != std::string::npos;) {
        const bool is_word = header.compare(at, 11, ".param .u64") == 0;
        parameters.push_back(is_word ? 8 : std::stoul(header.substr(header.find('[', at) + 1)));
    }
    if (parameters != kernel->parameters) fault("the PTX and the source have different parameters");
    const size_t max_threads = std::stoul(header.substr(header.find(".maxntid") + 8));
    *function = &module->functions.emplace_back(Function{current, kernel, max_threads, 48 << 10});
    return SUCCESS;
}

int cuFuncSetAttribute(Function* function, int attribute, int value) {
    IN(function->card);
    if (attribute != 8 || size_t(value) > current->shared_bytes) return INVALID_VALUE;
    if (injected()) return DEVICE_UNAVAILABLE;
    return function->max_shared_bytes = value, SUCCESS;
}

int cuLaunchKernel(Function* function, unsigned blocks, unsigned blocks_y, unsigned blocks_z,
                   unsigned threads, unsigned threads_y, unsigned threads_z, unsigned shared_bytes,
                   Stream* stream, uint64_t** arguments, void** extra) {
    IN((*stream)->card);
    if (function->card != current) return INVALID_CONTEXT;
    if (blocks == 0 || blocks > INT32_MAX || threads == 0 || threads > function->max_threads ||
        blocks_y * blocks_z * threads_y * threads_z != 1 ||
        shared_bytes > function->max_shared_bytes || extra) {
        return INVALID_VALUE;
    }
    if (injected()) return DEVICE_UNAVAILABLE;
    std::vector<uint64_t> values;
    for (const size_t bytes : function->kernel->parameters) {
        values.insert(values.end(), *arguments, *arguments + bytes / 8);
        ++arguments;
    }
    for (const uint64_t value : values) {
        const Allocation* allocation = value ? holder(value, 1) : nullptr;
        if (allocation && allocation->card != current)
            fault("a kernel was given another card's memory");
    }
    const Grid grid{blocks, threads, shared_bytes, thread_order};
    const auto step = [=, card = current, kernel = function->kernel] {
        if (kernel->is_rns) card->counts.row_bytes += row_bytes(values.data());
        card->counts.widest_launch = std::max<size_t>(card->counts.widest_launch, blocks);
        if (!card->is_dry) run_kernel(*kernel, grid, values.data());
    };
    if ((*stream)->capture) return (*stream)->capture->launches.push_back(step), SUCCESS;
    return queue_kernel(stream, step), ++current->counts.launches, SUCCESS;
}

int cuStreamBeginCapture_v2(Stream* stream, int mode) {
    IN((*stream)->card);
    if ((*stream)->capture) return ILLEGAL_STATE;
    if (unsigned(mode) > 2) return INVALID_VALUE;
    if (injected()) return DEVICE_UNAVAILABLE;
    return (*stream)->capture.reset(new Graph{current}), capturing = true, SUCCESS;
}
int cuStreamEndCapture(Stream* stream, Graph** graph) {
    IN((*stream)->card);
    if (!(*stream)->capture || !capturing) return ILLEGAL_STATE;
    const auto captured = std::move((*stream)->capture);
    return capturing = false, create(graph, std::move(*captured));
}
int cuGraphInstantiateWithFlags(Graph** executable, Graph* graph, unsigned long long flags) {
    IN(graph->card);
    return flags ? INVALID_VALUE : create(executable, *graph);
}
int cuGraphLaunch(Graph* executable, Stream* stream) {
    IN((*stream)->card);
    if (executable->card != current) return INVALID_CONTEXT;
    if (injected()) return DEVICE_UNAVAILABLE;
    for (const auto& step : executable->launches) queue_kernel(stream, step);
    return ++current->counts.launches, SUCCESS;
}
int cuGraphDestroy(Graph* graph) {
    LOCKED;
    return destroy(graph, graph->card);
}
int cuGraphExecDestroy(Graph* executable) { return cuGraphDestroy(executable); }

}  // extern "C"
