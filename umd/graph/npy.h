// SPDX-License-Identifier: MIT
// NumPy's .npy format, versions 1 to 3.
#pragma once

#include "graph/ir/stored_tensor.h"

namespace vnpu::graph {

bool is_npy(const InputFile& file);
StoredTensor read_npy(const std::shared_ptr<const InputFile>& file);
void write_npy(const std::string& path, const vnpu_tensor& tensor);

}  // namespace vnpu::graph
