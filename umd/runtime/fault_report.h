// SPDX-License-Identifier: MIT
// Turns the device's fault record into the user's terms: kernels and buffers.
#pragma once

#include <memory>
#include <span>
#include <string>

#include "runtime/error.h"
#include "runtime/memory.h"
#include "runtime/module.h"
#include "vnpu/runtime/context.h"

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
    std::string assertion() const;

    const vnpu_fault& fault_;
    Memory& memory_;
    const Module* module_ = nullptr;
    const Kernel* kernel_ = nullptr;
};

}  // namespace vnpu::runtime
