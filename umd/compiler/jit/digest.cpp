// SPDX-License-Identifier: MIT
#include "compiler/jit/digest.h"

#include <xxhash.h>

#include <fmt/core.h>

namespace vnpu::jit {
namespace {

std::string hash(std::string_view bytes) {
    const XXH128_hash_t value = XXH3_128bits(bytes.data(), bytes.size());
    return fmt::format("{:016x}{:016x}", value.high64, value.low64);
}

}  // namespace

Digest& Digest::add(std::string_view part) {
    text_ = hash(text_ + hash(part));
    return *this;
}

}  // namespace vnpu::jit
