// SPDX-License-Identifier: MIT
#include "ioctl/support/posix.h"

#include <fcntl.h>
#include <glob.h>
#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <ostream>
#include <stdexcept>
#include <thread>

namespace vnpu::ioctl_test {
namespace {

const char* name_of(Errno error) {
    const char* name = error == 0 ? "success" : strerrorname_np(error.number);
    return name != nullptr ? name : "an unknown error";
}

}  // namespace

Errno Errno::of(long result) {
    return {result == -1 ? errno : 0};
}

std::ostream& operator<<(std::ostream& stream, Errno error) {
    return stream << name_of(error) << " (" << error.number << ")";
}

void expect(bool condition, const std::string& what) {
    if (!condition) {
        throw std::runtime_error("expected " + what);
    }
}

void expect_success(Errno error, const std::string& what) {
    if (error != 0) {
        throw std::runtime_error(what + " failed with " + name_of(error));
    }
}

Fd::Fd(const std::string& path, int flags) : number_(open(path.c_str(), flags | O_CLOEXEC)) {
    const Errno error = Errno::of(number_);
    expect_success(error, "opening " + path);
}

Fd::~Fd() {
    if (number_ >= 0) {
        close(number_);
    }
}

bool Fd::becomes_readable(Duration timeout) const {
    pollfd request = {.fd = number_, .events = POLLIN};
    return poll(&request, 1, static_cast<int>(timeout / 1ms)) == 1;
}

Mapping::Mapping(int fd, uint64_t offset, size_t size, int protection, int flags) {
    void* start = mmap(nullptr, size, protection, flags, fd, static_cast<off_t>(offset));
    expect_success({start == MAP_FAILED ? errno : 0}, "mmap");
    bytes_ = {static_cast<std::byte*>(start), size};
}

Mapping::~Mapping() {
    if (!bytes_.empty()) {
        munmap(data(), size());
    }
}

Errno Mapping::attempt(int fd, uint64_t offset, size_t size, int protection, int flags) {
    void* start = mmap(nullptr, size, protection, flags, fd, static_cast<off_t>(offset));
    return start == MAP_FAILED ? Errno{errno} : Errno::of(munmap(start, size));
}

void Mapping::fill(uint8_t byte) const {
    std::memset(data(), byte, size());
}

bool Mapping::is_filled_with(uint8_t byte) const {
    constexpr size_t step = sizeof(uint64_t);
    return at() == repeated(byte) && std::memcmp(data(), &bytes_[step], size() - step) == 0;
}

int64_t now_ns() {
    return Duration(std::chrono::steady_clock::now().time_since_epoch()).count();
}

void sleep_for(Duration duration) {
    std::this_thread::sleep_for(duration);
}

bool eventually(const std::function<bool()>& condition) {
    const int64_t deadline = deadline_after(patience);
    while (!condition()) {
        if (now_ns() > deadline) {
            return false;
        }
        sleep_for(1ms);
    }
    return true;
}

bool exists(const std::string& path) {
    return access(path.c_str(), F_OK) == 0;
}

std::vector<std::string> paths_matching(const std::string& pattern) {
    glob_t matches{};
    glob(pattern.c_str(), 0, nullptr, &matches);
    std::vector<std::string> paths(matches.gl_pathv, matches.gl_pathv + matches.gl_pathc);
    globfree(&matches);
    return paths;
}

std::string read_file(const std::string& path) {
    const Fd file(path, O_RDONLY);
    std::string contents;
    char chunk[4 * page];
    while (const ssize_t size = read(file.get(), chunk, sizeof(chunk))) {
        const Errno error = Errno::of(size);
        expect_success(error, "reading " + path);
        contents.append(chunk, size);
    }
    return contents;
}

int64_t number_after(const std::string& text, const std::string& key) {
    const size_t at = text.find(key);
    expect(at != std::string::npos, "\"" + key + "\" in:\n" + text);
    return std::stoll(text.substr(at + key.size()));
}

Errno attempt_write(const std::string& path, const std::string& contents) {
    const Fd file(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644));
    return Errno::of(file.get() < 0 ? -1 : write(file.get(), contents.data(), contents.size()));
}

void write_file(const std::string& path, const std::string& contents) {
    expect_success(attempt_write(path, contents), "writing to " + path);
}

Setting::Setting(std::string path, const std::string& value)
    : path_(std::move(path)), original_(read_file(path_)) {
    // A menu reads "first [current] last".
    if (const size_t open = original_.find('['); open != std::string::npos) {
        original_ = original_.substr(open + 1, original_.find(']') - open - 1);
    }
    // A string parameter would keep the newline, and an empty write would not reach it.
    if (original_.ends_with('\n')) {
        original_.back() = '\0';
    }
    write_file(path_, value);
}

}  // namespace vnpu::ioctl_test
