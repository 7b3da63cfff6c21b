// SPDX-License-Identifier: MIT
// Turns the device's fault record into the user's terms: kernels, source lines and buffers.
#pragma once

#include <memory>
#include <span>
#include <string>

#include <vnpu/runtime/context.h>

#include "compiler/fatbin/line_table.h"
#include "runtime/error.h"
#include "runtime/kernel/module.h"
#include "runtime/memory/memory.h"

namespace vnpu::runtime {

class FaultReport {
public:
    FaultReport(const vnpu_fault& fault, std::span<const std::shared_ptr<Module>> modules,
                Memory& memory);

    vnpu_fault_info info() const;
    Error error() const;

private:
    std::string place() const;
    std::string particulars() const;
    std::string neighbourhood() const;
    std::string trap_message() const;
    void read_assertion();
    void find_source();

    const vnpu_fault& fault_;
    Memory& memory_;
    const Module* module_ = nullptr;
    const Kernel* kernel_ = nullptr;
    fatbin::SourceLine source_;  // without its folder
    std::string condition_;      // of a failed assertion
};

}  // namespace vnpu::runtime
