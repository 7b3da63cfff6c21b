// SPDX-License-Identifier: MIT
// System calls that throw, and mappings that end with their owner.
#pragma once

#include <sys/mman.h>

#include <cerrno>
#include <cstddef>
#include <span>
#include <string>
#include <system_error>

namespace vnpu::vfio_user {

[[noreturn]] inline void fail(int error, const std::string& what) {
    throw std::system_error(error, std::generic_category(), what);
}

template <typename Result>
Result check(Result result, const char* what) {
    if (result < 0) {
        fail(errno, what);
    }
    return result;
}

class SharedMapping {
public:
    SharedMapping(int fd, size_t size, bool is_writable) {
        const int protection = PROT_READ | (is_writable ? PROT_WRITE : 0);
        void* start = mmap(nullptr, size, protection, MAP_SHARED, fd, 0);
        if (start == MAP_FAILED) {
            fail(errno, "cannot map shared memory");
        }
        bytes_ = {static_cast<std::byte*>(start), size};
        madvise(start, size, MADV_HUGEPAGE);
        madvise(start, size, MADV_DONTDUMP);
    }
    SharedMapping(const SharedMapping&) = delete;
    SharedMapping& operator=(const SharedMapping&) = delete;
    ~SharedMapping() { munmap(bytes_.data(), bytes_.size()); }

    std::span<std::byte> bytes() const { return bytes_; }

private:
    std::span<std::byte> bytes_;
};

}  // namespace vnpu::vfio_user
