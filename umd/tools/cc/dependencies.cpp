// SPDX-License-Identifier: MIT
#include "cc/dependencies.h"

#include <algorithm>

namespace vnpu::cc {
namespace {

std::string quoted_for_make(const std::string& path) {
    std::string quoted;
    for (const char letter : path) {
        if (letter == ' ' || letter == '#' || letter == ':') {
            quoted += '\\';
        } else if (letter == '$') {
            quoted += '$';
        }
        quoted += letter;
    }
    return quoted;
}

}  // namespace

void Dependencies::add(const std::string& file) {
    if (std::find(files_.begin(), files_.end(), file) == files_.end()) {
        files_.push_back(file);
    }
}

std::string Dependencies::make_rule(const Options& options) const {
    const std::string& target = options.dependencies.target;
    std::string rule = (target.empty() ? quoted_for_make(options.output) : target) + ":";
    std::string phony_rules;
    for (const std::string& file : files_) {
        rule += " \\\n  " + quoted_for_make(file);
        const auto is_file = [&](const Input& input) { return input.path == file; };
        if (options.dependencies.phony_targets &&
            std::none_of(options.inputs.begin(), options.inputs.end(), is_file)) {
            phony_rules += "\n" + quoted_for_make(file) + ":\n";
        }
    }
    return rule + "\n" + phony_rules;
}

}  // namespace vnpu::cc
