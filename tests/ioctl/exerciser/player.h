// SPDX-License-Identifier: MIT
// One thread of the exerciser: it makes random calls on files that it shares with the others.
#pragma once

#include <array>
#include <span>

#include "ioctl/exerciser/target.h"

namespace vnpu::ioctl_test {

struct Table {
    std::array<Target, 2> targets;
    std::array<Slot, 2> dma_bufs;
    std::array<Slot, 2> sync_files;
};

class Player {
public:
    struct Move {
        const char* name;
        unsigned weight;
        Errno (Player::*make)(Target&);
    };
    static constexpr size_t move_count = 24;
    static const std::array<Move, move_count> moves;

    Player(Table& table, uint64_t seed);

    // Makes a move, and returns which and how it ended.
    std::pair<size_t, Errno> play();

private:
    Errno query(Target& target);
    Errno set_param(Target& target);
    Errno create_buffer(Target& target);
    Errno create_userptr(Target& target);
    Errno describe_buffer(Target& target);
    Errno label_buffer(Target& target);
    Errno map_buffer(Target& target);
    Errno close_buffer(Target& target);
    Errno export_buffer(Target& target);
    Errno import_buffer(Target& target);
    Errno create_space(Target& target);
    Errno destroy_space(Target& target);
    Errno describe_space(Target& target);
    Errno bind(Target& target);
    Errno create_queue(Target& target);
    Errno destroy_queue(Target& target);
    Errno describe_queue(Target& target);
    Errno wait(Target& target);
    Errno submit(Target& target);
    Errno create_syncobj(Target& target);
    Errno export_fence(Target& target);
    Errno import_fence(Target& target);
    Errno read_fdinfo(Target& target);
    Errno reopen(Target& target);

    template <typename Arguments>
    Errno call(const Target& target, Arguments& arguments);
    template <typename Element>
    drm_vnpu_array array(std::span<const Element> elements, uint64_t offset);
    uint64_t output_pointer();
    drm_vnpu_bind_op bind_op(const Target& target);
    Errno keep_mapping(int descriptor, uint64_t offset, size_t size, int protection);

    Table& table_;
    Dice dice_;
    // The driver and the device get no other memory, so they cannot overwrite the exerciser. Each
    // ends in a page that faults.
    Mapping scratch_;
    Mapping pinnable_;
    std::array<Mapping, 4> mappings_;
};

}  // namespace vnpu::ioctl_test
