// SPDX-License-Identifier: MIT
#pragma once

#include <stdexcept>

namespace vnpu::toolchain {

// A program of the toolchain is not installed, or cannot be started.
class MissingProgram : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

// A program refused its input, crashed or ran out of time.
class ProgramFailed : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

// An option, a specialisation constant or an environment variable is wrong.
class BadRequest : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

}  // namespace vnpu::toolchain
