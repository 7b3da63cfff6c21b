// SPDX-License-Identifier: MIT
#include <vnpu/graph/host_tensor.hpp>

#include "graph/api/boundary.h"
#include "graph/file/model_file.h"
#include "graph/npy.h"

using namespace vnpu;
using namespace vnpu::graph;

vnpu_status vnpu_model_file_open(const char* path, uint32_t flags, vnpu_model_file* file) {
    return guard([&] {
        required(file, "file");
        check_flags(flags, VNPU_MODEL_FILE_REOPEN);
        auto opened = std::make_shared<InputFile>(required(path, "path"));
        if (flags & VNPU_MODEL_FILE_REOPEN) {
            opened->release_descriptor();
        }
        *file = model_files.add(std::move(opened));
    });
}

vnpu_status vnpu_model_file_close(vnpu_model_file file) {
    return guard([&] { model_files.take(file); });
}

vnpu_status vnpu_model_file_get_size(vnpu_model_file file, uint64_t* size) {
    return guard([&] { *required(size, "size") = model_files.get(file)->size(); });
}

vnpu_status vnpu_model_file_read(vnpu_model_file file, uint64_t offset, void* data, size_t size) {
    return guard([&] {
        required_bytes(data, size, "data");
        model_files.get(file)->read(offset, data, size);
    });
}

vnpu_status vnpu_model_read(vnpu_model_file file, const vnpu_model_options* options,
                            vnpu_model* model) {
    return guard([&] {
        required(model, "model");
        // A saved model has been through the passes.
        const ModelOptions chosen{false, read_options(options).precision};
        const auto found = model_files.get(file);
        const auto loaded = parse_file(found->path(), [&] {
            return std::make_shared<graph::Model>(read_model_file(found), chosen);
        });
        loaded->add_file(found->path());
        *model = models.add(loaded);
    });
}

vnpu_status vnpu_tensor_read_npy(vnpu_model_file file, vnpu_tensor* tensor) {
    return guard([&] {
        required(tensor, "tensor");
        const auto found = model_files.get(file);
        const StoredTensor stored = parse_file(found->path(), [&] {
            if (!is_npy(*found)) {
                invalid("this is not a .npy file");
            }
            return read_npy(found);
        });
        HostTensor loaded(stored.type, {stored.shape.begin(), stored.shape.end()});
        stored.data.read(loaded.data());
        *tensor = loaded.release();
    });
}

vnpu_status vnpu_tensor_save(const char* path, const vnpu_tensor* tensor) {
    return guard([&] { write_npy(required(path, "path"), *required(tensor, "tensor")); });
}
