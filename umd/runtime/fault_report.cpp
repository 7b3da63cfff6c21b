// SPDX-License-Identifier: MIT
#include "runtime/fault_report.h"

#include "runtime/text.h"
#include "vnpu/hw/isa.h"
#include "vnpu/kernel/abi.h"

namespace vnpu::runtime {
namespace {

// A buffer farther from the address than this is unlikely to be the one that was meant.
constexpr uint64_t max_distance = 1 << 20;

vnpu_fault_kind kind_of(uint32_t cause) {
    switch (cause) {
    case VNPU_FAULT_UNMAPPED:
    case VNPU_FAULT_PERMISSION:
    case VNPU_FAULT_BAD_PAGE_TABLE:
    case VNPU_FAULT_DMA:
    case VNPU_FAULT_MISALIGNED:
    case VNPU_FAULT_STACK_OVERFLOW:
    case VNPU_FAULT_BAD_INDEX:
        return VNPU_FAULT_KIND_PAGE_FAULT;
    case VNPU_FAULT_BREAKPOINT:
    case VNPU_FAULT_TRAP:
        return VNPU_FAULT_KIND_TRAP;
    case VNPU_FAULT_BARRIER:
        return VNPU_FAULT_KIND_BARRIER;
    case VNPU_FAULT_BAD_COMMAND:
        return VNPU_FAULT_KIND_BAD_COMMAND;
    case VNPU_FAULT_TIME_LIMIT:
    case VNPU_FAULT_KILLED:
        return VNPU_FAULT_KIND_TIME_LIMIT;
    case VNPU_FAULT_RESET:
    case VNPU_FAULT_DEVICE_LOST:
    case VNPU_FAULT_BAD_STATE:
    case VNPU_FAULT_INJECTED:
        return VNPU_FAULT_KIND_DEVICE_LOST;
    default:
        return VNPU_FAULT_KIND_ILLEGAL_INSTRUCTION;
    }
}

const char* access_text(uint32_t access) {
    switch (access) {
    case VNPU_ACCESS_READ:
        return "read of";
    case VNPU_ACCESS_WRITE:
        return "write to";
    case VNPU_ACCESS_EXECUTE:
        return "jump to";
    default:
        return "access to";
    }
}

}  // namespace

FaultReport::FaultReport(const vnpu_fault& fault, std::span<const std::shared_ptr<Module>> modules,
                         Memory& memory)
    : fault_(fault), memory_(memory) {
    for (const std::shared_ptr<Module>& module : modules) {
        for (const Kernel& kernel : module->kernels()) {
            if (kernel.entry == fault.entry) {
                module_ = module.get();
                kernel_ = &kernel;
            }
        }
    }
}

vnpu_fault_info FaultReport::info() const {
    vnpu_fault_info info{
        .kind = kind_of(fault_.cause),
        .address = fault_.address,
        .program_counter = fault_.pc,
        .access = fault_.access <= VNPU_ACCESS_EXECUTE
                      ? static_cast<vnpu_memory_access>(fault_.access)
                      : VNPU_MEMORY_ACCESS_NONE,
        .block = {fault_.block[0], fault_.block[1], fault_.block[2]},
        .thread = {fault_.thread[0], fault_.thread[1], fault_.thread[2]},
    };
    if (kernel_)
        store_text(info.kernel, kernel_->info->name);
    return info;
}

Error FaultReport::error() const {
    const char* cause = vnpu_fault_cause_text(fault_.cause);
    const vnpu_fault_kind kind = kind_of(fault_.cause);
    if (kind == VNPU_FAULT_KIND_DEVICE_LOST)
        return {VNPU_ERROR_DEVICE_LOST, fmt::format("{}; the context has ended", cause)};
    if (const std::string text = assertion(); !text.empty())
        return {VNPU_ERROR_FAULT, fmt::format("assertion failed{}: {}", place(), text)};
    return {kind == VNPU_FAULT_KIND_TIME_LIMIT ? VNPU_ERROR_TIME_LIMIT : VNPU_ERROR_FAULT,
            cause + place() + particulars()};
}

std::string FaultReport::assertion() const {
    if (!module_ || fault_.cause != VNPU_FAULT_TRAP || fault_.detail != VNPU_TRAP_ASSERT)
        return {};
    return std::string(module_->image().string_at(fault_.address - module_->base()));
}

std::string FaultReport::place() const {
    if (fault_.unit == VNPU_UNIT_COPY)
        return " in a copy or fill";
    if (fault_.unit != VNPU_UNIT_TILE)
        return kernel_ ? fmt::format(" in kernel \"{}\"", kernel_->info->name) : "";
    const std::string kernel = kernel_
                                   ? fmt::format("kernel \"{}\" (offset {:#x})",
                                                 kernel_->info->name, fault_.pc - module_->base())
                                   : fmt::format("a kernel (pc {:#x})", fault_.pc);
    return fmt::format(" in {}, block ({},{},{}), thread ({},{},{})", kernel, fault_.block[0],
                       fault_.block[1], fault_.block[2], fault_.thread[0], fault_.thread[1],
                       fault_.thread[2]);
}

std::string FaultReport::particulars() const {
    switch (fault_.cause) {
    case VNPU_FAULT_UNMAPPED:
    case VNPU_FAULT_PERMISSION:
    case VNPU_FAULT_MISALIGNED:
    case VNPU_FAULT_DMA:
        return fmt::format(": {} {:#x}{}", access_text(fault_.access), fault_.address,
                           neighbourhood());
    case VNPU_FAULT_STACK_OVERFLOW:
        return ": raise the launch's stack_size";
    case VNPU_FAULT_ILLEGAL_INSTRUCTION:
        return fmt::format(": {:#010x}", fault_.detail);
    case VNPU_FAULT_TRAP:
    case VNPU_FAULT_BAD_COMMAND:
        return fmt::format(": code {}", fault_.detail);
    case VNPU_FAULT_BAD_DESCRIPTOR:
    case VNPU_FAULT_UNSUPPORTED:
        return fmt::format(": the field at offset {}", fault_.detail);
    case VNPU_FAULT_TOO_MUCH_WORK:
        return fmt::format(": {} operations", fault_.detail);
    case VNPU_FAULT_BAD_INDEX:
        return fmt::format(": {}", static_cast<int64_t>(fault_.detail));
    case VNPU_FAULT_TIME_LIMIT:
        return fmt::format(": ran for {} ms", fault_.detail / 1'000'000);
    default:
        return {};
    }
}

std::string FaultReport::neighbourhood() const {
    const uint64_t address = fault_.address;
    if (address - VNPU_TILE_SHARED_BASE < max_distance * 16)
        return fmt::format(", offset {} in shared memory", address - VNPU_TILE_SHARED_BASE);

    const std::optional<Region> region = memory_.nearest(address);
    if (!region || address + max_distance < region->base ||
        address >= region->base + region->size + max_distance)
        return address < VNPU_PAGE_SIZE ? ", by a null pointer" : ", which is near no buffer";

    const std::string name = region->label.empty()
                                 ? fmt::format("the buffer at {:#x}", region->base)
                                 : fmt::format("buffer \"{}\"", region->label);
    const uint64_t end = region->base + region->size;
    if (address < region->base)
        return fmt::format(", {} bytes before {} ({} bytes)", region->base - address, name,
                           region->size);
    if (address >= end)
        return fmt::format(", {} bytes past {} ({} bytes)", address - end, name, region->size);
    return fmt::format(", {} bytes into {} ({} bytes)", address - region->base, name, region->size);
}

}  // namespace vnpu::runtime
