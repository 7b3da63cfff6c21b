// SPDX-License-Identifier: MIT
// Reads and describes tensors of any type.
#pragma once

#include <vnpu/graph.hpp>

namespace vnpu::tools {

// Wide enough to hold every 64-bit integer exactly.
long double element_at(const HostTensor& tensor, size_t index);

std::string describe(const HostTensor& tensor);      // float32[1,3]
std::string describe(const vnpu_value_info& value);  // float32[batch,3]

// Floating-point numbers from 0 to 1; integers are 0 or 1, which suits indices and masks too.
HostTensor random_tensor(vnpu_data_type type, const std::vector<int64_t>& shape, uint32_t seed);

}  // namespace vnpu::tools
