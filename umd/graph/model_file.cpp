// SPDX-License-Identifier: MIT
// A file is a Header, the weights, and then the graph, all little-endian. The graph is the main
// block and the ports. A block is its parameters, its nodes and its results. Values are numbered
// in the order that they are defined, and a stored one is defined where it is first named.
#include "graph/model_file.h"

#include <cstring>
#include <unordered_map>

#include "graph/ir/builder.h"
#include "graph/ir/custom.h"
#include "graph/support/error.h"

namespace vnpu::graph {
namespace {

constexpr std::string_view magic = "\x89VNPUMDL";
constexpr uint32_t version = 1;

struct Header {
    char magic[8];
    uint32_t version;
    uint32_t reserved;
    uint64_t graph_offset;
    uint64_t graph_size;
    uint64_t graph_checksum;
};

// What stands in the place of a value's number.
constexpr uint32_t absent = UINT32_MAX;
constexpr uint32_t new_literal = UINT32_MAX - 1;  // type, shape and bytes follow
constexpr uint32_t new_weight = UINT32_MAX - 2;   // type, shape, offset, size and checksum follow

[[noreturn]] void too_new(const std::string& content) {
    unsupported("the file has {}, and so needs a later release of vnpu", content);
}

class Writer {
public:
    explicit Writer(OutputFile& file) : file_(file) {}

    const std::string& write(const Graph& graph) {
        put_block(graph.main);
        for (const std::vector<Port>* ports : {&graph.inputs, &graph.outputs}) {
            for (const Port& port : *ports) {
                put_text(port.name);
                for (const std::string& name : port.dim_names) {
                    put_text(name);
                }
                put_reference(port.default_value);
            }
        }
        return bytes_;
    }

private:
    template <typename T>
    void put(const T& value) {
        bytes_.append(reinterpret_cast<const char*>(&value), sizeof value);
    }
    void put_count(size_t count) { put(static_cast<uint32_t>(count)); }
    void put_text(std::string_view text) {
        put_count(text.size());
        bytes_ += text;
    }
    void put_facts(const Facts& facts) {
        put(facts.type);
        put_count(facts.rank());
        for (const int64_t extent : facts.shape) {
            put(extent);
        }
    }
    void define(const Value* value) { numbers_.emplace(value, numbers_.size()); }

    void put_reference(const Value* value) {
        if (!value) {
            return put(absent);
        }
        if (const auto known = numbers_.find(value); known != numbers_.end()) {
            return put(known->second);
        }
        define(value);
        put(value->literal ? new_literal : new_weight);
        put_facts(*value);
        if (value->literal) {
            return put_text(value->literal->bytes());
        }
        put(file_.size());
        put(value->data.size());
        put(value->data.append_to(file_));
    }

    void put_references(const Values& values) {
        put_count(values.size());
        for (const Value* value : values) {
            put_reference(value);
        }
    }

    void put_custom(const CustomCall& call) {
        put_text(call.callee->domain);
        put_text(call.callee->name);
        put(call.opset);
        put(call.result_count);
        put_count(call.attributes.size());
        for (const CustomAttribute& attribute : call.attributes) {
            put_text(attribute.name);
            put(attribute.kind);
            put_text({attribute.bytes.data(), attribute.bytes.size()});
        }
    }

    void put_block(const Block& block) {
        put_count(block.parameters.size());
        for (const Value* parameter : block.parameters) {
            put_facts(*parameter);
            define(parameter);
        }
        put_count(block.nodes.size());
        for (const Node* node : block.nodes) {
            put(node->op);
            put(node->attributes);
            put_text(node->origin);
            put_references(node->operands);
            put_count(node->bodies.size());
            for (const Block& body : node->bodies) {
                put_block(body);
            }
            if (node->custom) {
                put_custom(*node->custom);
            }
            for (const Value* result : node->results) {
                define(result);
            }
        }
        put_references(block.results);
    }

    OutputFile& file_;
    std::string bytes_;
    std::unordered_map<const Value*, uint32_t> numbers_;
};

class Reader {
public:
    Reader(std::shared_ptr<const InputFile> file, std::string_view bytes, Graph& graph)
        : file_(std::move(file)), rest_(bytes), graph_(graph), builder_(graph) {}

    void read() {
        get_block(graph_.main, 0);
        graph_.inputs = get_ports(graph_.main.parameters);
        graph_.outputs = get_ports(graph_.main.results);
        if (!rest_.empty()) {
            too_new(fmt::format("{} more bytes after its graph", rest_.size()));
        }
    }

private:
    std::string_view take(size_t size) {
        if (size > rest_.size()) {
            invalid("the graph ends early");
        }
        const std::string_view taken = rest_.substr(0, size);
        rest_.remove_prefix(size);
        return taken;
    }
    template <typename T>
    T get() {
        T value;
        std::memcpy(static_cast<void*>(&value), take(sizeof value).data(), sizeof value);
        return value;
    }
    uint32_t get_count() { return get<uint32_t>(); }
    std::string get_text() { return std::string(take(get_count())); }

    static DataType checked_type(uint32_t number, uint32_t least) {
        if (number < least || number > VNPU_TYPE_BOOL) {
            invalid("the type {} is unknown", number);
        }
        return static_cast<DataType>(number);
    }

    Facts get_facts() {
        Facts facts{checked_type(get<uint32_t>(), VNPU_TYPE_F32)};
        for (uint32_t rank = get_count(); rank > 0; --rank) {
            facts.shape.push_back(get<int64_t>());
        }
        return facts;
    }

