// SPDX-License-Identifier: MIT
#include "graph/file/precision.h"

#include <cmath>
#include <cstring>

#include "graph/operations/packing.h"

namespace vnpu::graph {
namespace {

// The precision that the users of each value need: F32 unless all agree on less.
class Needs {
public:
    explicit Needs(const Graph& graph) : types_(graph.values.size()) {}

    DataType of(const Value& value) const { return types_[value.id]; }

    void add(const Value* value, DataType type) {
        if (value) {
            DataType& needed = types_[value->id];
            needed = needed == VNPU_TYPE_NONE || needed == type ? type : VNPU_TYPE_F32;
        }
    }

    // Backwards, so that it meets a node after all its users.
    void walk(const Block& block) {
        for (const Value* result : block.results) {
            add(result, VNPU_TYPE_F32);
        }
        for (auto next = block.nodes.rbegin(); next != block.nodes.rend(); ++next) {
            const Node& node = **next;
            for (size_t index = 0; index < node.operands.size(); ++index) {
                add(node.operands[index], index == 0 ? of_first_operand(node) : VNPU_TYPE_F32);
            }
            for (const Block& body : node.bodies) {
                walk(body);
            }
        }
    }

private:
    DataType of_first_operand(const Node& node) const {
        if (node.as<op::PackMatrix>() || node.as<op::PackFilter>()) {
            return node.result()->type;
        }
        // A slice may fit a precision that the whole does not, or the reverse.
        const bool keeps_all = node.traits().is_view && !node.as<op::Slice>();
        const DataType passed_on = of(*node.result());
        return keeps_all && passed_on != VNPU_TYPE_NONE ? passed_on : VNPU_TYPE_F32;
    }

    std::vector<DataType> types_;
};

// NaN if an element is.
float largest_magnitude(const Blob& floats) {
    uint32_t largest = 0;
    floats.read_in_pieces([&](std::span<const std::byte> piece) {
        for (size_t offset = 0; offset < piece.size(); offset += sizeof largest) {
            uint32_t bits = 0;
            std::memcpy(&bits, &piece[offset], sizeof bits);
            largest = std::max(largest, bits & INT32_MAX);
        }
    });
    return std::bit_cast<float>(largest);
}

}  // namespace

std::vector<DataType> choose_stored_types(const Graph& graph) {
    Needs needs(graph);
    needs.walk(graph.main);
    for (const Port& input : graph.inputs) {
        needs.add(input.default_value, VNPU_TYPE_F32);
    }
    std::vector<DataType> types;
    for (const Value& value : graph.values) {
        const DataType needed = needs.of(value);
        const bool narrows = value.is_stored() && !value.literal && value.type == VNPU_TYPE_F32 &&
                             is_half(needed) &&
                             fits_precision(needed, largest_magnitude(value.data));
        types.push_back(narrows ? needed : value.type);
    }
    return types;
}

}  // namespace vnpu::graph
