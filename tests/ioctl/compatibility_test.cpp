// SPDX-License-Identifier: MIT
// Programs built against an older or a newer uAPI, and what all ioctls have in common.
#include <array>
#include <functional>

#include "ioctl/support/test.h"

namespace vnpu::ioctl_test {
namespace {

// Calls an ioctl as a program would whose structure has `size` bytes.
template <typename Arguments>
Errno attempt_with_size(const Client& client, const Arguments& arguments, size_t size,
                        uint8_t last_byte = 0) {
    std::array<uint8_t, 2 * sizeof(Arguments) + 16> bytes{};
    std::memcpy(bytes.data(), &arguments, sizeof(arguments));
    bytes.at(size - 1) |= last_byte;
    const unsigned long number = request_for(arguments).number;
    return client.attempt_raw(_IOC(_IOC_DIR(number), _IOC_TYPE(number), _IOC_NR(number), size),
                              bytes.data());
}

// `make` returns valid arguments, with zeros after their first `needed` bytes.
template <typename Make>
void check_sizes(const Client& client, size_t needed, Make make) {
    using Arguments = decltype(make());
    const Request request = request_for(Arguments{});
    CAPTURE(request.name);
    CHECK(attempt_with_size(client, make(), sizeof(Arguments) + 8) == 0);
    CHECK(attempt_with_size(client, make(), sizeof(Arguments) + 8, 1) == E2BIG);
    CHECK(client.attempt_raw(request.number, reinterpret_cast<void*>(bad_pointer)) == EFAULT);

    // What lies behind a short structure is not the driver's to read.
    Arguments older = make();
    std::memset(reinterpret_cast<std::byte*>(&older) + needed, 0xff, sizeof(older) - needed);
    CHECK(attempt_with_size(client, older, needed) == 0);
}

// `element` is valid, and `use` passes an array of its kind to the driver.
template <typename Element>
void check_array(const Element& element, const std::function<Errno(drm_vnpu_array)>& use) {
    struct Newer {
        Element known;
        uint64_t added;
    } newer[] = {{element}, {element}};
    CHECK(use(array_of(newer, 2)) == 0);
    newer[1].added = 1;
    CHECK(use(array_of(newer, 2)) == E2BIG);

    const uint64_t pointer = pointer_to(&element);
    constexpr uint32_t stride = sizeof(Element);
    CHECK(use({bad_pointer, 0, ~0U}) == 0);
    CHECK(use({bad_pointer, 1, stride}) == EFAULT);
    CHECK(use({0 - uint64_t{8}, 2, stride}) == EFAULT);
    for (const uint32_t bad_stride : {0U, stride - 8, DRM_VNPU_MAX_ARRAY_STRIDE + 8U, ~0U}) {
        CHECK(use({pointer, 1, bad_stride}) == EINVAL);
    }

    const std::vector<Element> most(DRM_VNPU_MAX_ARRAY_COUNT + 1, element);
    CHECK(use(array_of(most.data(), DRM_VNPU_MAX_ARRAY_COUNT)) == 0);
    CHECK(use(array_of(most.data(), DRM_VNPU_MAX_ARRAY_COUNT + 1)) == EINVAL);
    CHECK(use({pointer, ~0U, stride}) == EINVAL);
}

#ifdef __x86_64__
// Enters the kernel as a 32-bit program does, so `arguments` must lie in the first 4 GiB.
Errno attempt_as_32_bit(const Client& client, unsigned long request, uint64_t arguments) {
    constexpr int i386_ioctl = 54;
    int result = i386_ioctl;
    asm volatile("int $0x80"
                 : "+a"(result)
                 : "b"(client.fd()), "c"(request), "d"(arguments)
                 : "memory", "r8", "r9", "r10", "r11");
    return {-result};
}
#endif

}  // namespace

DRIVER_TEST("every ioctl takes older and newer structures, and no bad pointer", "[compatibility]") {
    const Context c;
    const uint32_t handle = c.create_bo(page, in_system);
    const Mapping memory = Mapping::anonymous(page);
    check_sizes(c, 8, [&] { return drm_vnpu_query{}; });
    check_sizes(c, 8, [&] { return drm_vnpu_set_param{}; });
    check_sizes(c, 8, [&] { return drm_vnpu_bo_create{page}; });
    check_sizes(c, 16, [&] { return drm_vnpu_bo_userptr{pointer_to(memory.data()), page}; });
    check_sizes(c, 4, [&] { return drm_vnpu_bo_info{handle}; });
    check_sizes(c, 8, [&] { return drm_vnpu_bo_label{handle}; });
    check_sizes(c, 4, [&] { return drm_vnpu_bo_mmap_offset{handle}; });
    check_sizes(c, 4, [&] { return drm_vnpu_vm_create{}; });
    check_sizes(c, 4, [&] { return drm_vnpu_vm_destroy{c.create_vm()}; });
    check_sizes(c, 8, [&] { return drm_vnpu_vm_state{c.vm()}; });
    check_sizes(c, 8, [&] { return drm_vnpu_vm_bind{c.vm()}; });
    check_sizes(c, 8, [&] { return drm_vnpu_queue_create{c.vm()}; });
    check_sizes(c, 4, [&] { return drm_vnpu_queue_destroy{c.create_queue()}; });
    check_sizes(c, 4, [&] { return drm_vnpu_queue_state{c.queue()}; });
    check_sizes(c, 8, [&] { return drm_vnpu_queue_wait{c.queue()}; });
    check_sizes(c, 8, [&] { return drm_vnpu_submit{c.queue()}; });
}

DRIVER_TEST("every array takes newer elements, and checks its pointer, count and stride",
            "[compatibility]") {
    const Context context;
    SECTION("bind operations") {
        check_array(unmap_op(spare_address, page), [&](drm_vnpu_array ops) {
            return context.attempt(drm_vnpu_vm_bind{.vm_id = context.vm(), .ops = ops});
        });
    }
    const drm_vnpu_sync sync = {context.create_syncobj(DRM_SYNCOBJ_CREATE_SIGNALED)};
    SECTION("waits") {
        check_array(sync, [&](drm_vnpu_array waits) {
            return context.attempt(drm_vnpu_submit{.queue_id = context.queue(), .waits = waits});
        });
    }
    SECTION("signals") {
        check_array(sync, [&](drm_vnpu_array signals) {
            return context.attempt(
                drm_vnpu_submit{.queue_id = context.queue(), .signals = signals});
        });
    }
}

DRIVER_TEST("output fields are ignored on input", "[compatibility]") {
    const Client client;
    constexpr uint32_t junk = 0xdeadbeef;
    const uint32_t vm = client.call(drm_vnpu_vm_create{.vm_id = junk}).vm_id;
    const uint32_t handle = client.call(drm_vnpu_bo_create{.size = 1, .handle = junk}).handle;
    const uint32_t queue =
        client.call(drm_vnpu_queue_create{vm, 0, 0, 0, junk, junk, junk}).queue_id;
    CHECK(client.call(drm_vnpu_bo_info{handle, 0, junk, junk, junk, "junk"}).label[1] == 0);
    CHECK(client.call(drm_vnpu_vm_state{vm, junk, junk}).queue_id == 0);
    CHECK(client.call(drm_vnpu_vm_bind{.vm_id = vm, .done = junk}).done == 0);
    CHECK(client.call(drm_vnpu_submit{.queue_id = queue, .job = junk}).job == 1);
    CHECK(client.call(drm_vnpu_queue_wait{.queue_id = queue, .error = -1}).error == 0);
}

#ifdef __x86_64__
DRIVER_TEST("a 32-bit caller runs a job, and is held to the same rules", "[compatibility]") {
    Context context;
    const Mapping low = Mapping::anonymous(page, MAP_PRIVATE | MAP_32BIT);
    const auto call = [&](auto arguments) {
        const Request request = request_for(arguments);
        std::memcpy(low.data(), &arguments, sizeof(arguments));
        expect_success(attempt_as_32_bit(context, request.number, pointer_to(low.data())),
                       request.name);
        std::memcpy(&arguments, low.data(), sizeof(arguments));
        return arguments;
    };

    const uint32_t handle = call(drm_vnpu_bo_create{page, in_vram}).handle;
    const drm_vnpu_bind_op op = map_op(handle, spare_address, page);
    CHECK(call(drm_vnpu_vm_bind{.vm_id = context.vm(), .ops = array_of(&op)}).done == 1);
    const uint64_t job = call(context.prepare(Commands().write(spare_address, 32))).job;
    CHECK(call(drm_vnpu_queue_wait{context.queue(), 0, job, deadline_after(patience)}).error == 0);
    CHECK(context.mmap(handle, page).at() == 32);

    struct Newer {
        drm_vnpu_vm_create known;
        uint64_t added;
    };
    const unsigned long newer = DRM_IOWR(_IOC_NR(DRM_IOCTL_VNPU_VM_CREATE), Newer);
    low.fill(0);
    CHECK(attempt_as_32_bit(context, newer, pointer_to(low.data())) == 0);
    low.at(offsetof(Newer, added)) = 1;
    CHECK(attempt_as_32_bit(context, newer, pointer_to(low.data())) == E2BIG);
    CHECK(attempt_as_32_bit(context, DRM_IOCTL_VNPU_VM_CREATE, bad_pointer) == EFAULT);
}
#endif

DRIVER_TEST("an ioctl from a newer uAPI is refused", "[compatibility]") {
    uint64_t arguments = 0;
    CHECK(Client().attempt_raw(DRM_IOWR(DRM_COMMAND_END - 1, uint64_t), &arguments) == EINVAL);
}

}  // namespace vnpu::ioctl_test
