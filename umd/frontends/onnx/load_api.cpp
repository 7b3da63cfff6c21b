// SPDX-License-Identifier: MIT
// The entry points that read a file of ONNX's or of vnpu's own, and that say what ONNX may hold.
#include <vnpu/runtime/sized.hpp>
#include <vnpu/runtime/trace.hpp>

#include "importer.h"
#include "operators.h"

using namespace vnpu;
using namespace vnpu::onnx;

vnpu_status vnpu_model_load(const char* path, const vnpu_model_options* options,
                            vnpu_model* model) {
    return vnpu::traced_guard(__func__, [&] {
        required(model, "model");
        Builder builder = make_builder(options);
        ModelFile file(required(path, "path"));
        if (file.starts_with(VNPU_MODEL_MAGIC)) {
            return check(vnpu_model_read(file, options, model));
        }
        builder.add_file(file);
        *model = parse_file(path, [&] {
            Source source(std::move(file), path);
            import_model(builder, source);
            return builder.finish().release();
        });
    });
}

vnpu_status vnpu_tensor_load(const char* path, vnpu_tensor* tensor) {
    return guard([&] {
        required(tensor, "tensor");
        const ModelFile file(required(path, "path"));
        if (file.starts_with(VNPU_NPY_MAGIC)) {
            return check(vnpu_tensor_read_npy(file, tensor));
        }
        *tensor = parse_file(path, [&] { return read_tensor_file(file, path).release(); });
    });
}

vnpu_data_type vnpu_onnx_get_data_type(int64_t number) {
    return find_onnx_type(number);
}

vnpu_status vnpu_onnx_get_operator_count(uint32_t* count) {
    return guard([&] { *required(count, "count") = all_operators().size(); });
}

vnpu_status vnpu_onnx_get_operator(uint32_t index, vnpu_onnx_operator* info) {
    return guard([&] {
        const std::vector<Operator>& all = all_operators();
        if (index >= all.size()) {
            invalid("there is no operator {}: there are {}", index, all.size());
        }
        write_sized(
            vnpu_onnx_operator{
                .domain = all[index].domain, .name = all[index].name, .remark = all[index].remark},
            info, "info");
    });
}
