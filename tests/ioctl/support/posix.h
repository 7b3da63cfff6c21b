// SPDX-License-Identifier: MIT
// Owners for descriptors and mappings, and other conveniences that know nothing of vnpu.
#pragma once

#include <sys/mman.h>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <iosfwd>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace vnpu::ioctl_test {

using namespace std::chrono_literals;
using Duration = std::chrono::nanoseconds;

constexpr uint64_t page = 4096;
constexpr uint64_t mib = uint64_t{1} << 20;

// How long a test waits for what must happen. Only a failing test ever waits that long.
constexpr Duration patience = 30s;

// 0 or a positive error number, which prints as its name.
struct Errno {
    int number = 0;

    bool operator==(int other) const { return number == other; }
    // From a system call's result.
    static Errno of(long result);
};
std::ostream& operator<<(std::ostream& stream, Errno error);

// Throw, which fails a test case or a Child. Unlike Catch2's macros they work in any thread.
void expect(bool condition, const std::string& what);
void expect_success(Errno error, const std::string& what);

class Fd {
public:
    explicit Fd(int number = -1) : number_(number) {}
    Fd(const std::string& path, int flags);
    Fd(Fd&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
    Fd& operator=(Fd other) noexcept {
        std::swap(number_, other.number_);
        return *this;
    }
    ~Fd();

    int get() const { return number_; }
    bool becomes_readable(Duration timeout = patience) const;

private:
    int number_;
};

class Mapping {
public:
    Mapping() = default;
    Mapping(int fd, uint64_t offset, size_t size, int protection = PROT_READ | PROT_WRITE,
            int flags = MAP_SHARED);
    Mapping(Mapping&& other) noexcept : bytes_(std::exchange(other.bytes_, {})) {}
    Mapping& operator=(Mapping other) noexcept {
        std::swap(bytes_, other.bytes_);
        return *this;
    }
    ~Mapping();

    static Mapping anonymous(size_t size, int flags = MAP_PRIVATE) {
        return {-1, 0, size, PROT_READ | PROT_WRITE, flags | MAP_ANONYMOUS};
    }
    // What mmap() says, without keeping the mapping.
    static Errno attempt(int fd, uint64_t offset, size_t size,
                         int protection = PROT_READ | PROT_WRITE, int flags = MAP_SHARED);

    void* data() const { return bytes_.data(); }
    size_t size() const { return bytes_.size(); }

    template <typename T = uint64_t>
    volatile T& at(size_t offset = 0) const {
        return *reinterpret_cast<volatile T*>(&bytes_[offset]);
    }

    void fill(uint8_t byte) const;
    bool is_filled_with(uint8_t byte) const;

private:
    std::span<std::byte> bytes_;
};

constexpr uint64_t repeated(uint8_t byte) {
    return byte * 0x0101010101010101U;
}

inline uint64_t pointer_to(const void* object) {
    return reinterpret_cast<uintptr_t>(object);
}

// On CLOCK_MONOTONIC.
int64_t now_ns();
inline int64_t deadline_after(Duration timeout) {
    return now_ns() + timeout.count();
}

void sleep_for(Duration duration);
// Whether `condition` comes true before patience runs out.
bool eventually(const std::function<bool()>& condition);

bool exists(const std::string& path);
std::vector<std::string> paths_matching(const std::string& pattern);
std::string read_file(const std::string& path);
// The number that follows the first `key` in `text`.
int64_t number_after(const std::string& text, const std::string& key);
inline int64_t read_number(const std::string& path) {
    return number_after(read_file(path), "");
}
Errno attempt_write(const std::string& path, const std::string& contents);
void write_file(const std::string& path, const std::string& contents);

inline bool contains(const std::string& text, const std::string& part) {
    return text.find(part) != std::string::npos;
}

// Changes a file of sysfs or the like, and puts the old value back when it goes out of scope.
class Setting {
public:
    Setting(std::string path, const std::string& value);
    Setting(const Setting&) = delete;
    ~Setting() { attempt_write(path_, original_); }

private:
    std::string path_;
    std::string original_;
};

}  // namespace vnpu::ioctl_test
