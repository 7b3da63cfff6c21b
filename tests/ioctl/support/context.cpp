// SPDX-License-Identifier: MIT
#include "ioctl/support/context.h"

#include <cerrno>
#include <cstring>

namespace vnpu::ioctl_test {
namespace {

// Reused as a ring, so it bounds the commands in flight.
constexpr uint64_t commands_capacity = 16 * page;
constexpr uint64_t large_page = 2 * mib;

}  // namespace

Commands Gate::commands(uint32_t blocks) const {
    return launch("wait_at_gate", {address()}, {.blocks = blocks});
}

bool Gate::is_running() const {
    const uint64_t before = laps();
    return eventually([&] { return laps() != before; });
}

Context::Context(const Device& device)
    : Client(device),
      vm_(create_vm()),
      queue_(call(drm_vnpu_queue_create{.vm_id = vm_})),
      commands_(allocate(commands_capacity)),
      results_(allocate(page)),
      workspace_address_(bind(create_bo(page, in_vram), page)) {
    load_kernels();
}

void Context::load_kernels() {
    const std::vector<std::byte> contents = kernels_image().relocated(kernels_address);
    const uint32_t handle = create_bo(contents.size(), in_vram);
    std::memcpy(mmap(handle, contents.size()).data(), contents.data(), contents.size());
    for (const fatbin::Segment& segment : kernels_image().segments()) {
        const uint32_t flags = (segment.writable ? 0 : DRM_VNPU_BIND_READ_ONLY) |
                               (segment.executable ? DRM_VNPU_BIND_EXECUTE : 0);
        bind(map_op(handle, kernels_address + segment.offset, segment.size, flags, segment.offset));
    }
}

uint32_t Context::create_queue(uint32_t priority) const {
    return call(drm_vnpu_queue_create{.vm_id = vm_, .priority = priority}).queue_id;
}

Mapping Context::map_status() const {
    return {fd(), queue_.status_offset, page, PROT_READ};
}

void Context::bind(const drm_vnpu_bind_op& op) const {
    expect_success(attempt_bind(vm_, op), "VNPU_VM_BIND");
}

uint64_t Context::bind(uint32_t handle, uint64_t size, uint32_t flags) {
    const uint64_t address = next_address_;
    next_address_ += (size / large_page + 2) * large_page;
    bind(map_op(handle, address, size, flags));
    return address;
}

Buffer Context::allocate(uint64_t size, uint32_t placement) {
    const uint32_t handle = create_bo(size, placement);
    return {mmap(handle, size), handle, bind(handle, size)};
}

drm_vnpu_submit Context::prepare(const Commands& commands) {
    const uint64_t size = commands.bytes.size();
    expect(size <= commands_capacity, "fewer commands");
    const uint64_t offset = commands_used_ + size <= commands_capacity ? commands_used_ : 0;
    commands_used_ = offset + size;
    if (size != 0) {
        std::memcpy(static_cast<std::byte*>(commands_.data()) + offset, commands.bytes.data(),
                    size);
    }
    return {.queue_id = queue(), .commands = commands_.address + offset, .size = size};
}

Job Context::submit(const Commands& commands, const JobOptions& options) {
    drm_vnpu_submit arguments = prepare(commands);
    arguments.queue_id = options.queue != 0 ? options.queue : queue();
    arguments.time_limit_ns = options.time_limit.count();
    arguments.waits = array_of(options.waits.data(), options.waits.size());
    arguments.signals = array_of(options.signals.data(), options.signals.size());
    return {arguments.queue_id, call(arguments).job};
}

Fd Context::submit_for_fence(const Commands& commands, JobOptions options) {
    const uint32_t syncobj = create_syncobj();
    options.signals.push_back({syncobj});
    submit(commands, options);
    return export_sync_file(syncobj);
}

Job Context::start(const Gate& gate, const JobOptions& options) {
    const Job job = submit(gate.commands(), options);
    expect(eventually([&] { return gate.laps() != 0; }), "the job to start");
    return job;
}

Errno Context::wait(const Job& job) const {
    return {-call(drm_vnpu_queue_wait{job.queue, 0, job.number, deadline_after(patience)}).error};
}

Errno Context::run(const Commands& commands, const JobOptions& options) {
    return wait(submit(commands, options));
}

bool Context::is_done(const Job& job) const {
    return attempt(drm_vnpu_queue_wait{.queue_id = job.queue, .job = job.number}) != ETIME;
}

uint64_t Context::peek(uint64_t address) {
    expect_success(run(launch("move", {results_.address, address})), "a tile's read");
    return results_.at();
}

vnpu_fault Context::fault_of(const Commands& commands) {
    expect(run(commands) == EFAULT, "the job to fail with EFAULT");
    return fault();
}

vnpu_fault Context::fault() const {
    vnpu_fault record{};
    call(drm_vnpu_vm_state{
        .vm_id = vm_, .fault_size = sizeof(record), .fault = pointer_to(&record)});
    return record;
}

bool Context::is_banned() const {
    return call(drm_vnpu_vm_state{.vm_id = vm_}).status == DRM_VNPU_VM_BANNED;
}

bool Context::computes_correctly() {
    constexpr Grid grid = {.blocks = 16, .threads = 4};
    constexpr uint64_t count = uint64_t{grid.blocks} * grid.threads;
    seed_ += count;
    if (run(launch("generate", {workspace_address_, seed_}, grid)
                .copy(results_.address, workspace_address_, count * sizeof(uint64_t))) != 0) {
        return false;
    }
    for (uint64_t i = 0; i < count; ++i) {
        if (results_.at(i * sizeof(uint64_t)) != generated(seed_, i)) {
            return false;
        }
    }
    return true;
}

}  // namespace vnpu::ioctl_test
