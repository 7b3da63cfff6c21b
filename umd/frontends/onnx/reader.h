// SPDX-License-Identifier: MIT
// Reads ONNX's protobuf messages, and leaves their weights in the file.
#pragma once

#include <map>

#include <onnx.pb.h>

#include "types.h"

namespace vnpu::onnx {

namespace proto = ::onnx;

class Source {
public:
    // A model that was built in memory.
    explicit Source(proto::ModelProto model) : model_(std::move(model)) {}
    Source(ModelFile file, std::string path);

    const proto::ModelProto& model() const { return model_; }

    // `tensor` is part of this model.
    Value* add_constant(Builder& builder, const proto::TensorProto& tensor);

private:
    struct Range {
        vnpu_model_file file;
        uint64_t offset;
        uint64_t size;
    };

    Range external_data(const proto::TensorProto& tensor, uint64_t size);

    proto::ModelProto model_;
    ModelFile file_;
    std::string path_;
    std::map<const proto::TensorProto*, Range> raw_data_;
    std::map<std::string, ModelFile> external_files_;  // by their location in the model
};

HostTensor read_tensor_file(const ModelFile& file, const std::string& path);

// The schema that this library is built with may be older than a model. These are the strings or
// messages with that field number among the bytes that it kept as unknown.
std::vector<std::string> newer_fields(const std::string& unknown, int number);

}  // namespace vnpu::onnx
