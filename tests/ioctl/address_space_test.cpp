// SPDX-License-Identifier: MIT
// Address spaces and VM_BIND.
#include <algorithm>
#include <array>
#include <random>

#include "ioctl/support/test.h"

namespace vnpu::ioctl_test {
namespace {

// Each page of the buffer starts with its own number, counted from 1.
Buffer numbered_pages(Context& context, uint64_t size, uint32_t placement) {
    Buffer buffer = context.allocate(size, placement);
    for (uint64_t offset = 0; offset < size; offset += page) {
        buffer.at(offset) = offset / page + 1;
    }
    return buffer;
}

// This bans the address space, so it comes last.
bool is_unmapped(Context& context, uint64_t address) {
    const vnpu_fault fault = context.fault_of(launch("move", {address, address}));
    return fault.cause == VNPU_FAULT_UNMAPPED && fault.address == address;
}

}  // namespace

DRIVER_TEST("a new address space is usable, and can be destroyed once", "[vm]") {
    const Client client;
    const uint32_t vm = client.create_vm();
    CHECK(vm != 0);

    std::array<uint8_t, sizeof(vnpu_fault) + 8> record{};
    record.fill(0xee);
    const auto state = client.call(drm_vnpu_vm_state{
        .vm_id = vm, .fault_size = record.size(), .fault = pointer_to(record.data())});
    CHECK(state.status == DRM_VNPU_VM_USABLE);
    CHECK(state.queue_id == 0);
    CHECK(state.fault_size == sizeof(vnpu_fault));
    CHECK(record == decltype(record){});

    CHECK(client.attempt(drm_vnpu_vm_destroy{vm}) == 0);
    for (const uint32_t unknown : {vm, 0U, no_such_id, ~0U}) {
        CHECK(client.attempt(drm_vnpu_vm_destroy{unknown}) == ENOENT);
        CHECK(client.attempt(drm_vnpu_vm_state{unknown}) == ENOENT);
        CHECK(client.attempt_bind(unknown, unmap_op(spare_address, page)) == ENOENT);
    }
}

DRIVER_TEST("the address space ioctls refuse flags, padding and bad pointers", "[vm]") {
    const Client client;
    const uint32_t vm = client.create_vm();
    for (unsigned bit = 0; bit < 32; ++bit) {
        CHECK(client.attempt(drm_vnpu_vm_create{.flags = 1U << bit}) == EINVAL);
        CHECK(client.attempt(drm_vnpu_vm_bind{.vm_id = vm, .flags = 1U << bit}) == EINVAL);
    }
    CHECK(client.attempt(drm_vnpu_vm_bind{.vm_id = vm}) == 0);
    CHECK(client.attempt(drm_vnpu_vm_bind{.vm_id = vm, .pad = 1}) == EINVAL);
    CHECK(client.attempt(drm_vnpu_vm_destroy{.vm_id = vm, .pad = 1}) == EINVAL);
    CHECK(client.attempt(drm_vnpu_vm_state{.vm_id = vm, .fault_size = 8, .fault = bad_pointer}) ==
          EFAULT);
}

DRIVER_TEST("an address space with a queue cannot be destroyed", "[vm]") {
    Context context;
    CHECK(context.attempt(drm_vnpu_vm_destroy{context.vm()}) == EBUSY);
    CHECK(context.computes_correctly());
    context.call(drm_vnpu_queue_destroy{context.queue()});
    CHECK(context.attempt(drm_vnpu_vm_destroy{context.vm()}) == 0);
}

DRIVER_TEST("a client gets its share of address spaces, and no more", "[vm][limit]") {
    const Client client;
    uint32_t last = 0;
    for (uint32_t i = client.limits().max_vms; i > 0; --i) {
        last = client.create_vm();
    }
    CHECK(client.attempt(drm_vnpu_vm_create{}) == ENOSPC);
    CHECK(Context().computes_correctly());
    client.call(drm_vnpu_vm_destroy{last});
    CHECK(client.attempt(drm_vnpu_vm_create{}) == 0);
}

DRIVER_TEST("VM_BIND refuses bad operations", "[vm][bind]") {
    const Context context;
    using Op = drm_vnpu_bind_op;
    const auto bind = [&](const Op& op) { return context.attempt_bind(context.vm(), op); };
    const Op map = map_op(context.create_bo(4 * page, in_vram), spare_address, 2 * page);
    const Op unmap = unmap_op(spare_address, 2 * page);
    const drm_vnpu_limits limits = context.limits();

    for (const Op& valid : {map, unmap}) {
        CAPTURE(valid.type);
        CHECK(bind(valid) == 0);
        CHECK(bind(with(valid, &Op::pad, 1)) == EINVAL);
        CHECK(bind(with(valid, &Op::type, 2)) == EINVAL);
        for (unsigned bit = 2; bit < 32; ++bit) {
            CHECK(bind(with(valid, &Op::flags, 1U << bit)) == EINVAL);
        }
        for (const uint64_t size : {0UL, page + 8, 1UL << 48, 0 - page, 0 - spare_address}) {
            CAPTURE(size);
            CHECK(bind(with(valid, &Op::size, size)) == EINVAL);
        }
        for (const uint64_t address :
             std::array<uint64_t, 5>{spare_address + 8, limits.va_end - page,
                                     limits.va_start - page, 0 - 2 * page, 1UL << 63}) {
            CAPTURE(address);
            CHECK(bind(with(valid, &Op::address, address)) == EINVAL);
        }
        for (const uint64_t offset : {8UL, 3 * page, 1UL << 44, 0 - page, 0 - 2 * page}) {
            CAPTURE(offset);
            CHECK(bind(with(valid, &Op::offset, offset)) == EINVAL);
        }
    }
    CHECK(bind(with(map, &Op::handle, no_such_id)) == ENOENT);
    CHECK(bind(with(map, &Op::size, 5 * page)) == EINVAL);
    CHECK(bind(with(unmap, &Op::handle, map.handle)) == EINVAL);
    CHECK(bind(with(unmap, &Op::flags, DRM_VNPU_BIND_READ_ONLY)) == EINVAL);
}

DRIVER_TEST("operations apply in order, up to the first that fails", "[vm][bind]") {
    Context context;
    const uint32_t handle = numbered_pages(context, 2 * page, in_vram).handle;
    const drm_vnpu_bind_op ops[] = {
        map_op(handle, spare_address, page),
        map_op(handle, spare_address, page, 0, page),
        map_op(no_such_id, spare_address, page),
        unmap_op(spare_address, page),
    };
    drm_vnpu_vm_bind bind = {.vm_id = context.vm(), .ops = array_of(ops, std::size(ops))};
    CHECK(context.attempt(bind) == ENOENT);
    CHECK(bind.done == 2);
    CHECK(context.peek(spare_address) == 2);
}

DRIVER_TEST("the first and the last address can be used", "[vm][bind]") {
    Context context;
    const uint32_t handle = numbered_pages(context, 2 * page, in_system).handle;
    const drm_vnpu_limits limits = context.limits();
    context.bind(map_op(handle, limits.va_start, page));
    context.bind(map_op(handle, limits.va_end - page, page, 0, page));
    CHECK(context.peek(limits.va_start) == 1);
    CHECK(context.peek(limits.va_end - page) == 2);
    CHECK(context.attempt_bind(context.vm(),
                               unmap_op(limits.va_start, limits.va_end - limits.va_start)) == 0);
}

DRIVER_TEST("unmapping the middle of a mapping keeps both ends, and the hole faults",
            "[vm][bind][scenario]") {
    const uint32_t placement = GENERATE(in_vram, in_system);
    // Inside one large page, exactly one, and across the boundary of two.
    using Range = std::pair<uint64_t, uint64_t>;
    const Range hole = GENERATE(Range{3 * mib, 3 * mib + page}, Range{2 * mib, 4 * mib},
                                Range{2 * mib - page, 2 * mib + page});
    CAPTURE(placement, hole.first);
    Context context;
    const Buffer buffer = numbered_pages(context, 6 * mib, placement);
    // The device now has the translation cached.
    CHECK(context.peek(buffer.address + hole.first) == hole.first / page + 1);

    context.bind(unmap_op(buffer.address + hole.first, hole.second - hole.first));
    for (const uint64_t offset : {0UL, hole.first - page, hole.second, 6 * mib - page}) {
        CHECK(context.peek(buffer.address + offset) == offset / page + 1);
    }
    CHECK(is_unmapped(context, buffer.address + hole.second - page));
}

DRIVER_TEST("random maps and unmaps leave what a model of the address space says", "[vm][bind]") {
    constexpr uint64_t buffer_pages = 1024;
    constexpr uint64_t space_pages = 2048;
    const unsigned seed = GENERATE(1, 2, 3);
    std::mt19937 random(seed);
    // Favours the boundaries of large pages.
    const auto pages_below = [&](uint64_t limit) {
        const uint64_t count = random() % limit;
        return random() % 2 == 0 ? count : count / 512 * 512;
    };
    Context context;
    const uint32_t handles[] = {numbered_pages(context, buffer_pages * page, in_vram).handle,
                                numbered_pages(context, buffer_pages * page, in_system).handle};
    const Buffer seen = context.allocate(space_pages * sizeof(uint64_t));
    std::vector<uint64_t> model(space_pages);

    for (int step = 0; step < 40; ++step) {
        const uint64_t first = pages_below(space_pages);
        const uint64_t offset = pages_below(buffer_pages);
        const uint64_t room = std::min(space_pages - first, buffer_pages - offset);
        const uint64_t count = room - pages_below(room);
        const bool maps = random() % 3 != 0;
        const uint64_t address = spare_address + first * page;
        context.bind(maps ? map_op(handles[random() % 2], address, count * page, 0, offset * page)
                          : unmap_op(address, count * page));
        for (uint64_t i = 0; i < count; ++i) {
            model[first + i] = maps ? offset + i + 1 : 0;
        }

        // One strided copy for each run of mapped pages gathers their first words.
        Commands gather = Commands().fill(seen.address, seen.size(), 0);
        for (uint64_t start = 0, end = 0; start < space_pages; start = end + 1) {
            end = std::find(&model[start], model.data() + space_pages, 0) - model.data();
            if (end != start) {
                gather.add(VNPU_COMMAND_COPY,
                           vnpu_command_copy{.destination = seen.address + start * sizeof(uint64_t),
                                             .source = spare_address + start * page,
                                             .width = sizeof(uint64_t),
                                             .rows = static_cast<uint32_t>(end - start),
                                             .slices = 1,
                                             .destination_pitch = {sizeof(uint64_t)},
                                             .source_pitch = {page}});
            }
        }
        CAPTURE(seed, step);
        REQUIRE(context.run(gather) == 0);
        REQUIRE(std::memcmp(seen.data(), model.data(), seen.size()) == 0);
    }
    const uint64_t hole = std::find(model.begin(), model.end(), 0) - model.begin();
    CHECK(is_unmapped(context, spare_address + hole * page));
}

DRIVER_TEST("no unit of the device can write through a read-only mapping", "[vm][bind]") {
    Context context;
    const Buffer buffer = context.allocate(page, GENERATE(in_vram, in_system));
    // The same address was writable a moment ago.
    REQUIRE(context.run(launch("generate", {buffer.address, 0})) == 0);
    buffer.fill(0x77);
    context.bind(map_op(buffer.handle, buffer.address, page, DRM_VNPU_BIND_READ_ONLY));
    CHECK(context.peek(buffer.address) == 0x7777777777777777);

    const Commands writers[] = {Commands().write(buffer.address, 0),
                                launch("generate", {buffer.address, 0}),
                                Commands().fill(buffer.address, page, 0)};
    const uint32_t unit = GENERATE(VNPU_UNIT_FIRMWARE, VNPU_UNIT_TILE, VNPU_UNIT_COPY);
    const vnpu_fault fault = context.fault_of(writers[unit]);
    CHECK(fault.cause == VNPU_FAULT_PERMISSION);
    CHECK(fault.access == VNPU_ACCESS_WRITE);
    CHECK(fault.unit == unit);
    CHECK(buffer.is_filled_with(0x77));
}

DRIVER_TEST("code runs only from an executable mapping, and follows a remapping", "[vm][bind]") {
    Context context;
    const Buffer result = context.allocate(page);
    const Buffer code = context.allocate(2 * page, GENERATE(in_vram, in_system));
    const Commands call = launch("call", {result.address, spare_address});
    for (const uint64_t index : {0, 1}) {
        code.at<uint32_t>(index * page) = 0x00000513 | (index + 10) << 20;  // li a0, index + 10
        code.at<uint32_t>(index * page + 4) = 0x00008067;                   // ret
        context.bind(map_op(code.handle, spare_address, page, DRM_VNPU_BIND_EXECUTE, index * page));
        REQUIRE(context.run(call) == 0);
        CHECK(result.at() == index + 10);
    }

    context.bind(map_op(code.handle, spare_address, page, 0, page));
    const vnpu_fault fault = context.fault_of(call);
    CHECK(fault.cause == VNPU_FAULT_PERMISSION);
    CHECK(fault.access == VNPU_ACCESS_EXECUTE);
    CHECK(fault.address == spare_address);
}

DRIVER_TEST("a device mapping keeps its buffer alive, until it is unmapped", "[vm][bind]") {
    Context context;
    const uint64_t before = context.memory().client_vram;
    const uint32_t handle = context.create_bo(page, in_vram);
    const uint64_t address = context.bind(handle, page);
    REQUIRE(context.run(Commands().write(address, 90)) == 0);
    context.close_bo(handle);
    CHECK(context.memory().client_vram == before + page);
    CHECK(context.peek(address) == 90);

    context.bind(unmap_op(address, page));
    CHECK(eventually([&] { return context.memory().client_vram == before; }));
}

DRIVER_TEST("a private buffer belongs to one address space", "[vm][bind]") {
    Context context;
    const uint32_t handle =
        context.call(drm_vnpu_bo_create{page, GENERATE(in_vram, in_system), 0, context.vm()})
            .handle;
    CHECK(context.info(handle).flags == DRM_VNPU_BO_PRIVATE);
    const Mapping mapping = context.mmap(handle, page);
    mapping.at() = 21;
    CHECK(context.peek(context.bind(handle, page)) == 21);

    Fd dma_buf;
    CHECK(context.attempt_export(handle, dma_buf) == EINVAL);
    context.call(drm_vnpu_queue_destroy{context.queue()});
    context.call(drm_vnpu_vm_destroy{context.vm()});
    // Not even to a new one, which may have the same id.
    CHECK(context.attempt_bind(context.create_vm(), map_op(handle, spare_address, page)) == EINVAL);
    CHECK(mapping.at() == 21);
}

DRIVER_TEST("an address space holds as many mappings as its limit says", "[vm][bind][limit]") {
    const Client client;
    const uint32_t vm = client.create_vm();
    const uint32_t handle = client.create_bo(3 * page, in_vram);
    const uint64_t limit = client.limits().max_mappings;
    std::vector<drm_vnpu_bind_op> ops;
    for (uint64_t i = 0; i < limit; ++i) {
        ops.push_back(map_op(handle, spare_address + i * 3 * page, 3 * page));
        if (ops.size() == DRM_VNPU_MAX_ARRAY_COUNT || i + 1 == limit) {
            client.call(drm_vnpu_vm_bind{.vm_id = vm, .ops = array_of(ops.data(), ops.size())});
            ops.clear();
        }
    }
    const drm_vnpu_bind_op one_more = map_op(handle, spare_address - page, page);
    CHECK(client.attempt_bind(vm, one_more) == ENOSPC);
    // Cutting a mapping in two would make one more.
    CHECK(client.attempt_bind(vm, unmap_op(spare_address + page, page)) == ENOSPC);
    CHECK(client.attempt_bind(vm, unmap_op(spare_address, 9 * page)) == 0);
    CHECK(client.attempt_bind(vm, one_more) == 0);
}

DRIVER_TEST("a job cannot reach a buffer that was unmapped and freed under it",
            "[vm][bind][scenario]") {
    const uint32_t placement = GENERATE(in_vram, in_system);
    constexpr uint64_t size = 2 * mib;
    Context next_owner;
    Context context;
    const Gate gate = context.gate();
    const uint32_t handle = context.create_bo(size, placement);
    const uint64_t address = context.bind(handle, size);
    const Job job = context.submit(launch("scribble", {gate.address(), address, size}));
    REQUIRE(gate.is_running());

    context.close_bo(handle);
    context.bind(unmap_op(address, size));
    const Buffer successor = next_owner.allocate(2 * size, placement);
    CHECK(context.wait(job) == EFAULT);
    CHECK(context.fault().cause == VNPU_FAULT_UNMAPPED);
    CHECK(successor.is_filled_with(0));
}

}  // namespace vnpu::ioctl_test
