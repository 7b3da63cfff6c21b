// SPDX-License-Identifier: MIT
// A pointer has one value on the CPU and the device, so both can walk the same linked list.
#include <cinttypes>
#include <cstdio>

#include <vnpu/vnpu.hpp>

#include "options.h"
#include "sample_kernels.vnpubin.h"

struct Node {
    Node* next;
    uint64_t value;
};

int main(int argc, char** argv) try {
    handle_options(argc, argv, "Builds a linked list on the CPU and sums it on the device.");
    const vnpu::Context context = vnpu::Context::get_default();
    const vnpu::Module module(context, sample_kernels, sample_kernels_size);
    const vnpu::Stream stream(context);

    const vnpu::Buffer<Node> nodes(context, 1000, VNPU_MEMORY_UNIFIED);
    Node* head = nullptr;
    uint64_t value = 0;
    for (Node& node : nodes) {
        node = {head, ++value};
        head = &node;
    }

    stream.launch(module.kernel("running_total"), {.grid = {1}}, head);
    stream.synchronize();

    const Node* last = head;
    while (last->next) {
        last = last->next;
    }
    std::printf("1 + 2 + ... + %" PRIu64 " = %" PRIu64 "\n", value, last->value);
    return last->value == value * (value + 1) / 2 ? 0 : 1;
} catch (const std::exception& error) {
    std::fprintf(stderr, "vnpu-unified-memory: %s\n", error.what());
    return 1;
}
