// SPDX-License-Identifier: MIT
#include "support/posix/files.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <system_error>

#include "support/posix/atomic_file.h"

namespace vnpu::posix {
namespace {

namespace fs = std::filesystem;

constexpr size_t max_file_size = size_t{1} << 30;

[[noreturn]] void fail(int error, const char* action, const fs::path& path) {
    throw std::system_error(error, std::generic_category(), action + path.string());
}

void write_in_place(const fs::path& path, std::string_view contents) {
    std::FILE* file = std::fopen(path.c_str(), "wbe");
    if (file == nullptr) {
        fail(errno, "cannot write ", path);
    }
    const bool written =
        contents.empty() || std::fwrite(contents.data(), contents.size(), 1, file) == 1;
    const int error = errno;
    if (std::fclose(file) != 0 || !written) {
        fail(written ? errno : error, "cannot write ", path);
    }
}

}  // namespace

std::string read_file(const fs::path& path) {
    constexpr size_t step = 64 << 10;
    const UniqueFd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    if (!file) {
        fail(errno, "cannot read ", path);
    }
    std::string contents;
    for (size_t size = 0; size <= max_file_size;) {
        contents.resize(size + step);
        const ssize_t count = read(file.get(), &contents[size], step);
        if (count < 0 && errno != EINTR) {
            fail(errno, "cannot read ", path);
        }
        if (count == 0) {
            contents.resize(size);
            return contents;
        }
        size += std::max<ssize_t>(count, 0);
    }
    fail(EFBIG, "cannot read ", path);
}

void write_file(const fs::path& path, std::string_view contents) {
    std::error_code absent;
    if (fs::is_other(path, absent)) {
        return write_in_place(path, contents);
    }
    AtomicFile file(path);
    file.write_at(0, contents);
    file.commit();
}

TemporaryDirectory::TemporaryDirectory() {
    const char* chosen = secure_getenv("TMPDIR");
    const fs::path parent = fs::absolute(chosen && *chosen ? chosen : "/tmp").lexically_normal();
    std::string name = parent / "vnpu-cc-XXXXXX";
    if (mkdtemp(name.data()) == nullptr) {
        fail(errno, "cannot make a temporary folder in ", parent);
    }
    path_ = name;
}

TemporaryDirectory::~TemporaryDirectory() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
}

std::string TemporaryDirectory::write(const std::string& name, std::string_view contents) const {
    const fs::path path = path_ / name;
    fs::create_directories(path.parent_path());
    write_in_place(path, contents);
    return path;
}

}  // namespace vnpu::posix
