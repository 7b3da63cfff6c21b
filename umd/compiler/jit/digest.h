// SPDX-License-Identifier: MIT
#pragma once

#include <string>
#include <string_view>

namespace vnpu::jit {

// A 128-bit hash of a sequence of strings, in which it matters where each ends.
class Digest {
public:
    static constexpr size_t text_size = 32;

    Digest& add(std::string_view part);

    // In lower-case hexadecimal.
    const std::string& text() const { return text_; }

private:
    std::string text_ = std::string(text_size, '0');
};

}  // namespace vnpu::jit
