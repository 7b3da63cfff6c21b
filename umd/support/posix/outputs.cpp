// SPDX-License-Identifier: MIT
#include "support/posix/outputs.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <deque>
#include <system_error>

#include "support/posix/atomic_file.h"

namespace vnpu::posix {

namespace fs = std::filesystem;

void check_replaceable(const fs::path& output, const Paths& sources) {
    struct stat status {};
    if (stat(output.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) {
        return;
    }
    const std::string refusal = "cannot write " + output.string();
    for (const fs::path& source : sources) {
        std::error_code absent;
        if (fs::equivalent(source, output, absent)) {
            throw std::runtime_error(refusal + ": " + source.string() +
                                     " is both a source and an output");
        }
    }
    // A rename would not ask, and root is never refused.
    if ((status.st_mode & (S_IWUSR | S_IWGRP | S_IWOTH)) == 0 ||
        (eaccess(output.c_str(), W_OK) != 0 && errno == EACCES)) {
        throw std::runtime_error(refusal + ": it is read-only");
    }
}

OutputSet::OutputSet(Paths outputs, Paths leftovers, Paths sources)
    : outputs_(std::move(outputs)), leftovers_(std::move(leftovers)), sources_(std::move(sources)) {
    check();
}

void OutputSet::check() const {
    for (const Paths* paths : {&outputs_, &leftovers_}) {
        for (const fs::path& path : *paths) {
            check_replaceable(path, sources_);
        }
    }
}

void OutputSet::write_each(const std::function<void(size_t, const fs::path&)>& write) const {
    check();
    std::deque<AtomicFile> drafts;
    for (size_t index = 0; index < outputs_.size(); ++index) {
        const fs::path& output = outputs_[index];
        std::error_code absent;
        if (index + 1 == outputs_.size() || fs::is_other(output, absent)) {
            write(index, output);
            continue;
        }
        const std::string draft = drafts.emplace_back(output).hand_over();
        try {
            write(index, draft);
        } catch (const std::runtime_error& error) {
            std::string message = error.what();
            if (const size_t at = message.find(draft); at != std::string::npos) {
                message.replace(at, draft.size(), output);
            }
            throw std::runtime_error(message);
        }
    }
    for (AtomicFile& draft : drafts) {
        draft.commit();
    }
    // Last first, so that the next run finds those that a kill leaves.
    for (auto leftover = leftovers_.rbegin(); leftover != leftovers_.rend(); ++leftover) {
        if (unlink(leftover->c_str()) != 0 && errno != ENOENT) {
            throw std::system_error(errno, std::generic_category(),
                                    "cannot remove " + leftover->string());
        }
    }
}

void finish_standard_output() {
    constexpr const char* failure = "cannot write to the standard output";
    if (std::fflush(stdout) != 0) {
        throw std::system_error(errno, std::generic_category(), failure);
    }
    if (std::ferror(stdout) != 0) {
        throw std::runtime_error(failure);
    }
    // A network file system reports a full disk when the file is closed.
    const int copy = dup(STDOUT_FILENO);
    if (copy >= 0 && close(copy) != 0) {
        throw std::system_error(errno, std::generic_category(), failure);
    }
}

}  // namespace vnpu::posix
