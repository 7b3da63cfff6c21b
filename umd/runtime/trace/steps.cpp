// SPDX-License-Identifier: MIT
#include "runtime/trace/steps.h"

#include <algorithm>
#include <cstring>

#include <vnpu/hw/commands.h>

#include "runtime/kernel/module.h"

namespace vnpu::runtime::trace {

void Steps::add(std::span<const std::byte> command, const Kernel* kernel, const Label& label) {
    if (command.empty() || steps_.size() == limit) {
        return;
    }
    vnpu_command_header header;
    std::memcpy(&header, command.data(), sizeof header);
    if (kernel) {
        steps_.push_back({kernel->info->name, label});
    } else if (header.type == VNPU_COMMAND_COPY || header.type == VNPU_COMMAND_FILL) {
        steps_.push_back({{}, label});
    }
}

void Steps::add(const Steps& callee, const Label& label) {
    const size_t count = std::min(callee.steps_.size(), limit - steps_.size());
    for (const Step& step : callee.all().first(count)) {
        steps_.push_back({step.kernel, step.label ? step.label : label});
    }
}

}  // namespace vnpu::runtime::trace
