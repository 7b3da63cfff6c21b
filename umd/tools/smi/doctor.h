// SPDX-License-Identifier: MIT
// Looks at each layer from the device up, and stops at the first that a device lacks.
#pragma once

#include <string>
#include <vector>

namespace vnpu::smi {

struct Finding {
    const char* layer;
    std::string text;
    std::string remedy;  // empty if all is well

    bool is_ok() const { return remedy.empty(); }
};

std::vector<Finding> diagnose();

}  // namespace vnpu::smi
