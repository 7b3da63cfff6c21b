// SPDX-License-Identifier: MIT
#pragma once

#include <string_view>

#include <vnpu/graph/model_file.h>
#include <vnpu/runtime/handle.hpp>

namespace vnpu {

class ModelFile : public Handle<ModelFile, vnpu_model_file, vnpu_model_file_close> {
public:
    ModelFile() = default;

    explicit ModelFile(const std::string& path, uint32_t flags = 0) {
        check(vnpu_model_file_open(path.c_str(), flags, receive()));
    }

    uint64_t size() const { return detail::get<uint64_t>(vnpu_model_file_get_size, get()); }

    void read(uint64_t offset, void* data, size_t count) const {
        check(vnpu_model_file_read(get(), offset, data, count));
    }

    bool starts_with(std::string_view prefix) const {
        std::string start(size() >= prefix.size() ? prefix.size() : 0, '\0');
        read(0, start.data(), start.size());
        return start == prefix;
    }
};

}  // namespace vnpu
