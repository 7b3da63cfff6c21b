// SPDX-License-Identifier: MIT
// The files that a build reads, and that clang's list of dependencies leaves out.
#pragma once

#include "cc/options.h"
#include "support/posix/outputs.h"

namespace vnpu::cc {

// The helper, standard input if it is read, and what flags such as -fprofile-use=FILE may name.
posix::Paths files_named_by(const Options& options);

// Whether a source or a header mentions .incbin or .include.
bool may_assemble_files(const std::filesystem::path& file);

// Where the assembler may find what .incbin and .include name in this preprocessed text.
posix::Paths files_assembled_into(std::string_view text, const Options& options);

}  // namespace vnpu::cc
