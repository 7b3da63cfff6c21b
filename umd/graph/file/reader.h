// SPDX-License-Identifier: MIT
// Reads the graph of a .vnpu file. A reader of an earlier format overrides what differs.
#pragma once

#include <cstring>

#include "graph/ir/builder.h"

namespace vnpu::graph {

class Reader {
public:
    Reader(std::shared_ptr<const InputFile> file, std::string_view bytes, Graph& graph)
        : file_(std::move(file)), rest_(bytes), graph_(graph), builder_(graph) {}
    virtual ~Reader() = default;

    void read();

protected:
    virtual void get_graph();
    virtual Values get_node();
    virtual Value* value_numbered(uint32_t number);

    std::string_view take(size_t size);
    template <typename T>
    T get() {
        T value;
        std::memcpy(static_cast<void*>(&value), take(sizeof value).data(), sizeof value);
        return value;
    }
    uint32_t get_count() { return get<uint32_t>(); }
    std::string get_text() { return std::string(take(get_count())); }
    DataType get_type();
    Facts get_facts();
    Blob get_weights();
    op::Attributes get_attributes();
    Values get_values();
    std::vector<Block> get_bodies();
    void get_block(Block& block);
    Port get_port(const Value& value);

    std::shared_ptr<const InputFile> file_;
    std::string_view rest_;
    Graph& graph_;
    Builder builder_;
    Values values_;  // by number; null once out of scope

private:
    Value* get_constant();

    size_t depth_ = 0;
};

void read_format_1(std::shared_ptr<const InputFile> file, std::string_view bytes, Graph& graph);

}  // namespace vnpu::graph
