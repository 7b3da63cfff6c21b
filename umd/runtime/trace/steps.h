// SPDX-License-Identifier: MIT
// Names for the firmware's records: the n-th of a job is that of its n-th dispatch, copy or fill.
#pragma once

#include <span>
#include <vector>

#include "runtime/trace/scope.h"

namespace vnpu::runtime {
struct Kernel;
}

namespace vnpu::runtime::trace {

struct Step {
    std::string kernel;  // empty for the copy engine
    Label label;
};

// Keeps only the first of a very long job.
class Steps {
public:
    // Each does nothing for commands that need no engine.
    void add(std::span<const std::byte> command, const Kernel* kernel, const Label& label);
    void add(const Steps& callee, const Label& label);

    std::span<const Step> all() const { return steps_; }

private:
    static constexpr size_t limit = 65536;

    std::vector<Step> steps_;
};

}  // namespace vnpu::runtime::trace
