// SPDX-License-Identifier: MIT
#include "graph/file/format.h"
#include "graph/file/model_file.h"
#include "graph/file/precision.h"

namespace vnpu::graph {
namespace {

class Writer {
public:
    Writer(const Graph& graph, OutputFile& file)
        : graph_(graph),
          file_(file),
          stored_types_(choose_stored_types(graph)),
          numbers_(graph.values.size(), format::absent) {}

    const std::string& write() {
        put_list(number_constants(), &Writer::put_constant);
        put_block(graph_.main);
        for (const Port& input : graph_.inputs) {
            put_port(input);
        }
        put_list(graph_.outputs, &Writer::put_port);
        put_list(graph_.states, &Writer::put_count);
        return bytes_;
    }

private:
    void define(const Value* value) { numbers_[value->id] = defined_++; }

    std::vector<const Value*> number_constants() {
        std::vector<const Value*> constants;
        const auto note = [&](const Value& value) {
            if (value.is_stored() && numbers_[value.id] == format::absent) {
                define(constants.emplace_back(&value));
            }
        };
        for (const Node* node : graph_.main.nodes) {
            for_each_use(*node, note);
        }
        for (const Value* result : graph_.main.results) {
            note(*result);
        }
        for (const Port& input : graph_.inputs) {
            if (input.default_value) {
                note(*input.default_value);
            }
        }
        return constants;
    }

    template <typename T>
    void put(T value) {
        bytes_.append(reinterpret_cast<const char*>(&value), sizeof value);
    }
    void put_count(size_t count) { put(static_cast<uint32_t>(count)); }
    void put_text(std::string_view text) {
        put_count(text.size());
        bytes_ += text;
    }
    template <typename List, typename Method>
    void put_list(const List& list, Method put_item) {
        put_count(list.size());
        for (const auto& item : list) {
            (this->*put_item)(item);
        }
    }
    void put_facts(const Facts& facts) {
        put(facts.type);
        put_list(facts.shape, &Writer::put<int64_t>);
    }
    void put_value(const Value* value) { put(value ? numbers_[value->id] : format::absent); }

    void put_constant(const Value* value) {
        put_facts(*value);
        if (value->literal) {
            put(format::inline_value);
            return put_text(value->literal->bytes());
        }
        const DataType type = stored_types_[value->id];
        const uint64_t offset = file_.size();
        RunningChecksum written;
        std::vector<std::byte> converted;
        value->data.read_in_pieces([&](std::span<const std::byte> piece) {
            if (type != value->type) {
                const size_t count = piece.size() / vnpu_data_type_size(value->type);
                converted.resize(count * vnpu_data_type_size(type));
                check(vnpu_data_type_convert(converted.data(), type, piece.data(), value->type,
                                             count));
                piece = converted;
            }
            written.add(piece);
            file_.append(piece.data(), piece.size());
        });
        put(type);
        put(std::array{offset, file_.size() - offset, written.value()});
    }

    void put_attribute(const op::Attribute& attribute) {
        put_text(attribute.name);
        put(attribute.kind);
        put_text(attribute.bytes);
    }

    void put_parameter(const Value* parameter) {
        put_facts(*parameter);
        define(parameter);
    }

    void put_node(const Node* node) {
        put_text(node->operation->operation_name());
        put_list(node->operation->list_attributes(), &Writer::put_attribute);
        put_text(node->origin);
        put_list(node->operands, &Writer::put_value);
        put_list(node->bodies, &Writer::put_block);
        for (const Value* result : node->results) {
            define(result);
        }
    }

    void put_block(const Block& block) {
        put_list(block.parameters, &Writer::put_parameter);
        put_list(block.nodes, &Writer::put_node);
        put_list(block.results, &Writer::put_value);
    }

    void put_port(const Port& port) {
        put_text(port.name);
        for (const std::string& name : port.dim_names) {
            put_text(name);
        }
        put_value(port.default_value);
    }

    const Graph& graph_;
    OutputFile& file_;
    const std::vector<DataType> stored_types_;
    std::vector<uint32_t> numbers_;  // by Value::id
    uint32_t defined_ = 0;
    std::string bytes_;
};

}  // namespace

void write_model_file(const Graph& graph, const std::string& path,
                      const std::function<void()>& before_commit) {
    OutputFile file(path);
    format::Header header{.version = format::version};
    std::string_view(VNPU_MODEL_MAGIC).copy(header.magic, sizeof header.magic);
    file.append(&header, sizeof header);

    Writer writer(graph, file);
    const std::string& bytes = writer.write();
    header.graph_offset = file.size();
    header.graph_size = bytes.size();
    header.graph_checksum = checksum(bytes.data(), bytes.size());
    file.append(bytes.data(), bytes.size());
    file.overwrite(0, &header, sizeof header);
    before_commit();
    file.commit();
}

}  // namespace vnpu::graph
