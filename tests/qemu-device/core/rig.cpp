// SPDX-License-Identifier: MIT
#include "qemu-device/core/rig.h"

#include <catch2/catch_test_macros.hpp>

#include "compiler/fatbin/image.h"
#include "rig_kernels.vnpubin.h"

namespace vnpu::test {
namespace {

sim::Board::Clock::time_point deadline() {
    return sim::Board::Clock::now() + std::chrono::seconds(60);
}

}  // namespace

bool Rig::inject(vnpu_injection kind, uint64_t argument) {
    bool accepted = false;
    board.as_owner(
        [&](vnpu_device* device) { accepted = vnpu_device_inject(device, kind, argument); });
    return accepted;
}

bool eventually(const std::function<bool()>& condition) {
    for (const auto give_up = deadline(); sim::Board::Clock::now() < give_up;) {
        if (condition()) {
            return true;
        }
        std::this_thread::sleep_for(std::chrono::microseconds(200));
    }
    return false;
}

Context::Context(Rig& rig, uint32_t priority)
    : rig_(rig), space(rig.driver), queue(rig.driver, space, priority) {
    const auto image =
        fatbin::Image::from_fatbin(std::as_bytes(std::span(rig_kernels, rig_kernels_size)),
                                   rig.board.read(VNPU_REG_GENERATION));
    const Buffer code = upload(image.relocated(next_address_), VNPU_PTE_READ | VNPU_PTE_EXECUTE);
    for (const fatbin::Kernel& kernel : image.kernels()) {
        kernels_[kernel.name] = code.address + kernel.entry;
    }
}

Buffer Context::allocate(uint64_t size, uint64_t flags) {
    const sim::VramBuffer& memory = memory_.emplace_back(rig_.driver, size);
    const Buffer buffer{next_address_, memory.data()};
    space.map(buffer.address, memory.offset(), memory.size(), flags);
    next_address_ += memory.size() + VNPU_PAGE_SIZE;
    return buffer;
}

Buffer Context::upload(std::span<const std::byte> bytes, uint64_t flags) {
    const Buffer buffer = allocate(bytes.size(), flags);
    std::copy(bytes.begin(), bytes.end(), buffer.data);
    return buffer;
}

// On a board, any memory of this process is system memory, that which backs VRAM too.
uint64_t Context::allocate_scattered(uint64_t size) {
    const Buffer buffer = allocate(size);
    const uint64_t pages = memory_.back().size() / VNPU_PAGE_SIZE;
    for (uint64_t page = 0; page < pages; ++page) {
        space.map(buffer.address + page * VNPU_PAGE_SIZE,
                  reinterpret_cast<uint64_t>(buffer.data) + (pages - 1 - page) * VNPU_PAGE_SIZE,
                  VNPU_PAGE_SIZE, read_write | VNPU_PTE_SYSTEM);
    }
    return buffer.address;
}

uint64_t Context::submit(const Commands& commands, uint64_t time_limit_ns, sim::Queue* on) {
    return (on != nullptr ? *on : queue)
        .submit(upload(commands.bytes).address, commands.bytes.size(), time_limit_ns);
}

vnpu_fault Context::finish(uint64_t job, sim::Queue* on) {
    const sim::Queue& target = on != nullptr ? *on : queue;
    REQUIRE(rig_.board.wait([&] { return target.completed() >= job; }, deadline()));
    const uint64_t first_failed = __atomic_load_n(&target.status().first_failed, __ATOMIC_ACQUIRE);
    return first_failed != 0 && first_failed <= job ? target.status().fault : vnpu_fault{};
}

uint64_t Context::count_forever(const Buffer& counter) {
    const uint64_t job =
        submit(Commands().dispatch(kernel("add_one"), {counter.address}, {.grid = {~0U, 999, 1}}));
    REQUIRE(eventually([&] { return counter.word() != 0; }));
    return job;
}

GatedJob::GatedJob(Context& context, uint32_t blocks, uint32_t threads, uint64_t time_limit_ns,
                   sim::Queue* on)
    : context_(context),
      queue_(on),
      threads_(uint64_t{blocks} * threads),
      gate_(context.allocate(2 * sizeof(uint64_t))),
      out_(context.allocate(threads_ * sizeof(uint64_t))) {
    const Launch launch{
        .grid = {blocks, 1, 1}, .block = {threads, 1, 1}, .shared_size = threads * 16};
    number = context.submit(
        Commands().dispatch(context.kernel("wait_at_gate"), {gate_.address, out_.address}, launch),
        time_limit_ns, on);
    REQUIRE(eventually([this] { return gate_.word(0) != 0; }));
}

void GatedJob::release_and_check() {
    gate_.set_word(1, 1);
    REQUIRE(context_.finish(number, queue_).cause == VNPU_FAULT_NONE);
    CHECK(gate_.word(0) == threads_);
    for (uint64_t thread = 0; thread < threads_; ++thread) {
        REQUIRE(out_.word(thread) == 4 * (thread + 1));
    }
}

void check_device_works(Rig& rig) {
    Context context(rig);
    const Buffer counter = context.allocate(8);
    const Commands commands =
        Commands().dispatch(context.kernel("add_one"), {counter.address}, {.grid = {100, 1, 1}});
    REQUIRE(context.run(commands).cause == VNPU_FAULT_NONE);
    CHECK(counter.word() == 100);
}

}  // namespace vnpu::test
