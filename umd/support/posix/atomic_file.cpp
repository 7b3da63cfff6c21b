// SPDX-License-Identifier: MIT
#include "support/posix/atomic_file.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstdio>
#include <random>
#include <system_error>

#include "support/posix/outputs.h"

namespace vnpu::posix {
namespace {

namespace fs = std::filesystem;

constexpr int most_links = 40;
constexpr size_t longest_stem = 200;  // leaves room for the suffix within NAME_MAX

// Without privileges, this is the only way to give a nameless file a name.
std::string path_of(const UniqueFd& file) {
    return "/proc/self/fd/" + std::to_string(file.get());
}

}  // namespace

AtomicFile::AtomicFile(fs::path path) : path_(std::move(path)), target_(path_) {
    struct stat old {};
    const bool exists = stat(path_.c_str(), &old) == 0;
    if (exists && !S_ISREG(old.st_mode)) {
        fail(S_ISDIR(old.st_mode) ? EISDIR : ESPIPE);
    }
    check_replaceable(path_);
    follow_links();
    open_draft();
    if (exists) {
        // Some file systems have no permissions to keep.
        static_cast<void>(fchmod(draft_.get(), old.st_mode & ACCESSPERMS));
    }
}

AtomicFile::~AtomicFile() {
    if (!draft_name_.empty()) {
        unlink(draft_name_.c_str());
    }
}

void AtomicFile::fail(int error) const {
    throw std::system_error(error, std::generic_category(), "cannot write " + path_.string());
}

// Unlike fs::canonical(), this follows a link to a file that is yet to be made.
void AtomicFile::follow_links() {
    for (int links = 0; links < most_links; ++links) {
        std::error_code not_a_link;
        const fs::path next = fs::read_symlink(target_, not_a_link);
        if (not_a_link) {
            return;
        }
        target_ = target_.parent_path() / next;
    }
    fail(ELOOP);
}

void AtomicFile::open_draft() {
    const fs::path folder = target_.has_parent_path() ? target_.parent_path() : ".";
    draft_ = UniqueFd(open(folder.c_str(), O_WRONLY | O_TMPFILE | O_CLOEXEC, DEFFILEMODE));
    if (draft_ && access(path_of(draft_).c_str(), F_OK) == 0) {
        return;
    }
    const fs::path name = unused_name();
    const int named = open(name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, DEFFILEMODE);
    if (named < 0) {
        fail(errno);
    }
    draft_ = UniqueFd(named);
    draft_name_ = name;
}

// Not by process ID, which threads share, and so may guests that share a folder.
fs::path AtomicFile::unused_name() const {
    std::random_device random;
    std::string name = target_.filename().string().substr(0, longest_stem);
    name.append(partial_suffix).append(std::to_string(uint64_t{random()} << 32 | random()));
    return target_.parent_path() / name;
}

void AtomicFile::write_at(uint64_t offset, std::string_view bytes) {
    while (!bytes.empty()) {
        const ssize_t count =
            pwrite(draft_.get(), bytes.data(), bytes.size(), static_cast<off_t>(offset));
        if (count >= 0) {
            bytes.remove_prefix(count);
            offset += count;
        } else if (errno != EINTR) {
            fail(errno);
        }
    }
}

void AtomicFile::name_draft() {
    if (!draft_name_.empty()) {
        return;
    }
    const fs::path name = unused_name();
    const std::string nameless = path_of(draft_);
    if (linkat(AT_FDCWD, nameless.c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) != 0) {
        fail(errno);
    }
    draft_name_ = name;
}

const fs::path& AtomicFile::hand_over() {
    name_draft();
    draft_ = UniqueFd();
    return draft_name_;
}

void AtomicFile::commit() {
    if (draft_ && fsync(draft_.get()) != 0) {
        fail(errno);
    }
    // linkat() cannot replace a file, so the draft gets a name of its own first.
    name_draft();
    if (std::rename(draft_name_.c_str(), target_.c_str()) != 0) {
        fail(errno);
    }
    draft_name_.clear();
}

}  // namespace vnpu::posix
