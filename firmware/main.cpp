// SPDX-License-Identifier: MIT
// Start-up and the main loop. The firmware is one thread with no interrupts, so it has no locks.
#include "hardware.h"
#include "log.h"
#include "mailbox.h"
#include "scheduler.h"
#include "throttle.h"

namespace vnpu::firmware {
namespace {

constexpr uint64_t default_time_slice_us = 2000;

// SRAM is zero after a reset, and zero is their initial state.
Scheduler scheduler;
Mailbox mailbox;
Throttle throttle;

void boot(const vnpu_fw_boot_arguments& arguments) {
    open_log(arguments);
    // Only if every driver sets the size can the structure grow.
    if (arguments.size < sizeof(arguments) || arguments.size > VNPU_PAGE_SIZE) {
        log("cannot boot: the size of the boot arguments is ", arguments.size);
        __builtin_trap();
    }
    const uint64_t time_slice_us =
        arguments.time_slice_us != 0 ? arguments.time_slice_us : default_time_slice_us;
    scheduler.init(time_slice_us * 1000);
    log("vnpu firmware " VNPU_FIRMWARE_VERSION " is ready; time slice ", time_slice_us, " us");
    write_register(VNPU_LOCAL_READY, 1);
}

[[noreturn]] void serve() {
    uint64_t timer = never;
    for (;;) {
        const uint64_t events = read_register(VNPU_LOCAL_EVENTS);
        const uint64_t now = read_time();
        if ((events & VNPU_EVENT_COMPUTE) != 0) {
            scheduler.collect(VNPU_ENGINE_COMPUTE, now);
        }
        if ((events & VNPU_EVENT_COPY) != 0) {
            scheduler.collect(VNPU_ENGINE_COPY, now);
        }
        // Before the mailbox, so that a queue's last doorbell cannot reach its successor.
        if ((events & VNPU_EVENT_DOORBELL) != 0) {
            scheduler.take_doorbells();
        }
        if ((events & VNPU_EVENT_MAILBOX) != 0) {
            mailbox.note_request();
        }
        // Before the engines get work, so that a queue that is leaving does not start again.
        mailbox.serve(scheduler, now);

        const uint64_t deadline =
            min(scheduler.run(now), throttle.update(now, (events & VNPU_EVENT_THERMAL) != 0));
        // An early timer only costs a pass, which is less than moving it for every command.
        if (deadline < timer || (events & VNPU_EVENT_TIMER) != 0 || deadline == never) {
            timer = deadline;
            write_register(VNPU_LOCAL_TIMER, timer);
        }
        if (!scheduler.has_ready_queues()) {
            wait_for_event();
        }
    }
}

}  // namespace

extern "C" [[noreturn, gnu::used]] void firmware_main(uint64_t boot_argument) {
    boot(*shared<vnpu_fw_boot_arguments>(boot_argument));
    serve();
}

// The stack is at the end of SRAM. The two symbols are for the linker script.
extern "C" [[gnu::naked, gnu::section(".text.reset")]] void firmware_reset() {
    asm(".globl sram_base, sram_size\n"
        ".set sram_base, %0\n"
        ".set sram_size, %1\n"
        "li sp, %0 + %1\n"
        "tail firmware_main" ::"i"(VNPU_SRAM_BASE),
        "i"(VNPU_SRAM_SIZE));
}

}  // namespace vnpu::firmware
