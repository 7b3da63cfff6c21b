// SPDX-License-Identifier: MIT
// The stub's protocol. tests/system drives it with GDB itself.
#include <random>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <vnpu/hw/isa.h>

#include "core/debug/gdb_packets.h"
#include "qemu-device/core/rig.h"

using namespace vnpu;
using namespace vnpu::test;
using namespace vnpu::core::gdb;
using Catch::Matchers::ContainsSubstring;
using Catch::Matchers::StartsWith;

namespace {

class Session {
    std::mutex mutex_;
    Deframer deframer_;
    std::deque<std::string> replies_;

public:
    explicit Session(bool defer_dma = false)
        : rig({.defer_dma = defer_dma,
               .send_to_debugger = [this](std::string_view bytes) { collect(bytes); }}) {}
    ~Session() { attach(false); }

    void attach(bool attached = true) {
        rig.board.as_owner(
            [&](vnpu_device* device) { vnpu_device_set_debugger(device, attached); });
    }

    void send(std::string_view bytes) {
        rig.board.as_owner([&](vnpu_device* device) {
            vnpu_device_receive_from_debugger(device, bytes.data(), bytes.size());
        });
    }

    std::string next_reply() {
        std::string reply;
        REQUIRE(eventually([&] {
            const std::lock_guard lock(mutex_);
            if (replies_.empty()) {
                return false;
            }
            reply = replies_.front();
            replies_.pop_front();
            return true;
        }));
        return reply;
    }

    std::string ask(const std::string& packet) {
        send(frame(packet));
        return next_reply();
    }

    uint64_t pc() {
        uint64_t value = 0;
        std::memcpy(&value, from_hex(ask("g").substr(size_t{32} * 16, 16))->data(), sizeof(value));
        return value;
    }

    Rig rig;
    Context context{rig};

private:
    void collect(std::string_view bytes) {
        const std::lock_guard lock(mutex_);
        for (const char byte : bytes) {
            if (deframer_.push(byte) == Deframer::Event::packet) {
                replies_.emplace_back(deframer_.payload());
            }
        }
    }
};

std::string thread_of(const std::string& stop_reply) {
    Scanner scanner(stop_reply);
    scanner.until(':');
    return std::string(scanner.until(';'));
}

}  // namespace

TEST_CASE("every thread of every block stops at a breakpoint once") {
    Session gdb;
    const Buffer counter = gdb.context.allocate(8);
    const uint64_t entry = gdb.context.kernel("add_one");
    const std::string breakpoint = "0," + hex(entry) + ",4";
    gdb.attach();
    const uint64_t job = gdb.context.submit(
        Commands().dispatch(entry, {counter.address}, {.grid = {3, 1, 1}, .block = {4, 1, 1}}));

    for (int hit = 0; hit < 12; ++hit) {
        REQUIRE(gdb.ask("Z" + breakpoint) == "OK");
        const std::string stop = gdb.ask("vCont;c");
        REQUIRE_THAT(stop, ContainsSubstring("swbreak"));
        REQUIRE(gdb.pc() == entry);
        REQUIRE(gdb.ask("z" + breakpoint) == "OK");
        REQUIRE(thread_of(gdb.ask("vCont;s:" + thread_of(stop))) == thread_of(stop));
        REQUIRE(gdb.pc() == entry + 4);
    }
    gdb.ask("Z" + breakpoint);
    gdb.send(frame("vCont;c"));
    CHECK(gdb.context.finish(job).cause == VNPU_FAULT_NONE);
    CHECK(counter.word() == 12);
}

TEST_CASE("a thread that is stepped alone gets past a barrier") {
    Session gdb;
    const uint64_t entry = gdb.context.kernel("skip_barrier");
    gdb.attach();
    const uint64_t job = gdb.context.submit(Commands().dispatch(entry, {99}, {.block = {4, 1, 1}}));
    gdb.ask("Z0," + hex(entry) + ",4");
    const std::string thread = thread_of(gdb.ask("vCont;c"));
    for (int step = 0; step < 100 && gdb.pc() != 0; ++step) {
        REQUIRE(thread_of(gdb.ask("vCont;s:" + thread)) == thread);
    }
    CHECK(gdb.pc() == 0);
    CHECK(gdb.ask("D") == "OK");
    CHECK(gdb.context.finish(job).cause == VNPU_FAULT_NONE);
}

TEST_CASE("a debugger sees a fault, and the memory around it, before the job fails") {
    Session gdb(GENERATE(false, true));
    const std::string untouched = hex(gdb.context.allocate_scattered(8192) + 4094);
    gdb.attach();
    const uint64_t job = gdb.context.submit(
        Commands().dispatch(gdb.context.kernel("store"), {unmapped_address, 0x1234}));
    REQUIRE_THAT(gdb.ask("vCont;c"), StartsWith("T0b"));
    const uint64_t pc = gdb.pc();
    CHECK_THAT(gdb.ask("qXfer:threads:read::0,1000"), ContainsSubstring("block (0,0,0)"));
    CHECK(gdb.ask("m" + hex(VNPU_TILE_ARGUMENTS_BASE + 8) + ",2") == "3412");
    CHECK(gdb.ask("m" + hex(unmapped_address) + ",2") == "E01");
    CHECK(gdb.ask("M" + untouched + ",4:c0ffee01") == "OK");
    CHECK(gdb.ask("m" + untouched + ",5") == "c0ffee0100");
    CHECK(gdb.context.queue.completed() < job);

    gdb.send(frame("vCont;C0b:2;c"));
    CHECK(gdb.context.finish(job).pc == pc);
}

TEST_CASE("an interrupt stops an endless kernel, and hanging up lets it go on") {
    Session gdb;
    GatedJob job(gdb.context);
    gdb.attach();
    gdb.send(frame("vCont;c") + "\x03");
    CHECK_THAT(gdb.next_reply(), StartsWith("T02"));
    CHECK(gdb.pc() - gdb.context.kernel("wait_at_gate") < 512);
    gdb.attach(false);
    job.release_and_check();
}

TEST_CASE("malformed packets leave the stub and the device working") {
    Session gdb;
    gdb.attach();
    const std::array<std::string, 12> words{"m",
                                            "Hg",
                                            "T",
                                            "Z0,",
                                            "vCont;s:",
                                            "vFile:pread:",
                                            "vFile:open:",
                                            "vFile:fstat:",
                                            "qXfer:threads:read::",
                                            "ffffffffffffffff",
                                            "10000000",
                                            "-1"};
    std::mt19937 random(4);
    for (int packet = 0; packet < 3000; ++packet) {
        std::string payload = words[random() % words.size()];
        for (unsigned part = random() % 4; part != 0; --part) {
            payload += words[random() % words.size()] + ",:;=}"[random() % 5];
        }
        gdb.send(frame(payload) + "\x03");
    }
    gdb.send("$" + std::string(2 * largest_packet, 'm') + "#00" + frame("qAttached"));
    while (gdb.next_reply() != "1") {
    }
    gdb.attach(false);
    check_device_works(gdb.rig);
}
