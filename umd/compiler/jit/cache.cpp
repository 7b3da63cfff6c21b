// SPDX-License-Identifier: MIT
// A guest can write to the folder, so no link in it is ever followed.
#include "compiler/jit/cache.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <random>
#include <thread>

#include <fmt/core.h>

#include "compiler/toolchain/error.h"
#include "support/posix/files.h"

namespace vnpu::jit {
namespace {

namespace fs = std::filesystem;
using fatbin::SectionKind;

constexpr uint64_t default_capacity = 256 << 20;
constexpr uint64_t slack_share = 16;  // eviction frees this part of the capacity
constexpr std::string_view entry_suffix = ".vnpubin";
constexpr std::string_view draft_suffix = ".partial-";
constexpr off_t largest_file = 1 << 30;
constexpr std::chrono::hours abandoned_after(1);

std::string_view variable(const char* name) {
    const char* value = secure_getenv(name);
    return value ? value : "";
}

uint64_t capacity_from_environment() {
    const std::string_view text = variable("VNPU_JIT_CACHE_SIZE");
    if (text.empty()) {
        return default_capacity;
    }
    uint64_t number = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
    size_t unit = 0;
    if (end != text.end()) {
        unit = std::string_view("BKMG").find(static_cast<char>(std::toupper(*end)));
    }
    if (error != std::errc() || text.end() - end > 1 || unit == std::string_view::npos ||
        number > UINT64_MAX >> (10 * unit)) {
        throw toolchain::BadRequest(fmt::format(
            "VNPU_JIT_CACHE_SIZE is \"{}\"; give bytes, or a size such as 512K, 64M or 1G", text));
    }
    return number << (10 * unit);
}

// True if the folder can then be written.
bool make_folder(const fs::path& folder) {
    std::error_code ignored;
    fs::create_directories(folder.parent_path(), ignored);
    mkdir(folder.c_str(), 0700);
    return access(folder.c_str(), W_OK | X_OK) == 0;
}

// Entries are code, so in /tmp nobody else may have been able to put them there.
bool is_private(const fs::path& folder) {
    struct stat status {};
    return lstat(folder.c_str(), &status) == 0 && S_ISDIR(status.st_mode) &&
           status.st_uid == geteuid() && (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

// Empty if there is no usable one.
fs::path folder_from_environment() {
    if (fs::path chosen = variable("VNPU_JIT_CACHE"); !chosen.empty()) {
        make_folder(chosen);
        return chosen;
    }
    fs::path usual = variable("XDG_CACHE_HOME");
    if (!usual.is_absolute()) {
        usual = fs::path(variable("HOME")) / ".cache";
    }
    usual /= "vnpu-jit";
    if (usual.is_absolute() && make_folder(usual)) {
        return usual;
    }
    const std::string_view temporary = variable("TMPDIR");
    const fs::path spare =
        fs::path(temporary.empty() ? "/tmp" : temporary) / fmt::format("vnpu-jit-{}", geteuid());
    return make_folder(spare) && is_private(spare) ? spare : fs::path();
}

// Nothing, unless it is a regular file. A FIFO does not make this wait.
posix::UniqueFd open_regular(const fs::path& path, int flags, mode_t mode = DEFFILEMODE) {
    posix::UniqueFd file(open(path.c_str(), flags | O_NONBLOCK | O_NOCTTY | O_CLOEXEC, mode));
    struct stat status {};
    // A hard link would have us write to a file that is not the cache's.
    const bool fits = file && fstat(file.get(), &status) == 0 && S_ISREG(status.st_mode) &&
                      ((flags & O_ACCMODE) == O_RDONLY || status.st_nlink <= 1);
    return fits ? std::move(file) : posix::UniqueFd();
}

std::string read_whole(const posix::UniqueFd& file) {
    const off_t size = lseek(file.get(), 0, SEEK_END);
    std::string contents(size > 0 && size <= largest_file ? size : 0, '\0');
    if (size < 0 || pread(file.get(), contents.data(), contents.size(), 0) != size) {
        throw std::runtime_error("cannot read the file");
    }
    return contents;
}

// Unlike posix::AtomicFile, this replaces a link itself. It does not wait for the disk either: a
// torn entry fails its checksum.
void replace_entry(const fs::path& path, std::string_view contents) {
    std::random_device random;
    const std::string draft =
        fmt::format("{}{}{:08x}{:08x}", path.string(), draft_suffix, random(), random());
    posix::UniqueFd file = open_regular(draft, O_WRONLY | O_CREAT | O_EXCL);
    const bool is_written =
        file && write(file.get(), contents.data(), contents.size()) == std::ssize(contents);
    file = {};
    if (!is_written || std::rename(draft.c_str(), path.c_str()) != 0) {
        unlink(draft.c_str());
        throw std::runtime_error("cannot store the entry");
    }
}

// Ties an entry to its key and to the present contents of its files. Throws if one is unreadable.
std::string describe_inputs(Digest key, const std::vector<std::string>& files) {
    std::string names;
    for (const std::string& file : files) {
        if (const fs::file_status status = fs::status(file); fs::is_regular_file(status)) {
            key.add("file").add(read_whole(open_regular(file, O_RDONLY)));
        } else if (fs::is_other(status)) {
            throw std::runtime_error("not a file");
        } else {
            key.add(fs::exists(status) ? "folder" : "absent");
        }
        names += file + '\0';
    }
    return key.text() + '\0' + names;
}

std::vector<std::string> files_in(std::string_view inputs) {
    std::vector<std::string> files;
    for (size_t start = Digest::text_size + 1; start < inputs.size();) {
        const size_t end = std::min(inputs.find('\0', start), inputs.size());
        files.emplace_back(inputs.substr(start, end - start));
        start = end + 1;
    }
    return files;
}

// The folder may be one that holds the user's files too.
std::optional<std::string_view> suffix_if_ours(std::string_view name) {
    if (name.find_first_not_of("0123456789abcdef") != Digest::text_size ||
        !name.substr(Digest::text_size).starts_with(entry_suffix)) {
        return std::nullopt;
    }
    return name.substr(Digest::text_size + entry_suffix.size());
}

}  // namespace

// Closing would not unlock while a child that was forked meanwhile has the file open.
Cache::Claim::~Claim() {
    struct flock everything = {.l_type = F_UNLCK};
    if (file_) {
        fcntl(file_.get(), F_OFD_SETLK, &everything);
    }
}

Cache Cache::from_environment() {
    const uint64_t capacity = capacity_from_environment();
    return {capacity > 0 ? folder_from_environment() : fs::path(), capacity};
}

Cache::Cache(fs::path folder, uint64_t capacity)
    : folder_(std::move(folder)), capacity_(folder_.empty() ? 0 : capacity) {}

fs::path Cache::path_of(const Digest& key) const {
    return folder_ / (key.text() + std::string(entry_suffix));
}

std::optional<CacheEntry> Cache::find(const Digest& key) const try {
    if (capacity_ == 0) {
        return std::nullopt;
    }
    const posix::UniqueFd opened = open_regular(path_of(key), O_RDONLY | O_NOFOLLOW);
    if (!opened) {
        return std::nullopt;
    }
    const std::string file = read_whole(opened);
    CacheEntry entry;
    std::string_view inputs;
    for (const fatbin::Section& section : fatbin::parse(posix::bytes_of(file))) {
        if (section.kind == SectionKind::elf || section.kind == SectionKind::ir) {
            entry.bytes = posix::text_of(section.data);
            entry.producer = section.producer;
        } else if (section.kind == SectionKind::log) {
            entry.log = posix::text_of(section.data);
        } else if (section.kind == SectionKind::inputs) {
            inputs = posix::text_of(section.data);
        }
    }
    entry.files = files_in(inputs);
    if (inputs != describe_inputs(key, entry.files)) {
        return std::nullopt;
    }
    futimens(opened.get(), nullptr);
    return entry;
} catch (const std::runtime_error&) {
    return std::nullopt;
}

void Cache::store(const Digest& key, SectionKind kind, uint32_t generation,
                  const CacheEntry& entry) const try {
    if (capacity_ == 0) {
        return;
    }
    const std::string inputs = describe_inputs(key, entry.files);
    const fatbin::Section sections[] = {
        {kind, generation, entry.producer, posix::bytes_of(entry.bytes)},
        {SectionKind::log, generation, entry.producer, posix::bytes_of(entry.log)},
        {SectionKind::inputs, generation, entry.producer, posix::bytes_of(inputs)}};
    const std::vector<std::byte> file = fatbin::serialize(sections);
    if (file.size() <= capacity_) {
        replace_entry(path_of(key), posix::text_of(file));
    }
    account_for(file.size());
} catch (const std::runtime_error&) {
    return;
}

// Looking at thousands of entries takes a guest many seconds, so a file holds how much more may be
// stored before the next look. Two who write it at once lose one's share, until that look.
void Cache::account_for(uint64_t size) const {
    struct {
        uint64_t capacity;
        uint64_t room;
    } note{};
    const fs::path path = folder_ / "vnpu-jit.room";
    const posix::UniqueFd file = open_regular(path, O_RDWR | O_CREAT | O_NOFOLLOW);
    const bool is_sound = pread(file.get(), &note, sizeof note, 0) == sizeof note &&
                          note.capacity == capacity_ && note.room <= capacity_ / slack_share;
    if (is_sound && note.room >= size) {
        note.room -= size;
    } else {
        note = {capacity_, std::min(capacity_ - evict(), capacity_ / slack_share)};
    }
    if (pwrite(file.get(), &note, sizeof note, 0) != sizeof note) {
        fs::remove(path);
    }
}

// Returns the size of what is left.
uint64_t Cache::evict() const {
    struct File {
        std::chrono::system_clock::time_point used;
        uint64_t size;
        fs::path path;
    };
    std::vector<File> files;
    for (const fs::directory_entry& found : fs::directory_iterator(folder_)) {
        const std::string name = found.path().filename();
        const std::optional<std::string_view> suffix = suffix_if_ours(name);
        struct stat status {};
        if (!suffix || lstat(found.path().c_str(), &status) != 0 || S_ISDIR(status.st_mode)) {
            continue;
        }
        File file = {std::chrono::system_clock::from_time_t(status.st_mtim.tv_sec) +
                         std::chrono::nanoseconds(status.st_mtim.tv_nsec),
                     static_cast<uint64_t>(status.st_size), found.path()};
        if (suffix->empty()) {
            files.push_back(std::move(file));
        } else if (suffix->starts_with(draft_suffix) &&
                   std::chrono::system_clock::now() - file.used > abandoned_after) {
            unlink(file.path.c_str());
        }
    }
    std::sort(files.begin(), files.end(),
              [](const File& a, const File& b) { return a.used > b.used; });
    uint64_t total = 0;
    for (const File& file : files) {
        total += file.size;
    }
    const auto is_full = [&] {
        return total > (files.size() > 1 ? capacity_ - capacity_ / slack_share : capacity_);
    };
    for (; is_full(); files.pop_back()) {
        unlink(files.back().path.c_str());
        total -= files.back().size;
    }
    return total;
}

// Each key has one byte of one lock file, which therefore never has to be removed.
Cache::Claim Cache::claim(const Digest& key, std::chrono::seconds patience) const {
    if (capacity_ == 0) {
        return Claim();
    }
    posix::UniqueFd file =
        open_regular(folder_ / "vnpu-jit.lock", O_RDWR | O_CREAT | O_NOFOLLOW, 0600);
    struct flock byte = {
        .l_type = F_WRLCK, .l_start = std::stol(key.text().substr(0, 7), nullptr, 16), .l_len = 1};
    const auto deadline = std::chrono::steady_clock::now() + patience;
    while (file && fcntl(file.get(), F_OFD_SETLK, &byte) != 0 && errno == EAGAIN &&
           std::chrono::steady_clock::now() < deadline) {
        std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
    return Claim(std::move(file));
}

}  // namespace vnpu::jit
