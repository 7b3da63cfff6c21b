// SPDX-License-Identifier: MIT
// Dispatch, and the requests about attributes.
#include "share/server.h"

#include <fcntl.h>
#include <sys/statvfs.h>

#include <algorithm>
#include <array>

namespace vnpu::share {
namespace {

// One tick of the guest's clock. With 0 it would drop a file's contents when the file is closed.
constexpr uint32_t file_name_valid_ns = 1;
// Long enough that an open needs no second request. A lookup renews them anyway.
constexpr uint32_t attributes_valid_ns = 10'000'000;
// What lies in a folder is found by its path, so this delays only what stat() says of the folder.
constexpr uint32_t folder_valid_ns = 999'999'999;

uint32_t name_validity(const Node& node, bool is_writable) {
    if (!node.is_folder()) {
        return file_name_valid_ns;
    }
    return is_writable ? 0 : folder_valid_ns;
}

uint32_t attribute_validity(const Node& node) {
    return node.is_folder() ? folder_valid_ns : attributes_valid_ns;
}

timespec time_to_set(bool is_set, bool is_now, uint64_t seconds, uint32_t nanoseconds) {
    if (!is_set || is_now) {
        return {0, is_set ? UTIME_NOW : UTIME_OMIT};
    }
    return {static_cast<time_t>(seconds), nanoseconds};
}

}  // namespace

size_t Server::answer(std::string_view request_bytes, std::span<char> reply_bytes) {
    Request request(request_bytes);
    Reply reply(reply_bytes.subspan(sizeof(fuse_out_header)));
    fuse_in_header in{};
    fuse_out_header out{.len = sizeof out};
    try {
        in = request.take<fuse_in_header>();
        dispatch({in, request, reply});
        out.len += reply.size();
    } catch (const std::system_error& error) {
        out.error = -error.code().value();
        if (in.opcode == FUSE_LOOKUP) {
            trying_again_.erase(in.pid);
        }
    }
    out.unique = in.unique;
    std::memcpy(reply_bytes.data(), &out, sizeof out);
    return in.opcode == FUSE_FORGET || in.opcode == FUSE_BATCH_FORGET ? 0 : out.len;
}

void Server::dispatch(const Call& call) {
    const uint64_t id = call.header.nodeid;
    switch (call.header.opcode) {
    case FUSE_INIT:
        return start(call);
    case FUSE_DESTROY:
    // Every write is on the host already. After ENOSYS, sync() would not wait for queued ones.
    case FUSE_SYNCFS:
        return;
    case FUSE_LOOKUP:
        return put_entry(call, *tree_.look_up(tree_.find(id), call.request.take_name()));
    case FUSE_FORGET:
        return tree_.forget(id, call.request.take<fuse_forget_in>().nlookup);
    case FUSE_BATCH_FORGET:
        return forget_many(call);
    case FUSE_GETATTR:
        return get_attributes(call);
    case FUSE_SETATTR:
        return set_attributes(call);
    case FUSE_STATFS:
        return describe_file_system(call);
    case FUSE_READLINK:
        return read_link(call);
    case FUSE_MKDIR:
        return make_folder(call);
    case FUSE_MKNOD:
        return make_node(call);
    case FUSE_SYMLINK:
        return make_symbolic_link(call);
    case FUSE_LINK:
        return make_hard_link(call);
    case FUSE_UNLINK:
        return remove(call, 0);
    case FUSE_RMDIR:
        return remove(call, AT_REMOVEDIR);
    case FUSE_RENAME:
        return rename(call, call.request.take<fuse_rename_in>().newdir, 0);
    case FUSE_RENAME2: {
        const auto in = call.request.take<fuse_rename2_in>();
        return rename(call, in.newdir, in.flags);
    }
    case FUSE_OPEN:
    case FUSE_OPENDIR:
        return open(call);
    case FUSE_CREATE:
        return create(call);
    case FUSE_READ:
        return read(call);
    case FUSE_READDIR:
        return read_folder(call);
    case FUSE_WRITE:
        return write(call);
    case FUSE_FALLOCATE:
        return allocate(call);
    case FUSE_FLUSH:
        return flush(call);
    case FUSE_FSYNC:
    case FUSE_FSYNCDIR:
        return synchronise(call);
    case FUSE_RELEASE:
    case FUSE_RELEASEDIR:
        return release(call);
    default:
        // Linux then does without, or does the work itself, as with locks.
        fail(ENOSYS);
    }
}

void Server::start(const Call& call) {
    const auto in = call.request.take<fuse_init_in>();
    if (in.major != FUSE_KERNEL_VERSION) {
        fail(EPROTO);
    }
    open_files_.clear();
    trying_again_.clear();
    tree_.clear();
    constexpr uint32_t wanted = FUSE_ASYNC_READ | FUSE_ATOMIC_O_TRUNC | FUSE_BIG_WRITES |
                                FUSE_PARALLEL_DIROPS | FUSE_MAX_PAGES | FUSE_CACHE_SYMLINKS;
    call.reply.put(fuse_init_out{
        .major = FUSE_KERNEL_VERSION,
        .minor = FUSE_KERNEL_MINOR_VERSION,
        .max_readahead = in.max_readahead,
        .flags = in.flags & wanted,
        .max_write = largest_transfer,
        .time_gran = 1,
        .max_pages = static_cast<uint16_t>(largest_transfer / sysconf(_SC_PAGESIZE))});
}

void Server::forget_many(const Call& call) {
    for (uint32_t left = call.request.take<fuse_batch_forget_in>().count; left > 0; --left) {
        const auto one = call.request.take<fuse_forget_one>();
        tree_.forget(one.nodeid, one.nlookup);
    }
}

NodePointer Server::find_writable(uint64_t id) const {
    NodePointer node = tree_.find(id);
    if (!tree_.is_writable(*node)) {
        fail(EROFS);
    }
    return node;
}

// The guest sees one file system, so the top bits tell the host's apart.
uint64_t Server::inode_number(dev_t device, ino_t inode) {
    auto known = std::ranges::find(devices_, device);
    if (known == devices_.end()) {
        known = devices_.insert(known, device);
    }
    return inode ^ static_cast<uint64_t>(known - devices_.begin()) << 52;
}

fuse_attr Server::attributes_of(const Node& node) {
    const struct stat& status = node.status;
    return {.ino = inode_number(status.st_dev, status.st_ino),
            .size = static_cast<uint64_t>(status.st_size),
            .blocks = static_cast<uint64_t>(status.st_blocks),
            .atime = static_cast<uint64_t>(status.st_atim.tv_sec),
            .mtime = static_cast<uint64_t>(status.st_mtim.tv_sec),
            .ctime = static_cast<uint64_t>(status.st_ctim.tv_sec),
            .atimensec = static_cast<uint32_t>(status.st_atim.tv_nsec),
            .mtimensec = static_cast<uint32_t>(status.st_mtim.tv_nsec),
            .ctimensec = static_cast<uint32_t>(status.st_ctim.tv_nsec),
            .mode = status.st_mode,
            .nlink = static_cast<uint32_t>(status.st_nlink),
            .uid = status.st_uid == user_ ? 0 : status.st_uid,
            .gid = status.st_gid == group_ ? 0 : status.st_gid,
            .rdev = static_cast<uint32_t>(status.st_rdev),
            // The size of stdio's buffers, and so of most writes.
            .blksize = 64 << 10};
}

void Server::put_entry(const Call& call, const Node& node) {
    call.reply.put(fuse_entry_out{.nodeid = node.id,
                                  .entry_valid_nsec = name_validity(node, tree_.is_writable(node)),
                                  .attr_valid_nsec = attribute_validity(node),
                                  .attr = attributes_of(node)});
}

void Server::get_attributes(const Call& call) {
    const NodePointer node = tree_.find(call.header.nodeid);
    tree_.refresh(*node);
    call.reply.put(
        fuse_attr_out{.attr_valid_nsec = attribute_validity(*node), .attr = attributes_of(*node)});
}

// Programs that run as root do not expect a refusal, so it is no error if the host forbids this.
bool Server::change_owner(const Location& location, uid_t user, gid_t group) const {
    if (fchownat(location->get(), "", user == 0 ? user_ : user, group == 0 ? group_ : group,
                 AT_EMPTY_PATH) == 0) {
        return true;
    }
    // The second is for an ID that our user namespace lacks.
    if (errno != EPERM && errno != EINVAL) {
        fail(errno);
    }
    return false;
}

void Server::set_attributes(const Call& call) {
    const auto in = call.request.take<fuse_setattr_in>();
    const NodePointer node = find_writable(call.header.nodeid);
    const Location location = tree_.locate(*node);
    const std::string path = path_of(location);
    if (in.valid & (FATTR_UID | FATTR_GID)) {
        change_owner(location, in.valid & FATTR_UID ? in.uid : -1,
                     in.valid & FATTR_GID ? in.gid : -1);
    }
    if (in.valid & FATTR_MODE) {
        check(chmod(path.c_str(), in.mode & ALLPERMS));
    }
    if (in.valid & FATTR_SIZE) {
        const auto size = static_cast<off_t>(in.size);
        check(in.valid & FATTR_FH ? ftruncate(open_file(in.fh).descriptor.get(), size)
                                  : truncate(path.c_str(), size));
    }
    if (in.valid & (FATTR_ATIME | FATTR_MTIME)) {
        const std::array times{
            time_to_set(in.valid & FATTR_ATIME, in.valid & FATTR_ATIME_NOW, in.atime, in.atimensec),
            time_to_set(in.valid & FATTR_MTIME, in.valid & FATTR_MTIME_NOW, in.mtime,
                        in.mtimensec)};
        check(utimensat(AT_FDCWD, path.c_str(), times.data(), 0));
    }
    get_attributes(call);
}

void Server::describe_file_system(const Call& call) {
    struct statvfs host {};
    check(fstatvfs(tree_.locate(*tree_.find(call.header.nodeid))->get(), &host));
    call.reply.put(fuse_statfs_out{{.blocks = host.f_blocks,
                                    .bfree = host.f_bfree,
                                    .bavail = host.f_bavail,
                                    .files = host.f_files,
                                    .ffree = host.f_ffree,
                                    .bsize = static_cast<uint32_t>(host.f_bsize),
                                    .namelen = static_cast<uint32_t>(host.f_namemax),
                                    .frsize = static_cast<uint32_t>(host.f_frsize)}});
}

}  // namespace vnpu::share
