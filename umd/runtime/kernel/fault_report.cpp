// SPDX-License-Identifier: MIT
#include "runtime/kernel/fault_report.h"

#include <algorithm>
#include <charconv>

#include <vnpu/hw/isa.h>
#include <vnpu/kernel/abi.h>

#include "runtime/text.h"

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
    case VNPU_FAULT_DIVISION_BY_ZERO:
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

bool is_users(const fatbin::SourceLine& source) {
    const std::string folder = '/' + source.path.substr(0, source.path.rfind('/') + 1);
    return !folder.ends_with("/vnpu/kernel/") && !folder.ends_with("/vnpu/hw/");
}

std::string relative_to(uint64_t address, const std::string& name, uint64_t base, uint64_t size) {
    if (address < base) {
        return fmt::format(", {} bytes before {} ({} bytes)", base - address, name, size);
    }
    if (address - base >= size) {
        return fmt::format(", {} bytes past {} ({} bytes)", address - base - size, name, size);
    }
    return fmt::format(", {} bytes into {} ({} bytes)", address - base, name, size);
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
    if (module_ && fault.unit == VNPU_UNIT_TILE) {
        read_assertion();
        if (condition_.empty()) {
            find_source();
        }
    }
}

std::string FaultReport::trap_message() const {
    if (!module_ || fault_.cause != VNPU_FAULT_TRAP || fault_.detail < VNPU_TRAP_ASSERT) {
        return {};
    }
    return std::string(module_->image().string_at(fault_.address - module_->base()));
}

// Its own text is surer than the line table, as the optimiser may give assertions one trap.
void FaultReport::read_assertion() {
    const std::string message = fault_.detail == VNPU_TRAP_ASSERT ? trap_message() : "";
    const size_t end = message.find(": ");
    const size_t colon = std::string_view(message).substr(0, end).rfind(':');
    if (end == std::string::npos || colon == std::string::npos) {
        return;
    }
    source_.path = message.substr(0, colon);
    std::from_chars(&message[colon + 1], &message[end], source_.line);
    condition_ = message.substr(end + 2);
}

// A fault in our headers, such as in memcpy or atomic_add, is put down to the line that called it.
void FaultReport::find_source() {
    std::vector<fatbin::SourceLine> lines;
    for (const uint64_t address : {fault_.pc, fault_.return_address - sizeof(uint32_t)}) {
        if (std::ranges::none_of(lines, is_users)) {
            std::ranges::move(fatbin::source_lines(module_->elf(), address - module_->base()),
                              std::back_inserter(lines));
        }
    }
    if (lines.empty()) {
        return;
    }
    const auto users = std::ranges::find_if(lines, is_users);
    source_ = users != lines.end() ? *users : lines.front();
    source_.path.erase(0, source_.path.rfind('/') + 1);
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
        .line = source_.line,
    };
    store_text(info.file, source_.path);
    if (kernel_) {
        store_text(info.kernel, kernel_->info->name);
    }
    return info;
}

Error FaultReport::error() const {
    const char* cause = vnpu_fault_cause_text(fault_.cause);
    const vnpu_fault_kind kind = kind_of(fault_.cause);
    if (kind == VNPU_FAULT_KIND_DEVICE_LOST) {
        return {VNPU_ERROR_DEVICE_LOST, fmt::format("{}; the context has ended", cause)};
    }
    if (!condition_.empty()) {
        return {VNPU_ERROR_FAULT, fmt::format("assertion failed{}: {}", place(), condition_)};
    }
    return {kind == VNPU_FAULT_KIND_TIME_LIMIT ? VNPU_ERROR_TIME_LIMIT : VNPU_ERROR_FAULT,
            cause + place() + particulars()};
}

std::string FaultReport::place() const {
    if (fault_.unit == VNPU_UNIT_COPY) {
        return " in a copy or fill";
    }
    // No thread has a place while a dispatch is between blocks.
    if (fault_.unit != VNPU_UNIT_TILE || (fault_.pc == 0 && fault_.access != VNPU_ACCESS_EXECUTE)) {
        return kernel_ ? fmt::format(" in kernel \"{}\"", kernel_->info->name) : "";
    }
    std::string kernel = fmt::format("a kernel (pc {:#x})", fault_.pc);
    if (kernel_) {
        kernel =
            fmt::format("kernel \"{}\" ({})", kernel_->info->name,
                        source_.line ? fmt::format("{}:{}", source_.path, source_.line)
                                     : fmt::format("offset {:#x}", fault_.pc - module_->base()));
    }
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
    case VNPU_FAULT_BARRIER:
        return fmt::format(": thread ({},{},{}) has exited", fault_.detail & 0xffff,
                           fault_.detail >> 16 & 0xffff, fault_.detail >> 32);
    case VNPU_FAULT_TRAP:
        if (const std::string message = trap_message(); !message.empty()) {
            return ": " + message;
        }
        [[fallthrough]];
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
        return fmt::format(": ran for {} ms{}", fault_.detail / 1'000'000,
                           fault_.hung ? " without ending a block or reaching new memory; if it "
                                         "needs longer, give its context a time limit"
                                       : "");
    default:
        return {};
    }
}

std::string FaultReport::neighbourhood() const {
    const uint64_t address = fault_.address;
    if (address - VNPU_TILE_SHARED_BASE < max_distance * 16) {
        return fmt::format(", offset {} in shared memory", address - VNPU_TILE_SHARED_BASE);
    }

    if (module_) {
        for (const fatbin::Global& global : module_->image().globals()) {
            const uint64_t base = module_->base() + global.offset;
            if (address - base < global.size) {
                return relative_to(address, fmt::format("variable \"{}\"", global.name), base,
                                   global.size);
            }
        }
    }

    const std::optional<Region> region = memory_.nearest(address);
    if (!region || address + max_distance < region->base ||
        address >= region->base + region->size + max_distance) {
        return address < VNPU_PAGE_SIZE ? ", by a null pointer" : ", which is near no buffer";
    }

    const std::string name = region->label.empty()
                                 ? fmt::format("the buffer at {:#x}", region->base)
                                 : fmt::format("buffer \"{}\"", region->label);
    return relative_to(address, name, region->base, region->size);
}

}  // namespace vnpu::runtime
