// SPDX-License-Identifier: MIT
// One ONNX node, as its operator's import function sees it. The node is refused if that function
// leaves an attribute or an input unread.
#pragma once

#include <optional>

#include "forks.h"

namespace onnx {
class AttributeProto;
class GraphProto;
class TensorProto;
class ValueInfoProto;
}  // namespace onnx

namespace vnpu::onnx {

// What a node needs from the graph around it.
class Surroundings {
public:
    virtual ~Surroundings() = default;
    virtual Value* constant(Builder& builder, const ::onnx::TensorProto& tensor) = 0;
    virtual Values inline_graph(Builder& builder, const ::onnx::GraphProto& graph,
                                const Values& arguments) = 0;
    virtual Forks& forks() = 0;
    virtual size_t loop_depth() const = 0;
};

using AttributeList = std::vector<std::pair<std::string_view, const ::onnx::AttributeProto*>>;

class Call : public Builder {
public:
    Call(const Builder& builder, Surroundings& surroundings, int64_t opset, Values inputs,
         std::vector<bool> wanted_outputs, AttributeList attributes)
        : Builder(builder),
          surroundings_(surroundings),
          opset_(opset),
          inputs_(std::move(inputs)),
          wanted_outputs_(std::move(wanted_outputs)),
          attributes_(std::move(attributes)),
          input_is_read_(inputs_.size()),
          attribute_is_read_(attributes_.size()) {}

    int64_t opset() const { return opset_; }
    size_t loop_depth() const { return surroundings_.loop_depth(); }

    size_t input_count() const { return inputs_.size(); }
    Value* input(size_t index) const;
    Value* optional_input(size_t index) const;
    Values inputs(size_t first = 0) const;  // none may be omitted

    size_t output_count() const { return wanted_outputs_.size(); }
    bool wants_output(size_t index) const {
        return index < output_count() && wanted_outputs_[index];
    }

    // Without a fallback, the attribute is required. A missing list is empty.
    bool has(std::string_view name) const;  // does not read it
    bool get_flag(std::string_view name, bool fallback = false) const;
    int64_t get_int(std::string_view name, std::optional<int64_t> fallback = {}) const;
    float get_float(std::string_view name, std::optional<float> fallback = {}) const;
    std::string get_string(std::string_view name, const char* fallback = nullptr) const;
    std::vector<int64_t> get_ints(std::string_view name) const;
    std::vector<float> get_floats(std::string_view name) const;
    std::vector<std::string> get_strings(std::string_view name) const;
    Value* get_tensor(std::string_view name);
    DataType get_type(std::string_view name, DataType fallback = VNPU_TYPE_NONE) const;

    // "axis", counted from the start.
    int64_t get_axis(int64_t rank, std::optional<int64_t> fallback) const {
        return normalize_axis(get_int("axis", fallback), rank);
    }

    // The position among `choices` of a string attribute. The first is the default.
    uint32_t get_choice(std::string_view name, std::initializer_list<const char*> choices) const;

    // For attributes that the specification gives no effect on this node's results.
    void ignore(std::initializer_list<std::string_view> names) const;

    void refuse_unread() const;

    // A list that old opsets give as an attribute and new ones as an input. Null if neither does.
    Value* list(std::string_view name, size_t input_index);

    // Adds the nodes of a graph attribute to the current block, and returns its outputs.
    Values inline_graph(std::string_view name, const Values& arguments);

    // What a graph attribute says of the shapes of its inputs and outputs. It may be stale.
    std::optional<Dims> declared_input(std::string_view name, size_t index) const;
    std::optional<Dims> declared_output(std::string_view name, size_t index) const;

    // Its results may differ in rank, and must then be returned as they are.
    Values branch(Value* condition, std::vector<Block> bodies) {
        return surroundings_.forks().branch(*this, condition, std::move(bodies));
    }

private:
    const ::onnx::AttributeProto* find(std::string_view name, int type, bool required) const;

    Surroundings& surroundings_;
    int64_t opset_;
    Values inputs_;
    std::vector<bool> wanted_outputs_;
    AttributeList attributes_;
    mutable std::vector<bool> input_is_read_;
    mutable std::vector<bool> attribute_is_read_;
};

// Empty if it does not give the number of axes.
std::optional<Dims> declared_shape(const ::onnx::ValueInfoProto& info);

void check_same_type(const Value* a, const Value* b);
void check_rank(const Value* value, int64_t least, int64_t most = VNPU_MAX_RANK);

}  // namespace vnpu::onnx
