// SPDX-License-Identifier: MIT
// The host's files that the guest knows by number, and how each is found again.
//
// A folder stands for its path, so that one which the host replaces goes on working for the guest
// that sits in it. Any other file stands for its inode, so that one which the host replaces is a
// new file, and those who have the old one open keep it. Only the guest follows symbolic links.
#pragma once

#include <sys/stat.h>

#include <chrono>
#include <cstdint>
#include <deque>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <tuple>

#include "share/version.h"
#include "support/posix/unique_fd.h"

namespace vnpu::share {

// Opened with O_PATH.
using Location = std::shared_ptr<const posix::UniqueFd>;

// For the calls that take no O_PATH descriptor.
std::string path_of(const Location& location);

struct stat status_of(const Location& location);

struct Node {
    // A folder's parent and name, or a file's device and inode.
    using Key = std::tuple<uint64_t, uint64_t, std::string>;

    bool is_folder() const { return S_ISDIR(status.st_mode); }

    uint64_t id = 0;
    uint64_t lookups = 0;
    Key key;
    // Where it was last seen. The root, and what is known to be deleted, have no parent.
    std::shared_ptr<Node> parent;
    std::string name;
    struct stat status {};
    std::weak_ptr<const posix::UniqueFd> location;
    // Set by a name in a writable folder, as its other names may not be. It lapses with the
    // descriptor, after which the inode's number may pass to another file.
    std::weak_ptr<const posix::UniqueFd> writable_location;
    std::optional<Version> cached_by_guest;
};

using NodePointer = std::shared_ptr<Node>;

struct Layout {
    std::set<std::filesystem::path> writable;
    // These, and the folders above them, show as empty folders if the host has none.
    std::set<std::filesystem::path> mount_points;
};

class Tree {
public:
    // How long a file that was looked up can be opened, whatever the host does to its name.
    static constexpr std::chrono::milliseconds hold_time{1000};

    explicit Tree(Layout layout);

    NodePointer find(uint64_t id) const;
    std::filesystem::path path(const Node& node) const;
    bool is_writable(const Node& node) const;

    // Fails with ESTALE if something else has taken its place. Linux then looks the path up again.
    Location locate(Node& node) const;
    Location locate_entry(Node& folder, const std::string& name) const;

    // Whether its name still leads to it, and its status is up to date.
    bool is_as_last_seen(const Node& node) const;

    // Brings its status up to date. A folder, pipe or socket that is gone keeps its last one, as we
    // do not hear who still uses it.
    void refresh(Node& node) const;

    // Each counts one more lookup, which forget() takes back. The second is for what the guest has
    // just made.
    NodePointer look_up(const NodePointer& folder, const std::string& name);
    NodePointer add_new(const NodePointer& folder, const std::string& name,
                        const Location& location);
    void forget(uint64_t id, uint64_t lookups);

    // To be told of what the guest has done.
    void removed(const Node& folder, const std::string& name);
    void renamed(const Node& folder, const std::string& name, const NodePointer& new_folder,
                 const std::string& new_name);

    bool holds_files() const { return !held_.empty(); }
    void release_old_files();

    // For a guest that has booted again.
    void clear();

private:
    using Clock = std::chrono::steady_clock;

    Location follow_path(const Node& node) const;
    void set_location(Node& node, const Location& location) const;
    NodePointer add(const NodePointer& folder, const std::string& name, const Location& location);
    NodePointer record(const NodePointer& folder, const std::string& name,
                       const struct stat& status);
    NodePointer unindex(const Node::Key& key);
    bool leads_to_mount_point(const std::filesystem::path& path) const;

    Layout layout_;
    Location root_;
    uint64_t next_id_ = 0;
    std::map<uint64_t, NodePointer> by_id_;
    std::map<Node::Key, NodePointer> by_key_;
    std::deque<std::pair<Clock::time_point, Location>> held_;
};

}  // namespace vnpu::share
