// SPDX-License-Identifier: MIT
#include "graph/api/boundary.h"
#include "graph/calibration.h"
#include "graph/file/model_file.h"

namespace vnpu::graph {

ModelOptions read_options(const vnpu_model_options* given) {
    const vnpu_model_options options = read_sized_or_default(given, "options");
    check_flags(options.flags, VNPU_MODEL_NO_PASSES, "options->flags");
    if (options.precision != VNPU_TYPE_NONE && !is_narrow_float(options.precision)) {
        invalid("the precision must be float32, float16 or bfloat16");
    }
    return {!(options.flags & VNPU_MODEL_NO_PASSES), options.precision};
}

namespace {

enum class Side : uint8_t { input, output };

const char* name_of(Side side) {
    return side == Side::input ? "input" : "output";
}

const std::vector<Port>& ports_of(const Model& model, Side side) {
    return side == Side::input ? model.graph().inputs : model.graph().outputs;
}

vnpu_status count_ports(vnpu_model handle, Side side, uint32_t* count) {
    return guard([&] { *required(count, "count") = ports_of(*models.get(handle), side).size(); });
}

vnpu_status describe_port(vnpu_model handle, Side side, uint32_t index, vnpu_value_info* info) {
    return guard([&] {
        const auto model = models.get(handle);
        const std::vector<Port>& ports = ports_of(*model, side);
        if (index >= ports.size()) {
            invalid("there is no {} {}: the model has {}", name_of(side), index, ports.size());
        }
        const Block& main = model->graph().main;
        const Value& value = *(side == Side::input ? main.parameters : main.results)[index];
        vnpu_value_info result{.type = value.type,
                               .name = ports[index].name.c_str(),
                               .rank = static_cast<uint32_t>(value.rank()),
                               .has_default = ports[index].default_value != nullptr,
                               .is_state = ports[index].is_state};
        std::copy(value.shape.begin(), value.shape.end(), result.shape);
        for (int64_t axis = 0; axis < VNPU_MAX_RANK; ++axis) {
            result.dim_names[axis] =
                axis < value.rank() ? ports[index].dim_names[axis].c_str() : "";
        }
        write_sized(result, info, "info");
    });
}

vnpu_status find_port(vnpu_model handle, Side side, const char* name, uint32_t* index) {
    return guard([&] {
        const auto model = models.get(handle);
        const std::vector<Port>& ports = ports_of(*model, side);
        required(name, "name");
        const auto found = std::find_if(ports.begin(), ports.end(),
                                        [&](const Port& port) { return port.name == name; });
        if (found != ports.end()) {
            *required(index, "index") = found - ports.begin();
            return;
        }
        std::string names;
        for (const Port& port : ports) {
            names += fmt::format("{}\"{}\"", names.empty() ? "" : ", ", port.name);
        }
        fail(VNPU_ERROR_NOT_FOUND, "the model has no {} \"{}\"; it has {}", name_of(side), name,
             names.empty() ? "none" : names);
    });
}

}  // namespace
}  // namespace vnpu::graph

using namespace vnpu;
using namespace vnpu::graph;

vnpu_status vnpu_model_destroy(vnpu_model model) {
    return guard([&] { models.take(model); });
}

vnpu_status vnpu_model_quantize(vnpu_model model, vnpu_context context, const vnpu_tensor* samples,
                                uint32_t sample_count, vnpu_model* quantized) {
    return guard([&] {
        required(quantized, "quantized");
        const auto found = models.get(model);
        const size_t count = sample_count * found->graph().inputs.size();
        // Nobody else has it yet.
        const auto result = std::const_pointer_cast<Model>(
            quantize_model(*found, context, required_array(samples, count, "samples")));
        for (const std::filesystem::path& file : found->files()) {
            result->add_file(file);
        }
        *quantized = models.add(result);
    });
}

vnpu_status vnpu_model_save(vnpu_model model, const char* path) {
    return guard([&] {
        const auto found = models.get(model);
        check_is_not_one_of(required(path, "path"), found->files());
        write_model_file(found->graph(), path, [&] { found->check_files(); });
    });
}

vnpu_status vnpu_model_get_file_count(vnpu_model model, uint32_t* count) {
    return guard([&] { *required(count, "count") = models.get(model)->files().size(); });
}

vnpu_status vnpu_model_get_file(vnpu_model model, uint32_t index, const char** path) {
    return guard([&] {
        const auto found = models.get(model);
        if (index >= found->files().size()) {
            invalid("there is no file {}: the model has {}", index, found->files().size());
        }
        *required(path, "path") = found->files()[index].c_str();
    });
}

vnpu_status vnpu_model_get_input_count(vnpu_model model, uint32_t* count) {
    return count_ports(model, Side::input, count);
}

vnpu_status vnpu_model_get_input(vnpu_model model, uint32_t index, vnpu_value_info* info) {
    return describe_port(model, Side::input, index, info);
}

vnpu_status vnpu_model_find_input(vnpu_model model, const char* name, uint32_t* index) {
    return find_port(model, Side::input, name, index);
}

vnpu_status vnpu_model_get_output_count(vnpu_model model, uint32_t* count) {
    return count_ports(model, Side::output, count);
}

vnpu_status vnpu_model_get_output(vnpu_model model, uint32_t index, vnpu_value_info* info) {
    return describe_port(model, Side::output, index, info);
}

vnpu_status vnpu_model_find_output(vnpu_model model, const char* name, uint32_t* index) {
    return find_port(model, Side::output, name, index);
}

vnpu_status vnpu_model_explain(vnpu_model model, const char** text) {
    return guard([&] {
        thread_local std::string latest;
        latest = models.get(model)->explain();
        *required(text, "text") = latest.c_str();
    });
}
