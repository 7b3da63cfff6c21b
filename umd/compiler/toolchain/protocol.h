// SPDX-License-Identifier: MIT
// What the helper, vnpu-compiler, is asked and what it answers.
//
// Requests and replies take turns on a socket, after a greeting from the helper. Diagnostics are
// no part of them: the helper prints those, so that its last words survive a crash.
#pragma once

#include <cstdint>
#include <cstring>
#include <stdexcept>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <vector>

#include "compiler/toolchain/config.h"

namespace vnpu::toolchain {

inline constexpr int helper_socket = 3;

// Change the number whenever a message changes.
inline std::string greeting() {
    return std::string("vnpu-compiler ") + config::version + ", protocol 2";
}

using Strings = std::vector<std::string>;

enum class Step : uint8_t { compile, link, archive };
enum class Language : uint8_t { cpp, c, assembly, llvm_ir };

struct Named {
    std::string name;
    std::string contents;

    static auto fields(auto& self) { return std::tie(self.name, self.contents); }
};

// Files that exist only in a request have names under this folder, or hide a real file.
inline constexpr std::string_view memory_root = "/<vnpu>/";
// What is here must be the same in every request, since the helper precompiles it.
inline constexpr std::string_view fixed_headers = "/<vnpu>/include/";

// One source into an object: LLVM bitcode, or ELF if the source is assembly.
struct CompileRequest {
    static constexpr Step step = Step::compile;
    enum class Output : uint8_t { object, preprocessed };

    std::string path;
    Language language = Language::cpp;
    uint32_t generation = 0;
    Strings flags;  // clang's, after the target's and -O2 -gline-tables-only
    std::vector<Named> files;
    Output output = Output::object;
    bool system_dependencies = true;
    std::string first_header;  // if the source begins by including it, and it is worth precompiling

    static auto fields(auto& self) {
        return std::tie(self.path, self.language, self.generation, self.flags, self.files,
                        self.output, self.system_dependencies, self.first_header);
    }
};

// Objects and libraries into an ELF file that the runtime loads.
struct LinkRequest {
    static constexpr Step step = Step::link;

    std::vector<Named> inputs;
    uint32_t generation = 0;
    std::vector<Named> constants;  // specialisation constants, with their bytes
    Strings flags;                 // lld's
    Strings include_folders;       // for .incbin and .include in inline assembly
    bool as_assembly = false;      // stop at the code of one object's IR, and give it as text

    static auto fields(auto& self) {
        return std::tie(self.inputs, self.generation, self.constants, self.flags,
                        self.include_folders, self.as_assembly);
    }
};

// Objects into a library.
struct ArchiveRequest {
    static constexpr Step step = Step::archive;

    std::vector<Named> members;

    static auto fields(auto& self) { return std::tie(self.members); }
};

struct Reply {
    bool succeeded = false;
    bool is_last = false;  // the helper ends, since its state is no longer fit for another request
    bool assembles_files = false;  // with .incbin or .include, which the lists below lack
    std::string output;
    Strings dependencies;  // the real files that belong in a make rule
    Strings read;          // all the real files that were read
    Strings absent;      // what was looked for in vain, and would change the output if it appeared
    Strings llvm_flags;  // from -mllvm: an object cannot hold them, so the link must get them
    std::string log;     // added by the receiver

    static auto fields(auto& self) {
        return std::tie(self.succeeded, self.is_last, self.assembles_files, self.output,
                        self.dependencies, self.read, self.absent, self.llvm_flags);
    }
};

template <typename T>
void encode(std::string& message, const T& value) {
    if constexpr (std::is_scalar_v<T>) {
        message.append(reinterpret_cast<const char*>(&value), sizeof value);
    } else if constexpr (std::is_same_v<T, std::string>) {
        encode(message, value.size());
        message += value;
    } else if constexpr (requires { value.size(); }) {
        encode(message, value.size());
        for (const auto& item : value) {
            encode(message, item);
        }
    } else {
        std::apply([&](const auto&... field) { (encode(message, field), ...); }, T::fields(value));
    }
}

// Takes a value from the front of `message`.
template <typename T>
T decode(std::string_view& message) {
    const auto take = [&](size_t size) {
        if (size > message.size()) {
            throw std::runtime_error("a message to or from the compiler is damaged");
        }
        const std::string_view part = message.substr(0, size);
        message.remove_prefix(size);
        return part;
    };
    T value{};
    if constexpr (std::is_scalar_v<T>) {
        std::memcpy(&value, take(sizeof value).data(), sizeof value);
    } else if constexpr (std::is_same_v<T, std::string>) {
        value = take(decode<size_t>(message));
    } else if constexpr (requires { value.size(); }) {
        for (auto count = decode<size_t>(message); count > 0; --count) {
            value.push_back(decode<typename T::value_type>(message));
        }
    } else {
        std::apply([&]<typename... F>(F&... field) { ((field = decode<F>(message)), ...); },
                   T::fields(value));
    }
    return value;
}

}  // namespace vnpu::toolchain
