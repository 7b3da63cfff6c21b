// SPDX-License-Identifier: MIT
// What one unprivileged process can learn of, or do to, another.
#include "ioctl/support/test.h"

namespace vnpu::ioctl_test {
namespace {

constexpr uint8_t secret_byte = 0xc3;
constexpr uint64_t secret = repeated(secret_byte);

// All that a process could guess about another's buffer.
struct Target {
    uint32_t handle;
    uint32_t vm;
    uint32_t queue;
    uint64_t address;
    uint64_t mmap_offset;
    bool is_ready;
    bool attack_is_over;
};

void try_guessed_ids(const volatile Target& target) {
    const Client client;
    Fd dma_buf;
    expect(client.attempt(drm_vnpu_bo_info{target.handle}) == ENOENT, "no such buffer");
    expect(client.attempt(drm_vnpu_bo_mmap_offset{target.handle}) == ENOENT, "no such offset");
    expect(client.attempt_export(target.handle, dma_buf) == ENOENT, "nothing to export");
    expect(client.attempt(drm_gem_close{target.handle}) == EINVAL, "nothing to close");
    expect(client.attempt(drm_vnpu_vm_state{target.vm}) == ENOENT, "no such address space");
    expect(client.attempt_bind(target.vm, unmap_op(target.address, page)) == ENOENT, "no unmap");
    expect(client.attempt(drm_vnpu_queue_create{target.vm}) == ENOENT, "no queue in it");
    expect(client.attempt(drm_vnpu_submit{target.queue}) == ENOENT, "no such queue");
    expect(client.attempt(drm_vnpu_queue_destroy{target.queue}) == ENOENT, "no queue to destroy");
    expect(client.attempt_bind(client.create_vm(), map_op(target.handle, spare_address, page)) ==
               ENOENT,
           "nothing to bind");
    expect(Mapping::attempt(client.fd(), target.mmap_offset, page) == EACCES, "no mapping");
}

void try_guessed_address(uint64_t address) {
    for (const Commands& commands :
         {launch("move", {address, address}), Commands().fill(address, page, 0),
          Commands().write(address, 0)}) {
        expect(Context().fault_of(commands).cause == VNPU_FAULT_UNMAPPED, "a page fault");
    }
    Context context;
    expect(context.allocate(page, in_vram).address == address, "the same address for its own");
    expect(context.peek(address) == 0, "its own contents there");
    expect_success(context.run(Commands().fill(address, page, 0)), "writing its own buffer");
}

// Enough blocks for every tile to get some.
Grid whole_scratchpads(const Context& context) {
    const drm_vnpu_properties properties = context.properties();
    const uint32_t taken = stack_size + kernels_image().kernels().front().static_shared_size;
    return {.blocks = 2 * properties.tiles,
            .dynamic_shared_size = static_cast<uint32_t>(properties.scratchpad_size - taken)};
}

}  // namespace

DRIVER_TEST("guessed handles, ids, offsets and addresses reach nothing of another user's",
            "[isolation]") {
    const uint32_t placement = GENERATE(in_vram, in_system);
    const Shared<Target> target;
    Child owner(User::first, [&] {
        Context context;
        const Buffer buffer = context.allocate(page, placement);
        buffer.fill(secret_byte);
        target->handle = buffer.handle;
        target->vm = context.vm();
        target->queue = context.queue();
        target->address = buffer.address;
        target->mmap_offset = context.mmap_offset(buffer.handle);
        // This keeps its translation warm in the device.
        while (!target->attack_is_over) {
            expect(context.peek(buffer.address) == secret, "an unchanged buffer");
            target->is_ready = true;
        }
        expect(buffer.is_filled_with(secret_byte), "an unchanged buffer");
    });
    REQUIRE(eventually([&] { return target->is_ready; }));

    Child guesser(User::second, [&] {
        try_guessed_ids(*target);
        try_guessed_address(target->address);
    });
    CHECK(guesser.outcome() == "ok");
    target->attack_is_over = true;
    CHECK(owner.outcome() == "ok");
}

DRIVER_TEST("memory, scratchpad and registers that another user filled read as zeros",
            "[isolation][scenario]") {
    constexpr uint64_t size = 8 * mib;
    Child first(User::first, [] {
        Context context;
        // Small buffers and large ones come from different places.
        for (const uint64_t part : {page, 16 * page, size}) {
            for (const uint32_t placement : {in_vram, in_system}) {
                context.allocate(part, placement).fill(secret_byte);
            }
        }
        const Grid grid = whole_scratchpads(context);
        context.submit(Commands().set_constants(0, std::as_bytes(std::span(&secret, 1))));
        context.submit(launch("fill_scratchpad", {secret}, grid));
        expect_success(context.run(launch("fill_registers", {secret}, {grid.blocks, 8})),
                       "leaving secrets behind");
    });
    REQUIRE(first.outcome() == "ok");

    Child second(User::second, [] {
        Context context;
        const Buffer seen = context.allocate(page);
        const Grid grid = whole_scratchpads(context);
        context.submit(launch("read_registers", {seen.address + 8}, {grid.blocks, 8}));
        context.submit(launch("read_scratchpad", {seen.address + 16}, grid));
        expect_success(context.run(launch("store_constant", {seen.address})),
                       "looking for secrets");
        expect(seen.at(0) == 0, "zeros in the push constants");
        expect(seen.at(8) == 0, "zeros in the registers");
        expect(seen.at(16) == 0, "zeros in the scratchpad");
        for (const uint64_t part : {page, 16 * page, size, 4 * size}) {
            for (const uint32_t placement : {in_vram, in_system}) {
                expect(context.allocate(part, placement).is_filled_with(0), "zeros in a buffer");
            }
        }
    });
    CHECK(second.outcome() == "ok");
}

DRIVER_TEST("VRAM that was in use when the driver was unbound is zeroed too", "[isolation]") {
    {
        Context context;
        const Buffer buffer = context.allocate(8 * mib, in_vram);
        buffer.fill(secret_byte);
        device.unbind();
    }
    device.bind();
    Context context;
    CHECK(context.allocate(8 * mib, in_vram).is_filled_with(0));
    CHECK(context.allocate(32 * mib, in_vram).is_filled_with(0));
}

DRIVER_TEST("while one user faults and hangs 100 times, all results of another are correct",
            "[isolation][slow]") {
    struct Progress {
        uint64_t results;
        uint64_t rounds;
    };
    constexpr uint64_t rounds = 100;
    const Shared<Progress> progress;
    const uint64_t resets = Client().status().reset_count;

    Child worker(User::first, [&] {
        Context context;
        while (progress->rounds < rounds) {
            expect(context.computes_correctly(), "a correct result");
            progress->results = progress->results + 1;
        }
    });
    Child vandal(User::second, [&] {
        const Commands faults[] = {launch("move", {spare_address, spare_address}),
                                   launch("illegal"), Commands().fill(spare_address, page, 0),
                                   Commands().add(0, vnpu_command_write{})};
        for (uint64_t round = 0; round < rounds; ++round) {
            const uint64_t results = progress->results;
            Context().fault_of(faults[round % std::size(faults)]);
            Context context;
            const Gate gate = context.gate();
            expect(context.run(gate.commands(context.properties().tiles), {.time_limit = 5ms}) ==
                       ETIME,
                   "the hang to time out");
            expect(eventually([&] { return progress->results > results; }), "the other's progress");
            progress->rounds = round + 1;
        }
    });
    for (uint64_t round = 0; round < rounds; ++round) {
        if (!eventually([&] { return progress->rounds > round; })) {
            break;
        }
    }
    CHECK(vandal.outcome() == "ok");
    CHECK(worker.outcome() == "ok");
    CHECK(Client().status().reset_count == resets);
}

}  // namespace vnpu::ioctl_test
