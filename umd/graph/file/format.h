// SPDX-License-Identifier: MIT
// The layout of a .vnpu file of format 2: a Header, the weights, and then the graph, all
// little-endian. A count, a type and a value's number take 4 bytes. A list is a count and its
// items, a text is a list of bytes, and facts are a type and a list of extents, of 8 bytes each.
//
//   graph      a list of constants, the main block, a port for each input, a list of the ports of
//              the outputs, and a list of the numbers of the inputs that are states
//   constant   facts; then `inline_value` and a text, or else the type that it is stored as, and
//              its offset, size and checksum, of 8 bytes each
//   block      a list of its inputs' facts, a list of nodes, and a list of values
//   node       its operation's name, a list of attributes, its origin, a list of values, and a list
//              of blocks
//   attribute  its name, its vnpu_attribute_kind, and its elements as a text
//   port       its name, the name of each axis, and its default value
//
// Values are numbered in the order that they are defined: a node's results after its blocks.
#pragma once

#include <cstdint>

namespace vnpu::graph::format {

constexpr uint32_t version = 2;

struct Header {
    char magic[8];
    uint32_t version;
    uint32_t reserved;
    uint64_t graph_offset;
    uint64_t graph_size;
    uint64_t graph_checksum;
};

constexpr uint32_t absent = UINT32_MAX;  // in the place of a value's number
constexpr uint32_t inline_value = 0;

}  // namespace vnpu::graph::format
