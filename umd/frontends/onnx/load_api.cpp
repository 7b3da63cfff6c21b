// SPDX-License-Identifier: MIT
// The entry points that read a model of either format, and that say which operators it may have.
#include <vnpu/graph.h>
#include <vnpu/runtime/trace.hpp>

#include "frontends/onnx/importer.h"
#include "frontends/onnx/operators.h"
#include "graph/api/boundary.h"
#include "graph/model_file.h"

using namespace vnpu;
using namespace vnpu::graph;

vnpu_status vnpu_model_load(const char* path, const vnpu_model_options* options,
                            vnpu_model* model) {
    return vnpu::traced_guard(__func__, [&] {
        required(model, "model");
        const ModelOptions chosen = read_options(options);
        const auto file = std::make_shared<const InputFile>(required(path, "path"));
        const std::shared_ptr<Model> loaded = parse_file(path, [&] {
            // A saved model has been through the passes.
            if (is_model_file(*file)) {
                return std::make_shared<Model>(read_model_file(file),
                                               ModelOptions{false, chosen.precision});
            }
            vnpu::onnx::Source source(file);
            auto imported = std::make_shared<Model>(import_model(source), chosen);
            for (const auto& [location, data] : source.external_files()) {
                imported->add_file(data->path());
            }
            return imported;
        });
        loaded->add_file(path);
        *model = models.add(loaded);
    });
}

vnpu_status vnpu_onnx_get_operator_count(uint32_t* count) {
    return guard([&] { *required(count, "count") = vnpu::onnx::all_operators().size(); });
}

vnpu_status vnpu_onnx_get_operator(uint32_t index, vnpu_onnx_operator* info) {
    return guard([&] {
        const std::vector<vnpu::onnx::Operator>& all = vnpu::onnx::all_operators();
        if (index >= all.size()) {
            invalid("there is no operator {}: there are {}", index, all.size());
        }
        write_sized(
            vnpu_onnx_operator{
                .domain = all[index].domain, .name = all[index].name, .remark = all[index].remark},
            info, "info");
    });
}
