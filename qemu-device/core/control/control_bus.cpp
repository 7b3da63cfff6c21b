// SPDX-License-Identifier: MIT
#include "core/control/control_bus.h"

#include <cstring>

#include <vnpu/hw/page_table.h>

namespace vnpu::core {
namespace {

bool is_register(uint64_t address, unsigned size) {
    return address - VNPU_LOCAL_BASE < VNPU_LOCAL_SIZE && size == sizeof(uint64_t) &&
           address % size == 0;
}

}  // namespace

ControlBus::ControlBus(Fabric& fabric, ComputeEngine& compute, CopyEngine& copy)
    : fabric_(fabric),
      compute_(compute),
      engines_{&compute, &copy},
      firmware_space_(fabric.mmu),
      job_space_(fabric.mmu) {}

cpu::Window ControlBus::map(uint64_t address, Access access) {
    if (address - VNPU_SRAM_BASE < VNPU_SRAM_SIZE) {
        return {VNPU_SRAM_BASE, VNPU_SRAM_SIZE, fabric_.sram.data()};
    }
    failure_ = {VNPU_FAULT_UNMAPPED, access, address};
    if (const uint64_t offset = address - VNPU_SPACE0_WINDOW; offset >> VNPU_ADDRESS_BITS == 0) {
        if (const Range* range = firmware_space_.find(offset, 1, access)) {
            return {VNPU_SPACE0_WINDOW + range->first, range->size, range->data};
        }
        failure_.cause = firmware_space_.failure().cause;
    }
    return {};
}

bool ControlBus::load_register(uint64_t address, unsigned size, uint64_t& value) {
    if (!is_register(address, size)) {
        return false;
    }
    const uint64_t offset = address - VNPU_LOCAL_BASE;
    switch (offset) {
    case VNPU_LOCAL_EVENTS:
        value = fabric_.events.take();
        return true;
    case VNPU_LOCAL_NEXT_DOORBELL:
        value = fabric_.doorbells.take();
        return true;
    case VNPU_LOCAL_ENGINE_STATE(VNPU_ENGINE_COMPUTE):
        value = engines_[VNPU_ENGINE_COMPUTE]->state();
        return true;
    case VNPU_LOCAL_ENGINE_STATE(VNPU_ENGINE_COPY):
        value = engines_[VNPU_ENGINE_COPY]->state();
        return true;
    case VNPU_LOCAL_ENGINE_STALL(VNPU_ENGINE_COMPUTE):
        value = engines_[VNPU_ENGINE_COMPUTE]->take_stall();
        return true;
    case VNPU_LOCAL_ENGINE_STALL(VNPU_ENGINE_COPY):
        value = engines_[VNPU_ENGINE_COPY]->take_stall();
        return true;
    case VNPU_LOCAL_SCRATCHPAD_SIZE:
        value = fabric_.scratchpad_size();
        return true;
    case VNPU_LOCAL_TEMPERATURE:
        value = fabric_.thermal.read(fabric_.host.now()).millidegrees;
        return true;
    default:
        break;
    }
    if (const auto word = register_index(offset, VNPU_LOCAL_REQUEST(0), VNPU_MAILBOX_WORDS)) {
        value = fabric_.mailbox.request[*word];
        return true;
    }
    return false;
}

bool ControlBus::store_register(uint64_t address, unsigned size, uint64_t value) {
    if (!is_register(address, size)) {
        return false;
    }
    const uint64_t offset = address - VNPU_LOCAL_BASE;
    switch (offset) {
    case VNPU_LOCAL_FETCH:
        return transfer(value, Access::read);
    case VNPU_LOCAL_STORE:
        return transfer(value, Access::write);
    case VNPU_LOCAL_TIMER:
        timer = value;
        return true;
    case VNPU_LOCAL_INTERRUPT:
        if (value >= VNPU_INTERRUPT_COUNT) {
            return false;
        }
        fabric_.interrupts.raise(value);
        return true;
    case VNPU_LOCAL_READY:
        ready = true;
        return true;
    case VNPU_LOCAL_CLOCK_PERCENT:
        if (value < 1 || value > 100) {
            return false;
        }
        fabric_.thermal.set_clock_percent(value);
        return true;
    case VNPU_LOCAL_INVALIDATE_CODE:
        compute_.invalidate_code();
        return true;
    case VNPU_LOCAL_SEND_REPLY:
        fabric_.mailbox.complete_reply();
        fabric_.interrupts.raise(VNPU_INTERRUPT_MAILBOX);
        return true;
    default:
        break;
    }
    if (const auto word = register_index(offset, VNPU_LOCAL_REPLY(0), VNPU_MAILBOX_WORDS)) {
        fabric_.mailbox.reply[*word] = value;
        return true;
    }
    return store_engine_register(offset, value);
}

bool ControlBus::store_engine_register(uint64_t offset, uint64_t value) {
    for (uint64_t engine = 0; engine < engines_.size(); ++engine) {
        if (offset == VNPU_LOCAL_ENGINE_START(engine)) {
            return engines_[engine]->start(value, *slice_);
        }
        if (offset == VNPU_LOCAL_ENGINE_STOP(engine)) {
            return engines_[engine]->stop(value, *slice_);
        }
    }
    return false;
}

bool ControlBus::transfer(uint64_t descriptor_address, Access direction) {
    vnpu_transfer request{};
    std::byte* descriptor = fabric_.sram_range(descriptor_address, sizeof(request));
    if (descriptor == nullptr) {
        return false;
    }
    std::memcpy(&request, descriptor, sizeof(request));
    std::byte* bytes = fabric_.sram_range(request.sram, request.size);
    if (bytes == nullptr || request.size > VNPU_MAX_TRANSFER || request.space >= VNPU_SPACE_COUNT) {
        return false;
    }

    const Tlb::Open open(job_space_);
    job_space_.select(request.space);
    const bool moved = direction == Access::read
                           ? job_space_.read(request.address, bytes, request.size)
                           : job_space_.write(request.address, bytes, request.size);
    request.cause = VNPU_FAULT_NONE;
    if (!moved) {
        failure_ = job_space_.failure();
        if (failure_.interrupted()) {
            return false;
        }
        request.cause = failure_.cause;
        request.address = failure_.address;
        fabric_.host.trace(VNPU_TRACE_FAULT, request.cause, request.address);
    }
    std::memcpy(descriptor, &request, sizeof(request));
    return true;
}

bool ControlBus::read_csr(uint32_t number, uint64_t& value) {
    if (number != VNPU_CSR_TIME) {
        return false;
    }
    value = fabric_.host.now();
    return true;
}

}  // namespace vnpu::core
