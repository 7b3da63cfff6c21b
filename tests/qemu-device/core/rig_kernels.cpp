// SPDX-License-Identifier: MIT
// Tile kernels for the tests of the core and the firmware.
#include <vnpu/kernel/kernel.h>

using namespace vnpu::kernel;

namespace {

uint64_t flatten(Dim3 index, Dim3 size) {
    return (uint64_t{index.z} * size.y + index.y) * size.x + index.x;
}

uint64_t count(Dim3 size) {
    return uint64_t{size.x} * size.y * size.z;
}

uint64_t thread_number() {
    return flatten(thread_index(), block_size());
}

uint64_t block_number() {
    return flatten(block_index(), grid_size());
}

[[gnu::noinline]] uint64_t descend(uint64_t depth) {
    volatile uint64_t frame = depth;
    return depth == 0 ? 0 : descend(depth - 1) + frame;
}

void fill_floats(uint64_t target, uint64_t elements, uint64_t value) {
    vnpu_tensor_fill fill{.size = sizeof(fill), .value = value};
    fill.shape = {.rank = 1, .extent = {static_cast<uint32_t>(elements)}};
    fill.out = {.address = target, .format = VNPU_FORMAT_F32, .stride = {1}};
    issue<VNPU_TENSOR_FILL>(fill);
}

// Has each block visit its share of `steps` of the pages in turn, for `dwell_ns` each.
template <typename Visit>
void walk(uint64_t start, uint64_t pages, uint64_t steps, uint64_t dwell_ns, Visit visit) {
    for (uint64_t step = block_number(); step < steps; step += count(grid_size())) {
        const uint64_t arrival = clock_ns();
        do {
            visit(start + step % pages * 4096);
        } while (clock_ns() - arrival < dwell_ns);
    }
}

}  // namespace

VNPU_KERNEL(store, uint64_t* target, uint64_t value) {
    *target = value;
}

VNPU_KERNEL(load, uint64_t* out, const uint64_t* source) {
    *out = *source;
}

VNPU_KERNEL(store_from_one_thread, uint64_t* target, uint64_t block, uint64_t thread) {
    if (block_number() == block && thread_number() == thread) {
        *target = 1;
    }
}

VNPU_KERNEL(add_one, uint64_t* counter) {
    atomic_add(counter, uint64_t{1});
}

VNPU_KERNEL(record_global_index, uint64_t* out) {
    const Dim3 index = global_index();
    out[block_number() * count(block_size()) + thread_number()] +=
        uint64_t{index.z} << 32 | index.y << 16 | index.x;
}

// Needs a word of shared memory for each thread.
VNPU_KERNEL(reverse_block, uint64_t* values) {
    const uint64_t threads = count(block_size());
    uint64_t* mine = &values[block_number() * threads + thread_number()];
    dynamic_shared<uint64_t>()[thread_number()] = *mine;
    barrier();
    *mine = dynamic_shared<uint64_t>()[threads - 1 - thread_number()];
}

VNPU_KERNEL(skip_barrier, uint64_t thread) {
    if (thread_number() != thread) {
        barrier();
    }
}

VNPU_KERNEL(recurse, uint64_t* out, uint64_t depth) {
    *out = descend(depth);
}

// Counts itself in gate[0] and waits for gate[1], with a value in each of an integer register, a
// floating-point register, the stack and shared memory. Then it adds them all to its output.
VNPU_KERNEL(wait_at_gate, uint64_t* gate, uint64_t* out) {
    const uint64_t number = block_number() * count(block_size()) + thread_number();
    uint64_t in_integer = number + 1;
    auto in_float = static_cast<double>(in_integer);
    const volatile uint64_t on_stack = in_integer;
    volatile uint64_t& in_shared = dynamic_shared<uint64_t>()[thread_number()];
    in_shared = in_integer;
    atomic_add(&gate[0], uint64_t{1});
    while (__atomic_load_n(&gate[1], __ATOMIC_ACQUIRE) == 0) {
        asm volatile("" : "+r"(in_integer), "+f"(in_float));
    }
    out[number] += in_integer + static_cast<uint64_t>(in_float) + on_stack + in_shared;
}

VNPU_KERNEL(tensor_fill, uint64_t target, uint64_t elements, uint64_t value) {
    fill_floats(target, elements, value);
}

VNPU_KERNEL(tensor_walk, uint64_t start, uint64_t pages, uint64_t steps, uint64_t dwell_ns) {
    walk(start, pages, steps, dwell_ns, [](uint64_t page) { fill_floats(page, 1024, 1); });
}

VNPU_KERNEL(scalar_walk, uint64_t start, uint64_t pages, uint64_t steps, uint64_t dwell_ns) {
    walk(start, pages, steps, dwell_ns,
         [](uint64_t page) { *reinterpret_cast<volatile uint32_t*>(page) = 1; });
}
