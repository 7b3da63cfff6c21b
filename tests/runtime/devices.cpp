// SPDX-License-Identifier: MIT
// Devices, contexts, handles and the rules that every call follows.
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <thread>

#include "support.h"

namespace vnpu::test {

TEST_CASE("a device's properties and extensions agree with its generation") {
    const Device device = Device::at(0);
    const vnpu_device_properties properties = device.properties();
    REQUIRE((properties.generation == 1 || properties.generation == 2));
    CHECK(properties.scratchpad_size == properties.generation << 20);
    CHECK(properties.memory_size == 256 << 20);
    CHECK(properties.tile_count > 0);
    CHECK(properties.work_limit > 0);
    CHECK(device.has_extension(VNPU_EXTENSION_BF16) == (properties.generation == 2));
    CHECK_FALSE(device.has_extension("bf"));
    for (const char* name : device.extensions()) {
        CHECK(device.has_extension(name));
    }
    CHECK(outcome([] { Device::at(2); }) == fails(VNPU_ERROR_NO_DEVICE, "no device 2"));
}

TEST_CASE("VNPU_VISIBLE_DEVICES selects and orders devices") {
    const std::string first = Device::at(0).properties().pci_address;
    const std::string second = Device::at(1).properties().pci_address;
    const auto query = [](const std::string& list) {
        return run_command("VNPU_VISIBLE_DEVICES='" + list + "' vnpu-device-query");
    };
    const std::string swapped = query("1, " + first).output;
    CHECK(swapped.find(second) < swapped.find(first));
    CHECK(contains(swapped, first));
    const std::string one = query(second).output;
    CHECK((contains(one, second) && !contains(one, first)));
    CHECK(contains(query("").output, "VNPU_VISIBLE_DEVICES is empty"));
    CHECK(contains(query("0,7").output, "names \"7\", but the devices are 0 (" + first));
}

TEST_CASE("an unknown back end is refused rather than replaced") {
    const Finished query = run_command("VNPU_BACKEND=cuda vnpu-device-query");
    CHECK(query.status == 1);
    CHECK(contains(query.output, "must be drm or sim"));
}

TEST_CASE("a structure from an older or a newer header works") {
    struct Newer {
        vnpu_device_properties known;
        uint64_t added = ~0ull;
    } newer{{sizeof newer}};
    REQUIRE(vnpu_device_get_properties(Device::at(0), &newer.known) == VNPU_SUCCESS);
    CHECK(newer.known.struct_size == sizeof newer);
    CHECK(newer.added == 0);

    vnpu_device_properties older{.struct_size = 8, .tile_count = 999};
    REQUIRE(vnpu_device_get_properties(Device::at(0), &older) == VNPU_SUCCESS);
    CHECK(older.generation == newer.known.generation);
    CHECK(older.tile_count == 999);

    for (const uint32_t impossible : {0, 12}) {
        older.struct_size = impossible;
        CHECK(outcome(vnpu_device_get_properties(Device::at(0), &older)) == invalid("struct_size"));
    }

    struct {
        vnpu_context_desc known;
        uint64_t added;
    } desc{{sizeof desc}, 1};
    vnpu_context context = nullptr;
    CHECK(vnpu_context_create(Device::at(0), &desc.known, &context) == VNPU_ERROR_UNSUPPORTED);
    CHECK(context == nullptr);
    desc.added = 0;
    REQUIRE(vnpu_context_create(Device::at(0), &desc.known, &context) == VNPU_SUCCESS);
    CHECK(vnpu_context_destroy(context) == VNPU_SUCCESS);
}

TEST_CASE("a null, made-up, stale or wrong kind of handle gets a status") {
    const Rig rig;
    vnpu_stream stale = Stream(rig.context).get();
    const Stream reuses_the_slot(rig.context);
    const Event event(rig.context);
    int not_a_handle = 0;
    for (vnpu_stream bad : {vnpu_stream{}, stale, reinterpret_cast<vnpu_stream>(event.get()),
                            reinterpret_cast<vnpu_stream>(&not_a_handle)}) {
        void* pointer = nullptr;
        CHECK(vnpu_stream_synchronize(bad) == VNPU_ERROR_INVALID_HANDLE);
        CHECK(vnpu_stream_destroy(bad) == VNPU_ERROR_INVALID_HANDLE);
        CHECK(vnpu_event_record(event, bad) == VNPU_ERROR_INVALID_HANDLE);
        CHECK(vnpu_memory_alloc_async(bad, 1, &pointer) == VNPU_ERROR_INVALID_HANDLE);
    }
    CHECK(event.done());
    CHECK(outcome(vnpu_stream_create(rig.context, nullptr, nullptr)) ==
          invalid("`stream` is null"));
}

TEST_CASE("a handle of another context gets a status") {
    const Rig rig, other;
    const auto foreign = fails(VNPU_ERROR_INVALID_HANDLE, "context");
    CHECK(outcome([&] { other.run(rig.stream, "empty"); }) == foreign);
    CHECK(outcome([&] { Event(other.context).record(rig.stream); }) == foreign);
    CHECK(outcome([&] { rig.stream.submit(CommandList(other.context)); }) == foreign);
    CHECK(rig.works());
}

TEST_CASE("destroying a context finishes its work and frees all that it owns") {
    const Device device = Device::at(0);
    const uint64_t available = device.available_memory();
    Rig rig;
    const Buffer<uint32_t> memory = rig.words(4 << 20, VNPU_MEMORY_DEVICE);
    const Event event(rig.context, VNPU_EVENT_TIMING);
    const CommandList list(rig.context);
    const Stream recorder = list.begin();
    vnpu_kernel kernel = rig.module.kernel("spin");
    recorder.alloc(1 << 20);
    recorder.launch(kernel, once, millisecond);
    rig.stream.free(rig.stream.alloc(8 << 20));
    rig.stream.launch(kernel, once, 5 * millisecond);
    event.record(rig.stream);
    bool finished = false;
    rig.stream.add_callback([&](vnpu_status status) { finished = status == VNPU_SUCCESS; });
    REQUIRE(device.available_memory() < available - (24 << 20));

    rig.context.reset();
    CHECK(finished);
    size_t size = 0;
    CHECK(vnpu_stream_query(rig.stream) == VNPU_ERROR_INVALID_HANDLE);
    CHECK(vnpu_stream_query(recorder) == VNPU_ERROR_INVALID_HANDLE);
    CHECK(vnpu_event_query(event) == VNPU_ERROR_INVALID_HANDLE);
    CHECK(vnpu_kernel_get_argument_size(kernel, 0, &size) == VNPU_ERROR_INVALID_HANDLE);
    // The driver may release the last job's references a moment later.
    for (int i = 0; i < 500 && device.available_memory() < available; ++i) {
        usleep(10'000);
    }
    CHECK(device.available_memory() >= available);
}

TEST_CASE("the default context is shared, and replaced once it has failed") {
    const Context first = Context::get_default();
    CHECK(Context::get_default().get() == first.get());
    const Stream stream = Stream::get_default(first);
    CHECK(outcome(vnpu_stream_destroy(stream)) == invalid("default stream"));

    const CommandList list(first);
    {
        const Buffer<uint32_t> freed(first, 1);
        list.begin().fill(freed.data(), 1, 1);
        list.end();
    }
    stream.submit(list);
    REQUIRE(vnpu_stream_synchronize(stream) == VNPU_ERROR_FAULT);
    const Context second = Context::get_default();
    CHECK(second.get() != first.get());
    CHECK(Buffer<uint32_t>(second, 1).download() == Words{0});
    CHECK(vnpu_context_destroy(first) == VNPU_SUCCESS);
    CHECK(vnpu_context_destroy(second) == VNPU_SUCCESS);
}

TEST_CASE("a device pool picks the idle device") {
    const DevicePool pool = DevicePool::of_all_devices();
    REQUIRE(pool.size() == 2);
    CHECK(pool.stream(1).context().device() == Device::at(1));
    CHECK(pool.pick() != pool.pick());
    {
        const Gate gate(pool.stream(0));
        CHECK(pool.pick() == 1);
        CHECK(pool.pick() == 1);
    }
    pool.synchronize();
    CHECK(pool.stream(0).done());
    CHECK(outcome([&] { pool.stream(2); }) == invalid("the pool has 2"));
}

TEST_CASE("the last error belongs to its thread") {
    vnpu_set_last_error(VNPU_ERROR_IO, "mine");
    std::thread([] { vnpu_stream_query(nullptr); }).join();
    CHECK(std::string(vnpu_get_last_error()) == "mine");
    CHECK(std::string(vnpu_status_name(VNPU_ERROR_IO)) == "VNPU_ERROR_IO");
    CHECK(vnpu_get_version() == VNPU_API_VERSION);
}

TEST_CASE("after a fork the child fails at once and the parent is unaffected") {
    const Rig rig;
    Words registered(2048);
    check(vnpu_memory_register(rig.context, registered.data(), registered.size() * 4, 0));
    rig.run(rig.stream, "spin", 20 * millisecond);
    rig.run(rig.stream, "store", registered.data(), 1u);

    const pid_t child = fork();
    REQUIRE(child >= 0);
    if (child == 0) {
        uint32_t count = 0;
        const Outcome refused = fails(VNPU_ERROR_INVALID_STATE, "forked");
        const bool all_refused = outcome(vnpu_stream_synchronize(rig.stream)) == refused &&
                                 outcome(vnpu_context_destroy(rig.context)) == refused &&
                                 outcome(vnpu_device_get_count(&count)) == refused;
        _exit(all_refused ? 0 : 1);
    }
    registered[1500] = 5;  // would part the CPU's page from the device's, were it copied on write
    rig.run(rig.stream, "increment", &registered[1500]);
    int status = -1;
    CHECK(waitpid(child, &status, 0) == child);
    CHECK(status == 0);
    check(vnpu_memory_unregister(rig.context, registered.data()));
    CHECK(registered[0] == 1);
    CHECK(registered[1500] == 6);
    CHECK(rig.works());
}

TEST_CASE("destroying a context while threads use it gives them statuses") {
    for (unsigned round = 0; round < 5; ++round) {
        Rig rig;
        vnpu_context context = rig.context;
        vnpu_kernel kernel = rig.module.kernel("empty");
        std::vector<Outcome> ends(3);
        std::vector<std::thread> threads;
        threads.reserve(ends.size());
        for (Outcome& end : ends) {
            threads.emplace_back([&] {
                end = outcome([&] {
                    for (;;) {
                        const Stream own(context);
                        const Event event(context, VNPU_EVENT_TIMING);
                        own.launch(kernel, once);
                        own.free(own.alloc(100));
                        event.record(own);
                        rig.stream.wait(event);
                        rig.stream.add_callback([](vnpu_status) {});
                        rig.stream.synchronize();
                    }
                });
            });
        }
        usleep(2000 + round * 7000);
        CHECK(vnpu_context_destroy(context) == VNPU_SUCCESS);
        for (std::thread& thread : threads) {
            thread.join();
        }
        for (const Outcome& end : ends) {
            CHECK(end == VNPU_ERROR_INVALID_HANDLE);
        }
    }
}

}  // namespace vnpu::test
