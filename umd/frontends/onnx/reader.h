// SPDX-License-Identifier: MIT
// Reads ONNX's protobuf messages, and leaves their weights in the file.
#pragma once

#include <onnx.pb.h>

#include <map>

#include "graph/ir/stored_tensor.h"

namespace vnpu::onnx {

namespace proto = ::onnx;

class Source {
public:
    // A model that was built in memory.
    explicit Source(proto::ModelProto model) : model_(std::move(model)) {}
    explicit Source(std::shared_ptr<const graph::InputFile> file);

    const proto::ModelProto& model() const { return model_; }

    // Those that tensor() has opened, by their location in the model.
    const std::map<std::string, std::shared_ptr<const graph::InputFile>>& external_files() const {
        return external_files_;
    }

    // `tensor` is part of this model.
    graph::StoredTensor tensor(const proto::TensorProto& tensor);

private:
    graph::Blob external_data(const proto::TensorProto& tensor, uint64_t size);

    proto::ModelProto model_;
    std::shared_ptr<const graph::InputFile> file_;
    std::map<const proto::TensorProto*, graph::Blob> raw_data_;
    std::map<std::string, std::shared_ptr<const graph::InputFile>> external_files_;
};

graph::StoredTensor read_tensor_file(const graph::InputFile& file);

// The schema that this library is built with may be older than a model. These are the strings or
// messages with that field number among the bytes that it kept as unknown.
std::vector<std::string> newer_fields(const std::string& unknown, int number);

// Throws if the device lacks the type.
graph::DataType from_onnx_type(int64_t type);
int to_onnx_type(graph::DataType type);

}  // namespace vnpu::onnx
