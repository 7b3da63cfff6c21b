// SPDX-License-Identifier: MIT
// What keeps a program's outputs from destroying other files, or from being lost unnoticed.
// Failures throw std::runtime_error, naming the file.
#pragma once

#include <filesystem>
#include <functional>
#include <vector>

namespace vnpu::posix {

using Paths = std::vector<std::filesystem::path>;

// Throws if `output` is read-only, or is one of `sources` under any name.
void check_replaceable(const std::filesystem::path& output, const Paths& sources = {});

// The files that one run writes to a folder. They never stand beside those of an earlier run.
class OutputSet {
public:
    // `leftovers` are an earlier run's other files. Throws unless all may be replaced.
    OutputSet(Paths outputs, Paths leftovers, Paths sources);

    // `write` must replace the file that it is given all at once, and may be given a draft. If it
    // fails for any output, the earlier run stays whole.
    void write_each(const std::function<void(size_t, const std::filesystem::path&)>& write) const;

private:
    void check() const;

    Paths outputs_;
    Paths leftovers_;
    Paths sources_;
};

// Throws if anything that was printed could not be stored.
void finish_standard_output();

}  // namespace vnpu::posix
