// SPDX-License-Identifier: MIT
#pragma once

#include <string>
#include <vector>

#include "cc/options.h"

namespace vnpu::cc {

// The files that a build read. They make one rule, since Ninja accepts no more.
class Dependencies {
public:
    void add(const std::string& file);

    const std::vector<std::string>& files() const { return files_; }
    std::string make_rule(const Options& options) const;

private:
    std::vector<std::string> files_;
};

}  // namespace vnpu::cc
