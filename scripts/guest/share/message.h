// SPDX-License-Identifier: MIT
// The bytes of a FUSE request and of its reply.
#pragma once

#include <cstring>
#include <span>
#include <string>
#include <string_view>

#include "share/errors.h"

namespace vnpu::share {

class Request {
public:
    explicit Request(std::string_view bytes) : rest_(bytes) {}

    std::string_view take_bytes(size_t size) {
        if (size > rest_.size()) {
            fail(EINVAL);
        }
        const std::string_view taken = rest_.substr(0, size);
        rest_.remove_prefix(size);
        return taken;
    }

    template <typename Structure>
    Structure take() {
        Structure structure;
        std::memcpy(&structure, take_bytes(sizeof structure).data(), sizeof structure);
        return structure;
    }

    std::string take_string() {
        std::string text(take_bytes(rest_.find('\0')));
        take_bytes(1);
        return text;
    }

    // The name of an entry of a folder, which cannot lead out of it.
    std::string take_name() {
        std::string name = take_string();
        if (name.empty() || name == "." || name == ".." || name.find('/') != std::string::npos) {
            fail(EINVAL);
        }
        return name;
    }

private:
    std::string_view rest_;
};

class Reply {
public:
    explicit Reply(std::span<char> room) : room_(room) {}

    size_t size() const { return size_; }

    // Room for bytes that advance() then adds to the reply.
    char* reserve(size_t size) const {
        if (size > room_.size() - size_) {
            fail(EINVAL);
        }
        return room_.data() + size_;
    }

    void advance(size_t size) { size_ += size; }

    void put_bytes(const void* bytes, size_t size) {
        std::memcpy(reserve(size), bytes, size);
        advance(size);
    }

    void put(const auto& structure) { put_bytes(&structure, sizeof structure); }

private:
    std::span<char> room_;
    size_t size_ = 0;
};

}  // namespace vnpu::share
