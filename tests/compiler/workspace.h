// SPDX-License-Identifier: MIT
// A test's own folder and environment, and the toolchain's programs in it.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "support/posix/files.h"

namespace vnpu::test {

inline constexpr const char* compiler_program = PROGRAMS "/vnpu-cc";

// While it lives, it is the working directory, and its "cache" is the JIT's.
class Workspace {
public:
    Workspace();
    ~Workspace();

    void write(const std::string& name, std::string_view text) const;
    void write_kernel(const std::string& name, const std::string& text) const;
    // Returns its path.
    std::string write_script(const std::string& name, const std::string& commands) const;

    // Until the test ends. No value removes the variable.
    void set_variable(const std::string& name, const std::optional<std::string>& value);

    // True if the program succeeded. Both of its streams are then in `messages`.
    bool run(const std::vector<std::string>& command);
    bool compile(std::vector<std::string> arguments);

    // The files of the JIT's cache.
    static std::vector<std::filesystem::path> entries(const std::string& folder = "cache");

    std::string messages;

private:
    std::filesystem::path previous_ = std::filesystem::current_path();
    posix::TemporaryDirectory folder_;
    std::map<std::string, std::optional<std::string>> saved_variables_;
};

}  // namespace vnpu::test
