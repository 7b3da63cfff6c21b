// SPDX-License-Identifier: MIT
// The values that a caller gives specialisation constants. The checks throw BadRequest.
#pragma once

#include <string>
#include <vector>

#include "compiler/fatbin/image.h"

namespace vnpu::jit {

struct Constant {
    std::string name;
    std::string value;                        // its bytes
    vnpu_type_kind type = VNPU_KIND_UNKNOWN;  // for bytes that may stand for any
};

// Sorts them too, so that their order does not change the cache's key.
void check_form(std::vector<Constant>& constants);

void check_declared(const std::vector<Constant>& constants, const fatbin::Image& image);

}  // namespace vnpu::jit
