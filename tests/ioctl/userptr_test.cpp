// SPDX-License-Identifier: MIT
// Buffers made of the caller's own memory.
#include <sys/resource.h>

#include "ioctl/support/test.h"

namespace vnpu::ioctl_test {

DRIVER_TEST("the device works on user memory in place", "[userptr]") {
    Context context;
    const Mapping memory = Mapping::anonymous(3 * mib, GENERATE(MAP_PRIVATE, MAP_SHARED));
    memory.at(mib) = 41;
    const uint32_t handle = context.create_userptr(memory);
    CHECK(context.info(handle).placement == DRM_VNPU_PLACEMENT_USERPTR);
    CHECK(context.info(handle).size == memory.size());

    const uint64_t address = context.bind(handle, memory.size());
    CHECK(context.peek(address + mib) == 41);
    REQUIRE(context.run(Commands().fill(address, memory.size(), repeated(0x33))) == 0);
    CHECK(memory.is_filled_with(0x33));
}

DRIVER_TEST("BO_USERPTR refuses bad ranges and flags", "[userptr]") {
    const Client client;
    const Mapping memory = Mapping::anonymous(3 * page);
    using Userptr = drm_vnpu_bo_userptr;
    const Userptr valid = {pointer_to(memory.data()), memory.size()};
    for (const uint64_t size : {0UL, page + 8, 0 - page, 0 - pointer_to(memory.data())}) {
        CAPTURE(size);
        CHECK(client.attempt(with(valid, &Userptr::size, size)) == EINVAL);
    }
    CHECK(client.attempt(with(valid, &Userptr::address, valid.address + 8)) == EINVAL);
    CHECK(client.attempt(with(valid, &Userptr::address, 0 - page)) == EINVAL);
    for (unsigned bit = 0; bit < 32; ++bit) {
        const int expected = 1U << bit == DRM_VNPU_BO_READ_ONLY ? 0 : EINVAL;
        CHECK(client.attempt(with(valid, &Userptr::flags, 1U << bit)) == expected);
    }
}

DRIVER_TEST("memory that cannot be pinned gives EFAULT, and pins nothing", "[userptr]") {
    const Client client;
    const Mapping memory = Mapping::anonymous(3 * page);
    REQUIRE(mprotect(static_cast<std::byte*>(memory.data()) + 2 * page, page, PROT_NONE) == 0);
    const Mapping vram = client.mmap(client.create_bo(page, in_vram), page);
    const int64_t pinned = pinned_pages();

    CHECK(client.attempt(drm_vnpu_bo_userptr{pointer_to(memory.data()), 3 * page}) == EFAULT);
    CHECK(client.attempt(drm_vnpu_bo_userptr{pointer_to(vram.data()), page}) == EFAULT);
    CHECK(client.attempt(drm_vnpu_bo_userptr{page, page}) == EFAULT);
    CHECK(client.attempt(drm_vnpu_bo_userptr{0 - 2 * mib, page}) == EFAULT);
    CHECK(pinned_pages() == pinned);
}

DRIVER_TEST("read-only user memory stays read-only for the device", "[userptr]") {
    Context context;
    const Mapping memory = Mapping::anonymous(page);
    memory.at() = 5;
    REQUIRE(mprotect(memory.data(), page, PROT_READ) == 0);
    CHECK(context.attempt(drm_vnpu_bo_userptr{pointer_to(memory.data()), page}) == EFAULT);

    const uint32_t handle = context.create_userptr(memory, DRM_VNPU_BO_READ_ONLY);
    CHECK(context.info(handle).flags == DRM_VNPU_BO_READ_ONLY);
    CHECK(context.attempt_bind(context.vm(), map_op(handle, spare_address, page)) == EINVAL);
    const uint64_t address = context.bind(handle, page, DRM_VNPU_BIND_READ_ONLY);
    CHECK(context.peek(address) == 5);
    CHECK(context.fault_of(Commands().write(address, 6)).cause == VNPU_FAULT_PERMISSION);
    CHECK(memory.at() == 5);
}

DRIVER_TEST("a userptr buffer can be neither mapped nor exported", "[userptr]") {
    const Client client;
    const Mapping memory = Mapping::anonymous(page);
    const uint32_t handle = client.create_userptr(memory);
    Fd dma_buf;
    CHECK(client.attempt(drm_vnpu_bo_mmap_offset{handle}) == EINVAL);
    CHECK(client.attempt_export(handle, dma_buf) == EINVAL);
}

DRIVER_TEST("pinned pages stay with the buffer through fork and munmap", "[userptr]") {
    Context context;
    Mapping memory = Mapping::anonymous(page);
    const uint64_t address = context.bind(context.create_userptr(memory), page);
    {
        // Copy-on-write must not move the parent to a page that the device does not see.
        const Child child(User::root, [] { sleep_for(patience); });
        memory.at() = 77;
        CHECK(context.peek(address) == 77);
    }
    memory = Mapping();
    const Mapping successor = Mapping::anonymous(page);
    successor.fill(0x22);
    CHECK(context.peek(address) == 77);
    REQUIRE(context.run(Commands().fill(address, page, repeated(0xff))) == 0);
    CHECK(successor.is_filled_with(0x22));
}

DRIVER_TEST("pinning is charged to RLIMIT_MEMLOCK, across files, and refunded",
            "[userptr][limit]") {
    const auto pin_past_limit = [](int expected) {
        const rlimit limit = {mib, mib};
        expect_success(Errno::of(setrlimit(RLIMIT_MEMLOCK, &limit)), "setrlimit");
        const Mapping memory = Mapping::anonymous(mib);
        const drm_vnpu_bo_userptr one_more = {pointer_to(memory.data()), page};
        const Client client;
        const uint32_t handle = client.create_userptr(memory);
        expect(client.attempt(one_more) == expected, "the limit's verdict on this file");
        expect(Client().attempt(one_more) == expected, "the limit's verdict on another file");
        client.close_bo(handle);
        client.create_userptr(memory);
    };
    CHECK(Child(User::first, [&] { pin_past_limit(ENOMEM); }).outcome() == "ok");
    CHECK(Child(User::root, [&] { pin_past_limit(0); }).outcome() == "ok");
}

}  // namespace vnpu::ioctl_test
