// SPDX-License-Identifier: MIT
#include "graph/file/reader.h"

#include "graph/file/format.h"
#include "graph/file/model_file.h"

namespace vnpu::graph {
namespace {

[[noreturn]] void too_new(std::string_view finding) {
    unsupported("{}, so the file needs a later release of vnpu", finding);
}

}  // namespace

void Reader::read() {
    try {
        get_graph();
    } catch (const UnknownName& unknown) {
        too_new(unknown.what());
    }
    if (!rest_.empty()) {
        too_new(fmt::format("there are {} more bytes after the graph", rest_.size()));
    }
}

std::string_view Reader::take(size_t size) {
    if (size > rest_.size()) {
        invalid("the graph ends early");
    }
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
}

DataType Reader::get_type() {
    const auto number = get<uint32_t>();
    if (number > INT32_MAX) {
        invalid("the type {} is out of range", number);
    }
    return static_cast<DataType>(number);
}

Facts Reader::get_facts() {
    Facts facts{get_type()};
    for (uint32_t rank = get_count(); rank > 0; --rank) {
        facts.shape.push_back(get<int64_t>());
    }
    return facts;
}

Blob Reader::get_weights() {
    const auto [offset, size, sum] = get<std::array<uint64_t, 3>>();
    return {file_, offset, size, sum};
}

Value* Reader::get_constant() {
    const Facts facts = get_facts();
    const DataType stored = get_type();
    if (stored == format::inline_value) {
        return builder_.constant(facts.type, facts.shape, Blob(get_text()));
    }
    return builder_.cast(builder_.constant(stored, facts.shape, get_weights()), facts.type);
}

Value* Reader::value_numbered(uint32_t number) {
    if (number == format::absent) {
        return nullptr;
    }
    if (number >= values_.size() || !values_[number]) {
        invalid("value {} is used where it does not exist", number);
    }
    return values_[number];
}

Values Reader::get_values() {
    Values values;
    for (uint32_t count = get_count(); count > 0; --count) {
        values.push_back(value_numbered(get<uint32_t>()));
    }
    return values;
}

op::Attributes Reader::get_attributes() {
    op::Attributes attributes;
    for (uint32_t count = get_count(); count > 0; --count) {
        std::string name = get_text();
        const auto kind = get<uint32_t>();
        if (op::Attribute::width_of(kind) == 0) {
            throw UnknownName(fmt::format("the attribute \"{}\" is of an unknown kind", name));
        }
        attributes.push_back({std::move(name), static_cast<vnpu_attribute_kind>(kind), get_text()});
    }
    return attributes;
}

std::vector<Block> Reader::get_bodies() {
    if (++depth_ > VNPU_GRAPH_MAX_NESTING + 1) {
        invalid("bodies are nested too deeply");
    }
    std::vector<Block> bodies;
    for (uint32_t count = get_count(); count > 0; --count) {
        get_block(bodies.emplace_back());
    }
    --depth_;
    return bodies;
}

Values Reader::get_node() {
    const OperationKind& kind = find_operation(take(get_count()));
    OperationRef operation = kind.from_list(detail::describe_all(get_attributes()));
    std::string origin = get_text();
    Values operands = get_values();
    std::vector<Block> bodies = get_bodies();
    builder_.set_origin(std::move(origin));
    return builder_.add_node(std::move(operation), std::move(operands), std::move(bodies));
}

void Reader::get_block(Block& block) {
    std::vector<size_t> own;
    const auto define = [&](Value* value) {
        own.push_back(values_.size());
        values_.push_back(value);
    };
    builder_.within(block, [&] {
        for (uint32_t count = get_count(); count > 0; --count) {
            const Facts facts = get_facts();
            define(builder_.parameter(facts.type, facts.shape));
        }
        for (uint32_t count = get_count(); count > 0; --count) {
            std::ranges::for_each(get_node(), define);
        }
    });
    block.results = get_values();
    if (std::ranges::count(block.results, nullptr) > 0) {
        invalid("a result is missing");
    }
    for (const size_t number : own) {
        values_[number] = nullptr;
    }
}

Port Reader::get_port(const Value& value) {
    Port port{get_text()};
    while (std::ssize(port.dim_names) < value.rank()) {
        port.dim_names.push_back(get_text());
    }
    port.default_value = value_numbered(get<uint32_t>());
    if (port.default_value) {
        check_default(value, *port.default_value);
    }
    return port;
}

void Reader::get_graph() {
    builder_.set_origin("stored weights");
    for (uint32_t count = get_count(); count > 0; --count) {
        values_.push_back(get_constant());
    }
    get_block(graph_.main);
    for (const Value* input : graph_.main.parameters) {
        graph_.inputs.push_back(get_port(*input));
    }

    const Values results = std::exchange(graph_.main.results, {});
    const size_t outputs = get_count();
    for (size_t index = 0; index < std::min(outputs, results.size()); ++index) {
        builder_.output(get_port(*results[index]), results[index]);
    }
    if (outputs + get_count() != results.size()) {
        invalid("the outputs and the states are not the graph's results");
    }
    for (size_t index = outputs; index < results.size(); ++index) {
        builder_.update_state(get_count(), results[index]);
    }
}

Graph read_model_file(const std::shared_ptr<const InputFile>& file) {
    if (!file->starts_with(VNPU_MODEL_MAGIC)) {
        invalid("this is not a .vnpu file");
    }
    format::Header header{};
    Blob(file, 0, sizeof header).read(&header);
    if (header.version > format::version) {
        too_new(fmt::format("version {} of the format is unknown", header.version));
    }
    if (header.version == 0) {
        invalid("the file is damaged: its version is 0");
    }
    if (header.reserved != 0) {
        too_new("a field of the header is unknown");
    }
    const std::string bytes = Blob(file, header.graph_offset, header.graph_size).bytes();
    if (checksum(bytes.data(), bytes.size()) != header.graph_checksum) {
        invalid("the file is damaged: its graph fails its checksum");
    }
    Graph graph;
    if (header.version == 1) {
        read_format_1(file, bytes, graph);
    } else {
        Reader(file, bytes, graph).read();
    }
    return graph;
}

}  // namespace vnpu::graph
