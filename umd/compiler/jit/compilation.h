// SPDX-License-Identifier: MIT
// Asks the helper for what the JIT's cache lacks.
#pragma once

#include <filesystem>

#include "compiler/jit/digest.h"
#include "compiler/jit/helpers.h"
#include "compiler/jit/jit.h"

namespace vnpu::jit {

// Of the headers that every source can include.
Digest kernel_headers_digest();

// The steps towards one entry of the cache. `what` names their input, for errors.
class Compilation {
public:
    Compilation(const Installation& installation, uint32_t generation, std::chrono::seconds limit,
                const char* what)
        : helper_(installation), generation_(generation), limit_(limit), what_(what) {}

    std::string compile(const Source& source);
    std::string link(std::vector<toolchain::Named> inputs, const std::vector<Constant>& constants);
    std::string archive(std::vector<toolchain::Named> members);

    std::string log() const;

    // The caller's files that the result depends on, whether they exist or not.
    std::vector<std::string> files() const;

    // False if one of them has changed meanwhile, or if the result depends on others too.
    bool can_be_cached() const;

private:
    template <typename Request>
    std::string run(const Request& request);

    const HelperLease helper_;
    const uint32_t generation_;
    const std::chrono::seconds limit_;
    const char* const what_;
    const std::filesystem::file_time_type start_ = std::filesystem::file_time_type::clock::now();
    bool assembles_files_ = false;
    std::string log_;
    std::vector<std::string> include_folders_;
    std::vector<std::string> read_;
    std::vector<std::string> absent_;
};

}  // namespace vnpu::jit
