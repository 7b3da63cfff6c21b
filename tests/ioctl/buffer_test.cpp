// SPDX-License-Identifier: MIT
// VRAM and system buffers, and their CPU mappings.
#include <sys/mman.h>

#include <cstring>

#include "ioctl/support/test.h"

namespace vnpu::ioctl_test {

DRIVER_TEST("a new buffer has whole pages, its placement, and zeros", "[buffer]") {
    const uint32_t placement = GENERATE(in_vram, in_system);
    const Client client;
    for (const uint64_t size : {uint64_t{1}, page, page + 1, 3 * mib + 5}) {
        CAPTURE(placement, size);
        const auto created = client.call(drm_vnpu_bo_create{size, placement});
        CHECK(created.handle != 0);
        CHECK(created.size == (size + page - 1) / page * page);

        const drm_vnpu_bo_info info = client.info(created.handle);
        CHECK(info.size == created.size);
        CHECK(info.placement == placement);
        CHECK(info.flags == 0);
        CHECK(client.mmap(created.handle, created.size).is_filled_with(0));
    }
}

DRIVER_TEST("BO_CREATE refuses bad sizes, placements, flags and address spaces", "[buffer]") {
    const Client client;
    using Create = drm_vnpu_bo_create;
    const Create valid = {page, GENERATE(in_vram, in_system)};
    for (const uint64_t size : {0UL, (1UL << 48) + 1, 1UL << 63, 0 - page, ~0UL}) {
        CAPTURE(size);
        CHECK(client.attempt(with(valid, &Create::size, size)) == EINVAL);
    }
    CHECK(client.attempt(with(valid, &Create::size, 1UL << 48)) == ENOMEM);
    for (const uint32_t placement : {2U, 3U, 4U, ~0U}) {
        CHECK(client.attempt(with(valid, &Create::placement, placement)) == EINVAL);
    }
    for (unsigned bit = 1; bit < 32; ++bit) {
        CHECK(client.attempt(with(valid, &Create::flags, 1U << bit)) == EINVAL);
    }
    CHECK(client.attempt(with(valid, &Create::vm_id, no_such_id)) == ENOENT);
    CHECK(client.memory().client_vram + client.memory().client_system == 0);
}

DRIVER_TEST("the buffer ioctls refuse unknown handles and padding", "[buffer]") {
    const Client client;
    const uint32_t handle = client.create_bo(page, in_system);
    const uint32_t closed = client.create_bo(page, in_system);
    client.close_bo(closed);
    for (const uint32_t unknown : {0U, closed, no_such_id, ~0U}) {
        CHECK(client.attempt(drm_vnpu_bo_info{unknown}) == ENOENT);
        CHECK(client.attempt(drm_vnpu_bo_label{unknown}) == ENOENT);
        CHECK(client.attempt(drm_vnpu_bo_mmap_offset{unknown}) == ENOENT);
    }
    CHECK(client.attempt(drm_vnpu_bo_info{.handle = handle, .pad = 1}) == EINVAL);
    CHECK(client.attempt(drm_vnpu_bo_label{.handle = handle, .pad = 1}) == EINVAL);
    CHECK(client.attempt(drm_vnpu_bo_mmap_offset{.handle = handle, .pad = 1}) == EINVAL);
}

DRIVER_TEST("a label is read back padded with zeros, and must be terminated", "[buffer]") {
    const Client client;
    const uint32_t handle = client.create_bo(page, in_vram);
    drm_vnpu_bo_label label = {handle};
    std::memset(label.label, 'x', sizeof(label.label));
    CHECK(client.attempt(label) == EINVAL);

    for (const size_t length : {DRM_VNPU_LABEL_SIZE - 1, 3, 0}) {
        label.label[length] = 0;
        client.call(label);
        std::string expected(length, 'x');
        expected.resize(DRM_VNPU_LABEL_SIZE);
        CHECK(std::string(client.info(handle).label, DRM_VNPU_LABEL_SIZE) == expected);
    }
}

DRIVER_TEST("the CPU and the device see each other's writes", "[buffer][mmap]") {
    Context context;
    const Buffer from = context.allocate(3 * mib, GENERATE(in_vram, in_system));
    const Buffer to = context.allocate(3 * mib, GENERATE(in_vram, in_system));
    for (uint64_t offset = 0; offset < from.size(); offset += page) {
        from.at(offset) = offset + 1;
    }
    REQUIRE(context.run(Commands().copy(to.address, from.address, from.size())) == 0);
    CHECK(std::memcmp(to.data(), from.data(), from.size()) == 0);
    CHECK(context.peek(to.address + 2 * mib) == 2 * mib + 1);
}

DRIVER_TEST("a mapping outlives its handle and its file", "[buffer][mmap]") {
    const uint32_t placement = GENERATE(in_vram, in_system);
    Mapping mapping;
    {
        const Client client;
        const uint32_t handle = client.create_bo(4 * page, placement);
        client.mmap(handle, 4 * page).fill(0x5a);
        mapping = client.mmap(handle, 4 * page);
        client.close_bo(handle);
    }
    Context next_owner;
    next_owner.allocate(4 * page, placement).fill(0x11);
    CHECK(mapping.is_filled_with(0x5a));
}

DRIVER_TEST("a mapping can be split, moved and inherited", "[buffer][mmap]") {
    const Client client;
    const uint32_t handle = client.create_bo(3 * page, GENERATE(in_vram, in_system));
    const Mapping whole = client.mmap(handle, 3 * page);
    whole.at(2 * page) = 7;

    CHECK(Child(User::root, [&] { whole.at(page) = whole.at(2 * page) + 1; }).outcome() == "ok");
    CHECK(whole.at(page) == 8);

    // Its pages are first touched after the split.
    const Mapping split = client.mmap(handle, 3 * page);
    const Mapping target = Mapping::anonymous(page);
    auto* start = static_cast<std::byte*>(split.data());
    REQUIRE(mremap(start + page, page, page, MREMAP_MAYMOVE | MREMAP_FIXED, target.data()) ==
            target.data());
    CHECK(target.at() == 8);
    CHECK(split.at(2 * page) == 7);
}

DRIVER_TEST("mmap refuses what lies outside a buffer, and private mappings", "[buffer][mmap]") {
    const Client client;
    const uint32_t handle = client.create_bo(2 * page, GENERATE(in_vram, in_system));
    const uint64_t offset = client.mmap_offset(handle);
    const int fd = client.fd();
    CHECK(Mapping::attempt(fd, offset, page) == 0);
    CHECK(Mapping::attempt(fd, offset, 3 * page) == EINVAL);
    CHECK(Mapping::attempt(fd, offset + page, page) == EINVAL);
    CHECK(Mapping::attempt(fd, 0, page) == EINVAL);
    CHECK(Mapping::attempt(fd, 0 - 2 * page, page) == EINVAL);
    // The kernel refuses these before the driver sees them.
    CHECK(Mapping::attempt(fd, 0 - page, 2 * page) == EOVERFLOW);
    CHECK(Mapping::attempt(fd, offset, 0 - page) == ENOMEM);
    CHECK(Mapping::attempt(fd, offset, page, PROT_READ | PROT_WRITE, MAP_PRIVATE) == EINVAL);
    client.close_bo(handle);
    CHECK(Mapping::attempt(fd, offset, page) == EINVAL);
}

DRIVER_TEST("a NO_MMAP buffer serves the device and not the CPU", "[buffer][mmap]") {
    Context context;
    const uint32_t handle =
        context.call(drm_vnpu_bo_create{page, GENERATE(in_vram, in_system), DRM_VNPU_BO_NO_MMAP})
            .handle;
    CHECK(context.info(handle).flags == DRM_VNPU_BO_NO_MMAP);
    CHECK(context.attempt(drm_vnpu_bo_mmap_offset{handle}) == EINVAL);
    CHECK(Mapping::attempt(context.export_bo(handle).get(), 0, page) == EINVAL);

    const uint64_t address = context.bind(handle, page);
    REQUIRE(context.run(Commands().write(address, 9)) == 0);
    CHECK(context.peek(address) == 9);
}

DRIVER_TEST("a buffer is charged to its creator for as long as it lives", "[buffer][limit]") {
    const Client client;
    const uint64_t vram_before = client.memory().vram_used;
    const uint32_t vram = client.create_bo(mib, in_vram);
    const uint32_t system = client.create_bo(2 * mib, in_system);
    CHECK(client.memory().client_vram == mib);
    CHECK(client.memory().client_system == 2 * mib);
    CHECK(client.memory().vram_used == vram_before + mib);
    {
        const Fd exported = client.export_bo(vram);
        const Mapping mapped = client.mmap(system, page);
        client.close_bo(vram);
        client.close_bo(system);
        CHECK(client.memory().client_vram == mib);
        CHECK(client.memory().client_system == 2 * mib);
    }
    CHECK(eventually([&] { return client.memory().client_vram == 0; }));
    CHECK(eventually([&] { return client.memory().client_system == 0; }));
}

DRIVER_TEST("the memory limit covers both placements, and only its client", "[buffer][limit]") {
    const Client client;
    client.set(DRM_VNPU_PARAM_MEMORY_LIMIT, 2 * mib);
    CHECK(client.memory().client_limit == 2 * mib);
    const uint32_t first = client.create_bo(mib, in_vram);
    client.create_bo(mib, in_system);

    CHECK(client.attempt(drm_vnpu_bo_create{page, in_vram}) == ENOMEM);
    CHECK(client.attempt(drm_vnpu_bo_create{page, in_system}) == ENOMEM);
    CHECK(client.attempt(drm_vnpu_queue_create{client.create_vm()}) == ENOMEM);
    CHECK(Client().attempt(drm_vnpu_bo_create{4 * mib, in_vram}) == 0);
    client.close_bo(first);
    CHECK(client.attempt(drm_vnpu_bo_create{mib, in_system}) == 0);
}

DRIVER_TEST("only a privileged client can pass the module's memory limit", "[buffer][limit]") {
    const Setting limit(module_parameter("client_memory_limit_mb"), "8");
    Child user(User::first, [] {
        const Client client;
        expect(client.attempt(drm_vnpu_bo_create{9 * mib, in_vram}) == ENOMEM, "ENOMEM");
        for (const uint64_t value : {uint64_t{0}, 8 * mib + 1}) {
            expect(
                client.attempt(drm_vnpu_set_param{DRM_VNPU_PARAM_MEMORY_LIMIT, 0, value}) == EPERM,
                "EPERM");
        }
        client.set(DRM_VNPU_PARAM_MEMORY_LIMIT, mib);
        client.set(DRM_VNPU_PARAM_MEMORY_LIMIT, 8 * mib);
        client.create_bo(8 * mib, in_vram);
    });
    CHECK(user.outcome() == "ok");

    const Client root;
    root.set(DRM_VNPU_PARAM_MEMORY_LIMIT, 0);
    CHECK(root.attempt(drm_vnpu_bo_create{9 * mib, in_vram}) == 0);
}

DRIVER_TEST("all devices together leave a quarter of RAM to the rest of the system",
            "[buffer][limit][two-devices]") {
    const Client first;
    const Client second(second_device());
    const uint64_t budget = number_after(read_file("/proc/meminfo"), "MemTotal:") * 1024 / 4 * 3;
    first.create_bo(16 * mib, in_system);
    CHECK(second.attempt(drm_vnpu_bo_create{budget - 8 * mib, in_system}) == ENOMEM);
    CHECK(second.attempt(drm_vnpu_bo_create{page, in_system}) == 0);
}

DRIVER_TEST("sparse mappings are charged for their tables and the driver's index of them",
            "[bind][limit]") {
    constexpr uint64_t mappings = 64;
    Context context;
    const uint32_t handle = context.create_bo(page, in_vram);
    const auto used = [&] {
        return number_after(read_file(device.debugfs("state")), "system memory used:");
    };
    const int64_t before = used();
    for (uint64_t index = 0; index < mappings; ++index) {
        context.bind(map_op(handle, (uint64_t{1} << 45) + (index << 30), page));
    }
    // Each needs a table of level 0, and one of level 1 with its index.
    CHECK(static_cast<uint64_t>(used() - before) >= mappings * 3 * page);
}

DRIVER_TEST("full VRAM gives ENOMEM, and running clients go on", "[buffer][limit]") {
    Context bystander;
    const Client hog;
    const drm_vnpu_memory memory = hog.memory();
    CHECK(hog.attempt(drm_vnpu_bo_create{memory.vram_size + page, in_vram}) == ENOMEM);

    uint32_t largest = 0;
    for (uint64_t size = uint64_t{1} << 40; size >= page;) {
        drm_vnpu_bo_create create = {size, in_vram};
        if (const Errno error = hog.attempt(create); error != 0) {
            REQUIRE(error == ENOMEM);
            size /= 2;
        } else if (largest == 0) {
            largest = create.handle;
        }
    }
    CHECK(hog.memory().vram_used == memory.vram_size);
    CHECK(bystander.attempt(drm_vnpu_queue_create{bystander.vm()}) == ENOMEM);
    CHECK(bystander.computes_correctly());
    // Recovery must not need VRAM either.
    device.reset();
    CHECK(bystander.computes_correctly());

    hog.close_bo(largest);
    CHECK(Context().computes_correctly());
}

}  // namespace vnpu::ioctl_test
