// SPDX-License-Identifier: MIT
#pragma once

#include <stdexcept>

namespace vnpu::fatbin {

// The input is not a fat binary, or is damaged. The message says how, without naming the file.
class Error : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

// The input is sound, but not for this device or this release.
class Unsupported : public Error {
public:
    using Error::Error;
};

}  // namespace vnpu::fatbin
