// SPDX-License-Identifier: MIT
#include <vnpu/graph/tensor_file.h>

#include "frontends/onnx/reader.h"
#include "graph/api/boundary.h"
#include "graph/npy.h"

using namespace vnpu;
using namespace vnpu::graph;

vnpu_status vnpu_tensor_load(const char* path, vnpu_tensor* tensor) {
    return guard([&] {
        required(tensor, "tensor");
        const auto file = std::make_shared<const InputFile>(required(path, "path"));
        const StoredTensor stored = parse_file(path, [&] {
            return is_npy(*file) ? read_npy(file) : vnpu::onnx::read_tensor_file(*file);
        });
        std::unique_ptr<void, decltype(&std::free)> data(std::malloc(stored.data.size() + 1),
                                                         std::free);
        if (!data) {
            throw std::bad_alloc();
        }
        stored.data.read(data.get());
        check(vnpu_tensor_init(tensor, data.get(), stored.type, stored.shape.size(),
                               stored.shape.begin()));
        tensor->data = data.release();
    });
}

vnpu_status vnpu_tensor_save(const char* path, const vnpu_tensor* tensor) {
    return guard([&] { write_npy(required(path, "path"), *required(tensor, "tensor")); });
}
