// SPDX-License-Identifier: MIT
#include "jit/files.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <random>
#include <system_error>

#include "hal/unique_fd.h"

namespace vnpu::jit {
namespace {

namespace fs = std::filesystem;

constexpr size_t max_file_size = size_t{1} << 30;

[[noreturn]] void fail(int error, const char* action, const fs::path& path) {
    throw std::system_error(error, std::generic_category(), action + path.string());
}

// Returns 0 or an errno value.
int write_in_place(const fs::path& path, const char* mode, std::string_view contents) {
    std::FILE* file = std::fopen(path.c_str(), mode);
    if (file == nullptr)
        return errno;
    const bool written =
        contents.empty() || std::fwrite(contents.data(), contents.size(), 1, file) == 1;
    const int error = written ? 0 : errno;
    return std::fclose(file) == 0 ? error : errno;
}

int write_and_rename(const fs::path& path, std::string_view contents) {
    std::error_code unreachable;
    const fs::path target = fs::weakly_canonical(path, unreachable);
    if (unreachable)
        return unreachable.value();
    // Not the process ID, which threads share, and so may guests that share a folder.
    const std::string partial =
        target.string().append(partial_suffix) + std::to_string(std::random_device()());
    int error = write_in_place(partial, "wbxe", contents);
    if (error == 0 && std::rename(partial.c_str(), target.c_str()) != 0)
        error = errno;
    if (error != 0 && error != EEXIST)
        unlink(partial.c_str());
    return error;
}

}  // namespace

std::string read_file(const fs::path& path) {
    constexpr size_t step = 64 << 10;
    const hal::UniqueFd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    if (!file)
        fail(errno, "cannot read ", path);
    std::string contents;
    for (size_t size = 0; size <= max_file_size;) {
        contents.resize(size + step);
        const ssize_t count = read(file.get(), &contents[size], step);
        if (count < 0 && errno != EINTR)
            fail(errno, "cannot read ", path);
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
    const int error = fs::is_other(path, absent) ? write_in_place(path, "wbe", contents)
                                                 : write_and_rename(path, contents);
    if (error != 0)
        fail(error, "cannot write ", path);
}

TemporaryDirectory::TemporaryDirectory() {
    const char* chosen = secure_getenv("TMPDIR");
    const fs::path parent = fs::absolute(chosen && *chosen ? chosen : "/tmp").lexically_normal();
    std::string name = parent / "vnpu-cc-XXXXXX";
    if (mkdtemp(name.data()) == nullptr)
        fail(errno, "cannot make a temporary folder in ", parent);
    path_ = name;
}

TemporaryDirectory::~TemporaryDirectory() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
}

std::string TemporaryDirectory::write(const std::string& name, std::string_view contents) const {
    const fs::path path = path_ / name;
    fs::create_directories(path.parent_path());
    if (const int error = write_in_place(path, "wbe", contents))
        fail(error, "cannot write ", path);
    return path;
}

}  // namespace vnpu::jit
