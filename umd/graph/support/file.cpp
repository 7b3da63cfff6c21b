// SPDX-License-Identifier: MIT
#include "graph/support/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <vector>

#include "graph/support/error.h"

namespace vnpu::graph {
namespace {

constexpr size_t buffer_size = size_t{1} << 20;

int64_t modification_time(const struct stat& status) {
    return static_cast<int64_t>(static_cast<uint64_t>(status.st_mtim.tv_sec) * 1'000'000'000 +
                                status.st_mtim.tv_nsec);
}

template <typename Action>
auto reporting_io_errors(const Action& action) {
    try {
        return action();
    } catch (const std::runtime_error& error) {
        throw Error(VNPU_ERROR_IO, error.what());
    }
}

posix::AtomicFile start_writing(const std::string& path) {
    std::error_code absent;
    if (std::filesystem::is_other(path, absent)) {
        fail(VNPU_ERROR_IO, "cannot write {}: it exists and is not a regular file", path);
    }
    return reporting_io_errors([&] { return posix::AtomicFile(path); });
}

}  // namespace

// Without O_NONBLOCK, opening a named pipe would wait for a writer.
InputFile::InputFile(const std::string& path)
    : path_(path), descriptor_(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
    if (descriptor_ < 0) {
        fail(errno == ENOENT ? VNPU_ERROR_NOT_FOUND : VNPU_ERROR_IO, "cannot open {}: {}", path,
             std::strerror(errno));
    }
    struct stat status {};
    if (fstat(descriptor_, &status) != 0 || !S_ISREG(status.st_mode)) {
        close(descriptor_);
        fail(VNPU_ERROR_IO, "{} is {}", path,
             S_ISDIR(status.st_mode) ? "a folder, not a file" : "not a regular file");
    }
    size_ = status.st_size;
    modified_ns_ = modification_time(status);
}

InputFile::~InputFile() {
    release_descriptor();
}

void InputFile::release_descriptor() {
    if (descriptor_ >= 0) {
        close(descriptor_);
    }
    descriptor_ = -1;
}

void InputFile::read(uint64_t offset, void* destination, size_t size) const {
    if (descriptor_ < 0) {
        const InputFile reopened(path_);
        check_same(reopened.size_, reopened.modified_ns_);
        return reopened.read(offset, destination, size);
    }
    auto* next = static_cast<std::byte*>(destination);
    std::vector<std::byte> bounce;
    while (size > 0) {
        const ssize_t count = pread(descriptor_, bounce.empty() ? next : bounce.data(),
                                    bounce.empty() ? size : std::min(size, bounce.size()),
                                    static_cast<off_t>(offset));
        if (count < 0 && errno == EFAULT && bounce.empty()) {
            // A file system that pins the destination, as uncached 9p does, cannot pin a driver's.
            bounce.resize(std::min(size, buffer_size));
        } else if (count < 0 && errno != EINTR) {
            fail(VNPU_ERROR_IO, "cannot read {}: {}", path_, std::strerror(errno));
        } else if (count == 0) {
            fail(VNPU_ERROR_INVALID_FORMAT, "{} is truncated", path_);
        } else if (count > 0) {
            if (!bounce.empty()) {
                std::memcpy(next, bounce.data(), count);
            }
            next += count;
            offset += count;
            size -= count;
        }
    }
}

bool InputFile::starts_with(std::string_view prefix) const {
    std::string start(std::min<uint64_t>(prefix.size(), size_), '\0');
    read(0, start.data(), start.size());
    return start == prefix;
}

void InputFile::check_unchanged() const {
    struct stat status {};
    if (descriptor_ >= 0 && fstat(descriptor_, &status) != 0) {
        fail(VNPU_ERROR_IO, "cannot read {}: {}", path_, std::strerror(errno));
    }
    if (descriptor_ >= 0) {
        check_same(status.st_size, modification_time(status));
    }
}

void InputFile::check_same(uint64_t size, int64_t modified_ns) const {
    if (size != size_ || modified_ns != modified_ns_) {
        fail(VNPU_ERROR_IO, "{} changed after the model was loaded; load it again", path_);
    }
}

void check_is_not_one_of(const std::string& output, const posix::Paths& sources) {
    reporting_io_errors([&] { posix::check_replaceable(output, sources); });
}

OutputFile::OutputFile(const std::string& path) : file_(start_writing(path)) {}

void OutputFile::append(const void* data, size_t size) {
    overwrite(size_, data, size);
    size_ += size;
}

void OutputFile::overwrite(uint64_t offset, const void* data, size_t size) {
    reporting_io_errors([&] { file_.write_at(offset, {static_cast<const char*>(data), size}); });
}

void OutputFile::commit() {
    reporting_io_errors([&] { file_.commit(); });
}

}  // namespace vnpu::graph
