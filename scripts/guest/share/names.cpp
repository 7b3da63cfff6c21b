// SPDX-License-Identifier: MIT
// The requests that make, move and remove names.
#include <fcntl.h>

#include <cstdio>

#include <climits>

#include "share/server.h"

namespace vnpu::share {

void Server::read_link(const Call& call) {
    const Location link = tree_.locate(*tree_.find(call.header.nodeid));
    call.reply.advance(check(readlinkat(link->get(), "", call.reply.reserve(PATH_MAX), PATH_MAX)));
}

// The guest's users other than root own what they make, if the host allows that.
void Server::give_to_caller(const Call& call, Node& node) {
    if (call.header.uid != 0 &&
        change_owner(tree_.locate(node), call.header.uid, call.header.gid)) {
        tree_.refresh(node);
    }
}

void Server::put_new_entry(const Call& call, const NodePointer& folder, const std::string& name) {
    const NodePointer node = tree_.add_new(folder, name, tree_.locate_entry(*folder, name));
    give_to_caller(call, *node);
    put_entry(call, *node);
}

void Server::make_folder(const Call& call) {
    const auto in = call.request.take<fuse_mkdir_in>();
    const std::string name = call.request.take_name();
    const NodePointer folder = find_writable(call.header.nodeid);
    check(mkdirat(tree_.locate(*folder)->get(), name.c_str(), in.mode));
    put_new_entry(call, folder, name);
}

void Server::make_node(const Call& call) {
    const auto in = call.request.take<fuse_mknod_in>();
    const std::string name = call.request.take_name();
    const NodePointer folder = find_writable(call.header.nodeid);
    // The guest's device numbers would mean other devices on the host.
    if (S_ISCHR(in.mode) || S_ISBLK(in.mode)) {
        fail(EPERM);
    }
    check(mknodat(tree_.locate(*folder)->get(), name.c_str(), in.mode, 0));
    put_new_entry(call, folder, name);
}

void Server::make_symbolic_link(const Call& call) {
    const std::string name = call.request.take_name();
    const std::string target = call.request.take_string();
    const NodePointer folder = find_writable(call.header.nodeid);
    check(symlinkat(target.c_str(), tree_.locate(*folder)->get(), name.c_str()));
    put_new_entry(call, folder, name);
}

void Server::make_hard_link(const Call& call) {
    const NodePointer file = find_writable(call.request.take<fuse_link_in>().oldnodeid);
    const std::string name = call.request.take_name();
    const NodePointer folder = find_writable(call.header.nodeid);
    const Location location = tree_.locate(*file);
    check(linkat(AT_FDCWD, path_of(location).c_str(), tree_.locate(*folder)->get(), name.c_str(),
                 AT_SYMLINK_FOLLOW));
    put_entry(call, *tree_.look_up(folder, name));
}

void Server::remove(const Call& call, int flags) {
    const std::string name = call.request.take_name();
    const NodePointer folder = find_writable(call.header.nodeid);
    check(unlinkat(tree_.locate(*folder)->get(), name.c_str(), flags));
    tree_.removed(*folder, name);
}

void Server::rename(const Call& call, uint64_t new_folder_id, uint32_t flags) {
    const std::string name = call.request.take_name();
    const std::string new_name = call.request.take_name();
    const NodePointer folder = find_writable(call.header.nodeid);
    const NodePointer new_folder = find_writable(new_folder_id);
    if ((flags & ~RENAME_NOREPLACE) != 0) {
        fail(EINVAL);
    }
    check(renameat2(tree_.locate(*folder)->get(), name.c_str(), tree_.locate(*new_folder)->get(),
                    new_name.c_str(), flags));
    tree_.renamed(*folder, name, new_folder, new_name);
}

}  // namespace vnpu::share
