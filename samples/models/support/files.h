// SPDX-License-Identifier: MIT
// Reading files. Failures throw, with the file's name.
#pragma once

#include <string>

namespace vnpu::samples {

// A gzip file is decompressed.
std::string read_file(const std::string& path);

// The path of a file in a folder that scripts/fetch-model made.
std::string model_file(const std::string& folder, const std::string& name);

}  // namespace vnpu::samples
