// SPDX-License-Identifier: MIT
#include "graph/model.h"

#include <algorithm>
#include <set>

#include "graph/passes/passes.h"
#include "graph/support/error.h"

namespace vnpu::graph {
namespace {

std::string name_of(const Value* value) {
    if (!value) {
        return "_";
    }
    if (!value->is_known() || value->literal->size() > 4) {
        return fmt::format("{}{}", value->is_constant ? '$' : '%', value->id);
    }
    std::string text;
    for (int64_t index = 0; index < value->literal->size(); ++index) {
        text += fmt::format("{}{:g}", index > 0 ? "," : "", value->literal->real(index));
    }
    return value->rank() == 0 ? text : "[" + text + "]";
}

std::string names_of(const std::vector<Value*>& values) {
    std::string text;
    for (const Value* value : values) {
        text += (text.empty() ? "" : ", ") + name_of(value);
    }
    return text;
}

void print(const Schedule::Sequence& sequence, size_t indent, std::string& text) {
    for (const Schedule::Step& step : sequence.steps) {
        const Node& node = *step.node;
        const std::string attributes = node.operation->describe_attributes();
        text += fmt::format("{:{}}{} = {}({}{}{}) {}  <- {}\n", "", indent, names_of(node.results),
                            node.operation->operation_name(), names_of(node.operands),
                            attributes.empty() ? "" : "; ", attributes, describe(*node.result()),
                            node.origin);
        for (const Schedule::Sequence& body : step.bodies) {
            text += fmt::format("{:{}}body({}) -> {}\n", "", indent + 2, names_of(body.parameters),
                                names_of(body.results));
            print(body, indent + 4, text);
        }
    }
}

std::string describe_port(const Port& port, const Value& value) {
    std::string text;
    for (int64_t axis = 0; axis < value.rank(); ++axis) {
        text += axis > 0 ? "," : "";
        if (value.shape[axis] != dynamic) {
            text += std::to_string(value.shape[axis]);
        } else {
            text += port.dim_names[axis].empty() ? "?" : port.dim_names[axis];
        }
    }
    return fmt::format("{}[{}]", vnpu_data_type_name(value.type), text);
}

std::set<const InputFile*> weight_files(const Graph& graph) {
    std::set<const InputFile*> files;
    for (const Value& value : graph.values) {
        if (value.data.file()) {
            files.insert(value.data.file());
        }
    }
    return files;
}

}  // namespace

Model::Model(Graph graph, const ModelOptions& options)
    : graph_(std::move(graph)), pass_report_(run_passes(graph_, options)), schedule_(graph_) {
    for (const InputFile* file : weight_files(graph_)) {
        add_file(file->path());
    }
}

void Model::add_file(const std::filesystem::path& path) {
    std::filesystem::path whole = std::filesystem::absolute(path);
    const auto place = std::ranges::lower_bound(files_, whole);
    if (place == files_.end() || *place != whole) {
        files_.insert(place, std::move(whole));
    }
}

void Model::check_files() const {
    for (const InputFile* file : weight_files(graph_)) {
        file->check_unchanged();
    }
}

std::string Model::explain() const {
    std::string text;
    const auto list = [&](const char* title, const std::vector<Port>& ports,
                          const std::vector<Value*>& values) {
        text += title;
        for (size_t index = 0; index < ports.size(); ++index) {
            text += fmt::format("  {} \"{}\" {}\n", name_of(values[index]), ports[index].name,
                                describe_port(ports[index], *values[index]));
        }
    };
    list("Inputs\n", graph_.inputs, graph_.main.parameters);
    list("Outputs\n", graph_.outputs, graph_.main.results);
    for (size_t index = 0; index < graph_.states.size(); ++index) {
        text += fmt::format("{}  \"{}\" becomes {}\n", index == 0 ? "States\n" : "",
                            graph_.inputs[graph_.states[index]].name,
                            name_of(graph_.main.results[graph_.outputs.size() + index]));
    }
    text += "Passes\n" + pass_report_;
    text += fmt::format("Nodes ($ marks a weight; {} more nodes prepare those, once)\n",
                        schedule_.setup.steps.size());
    print(schedule_.main, 2, text);
    return text;
}

std::string Model::describe_input(size_t index) const {
    return describe_port(graph_.inputs[index], *graph_.main.parameters[index]);
}

}  // namespace vnpu::graph
