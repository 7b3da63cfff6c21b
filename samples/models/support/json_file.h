// SPDX-License-Identifier: MIT
#pragma once

#include <nlohmann/json.hpp>

#include "support/files.h"

namespace vnpu::samples {

// Returns what `convert` makes of a JSON file. A syntax error or a missing field names the file.
template <typename Convert>
auto from_json_file(const std::string& path, Convert convert) {
    try {
        return convert(nlohmann::json::parse(read_file(path)));
    } catch (const nlohmann::json::exception& error) {
        throw std::runtime_error(path + ": " + error.what());
    }
}

}  // namespace vnpu::samples
