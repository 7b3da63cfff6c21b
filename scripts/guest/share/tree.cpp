// SPDX-License-Identifier: MIT
#include "share/tree.h"

#include <fcntl.h>
#include <linux/fuse.h>

#include <algorithm>

#include "share/errors.h"

namespace vnpu::share {
namespace {

namespace fs = std::filesystem;

constexpr size_t most_held_files = 64;

Location open_entry(int folder, const char* name) {
    return std::make_shared<posix::UniqueFd>(
        check(openat(folder, name, O_PATH | O_NOFOLLOW | O_CLOEXEC)));
}

bool starts_with(const fs::path& path, const fs::path& start) {
    return std::mismatch(start.begin(), start.end(), path.begin(), path.end()).first == start.end();
}

// The host may give the inode number of a deleted file to the next one. The guest drops a regular
// file's old contents when it opens it, but keeps a link's for good.
bool is_same_file(const struct stat& old, const struct stat& now) {
    return old.st_dev == now.st_dev && old.st_ino == now.st_ino &&
           (old.st_mode & S_IFMT) == (now.st_mode & S_IFMT) &&
           (!S_ISLNK(now.st_mode) || version_of(old) == version_of(now));
}

Node::Key folder_key(const Node& parent, const std::string& name) {
    return {parent.id, 0, name};
}

Node::Key file_key(const struct stat& status) {
    return {status.st_dev, status.st_ino, ""};
}

}  // namespace

std::string path_of(const Location& location) {
    return "/proc/self/fd/" + std::to_string(location->get());
}

struct stat status_of(const Location& location) {
    struct stat status {};
    check(fstat(location->get(), &status));
    return status;
}

Tree::Tree(Layout layout) : layout_(std::move(layout)), root_(open_entry(AT_FDCWD, "/")) {
    layout_.mount_points.insert(layout_.writable.begin(), layout_.writable.end());
    clear();
}

void Tree::clear() {
    held_.clear();
    by_key_.clear();
    by_id_ = {{FUSE_ROOT_ID,
               std::make_shared<Node>(Node{.id = FUSE_ROOT_ID, .status = status_of(root_)})}};
    next_id_ = FUSE_ROOT_ID + 1;
}

NodePointer Tree::find(uint64_t id) const {
    const auto found = by_id_.find(id);
    if (found == by_id_.end()) {
        fail(ESTALE);
    }
    return found->second;
}

// Empty for what lay in a folder that the guest removed.
fs::path Tree::path(const Node& node) const {
    std::string path;
    const Node* step = &node;
    for (; step->parent; step = step->parent.get()) {
        path.insert(0, "/" + step->name);
    }
    if (step->id != FUSE_ROOT_ID) {
        return {};
    }
    return path.empty() ? "/" : path;
}

bool Tree::is_writable(const Node& node) const {
    if (!node.writable_location.expired()) {
        return true;
    }
    // The guest can only have removed a folder that it may write to.
    const fs::path place = path(node);
    return place.empty() || std::ranges::any_of(layout_.writable, [&](const fs::path& folder) {
               return starts_with(place, folder);
           });
}

bool Tree::leads_to_mount_point(const fs::path& path) const {
    return path.is_absolute() &&
           std::ranges::any_of(layout_.mount_points,
                               [&](const fs::path& point) { return starts_with(point, path); });
}

Location Tree::follow_path(const Node& node) const {
    const fs::path place = path(node);
    Location location = root_;
    try {
        if (place.empty()) {
            fail(ENOENT);
        }
        for (const fs::path& name : place.relative_path()) {
            location = open_entry(location->get(), name.c_str());
        }
    } catch (const std::system_error& error) {
        const int cause = error.code().value();
        fail(cause == ENOTDIR || (cause == ENOENT && !node.is_folder()) ? ESTALE : cause);
    }
    const struct stat status = status_of(location);
    if (node.is_folder() ? !S_ISDIR(status.st_mode) : !is_same_file(node.status, status)) {
        fail(ESTALE);
    }
    return location;
}

void Tree::set_location(Node& node, const Location& location) const {
    node.location = location;
    if (is_writable(node)) {
        node.writable_location = location;
    }
}

Location Tree::locate(Node& node) const {
    if (Location location = node.location.lock()) {
        return location;
    }
    Location location = follow_path(node);
    if (!node.is_folder()) {
        set_location(node, location);
    }
    return location;
}

Location Tree::locate_entry(Node& folder, const std::string& name) const {
    return open_entry(locate(folder)->get(), name.c_str());
}

bool Tree::is_as_last_seen(const Node& node) const {
    try {
        return version_of(status_of(follow_path(node))) == version_of(node.status);
    } catch (const std::system_error&) {
        return false;
    }
}

void Tree::refresh(Node& node) const {
    try {
        node.status = status_of(locate(node));
    } catch (const std::system_error& error) {
        const int cause = error.code().value();
        if (S_ISREG(node.status.st_mode) || (cause != ENOENT && cause != ESTALE)) {
            throw;
        }
    }
}

NodePointer Tree::look_up(const NodePointer& folder, const std::string& name) {
    try {
        return add(folder, name, locate_entry(*folder, name));
    } catch (const std::system_error& error) {
        if (error.code().value() != ENOENT || !leads_to_mount_point(path(*folder) / name)) {
            throw;
        }
    }
    struct stat status {};
    status.st_mode = S_IFDIR | 0755;
    status.st_nlink = 2;
    status.st_ino = std::hash<std::string>()(path(*folder) / name);
    return record(folder, name, status);
}

NodePointer Tree::add_new(const NodePointer& folder, const std::string& name,
                          const Location& location) {
    // Its inode's number may be that of a deleted file, such as a pipe that the guest still uses.
    if (const NodePointer deleted = unindex(file_key(status_of(location)))) {
        deleted->parent = nullptr;
    }
    return add(folder, name, location);
}

NodePointer Tree::add(const NodePointer& folder, const std::string& name,
                      const Location& location) {
    NodePointer node = record(folder, name, status_of(location));
    if (!node->is_folder()) {
        set_location(*node, node->location.expired() ? location : node->location.lock());
        held_.emplace_back(Clock::now(), node->location.lock());
        if (held_.size() > most_held_files) {
            held_.pop_front();
        }
    }
    return node;
}

NodePointer Tree::record(const NodePointer& folder, const std::string& name,
                         const struct stat& status) {
    const bool is_folder = S_ISDIR(status.st_mode);
    const Node::Key key = is_folder ? folder_key(*folder, name) : file_key(status);
    NodePointer& node = by_key_[key];
    if (!node || !(is_folder || is_same_file(node->status, status))) {
        node = std::make_shared<Node>(Node{.id = next_id_++, .key = key});
        by_id_[node->id] = node;
    }
    node->parent = folder;
    node->name = name;
    node->status = status;
    ++node->lookups;
    return node;
}

void Tree::forget(uint64_t id, uint64_t lookups) {
    const auto found = by_id_.find(id);
    if (found == by_id_.end() || id == FUSE_ROOT_ID) {
        return;
    }
    const NodePointer node = found->second;
    node->lookups -= std::min(node->lookups, lookups);
    if (node->lookups != 0) {
        return;
    }
    by_id_.erase(found);
    const auto indexed = by_key_.find(node->key);
    if (indexed != by_key_.end() && indexed->second == node) {
        by_key_.erase(indexed);
    }
}

NodePointer Tree::unindex(const Node::Key& key) {
    auto entry = by_key_.extract(key);
    return entry ? std::move(entry.mapped()) : nullptr;
}

void Tree::removed(const Node& folder, const std::string& name) {
    // The disk gets a file's space back only when nothing holds it.
    held_.clear();
    if (const NodePointer node = unindex(folder_key(folder, name))) {
        node->parent = nullptr;
    }
}

// A file needs nothing: under its old name it is stale, and so is looked up again.
void Tree::renamed(const Node& folder, const std::string& name, const NodePointer& new_folder,
                   const std::string& new_name) {
    const NodePointer node = unindex(folder_key(folder, name));
    removed(*new_folder, new_name);
    if (node) {
        node->parent = new_folder;
        node->name = new_name;
        node->key = folder_key(*new_folder, new_name);
        by_key_[node->key] = node;
    }
}

void Tree::release_old_files() {
    while (!held_.empty() && Clock::now() - held_.front().first >= hold_time) {
        held_.pop_front();
    }
}

}  // namespace vnpu::share
