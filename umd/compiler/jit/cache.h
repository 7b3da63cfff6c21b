// SPDX-License-Identifier: MIT
// The JIT's disk cache: one fat binary for each result, named after a digest of what went into it.
//
// An entry appears by a rename and is checked whenever it is read, so processes need no lock to be
// correct, and nor do machines that share the folder. A cache that cannot be read or written only
// costs time: none of that is an error.
#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <vector>

#include "compiler/fatbin/container.h"
#include "compiler/jit/digest.h"
#include "support/posix/unique_fd.h"

namespace vnpu::jit {

struct CacheEntry {
    std::string bytes;
    std::string log;
    std::string producer;            // tells one installation of the compiler from another
    std::vector<std::string> files;  // it is stale if one changes, appears or disappears
};

class Cache {
public:
    // Held while compiling, so that others who want the same entry wait instead of compiling too.
    class Claim {
    public:
        explicit Claim(posix::UniqueFd file = {}) : file_(std::move(file)) {}
        ~Claim();

    private:
        posix::UniqueFd file_;
    };

    // Where, and as large as, the environment says. Throws BadRequest.
    static Cache from_environment();

    // With a capacity of 0 nothing is read or written.
    Cache(std::filesystem::path folder, uint64_t capacity);

    std::optional<CacheEntry> find(const Digest& key) const;

    // Evicts the least recently used entries to make room.
    void store(const Digest& key, fatbin::SectionKind kind, uint32_t generation,
               const CacheEntry& entry) const;

    // Goes ahead anyway after `patience`, since the holder may be stopped in a debugger.
    [[nodiscard]] Claim claim(const Digest& key, std::chrono::seconds patience) const;

private:
    std::filesystem::path path_of(const Digest& key) const;
    void account_for(uint64_t size) const;
    uint64_t evict() const;

    std::filesystem::path folder_;
    uint64_t capacity_;
};

}  // namespace vnpu::jit
