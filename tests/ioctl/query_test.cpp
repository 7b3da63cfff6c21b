// SPDX-License-Identifier: MIT
// DRM_IOCTL_VNPU_QUERY and DRM_IOCTL_VNPU_SET_PARAM.
#include <xf86drm.h>

#include <algorithm>

#include <vnpu/hw/isa.h>

#include "ioctl/support/test.h"

namespace vnpu::ioctl_test {

DRIVER_TEST("the node names its driver and offers timeline syncobjs", "[query]") {
    const Client client;
    drmVersion* version = drmGetVersion(client.fd());
    REQUIRE(version != nullptr);
    CHECK(std::string(version->name) == DRM_VNPU_DRIVER_NAME);
    drmFreeVersion(version);

    uint64_t has_timelines = 0;
    CHECK(drmGetCap(client.fd(), DRM_CAP_SYNCOBJ_TIMELINE, &has_timelines) == 0);
    CHECK(has_timelines == 1);
}

DRIVER_TEST("the properties describe the device and its firmware", "[query]") {
    const Client client;
    const drm_vnpu_properties properties = client.properties();
    CHECK((properties.generation == 1 || properties.generation == 2));
    CHECK(properties.scratchpad_size ==
          (properties.generation == 1 ? VNPU_GEN1_SCRATCHPAD_SIZE : VNPU_GEN2_SCRATCHPAD_SIZE));
    CHECK(properties.tiles >= 1);
    CHECK(properties.vram_size == client.memory().vram_size);
    CHECK(properties.work_limit > 0);
    CHECK(properties.nominal_clock_hz > 0);
    CHECK(properties.protocol_version == VNPU_FW_PROTOCOL_VERSION);
    CHECK(properties.firmware_version[0] != 0);
    CHECK(properties.firmware_version[sizeof(properties.firmware_version) - 1] == 0);
}

DRIVER_TEST("the limits follow the module's parameters", "[query]") {
    const Setting hang_time(module_parameter("job_hang_limit_ms"), "4321");
    const Setting run_time(module_parameter("job_time_limit_ms"), "1234");
    const Setting wall_time(module_parameter("job_wall_limit_ms"), "56789");
    const drm_vnpu_limits limits = Client().limits();
    CHECK(Duration(limits.default_time_limit_ns) == 1234ms);
    CHECK(Duration(limits.wall_time_limit_ns) == 56789ms);
    CHECK(Duration(limits.hang_limit_ns) == 4321ms);
    CHECK(limits.page_size == page);
    CHECK(limits.large_page_size == 2 * mib);
    CHECK(limits.va_start < limits.va_end);
    CHECK(limits.va_end <= uint64_t{1} << 48);
    CHECK(limits.pad == 0);
}

DRIVER_TEST("a parameter that cannot be honoured is refused, and changes nothing", "[query]") {
    for (const char* name : {"job_hang_limit_ms", "job_time_limit_ms", "job_wall_limit_ms",
                             "heartbeat_ms", "firmware_timeout_ms", "client_memory_limit_mb"}) {
        const std::string before = read_file(module_parameter(name));
        for (const char* value : {"-1", "1.5", "10s", "4294967296"}) {
            CAPTURE(name, value);
            CHECK(attempt_write(module_parameter(name), value) != 0);
        }
        CHECK(read_file(module_parameter(name)) == before);
    }
    CHECK(attempt_write(module_parameter("job_hang_limit_ms"), "0") == EINVAL);
}

DRIVER_TEST("every query reports its size, and fits its answer to the room given", "[query]") {
    const std::pair<uint32_t, uint32_t> sizes[] = {
        {DRM_VNPU_QUERY_PROPERTIES, sizeof(drm_vnpu_properties)},
        {DRM_VNPU_QUERY_LIMITS, sizeof(drm_vnpu_limits)},
        {DRM_VNPU_QUERY_MEMORY, sizeof(drm_vnpu_memory)},
        {DRM_VNPU_QUERY_COUNTERS, VNPU_COUNTER_COUNT * sizeof(uint64_t)},
        {DRM_VNPU_QUERY_TIME, sizeof(drm_vnpu_time)},
        {DRM_VNPU_QUERY_STATUS, sizeof(drm_vnpu_status)},
    };
    const Client client;
    for (const auto& entry : sizes) {
        const uint32_t type = entry.first;
        const uint32_t size = entry.second;
        CAPTURE(type);
        CHECK(client.call(drm_vnpu_query{.type = type}).size == size);
        CHECK(client.attempt(drm_vnpu_query{type, size, bad_pointer}) == EFAULT);

        for (const uint32_t room : {8U, size, size + 40}) {
            std::vector<uint8_t> answer(room + 1, 0xee);
            CHECK(client.call(drm_vnpu_query{type, room, pointer_to(answer.data())}).size == size);
            CHECK(answer[room] == 0xee);
            CHECK(answer[room - 1] != 0xee);
            const uint32_t known = std::min(room, size);
            CHECK(std::count(&answer[known], &answer[room], 0) == room - known);
        }
    }
}

DRIVER_TEST("an unknown query is refused", "[query]") {
    const Client client;
    CHECK(client.attempt(drm_vnpu_query{.type = DRM_VNPU_QUERY_STATUS + 1}) == EINVAL);
    CHECK(client.attempt(drm_vnpu_query{.type = ~0U}) == EINVAL);
}

DRIVER_TEST("the time query pairs the CPU's clock with that of timestamps", "[query]") {
    Context context;
    const Buffer stamp = context.allocate(page);
    const uint64_t start = now_ns();
    const drm_vnpu_time before = context.time();
    REQUIRE(context.run(Commands().timestamp(stamp.address)) == 0);
    sleep_for(50ms);
    const drm_vnpu_time after = context.time();

    CHECK(start <= before.cpu_before_ns);
    CHECK(before.cpu_before_ns <= before.cpu_after_ns);
    CHECK(after.cpu_after_ns <= static_cast<uint64_t>(now_ns()));
    const uint64_t stamped = stamp.at();
    CHECK(before.device_ns < stamped);
    CHECK(stamped < after.device_ns);
    // The two clocks have separate oscillators.
    const uint64_t elapsed = after.device_ns - before.device_ns;
    CHECK(elapsed > (after.cpu_before_ns - before.cpu_after_ns) * 95 / 100);
    CHECK(elapsed < (after.cpu_after_ns - before.cpu_before_ns) * 105 / 100);
}

DRIVER_TEST("the counters count work, and survive a reset", "[query]") {
    Context context;
    const Buffer buffer = context.allocate(2 * page);
    const uint64_t blocks = context.counter(VNPU_COUNTER_BLOCKS);
    const uint64_t copied = context.counter(VNPU_COUNTER_COPY_BYTES);
    REQUIRE(context.run(launch("generate", {buffer.address, 0}, {.blocks = 37})
                            .copy(buffer.address + page, buffer.address, 1000)) == 0);
    CHECK(context.counter(VNPU_COUNTER_BLOCKS) == blocks + 37);
    CHECK(context.counter(VNPU_COUNTER_COPY_BYTES) == copied + 1000);
    device.reset();
    CHECK(context.counter(VNPU_COUNTER_BLOCKS) == blocks + 37);
}

DRIVER_TEST("SET_PARAM refuses unknown parameters, values and padding", "[query]") {
    const Client client;
    using Set = drm_vnpu_set_param;
    CHECK(client.attempt(Set{.param = DRM_VNPU_PARAM_KEEP_AWAKE, .value = 1}) == 0);
    CHECK(client.attempt(Set{.param = DRM_VNPU_PARAM_KEEP_AWAKE, .value = 2}) == EINVAL);
    CHECK(client.attempt(Set{.param = DRM_VNPU_PARAM_KEEP_AWAKE, .pad = 1}) == EINVAL);
    CHECK(client.attempt(Set{.param = DRM_VNPU_PARAM_MEMORY_LIMIT + 1}) == EINVAL);
}

}  // namespace vnpu::ioctl_test
