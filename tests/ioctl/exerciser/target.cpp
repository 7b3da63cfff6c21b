// SPDX-License-Identifier: MIT
#include "ioctl/exerciser/target.h"

#include <unistd.h>

#include <cstring>

namespace vnpu::ioctl_test {

const std::vector<Program>& programs() {
    // The second half of the first page is spare, and starts as a gate that is shut.
    constexpr uint64_t gate = programs_address + page / 2;
    constexpr uint64_t spare = gate + page / 4;
    static const std::vector<Program> all = {
        {Commands(), 10},
        {Commands().write(spare, 1).timestamp(spare + 8), 20},
        {Commands().fill(spare, 256, 7).copy(spare + 256, spare, 256), 20},
        {launch("generate", {spare, 1}, {.blocks = 8, .threads = 4}), 20},
        {Commands().fill(playground_address, 2 * page, 7), 4},
        {Commands().copy(playground_address, playground_address + 2 * mib, 4 * mib), 1},
        {launch("scribble", {gate, playground_address, 2 * page}), 2},
        {launch("wait_at_gate", {gate}, {.blocks = 4}), 2},
        {launch("illegal"), 1},
    };
    return all;
}

void Slot::replace(int descriptor) const {
    expect(eventually([&] { return dup2(descriptor, get()) >= 0; }), "dup2 to succeed");
}

void Target::reopen(const Device& device) {
    Context context(device);
    const uint64_t size = programs().size() * page;
    const uint32_t handle = context.create_bo(size, in_system);
    const Mapping memory = context.mmap(handle, size);
    auto* next = static_cast<std::byte*>(memory.data());
    for (const Program& program : programs()) {
        std::copy(program.commands.bytes.begin(), program.commands.bytes.end(), next);
        next += page;
    }
    context.bind(map_op(handle, programs_address, size));

    const uint32_t buffer = context.create_bo(4 * page, in_vram);
    context.bind(map_op(buffer, playground_address, 4 * page));
    const uint32_t syncobj = context.create_syncobj(DRM_SYNCOBJ_CREATE_SIGNALED);

    file.replace(context.fd());
    programs_buffer = handle;
    buffers.add(buffer);
    spaces.add(context.vm());
    queues.add(context.queue());
    syncobjs.add(syncobj);
}

}  // namespace vnpu::ioctl_test
