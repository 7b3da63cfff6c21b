// SPDX-License-Identifier: MIT
// Answers the guest's FUSE requests from the host's files.
//
// The guest keeps no write to itself, and each open is checked against the host's file. The guest
// keeps the contents between opens only while that is unchanged. 9p has no such mode: it either
// never sees a change, or reads every library again for each program.
#pragma once

#include <linux/fuse.h>
#include <unistd.h>

#include <vector>

#include "share/message.h"
#include "share/tree.h"

namespace vnpu::share {

class Server {
public:
    static constexpr size_t largest_transfer = size_t{1} << 20;

    explicit Server(Layout layout) : tree_(std::move(layout)) {}

    // Returns the size of the reply, which is 0 for the requests that have none.
    size_t answer(std::string_view request, std::span<char> reply);

    Tree& tree() { return tree_; }

    // Why stores to a shared mapping were lost, if any were. The program has long moved on.
    const std::string& lost_data() const { return lost_data_; }

private:
    struct OpenFile {
        NodePointer node;
        Location location;
        posix::UniqueFd descriptor;
        // What the guest's cache holds once this open has dropped the old contents.
        std::optional<Version> version;
    };

    struct Call {
        fuse_in_header header;
        Request& request;
        Reply& reply;
    };

    void dispatch(const Call& call);

    // server.cpp
    void start(const Call& call);
    void forget_many(const Call& call);
    void get_attributes(const Call& call);
    void set_attributes(const Call& call);
    void describe_file_system(const Call& call);
    bool change_owner(const Location& location, uid_t user, gid_t group) const;
    fuse_attr attributes_of(const Node& node);
    uint64_t inode_number(dev_t device, ino_t inode);
    void put_entry(const Call& call, const Node& node);
    NodePointer find_writable(uint64_t id) const;

    // names.cpp
    void read_link(const Call& call);
    void make_folder(const Call& call);
    void make_node(const Call& call);
    void make_symbolic_link(const Call& call);
    void make_hard_link(const Call& call);
    void remove(const Call& call, int flags);
    void rename(const Call& call, uint64_t new_folder_id, uint32_t flags);
    void put_new_entry(const Call& call, const NodePointer& folder, const std::string& name);
    void give_to_caller(const Call& call, Node& node);

    // contents.cpp
    void open(const Call& call);
    void create(const Call& call);
    void read(const Call& call);
    void read_folder(const Call& call);
    void write(const Call& call);
    void allocate(const Call& call);
    void flush(const Call& call);
    void synchronise(const Call& call);
    void release(const Call& call);
    void put_open_file(const Call& call, const NodePointer& node, posix::UniqueFd descriptor);
    OpenFile& open_file(uint64_t handle);

    Tree tree_;
    // Whoever started the machine, for whom the guest's root stands.
    uid_t user_ = geteuid();
    gid_t group_ = getegid();
    std::map<uint64_t, OpenFile> open_files_;
    uint64_t next_handle_ = 1;
    std::set<uint32_t> trying_again_;  // threads whose last open was refused as stale
    std::vector<dev_t> devices_;
    std::string lost_data_;
};

}  // namespace vnpu::share
