// SPDX-License-Identifier: MIT
// Buffers shared as dma-bufs.
#include <linux/dma-buf.h>
#include <linux/udmabuf.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdlib>

#include "ioctl/support/test.h"

namespace vnpu::ioctl_test {
namespace {

// A dma-buf from another driver, and the CPU's view of its pages.
std::pair<Fd, Mapping> make_udmabuf(uint64_t size) {
    expect(exists("/dev/udmabuf") || std::system("modprobe udmabuf") == 0, "/dev/udmabuf");
    const Fd memory(memfd_create("udmabuf", MFD_ALLOW_SEALING | MFD_CLOEXEC));
    expect_success(Errno::of(ftruncate(memory.get(), static_cast<off_t>(size))), "ftruncate");
    expect_success(Errno::of(fcntl(memory.get(), F_ADD_SEALS, F_SEAL_SHRINK)), "sealing");

    udmabuf_create create = {static_cast<uint32_t>(memory.get()), UDMABUF_FLAGS_CLOEXEC, 0, size};
    const Fd driver("/dev/udmabuf", O_RDWR);
    Fd dma_buf(ioctl(driver.get(), UDMABUF_CREATE, &create));
    expect_success(Errno::of(dma_buf.get()), "UDMABUF_CREATE");
    return {std::move(dma_buf), Mapping(memory.get(), 0, size)};
}

}  // namespace

DRIVER_TEST("two clients share a buffer, which outlives its exporter", "[dma-buf]") {
    const uint32_t placement = GENERATE(in_vram, in_system);
    Context importer;
    uint32_t handle = 0;
    uint64_t address = 0;
    {
        Context exporter;
        const Buffer buffer = exporter.allocate(2 * page, placement);
        const Fd dma_buf = exporter.export_bo(buffer.handle);
        CHECK(exporter.import_bo(dma_buf) == buffer.handle);
        handle = importer.import_bo(dma_buf);
        CHECK(importer.import_bo(dma_buf) == handle);

        address = importer.bind(handle, 2 * page);
        REQUIRE(importer.run(Commands().write(address + page, 12)) == 0);
        CHECK(exporter.peek(buffer.address + page) == 12);
    }
    CHECK(importer.info(handle).placement == placement);
    CHECK(importer.peek(address + page) == 12);
    CHECK(importer.mmap(handle, 2 * page).at(page) == 12);
}

DRIVER_TEST("a dma-buf can be mapped, from any page on", "[dma-buf][mmap]") {
    Context context;
    const Buffer buffer = context.allocate(3 * page, GENERATE(in_vram, in_system));
    const Fd dma_buf = context.export_bo(buffer.handle);
    CHECK(lseek(dma_buf.get(), 0, SEEK_END) == static_cast<off_t>(3 * page));
    CHECK(Mapping::attempt(dma_buf.get(), page, 3 * page) == EINVAL);
    CHECK(Mapping::attempt(dma_buf.get(), uint64_t{1} << 62, page) == EINVAL);
    // The kernel refuses a range that wraps before it asks the driver.
    CHECK(Mapping::attempt(dma_buf.get(), 0 - page, 2 * page) == EOVERFLOW);

    const Mapping tail(dma_buf.get(), page, 2 * page);
    dma_buf_sync sync = {DMA_BUF_SYNC_START | DMA_BUF_SYNC_RW};
    CHECK(Errno::of(ioctl(dma_buf.get(), DMA_BUF_IOCTL_SYNC, &sync)) == 0);
    tail.at(page) = 34;
    sync.flags = DMA_BUF_SYNC_END | DMA_BUF_SYNC_RW;
    CHECK(Errno::of(ioctl(dma_buf.get(), DMA_BUF_IOCTL_SYNC, &sync)) == 0);
    CHECK(context.peek(buffer.address + 2 * page) == 34);
}

DRIVER_TEST("the device works on a udmabuf in place", "[dma-buf]") {
    Context context;
    auto udmabuf = make_udmabuf(mib);
    const Mapping& memory = udmabuf.second;
    const uint32_t handle = context.import_bo(udmabuf.first);
    udmabuf.first = Fd();
    CHECK(context.info(handle).placement == DRM_VNPU_PLACEMENT_IMPORTED);
    CHECK(context.info(handle).size == mib);
    CHECK(context.attempt(drm_vnpu_bo_mmap_offset{handle}) == EINVAL);

    const uint64_t address = context.bind(handle, mib);
    memory.at(5 * page) = 56;
    CHECK(context.peek(address + 5 * page) == 56);
    REQUIRE(context.run(Commands().fill(address, mib, repeated(0x44))) == 0);
    CHECK(memory.is_filled_with(0x44));
}

DRIVER_TEST("a file that is not a dma-buf cannot be imported", "[dma-buf]") {
    const Client client;
    uint32_t handle = 0;
    CHECK(client.attempt_import(Fd("/dev/null", O_RDWR), handle) == EINVAL);
    CHECK(client.attempt_import(Fd(), handle) == EBADF);
}

DRIVER_TEST("two devices share a system buffer, but not VRAM", "[dma-buf][two-devices]") {
    Context importer(second_device());
    Context exporter;
    const Buffer system = exporter.allocate(mib);
    const uint32_t handle = importer.import_bo(exporter.export_bo(system.handle));
    CHECK(importer.info(handle).placement == DRM_VNPU_PLACEMENT_IMPORTED);
    const uint64_t address = importer.bind(handle, mib);

    // One device's fence orders the other's job.
    const Gate gate = exporter.gate();
    const Fd filled =
        exporter.submit_for_fence(gate.commands().fill(system.address, mib / 2, repeated(0x66)));
    const Job copy = importer.submit(Commands().copy(address + mib / 2, address, mib / 2),
                                     {.waits = {{importer.import_sync_file(filled)}}});
    REQUIRE(gate.is_running());
    gate.open();
    REQUIRE(importer.wait(copy) == 0);
    CHECK(system.is_filled_with(0x66));

    uint32_t refused = 0;
    CHECK(importer.attempt_import(exporter.export_bo(exporter.create_bo(page, in_vram)), refused) ==
          EOPNOTSUPP);
}

DRIVER_TEST("a dma-buf that was exported for reading cannot be mapped for writing",
            "[dma-buf][mmap]") {
    const Client client;
    const Fd dma_buf = client.export_bo(client.create_bo(page, GENERATE(in_vram, in_system)), 0);
    CHECK(Mapping::attempt(dma_buf.get(), 0, page) == EACCES);
    CHECK(Mapping::attempt(dma_buf.get(), 0, page, PROT_READ) == 0);
}

DRIVER_TEST("an imported buffer stays usable after its exporter is unbound",
            "[dma-buf][two-devices]") {
    Context importer(second_device());
    uint32_t handle = 0;
    {
        const Client exporter;
        handle = importer.import_bo(exporter.export_bo(exporter.create_bo(page, in_system)));
    }
    const uint64_t address = importer.bind(handle, page);
    device.unbind();
    REQUIRE(importer.run(Commands().write(address, 78)) == 0);
    CHECK(importer.peek(address) == 78);
}

}  // namespace vnpu::ioctl_test
