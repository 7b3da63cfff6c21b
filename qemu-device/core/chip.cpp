// SPDX-License-Identifier: MIT
#include "core/chip.h"

#include <vnpu/hw/injection.h>
#include <vnpu/hw/page_table.h>
#include <vnpu/hw/tensor.h>

namespace vnpu::core {
namespace {

constexpr uint64_t longest_timed_stall_ms = UINT32_MAX;

}  // namespace

Chip::Chip(const Surroundings& surroundings) : fabric_(surroundings) {
    fabric_.thermal.set_clock_percent(100);
}

void Chip::run(unsigned task, Slice& slice) {
    if (task == control_task) {
        control_.run(slice);
    } else if (task == copy_task) {
        copy_.run(slice);
    } else {
        compute_.run_tile(task - first_tile_task, slice);
    }
}

uint64_t Chip::read(uint64_t offset) {
    switch (offset) {
    case VNPU_REG_MAGIC:
        return VNPU_MAGIC;
    case VNPU_REG_VERSION:
        return VNPU_REGISTERS_VERSION;
    case VNPU_REG_GENERATION:
        return fabric_.generation;
    case VNPU_REG_TILES:
        return fabric_.tiles;
    case VNPU_REG_VRAM_SIZE:
        return fabric_.vram.size();
    case VNPU_REG_SCRATCHPAD_SIZE:
        return fabric_.scratchpad_size();
    case VNPU_REG_WORK_LIMIT:
        return datapath::work_limit();
    case VNPU_REG_SAVE_AREA_SIZE:
        return compute_.save_area_size();
    case VNPU_REG_TIME:
        return fabric_.host.now();
    case VNPU_REG_HELD_UP:
        return fabric_.pool.is_held_up() ? 1 : 0;
    case VNPU_REG_FORMATS:
        return vnpu_element_types_in(fabric_.generation);
    case VNPU_REG_TENSOR_OPS:
        return vnpu_tensor_ops_in(fabric_.generation);
    case VNPU_REG_BOOT_ADDRESS:
        return boot_.address;
    case VNPU_REG_BOOT_SIZE:
        return boot_.size;
    case VNPU_REG_BOOT_ARGUMENT:
        return boot_.argument;
    case VNPU_REG_CORE_STATE:
        return control_.state();
    case VNPU_REG_HALT_CAUSE:
        return control_.halt_record().cause;
    case VNPU_REG_HALT_PC:
        return control_.halt_record().pc;
    case VNPU_REG_HALT_ADDRESS:
        return control_.halt_record().address;
    case VNPU_REG_INVALIDATE_BUSY:
        return fabric_.mmu.invalidating() ? 1 : 0;
    case VNPU_REG_CLEAR_OFFSET:
        return clear_offset_;
    case VNPU_REG_TEMPERATURE:
        return fabric_.thermal.read(fabric_.host.now()).millidegrees;
    case VNPU_REG_POWER:
        return fabric_.thermal.read(fabric_.host.now()).microwatts;
    case VNPU_REG_CLOCK:
        return Thermal::nominal_clock_hz / 100 * fabric_.thermal.clock_percent();
    case VNPU_REG_NOMINAL_CLOCK:
        return Thermal::nominal_clock_hz;
    case VNPU_REG_INJECT_ARGUMENT:
        return inject_argument_;
    case VNPU_REG_MAILBOX_REPLIED:
        return fabric_.mailbox.replied ? 1 : 0;
    default:
        return read_array(offset);
    }
}

uint64_t Chip::read_array(uint64_t offset) {
    if (const auto word = register_index(offset, VNPU_REG_MAILBOX_REPLY(0), VNPU_MAILBOX_WORDS)) {
        return fabric_.mailbox.reply[*word];
    }
    if (const auto word = register_index(offset, VNPU_REG_MAILBOX_REQUEST(0), VNPU_MAILBOX_WORDS)) {
        return fabric_.mailbox.request[*word];
    }
    if (const auto counter = register_index(offset, VNPU_REG_COUNTER(0), VNPU_COUNTER_COUNT)) {
        return fabric_.counters.read(*counter);
    }
    if (const auto space = register_index(offset, VNPU_REG_SPACE_ROOT(0), VNPU_SPACE_COUNT)) {
        return fabric_.mmu.root(*space);
    }
    fabric_.host.guest_error("no readable register at this offset", offset);
    return 0;
}

void Chip::write(uint64_t offset, uint64_t value) {
    switch (offset) {
    case VNPU_REG_BOOT_ADDRESS:
        boot_.address = value;
        break;
    case VNPU_REG_BOOT_SIZE:
        boot_.size = value;
        break;
    case VNPU_REG_BOOT_ARGUMENT:
        boot_.argument = value;
        break;
    case VNPU_REG_BOOT_START:
        if (value == 1 && !control_.boot(boot_)) {
            fabric_.host.guest_error("cannot boot the control core in this state",
                                     control_.state());
        }
        break;
    case VNPU_REG_INVALIDATE:
        if (value < VNPU_SPACE_COUNT) {
            fabric_.mmu.invalidate(value);
        } else {
            fabric_.host.guest_error("no such address space to invalidate", value);
        }
        break;
    case VNPU_REG_CLEAR_OFFSET:
        clear_offset_ = value;
        break;
    case VNPU_REG_CLEAR_SIZE:
        if (check_clear_size(value) && value != 0) {
            fabric_.host.clear_vram(clear_offset_, value);
        }
        break;
    case VNPU_REG_DISCARD_SIZE:
        if (check_clear_size(value)) {
            discard_vram(value);
        }
        break;
    case VNPU_REG_INJECT_ARGUMENT:
        inject_argument_ = value;
        break;
    case VNPU_REG_INJECT_KIND:
        if (!inject(value, inject_argument_)) {
            fabric_.host.guest_error("unknown injection, or a bad argument for it", value);
        }
        break;
    case VNPU_REG_MAILBOX_SEND:
        fabric_.mailbox.replied = false;
        signal(VNPU_EVENT_MAILBOX);
        break;
    default:
        write_array(offset, value);
    }
}

void Chip::write_array(uint64_t offset, uint64_t value) {
    if (const auto queue =
            register_index(offset, VNPU_REG_DOORBELL(0), VNPU_QUEUE_COUNT, VNPU_DOORBELL_STRIDE)) {
        fabric_.doorbells.ring(*queue, static_cast<uint32_t>(value));
        signal(VNPU_EVENT_DOORBELL);
    } else if (const auto word =
                   register_index(offset, VNPU_REG_MAILBOX_REQUEST(0), VNPU_MAILBOX_WORDS)) {
        fabric_.mailbox.request[*word] = value;
    } else if (const auto space =
                   register_index(offset, VNPU_REG_SPACE_ROOT(0), VNPU_SPACE_COUNT)) {
        fabric_.mmu.set_root(*space, value);
    } else {
        fabric_.host.guest_error("no writable register at this offset", offset);
    }
}

bool Chip::inject(uint64_t kind, uint64_t argument) {
    fabric_.host.trace(VNPU_TRACE_INJECT, kind, argument);
    switch (kind) {
    case VNPU_INJECT_DROP_INTERRUPT:
        fabric_.interrupts.drops.arm(argument);
        return true;
    case VNPU_INJECT_DUPLICATE_INTERRUPT:
        fabric_.interrupts.duplicates.arm(argument);
        return true;
    case VNPU_INJECT_STALL_FIRMWARE:
        if (argument > longest_timed_stall_ms) {
            return false;
        }
        control_.stall_until(argument == 0 ? never : fabric_.host.now() + argument * 1'000'000);
        return true;
    case VNPU_INJECT_CRASH_FIRMWARE:
        control_.crash();
        return true;
    case VNPU_INJECT_CORRUPT_REPLY:
        return fabric_.mailbox.corrupt_next_reply(argument);
    case VNPU_INJECT_STRAY_WRITE:
        return control_.write_astray(argument);
    case VNPU_INJECT_FAIL_DMA:
        fabric_.mmu.dma_failures().arm(argument);
        return true;
    case VNPU_INJECT_OVERHEAT:
        if (argument > Thermal::max_extra_degrees) {
            return false;
        }
        fabric_.thermal.set_extra_degrees(argument);
        signal(VNPU_EVENT_THERMAL);
        return true;
    case VNPU_INJECT_AER_CORRECTABLE:
    case VNPU_INJECT_AER_NONFATAL:
    case VNPU_INJECT_AER_FATAL:
    case VNPU_INJECT_LINK_LOSS:
        fabric_.host.inject_bus_fault(kind);
        return true;
    default:
        return false;
    }
}

bool Chip::check_clear_size(uint64_t size) {
    const uint64_t vram_size = fabric_.vram.size();
    if (size > VNPU_CLEAR_MAX_SIZE || clear_offset_ > vram_size ||
        size > vram_size - clear_offset_) {
        fabric_.host.guest_error("cannot clear or discard this much VRAM there", size);
        return false;
    }
    return true;
}

void Chip::discard_vram(uint64_t size) {
    constexpr uint64_t page = VNPU_LARGE_PAGE_SIZE;
    const uint64_t start = (clear_offset_ + page - 1) / page * page;
    const uint64_t end = (clear_offset_ + size) / page * page;
    if (start < end) {
        fabric_.host.discard_vram(start, end - start);
    }
}

void Chip::signal(vnpu_event event) {
    fabric_.events.raise(event);
    fabric_.pool.wake(control_task);
}

}  // namespace vnpu::core