    Value* get_reference() {
        const auto number = get<uint32_t>();
        if (number == absent) {
            return nullptr;
        }
        if (number != new_literal && number != new_weight) {
            if (number >= values_.size() || !values_[number]) {
                invalid("value {} is used where it does not exist", number);
            }
            return values_[number];
        }
        const Facts facts = get_facts();
        if (number == new_literal) {
            return values_.emplace_back(
                builder_.constant(facts.type, facts.shape, Blob(get_text())));
        }
        const auto [offset, size, sum] = get<std::array<uint64_t, 3>>();
        return values_.emplace_back(
            builder_.constant(facts.type, facts.shape, Blob(file_, offset, size, sum)));
    }

    Values get_references() {
        Values values;
        for (uint32_t count = get_count(); count > 0; --count) {
            values.push_back(get_reference());
        }
        return values;
    }

    Attributes get_attributes() {
        const auto attributes = get<Attributes>();
        uint32_t type = 0;
        std::memcpy(&type, &attributes.type, sizeof type);
        checked_type(type, VNPU_TYPE_NONE);
        if (static_cast<uint64_t>(attributes.axes.size()) > VNPU_MAX_RANK ||
            (attributes.function | attributes.mode) > INT32_MAX) {
            invalid("a node's attributes are out of range");
        }
        return attributes;
    }

    std::shared_ptr<const CustomCall> get_custom() {
        const std::string domain = get_text();
        const std::string name = get_text();
        CustomCall call{CustomOperator::find(domain, name), get<int64_t>(), get_count()};
        if (!call.callee) {
            unsupported("the custom operator {} is not registered", qualified_name(domain, name));
        }
        for (uint32_t count = get_count(); count > 0; --count) {
            std::string attribute = get_text();
            const auto kind = get<uint32_t>();
            if (kind < VNPU_ATTRIBUTE_INT || kind > VNPU_ATTRIBUTE_FLOATS) {
                invalid("the attribute \"{}\" is of an unknown kind", attribute);
            }
            const std::string_view bytes = take(get_count());
            call.attributes.push_back({std::move(attribute),
                                       static_cast<vnpu_attribute_kind>(kind),
                                       {bytes.begin(), bytes.end()}});
        }
        return std::make_shared<CustomCall>(std::move(call));
    }

    Values get_node(size_t depth) {
        const auto op = get<uint32_t>();
        if (op >= op_count) {
            too_new(fmt::format("the unknown operation {}", op));
        }
        const Attributes attributes = get_attributes();
        if (const uint32_t unknown = attributes.flags & ~info(static_cast<Op>(op)).flags) {
            too_new(fmt::format("a node with the unknown flags {:#x}", unknown));
        }
        std::string origin = get_text();
        Values operands = get_references();
        std::vector<Block> bodies;
        for (uint32_t count = get_count(); count > 0; --count) {
            get_block(bodies.emplace_back(), depth + 1);
        }
        builder_.set_origin(std::move(origin));
        if (static_cast<Op>(op) == Op::custom) {
            return builder_.add_custom(get_custom(), std::move(operands));
        }
        return builder_.add_node(static_cast<Op>(op), std::move(operands), attributes,
                                 std::move(bodies));
    }

    void get_block(Block& block, size_t depth) {
        if (depth > 2 * max_nesting) {
            invalid("bodies are nested too deeply");
        }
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
                for (Value* result : get_node(depth)) {
                    define(result);
                }
            }
        });
        block.results = get_references();
        if (std::count(block.results.begin(), block.results.end(), nullptr) > 0) {
            invalid("a result is missing");
        }
        for (const size_t number : own) {
            values_[number] = nullptr;
        }
    }

    std::vector<Port> get_ports(const Values& values) {
        std::vector<Port> ports;
        for (const Value* value : values) {
            Port& port = ports.emplace_back(Port{get_text()});
            while (std::ssize(port.dim_names) < value->rank()) {
                port.dim_names.push_back(get_text());
            }
            const Value* given = port.default_value = get_reference();
            if (given && (given->type != value->type || given->rank() != value->rank())) {
                invalid("the default of \"{}\" does not fit it", port.name);
            }
        }
        return ports;
    }

    std::shared_ptr<const InputFile> file_;
    std::string_view rest_;
    Graph& graph_;
    Builder builder_;
    Values values_;  // by number; null once out of scope
};

}  // namespace

bool is_model_file(const InputFile& file) {
    return file.starts_with(magic);
}

Graph read_model_file(const std::shared_ptr<const InputFile>& file) {
    Header header{};
    Blob(file, 0, sizeof header).read(&header);
    if (header.version > version) {
        too_new(fmt::format("version {} of the format", header.version));
    }
    if (header.version == 0) {
        invalid("the file is damaged: its version is 0");
    }
    if (header.reserved != 0) {
        too_new("an unknown field in its header");
    }
    const std::string bytes = Blob(file, header.graph_offset, header.graph_size).bytes();
    if (checksum(bytes.data(), bytes.size()) != header.graph_checksum) {
        invalid("the file is damaged: its graph fails its checksum");
    }
    Graph graph;
    Reader(file, bytes, graph).read();
    return graph;
}

void write_model_file(const Graph& graph, const std::string& path,
                      const std::function<void()>& before_commit) {
    OutputFile file(path);
    Header header{.version = version};
    magic.copy(header.magic, sizeof header.magic);
    file.append(&header, sizeof header);

    Writer writer(file);
    const std::string& bytes = writer.write(graph);
    header.graph_offset = file.size();
    header.graph_size = bytes.size();
    header.graph_checksum = checksum(bytes.data(), bytes.size());
    file.append(bytes.data(), bytes.size());
    file.overwrite(0, &header, sizeof header);
    before_commit();
    file.commit();
}

}  // namespace vnpu::graph
