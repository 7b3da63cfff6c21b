// SPDX-License-Identifier: MIT
// The requests about open files and folders.
#include <dirent.h>
#include <fcntl.h>
#include <sys/uio.h>

#include "share/server.h"

namespace vnpu::share {
namespace {

// The others are for the guest's kernel, which also sends O_APPEND with each write.
constexpr int passed_open_flags = O_ACCMODE | O_TRUNC;

}  // namespace

Server::OpenFile& Server::open_file(uint64_t handle) {
    const auto found = open_files_.find(handle);
    if (found == open_files_.end()) {
        fail(EBADF);
    }
    return found->second;
}

void Server::put_open_file(const Call& call, const NodePointer& node, posix::UniqueFd descriptor) {
    fuse_open_out out{.fh = next_handle_++};
    const bool only_reads = (fcntl(descriptor.get(), F_GETFL) & O_ACCMODE) == O_RDONLY;
    if (only_reads) {
        out.open_flags |= FOPEN_NOFLUSH;
    }
    OpenFile file{node, tree_.locate(*node), std::move(descriptor)};
    if (!node->is_folder()) {
        if (node->cached_by_guest == version_of(status_of(file.location))) {
            out.open_flags |= FOPEN_KEEP_CACHE;
            file.version = node->cached_by_guest;
        } else {
            node->cached_by_guest.reset();
            if (only_reads) {
                file.version = dependable_version(file.descriptor.get());
            }
        }
    }
    open_files_.emplace(out.fh, std::move(file));
    call.reply.put(out);
}

void Server::open(const Call& call) {
    const int flags = static_cast<int>(call.request.take<fuse_open_in>().flags) & passed_open_flags;
    const uint64_t id = call.header.nodeid;
    const NodePointer node = flags == O_RDONLY ? tree_.find(id) : find_writable(id);
    // The guest has its own pipes and devices behind such names.
    if (!node->is_folder() && !S_ISREG(node->status.st_mode)) {
        fail(ENXIO);
    }
    // Linux then looks the path up again, but only once, and the file may never stop changing.
    const bool is_second_try = trying_again_.erase(call.header.pid) != 0;
    if (!node->is_folder() && !is_second_try && !tree_.is_as_last_seen(*node)) {
        trying_again_.insert(call.header.pid);
        fail(ESTALE);
    }
    const Location location = tree_.locate(*node);
    put_open_file(call, node,
                  posix::UniqueFd(check(::open(path_of(location).c_str(), flags | O_CLOEXEC))));
}

void Server::create(const Call& call) {
    const auto in = call.request.take<fuse_create_in>();
    const std::string name = call.request.take_name();
    const NodePointer folder = find_writable(call.header.nodeid);
    const int flags = (static_cast<int>(in.flags) & passed_open_flags) | O_CREAT | O_EXCL;
    const int made = openat(tree_.locate(*folder)->get(), name.c_str(), flags | O_CLOEXEC, in.mode);
    // The host has made it since the guest looked.
    if (made < 0 && errno == EEXIST && !(in.flags & O_EXCL)) {
        fail(ESTALE);
    }
    posix::UniqueFd descriptor(check(made));
    const std::string path = "/proc/self/fd/" + std::to_string(made);
    const auto location =
        std::make_shared<posix::UniqueFd>(check(::open(path.c_str(), O_PATH | O_CLOEXEC)));
    const NodePointer node = tree_.add_new(folder, name, location);
    give_to_caller(call, *node);
    put_entry(call, *node);
    put_open_file(call, node, std::move(descriptor));
}

void Server::read(const Call& call) {
    const auto in = call.request.take<fuse_read_in>();
    const OpenFile& file = open_file(in.fh);
    // Only now is it certain that the open has dropped the old contents.
    if (!file.node->cached_by_guest) {
        file.node->cached_by_guest = file.version;
    }
    // The guest takes a short reply for the end of the file.
    while (call.reply.size() < in.size) {
        const size_t left = in.size - call.reply.size();
        const ssize_t count = check(pread(file.descriptor.get(), call.reply.reserve(left), left,
                                          static_cast<off_t>(in.offset + call.reply.size())));
        if (count == 0) {
            break;
        }
        call.reply.advance(count);
    }
}

void Server::read_folder(const Call& call) {
    const auto in = call.request.take<fuse_read_in>();
    const OpenFile& folder = open_file(in.fh);
    std::vector<char> entries(std::min<size_t>(in.size, largest_transfer));
    check(lseek(folder.descriptor.get(), static_cast<off_t>(in.offset), SEEK_SET));
    const ssize_t size = check(getdents64(folder.descriptor.get(), entries.data(), entries.size()));
    for (ssize_t at = 0; at < size;) {
        const auto* entry = reinterpret_cast<const dirent64*>(&entries[at]);
        std::string name = entry->d_name;
        const fuse_dirent out{.ino = inode_number(folder.node->status.st_dev, entry->d_ino),
                              .off = static_cast<uint64_t>(entry->d_off),
                              .namelen = static_cast<uint32_t>(name.size()),
                              .type = entry->d_type};
        if (call.reply.size() + FUSE_DIRENT_SIZE(&out) > in.size) {
            break;
        }
        name.resize(FUSE_DIRENT_SIZE(&out) - FUSE_NAME_OFFSET);
        call.reply.put_bytes(&out, FUSE_NAME_OFFSET);
        call.reply.put_bytes(name.data(), name.size());
        at += entry->d_reclen;
    }
}

void Server::write(const Call& call) {
    const auto in = call.request.take<fuse_write_in>();
    std::string_view rest = call.request.take_bytes(in.size);
    const OpenFile& file = open_file(in.fh);
    const bool is_from_mapping = in.write_flags & FUSE_WRITE_CACHE;
    // The host may have appended too.
    const int flags = in.flags & O_APPEND && !is_from_mapping ? RWF_APPEND : 0;
    fuse_write_out out{};
    while (!rest.empty()) {
        const iovec piece{const_cast<char*>(rest.data()), rest.size()};
        const ssize_t count = pwritev2(file.descriptor.get(), &piece, 1,
                                       static_cast<off_t>(in.offset + out.size), flags);
        if (count < 0) {
            const int cause = errno;
            if (is_from_mapping && lost_data_.empty()) {
                lost_data_ = tree_.path(*file.node).string() + ": " + std::strerror(cause);
            }
            if (is_from_mapping || out.size == 0) {
                fail(cause);
            }
            break;
        }
        rest.remove_prefix(count);
        out.size += count;
    }
    call.reply.put(out);
}

void Server::allocate(const Call& call) {
    const auto in = call.request.take<fuse_fallocate_in>();
    check(fallocate(open_file(in.fh).descriptor.get(), static_cast<int>(in.mode),
                    static_cast<off_t>(in.offset), static_cast<off_t>(in.length)));
}

// A network file system reports a full disk when the file is closed.
void Server::flush(const Call& call) {
    check(close(check(dup(open_file(call.request.take<fuse_flush_in>().fh).descriptor.get()))));
}

void Server::synchronise(const Call& call) {
    const auto in = call.request.take<fuse_fsync_in>();
    const int descriptor = open_file(in.fh).descriptor.get();
    check(in.fsync_flags & FUSE_FSYNC_FDATASYNC ? fdatasync(descriptor) : fsync(descriptor));
}

void Server::release(const Call& call) {
    open_files_.erase(call.request.take<fuse_release_in>().fh);
}

}  // namespace vnpu::share
