// SPDX-License-Identifier: MIT
#include "graph/ir/shape_rules.h"

#include "graph/ir/geometry.h"
#include "graph/support/error.h"

namespace vnpu::graph {
namespace {

constexpr int64_t max_groups = int64_t{1} << 20;

std::string describe(const Facts& facts) {
    return graph::describe(facts.type, facts.shape);
}
using graph::describe;

void check_rank(const Facts& facts, int64_t least, int64_t most, const char* what) {
    if (facts.rank() >= least && facts.rank() <= most) {
        return;
    }
    if (least == most) {
        invalid("the {} is {}, but must have {} axes", what, describe(facts), least);
    }
    invalid("the {} is {}, but must have {} to {} axes", what, describe(facts), least, most);
}

void check_same_type(const Facts& a, const Facts& b) {
    if (a.type != b.type) {
        invalid("the operands {} and {} differ in type", describe(a), describe(b));
    }
}

void check_integer(const Facts& facts, const char* what) {
    if (is_float(facts.type)) {
        invalid("the {} must be integers, not {}", what, describe(facts));
    }
}

void check_single(const Facts& facts, const char* what) {
    if (!may_equal(element_count(facts.shape), 1)) {
        invalid("the {} is {}, but must be one element", what, describe(facts));
    }
}

// The length of a list of extents or axes. It decides a rank, so it cannot wait for a plan.
int64_t list_length(const Facts& list, const char* what) {
    check_integer(list, what);
    const int64_t length = element_count(list.shape);
    if (length == dynamic) {
        unsupported("the number of {} is not known when the model is loaded", what);
    }
    if (length > VNPU_MAX_RANK) {
        unsupported("there are {} {}, but a tensor has at most {} axes", length, what,
                    VNPU_MAX_RANK);
    }
    return length;
}

// Whether the CPU has the values of all that `op` needs for planning.
bool can_plan(Op op, const Operands& in) {
    for (size_t index = 0; index < in.size(); ++index) {
        if (in.has(index) && info(op).plans_with(index) && !in[index].is_known()) {
            return false;
        }
    }
    return true;
}

Dims all_dynamic(int64_t rank) {
    return Dims::filled(rank, dynamic);
}

int64_t count_operand(const Facts& operand, const char* what) {
    check_integer(operand, what);
    check_single(operand, what);
    if (!operand.is_known()) {
        return dynamic;
    }
    if (operand.literal->integer(0) < 0) {
        invalid("the {} is negative: {}", what, operand.literal->integer(0));
    }
    return operand.literal->integer(0);
}

Dims reshape_rule(const Attributes& attributes, const Operands& in) {
    const int64_t rank = list_length(in[1], "extents");
    if (!in[1].literal) {
        return all_dynamic(rank);
    }
    Dims shape;
    Dims given;  // without the one to infer, and without copies of the input's
    Dims rest = in[0].shape;
    int64_t inferred = -1;
    for (const int64_t extent : in.integers(1)) {
        const int64_t axis = shape.size();
        if (extent == 0 && !(attributes.flags & reshape_allow_zero) && axis < in[0].rank()) {
            shape.push_back(std::exchange(rest[axis], 1));
        } else if (extent == -1 && inferred < 0) {
            inferred = axis;
            shape.push_back(dynamic);
        } else if (extent >= 0 || extent == unknown_element) {
            shape.push_back(std::max(extent, dynamic));
            given.push_back(shape.back());
        } else {
            invalid("the new shape has the extent {} on axis {}", extent, axis);
        }
    }
    const int64_t have = element_count(rest);
    const int64_t want = element_count(given);
    if (inferred >= 0 && have != dynamic && want > 0) {
        shape[inferred] = have / want;
    }
    if ((inferred >= 0 && want == 0) ||
        !may_equal(element_count(shape), element_count(in[0].shape))) {
        invalid("{} cannot be reshaped to {}", describe(in[0]), describe(in.integers(1)));
    }
    return shape;
}

Dims squeeze_rule(const Operands& in) {
    const int64_t count = list_length(in[1], "axes");
    if (count > in[0].rank()) {
        invalid("{} axes cannot be removed from {}", count, describe(in[0]));
    }
    if (!in[1].is_known()) {
        return all_dynamic(in[0].rank() - count);
    }
    const uint32_t mask = axis_mask(in.integers(1), in[0].rank());
    Dims shape;
    for (int64_t axis = 0; axis < in[0].rank(); ++axis) {
        if (!(mask >> axis & 1)) {
            shape.push_back(in[0].shape[axis]);
        } else if (!may_equal(in[0].shape[axis], 1)) {
            invalid("axis {} of {} cannot be removed: its extent is not 1", axis, describe(in[0]));
        }
    }
    return shape;
}

Dims unsqueeze_rule(const Operands& in) {
    Dims shape = all_dynamic(in[0].rank() + list_length(in[1], "axes"));
    if (!in[1].is_known()) {
        return shape;
    }
    const uint32_t mask = axis_mask(in.integers(1), shape.size());
    for (int64_t axis = 0, next = 0; axis < shape.size(); ++axis) {
        shape[axis] = mask >> axis & 1 ? 1 : in[0].shape[next++];
    }
    return shape;
}

Dims transpose_rule(const Attributes& attributes, const Operands& in) {
    const Dims& order = attributes.axes;
    const Dims identity = Dims::range(0, in[0].rank());
    if (!std::is_permutation(order.begin(), order.end(), identity.begin(), identity.end())) {
        invalid("{} is not a permutation of the axes of {}", describe(order), describe(in[0]));
    }
    return in[0].shape.permuted(order);
}

Dims slice_rule(const Operands& in) {
    for (size_t index = 1; index < in.size(); ++index) {
        if (in.has(index)) {
            check_integer(in[index], "bounds of a slice");
        }
    }
    if (can_plan(Op::slice, in)) {
        return slice_geometry(in).shape;
    }
    Dims shape = in[0].shape;
    const uint32_t mask =
        in.has(3) && in[3].is_known() ? axis_mask(in.integers(3), shape.size()) : ~0U;
    for (int64_t axis = 0; axis < shape.size(); ++axis) {
        shape[axis] = mask >> axis & 1 ? dynamic : shape[axis];
    }
    return shape;
}

Dims expand_rule(const Operands& in) {
    Dims target = all_dynamic(list_length(in[1], "extents"));
    for (int64_t axis = 0; in[1].literal && axis < target.size(); ++axis) {
        const int64_t extent = in.integers(1)[axis];
        if (extent < 0 && extent != unknown_element) {
            invalid("the extent {} is negative", extent);
        }
        target[axis] = std::max(extent, dynamic);
    }
    return broadcast(in[0].shape, target);
}

Dims concat_rule(const Attributes& attributes, const Operands& in) {
    Dims shape = in[0].shape;
    const int64_t joined = normalize_axis(attributes.axis, shape.size());
    for (size_t index = 1; index < in.size(); ++index) {
        const Dims& next = in[index].shape;
        check_same_type(in[0], in[index]);
        bool fits = next.size() == shape.size();
        for (int64_t axis = 0; fits && axis < shape.size(); ++axis) {
            if (axis != joined) {
                fits = may_equal(shape[axis], next[axis]);
                shape[axis] = std::max(shape[axis], next[axis]);
            } else if (shape[axis] != dynamic) {
                shape[axis] = next[axis] == dynamic ? dynamic : shape[axis] + next[axis];
            }
        }
        if (!fits) {
            invalid("{} and {} cannot be joined on axis {}", describe(in[0]), describe(in[index]),
                    joined);
        }
    }
    return shape;
}

Dims pad_rule(const Operands& in) {
    check_integer(in[1], "pads");
    if (in.has(2)) {
        check_single(in[2], "padding value");
    }
    if (in.has(3)) {
        check_integer(in[3], "axes");
    }
    return can_plan(Op::pad, in) ? pad_geometry(in).shape : all_dynamic(in[0].rank());
}

Dims resize_rule(const Attributes& attributes, const Operands& in) {
    if (in.has(3)) {
        check_integer(in[3], "sizes");
    }
    return can_plan(Op::resize, in) ? resize_geometry(attributes, in).shape
                                    : all_dynamic(in[0].rank());
}

// The shape of what the indices select from the table.
Dims selection_rule(const Attributes& attributes, const Operands& in) {
    const Dims& table = in[0].shape;
    const Dims& indices = in[1].shape;
    if (in[1].type != VNPU_TYPE_I32 && in[1].type != VNPU_TYPE_I64) {
        invalid("the indices are {}, but must be int32 or int64", describe(in[1]));
    }
    const int64_t axis = normalize_axis(attributes.axis, table.size());
    if (attributes.mode == VNPU_INDEX_SLICES) {
        return table.part(0, axis).append(indices).append(table.part(axis + 1, table.size()));
    }
    if (attributes.mode == VNPU_INDEX_ELEMENTS) {
        check_rank(in[1], table.size(), table.size(), "tensor of indices");
        return indices;
    }
    check_rank(in[1], axis + 1, VNPU_MAX_RANK, "tensor of indices");
    if (indices.back() == dynamic) {
        unsupported("the length of an index is not known when the model is loaded");
    }
    if (axis + indices.back() > table.size()) {
        invalid("the indices {} name more axes than {} has", describe(in[1]), describe(in[0]));
    }
    return indices.part(0, indices.size() - 1)
        .append(table.part(axis + indices.back(), table.size()));
}

Dims scatter_rule(const Attributes& attributes, const Operands& in) {
    check_same_type(in[0], in[2]);
    check_broadcasts_to(in[2].shape, selection_rule(attributes, in), "tensor of updates");
    return in[0].shape;
}

Dims elementwise_rule(const Attributes& attributes, const Operands& in) {
    const size_t count = VNPU_FN_INPUTS(attributes.function);
    const bool may_omit_last =
        attributes.function == VNPU_FN_QUANTIZE || attributes.function == VNPU_FN_DEQUANTIZE;
    Dims shape = in[0].shape;
    for (size_t index = 1; index < std::max(count, in.size()); ++index) {
        if (in.has(index) != (index < count) && !(may_omit_last && index == 2)) {
            invalid("function {} takes {} operands", attributes.function, count);
        }
        if (in.has(index)) {
            shape = broadcast(shape, in[index].shape);
        }
    }
    return shape;
}

Dims reduce_rule(const Operands& in) {
    check_integer(in[1], "axes");
    if (!in[1].is_known()) {
        return all_dynamic(in[0].rank());
    }
    Dims shape = in[0].shape;
    for (const int64_t axis : in.integers(1)) {
        shape[normalize_axis(axis, shape.size())] = 1;
    }
    return shape;
}

Dims scan_rule(const Operands& in) {
    check_integer(in[1], "axis");
    check_single(in[1], "axis");
    return in[0].shape;
}

Dims row_rule(const Attributes& attributes, const Operands& in) {
    axis_mask(attributes.axes, in[0].rank());
    for (size_t index = 1; index < in.size(); ++index) {
        if (in.has(index)) {
            check_broadcasts_to(in[index].shape, in[0].shape, "scale or bias");
        }
    }
    return in[0].shape;
}

Dims top_k_rule(const Attributes& attributes, const Operands& in) {
    Dims shape = in[0].shape;
    int64_t& extent = shape[normalize_axis(attributes.axis, shape.size())];
    const int64_t k = count_operand(in[1], "k");
    if (extent != dynamic && k > extent) {
        invalid("k is {}, but there are only {} elements", k, extent);
    }
    extent = k;
    return shape;
}

Dims matmul_rule(const Operands& in) {
    check_rank(in[0], 2, VNPU_MAX_RANK, "left operand");
    check_rank(in[1], 2, VNPU_MAX_RANK, "right operand");
    const Dims& a = in[0].shape;
    const Dims& b = in[1].shape;
    if (!may_equal(a.back(), b[b.size() - 2])) {
        invalid("{} cannot be multiplied by {}", describe(in[0]), describe(in[1]));
    }
    Dims shape = broadcast(a.part(0, a.size() - 2), b.part(0, b.size() - 2));
    shape.push_back(a[a.size() - 2]);
    shape.push_back(b.back());
    return shape;
}

void check_image(const Facts& image) {
    if (image.rank() > 2 + VNPU_MAX_SPATIAL_AXES) {
        unsupported("{} has more than {} spatial axes", describe(image), VNPU_MAX_SPATIAL_AXES);
    }
    check_rank(image, 3, 2 + VNPU_MAX_SPATIAL_AXES, "image");
}

Dims convolution_rule(const Attributes& attributes, const Operands& in) {
    check_image(in[0]);
    check_rank(in[1], in[0].rank(), in[0].rank(), "filter");
    const Dims& image = in[0].shape;
    const Dims& filter = in[1].shape;
    const int64_t groups = attributes.count;
    if (groups < 1 || groups > max_groups || (filter[0] != dynamic && filter[0] % groups != 0)) {
        invalid("the filter {} cannot be split into {} groups", describe(in[1]), groups);
    }
    const bool transposed = attributes.flags & VNPU_FILTER_TRANSPOSED;
    const int64_t all_groups = filter[1] == dynamic ? dynamic : filter[1] * groups;
    const int64_t channels = transposed ? filter[0] : all_groups;
    if (!may_equal(image[1], channels)) {
        invalid("the image is {}, but the filter {} takes {} channels", describe(in[0]),
                describe(in[1]), channels);
    }
    const Dims taps = filter.part(2, filter.size());
    return Dims{image[0], transposed ? all_groups : filter[0]}.append(
        window_geometry(attributes.window, image, taps, transposed).extents);
}

Dims product_rule(Op op, const Attributes& attributes, const Operands& in) {
    const Dims shape = product_shape(op, attributes, in);
    if (in.has(product::bias)) {
        const int64_t columns = op == Op::matmul ? shape.back() : shape[1];
        check_broadcasts_to(in[product::bias].shape, {columns}, "bias");
    }
    return in.has(product::residual) ? broadcast(shape, in[product::residual].shape) : shape;
}

Dims pool_rule(const Attributes& attributes, const Operands& in) {
    check_image(in[0]);
    Dims taps;
    for (int64_t axis = 0; axis < in[0].rank() - 2; ++axis) {
        taps.push_back(std::max(attributes.window.taps[axis], 0));
    }
    return in[0].shape.part(0, 2).append(
        window_geometry(attributes.window, in[0].shape, taps, false).extents);
}

// Unlike the library's operator, this broadcasts batches and heads as a matmul would.
Dims attention_rule(const Operands& in) {
    check_rank(in[0], 4, 4, "query");
    check_rank(in[1], 4, 4, "key");
    check_rank(in[2], 4, 4, "value");
    const Dims& query = in[0].shape;
    const Dims& key = in[1].shape;
    const Dims& value = in[2].shape;
    if (!may_equal(query[3], key[3]) || !may_equal(key[2], value[2])) {
        invalid("the query {}, key {} and value {} do not fit together", describe(in[0]),
                describe(in[1]), describe(in[2]));
    }
    Dims shape = broadcast(key.part(0, 2), value.part(0, 2));
    if (shape[1] > 0 && (query[1] == dynamic || query[1] % shape[1] == 0)) {
        shape[1] = query[1];
    }
    shape = broadcast(shape, query.part(0, 2)).append(Dims{query[2], key[2]});
    for (size_t mask = 3; mask < in.size(); ++mask) {
        if (!in.has(mask)) {
            continue;
        }
        shape = broadcast(shape, in[mask].shape);
        if (shape.size() != 4 || !may_equal(shape[3], key[2])) {
            invalid("the mask {} does not fit the key {}", describe(in[mask]), describe(in[1]));
        }
    }
    shape[3] = value[3];
    return shape;
}

Dims rope_rule(const Operands& in) {
    for (const Facts& operand : {in[0], in[1], in[2]}) {
        check_rank(operand, 1, in[0].rank(), "operand");
    }
    Dims shape = broadcast(
        in[0].shape.part(0, in[0].rank() - 1),
        broadcast(in[1].shape.part(0, in[1].rank() - 1), in[2].shape.part(0, in[2].rank() - 1)));
    shape.push_back(in[0].shape.back());
    return shape;
}

Dims pack_matrix_rule(const Attributes& attributes, const Operands& in) {
    check_rank(in[0], 2, 2, "matrix");
    return attributes.mode == 0 ? in[0].shape : Dims{attributes.count, in[0].shape[1]};
}

Dims require_rule(const Attributes& attributes, const Operands& in) {
    check_single(in[0], "condition");
    if (!in[0].is_known() || in[0].literal->integer(0) != 0) {
        return in[0].shape;
    }
    switch (static_cast<Requirement>(attributes.mode)) {
    case Requirement::supported_rank:
        unsupported(
            "a tensor's number of axes depends on the inputs, and the one that these "
            "inputs give is not supported here");
    case Requirement::parts_add_up:
        invalid("the parts do not add up to the length of the axis");
    case Requirement::equal_lengths:
        invalid("the sequences differ in length");
    }
    invalid("the inputs do not meet requirement {}", attributes.mode);
}

Dims first_result_shape(Op op, const Attributes& attributes, const Operands& in) {
    switch (op) {
    case Op::shape:
        return {in[0].rank()};
    case Op::iota:
        return {count_operand(in[0], "count")};
    case Op::reshape:
        return reshape_rule(attributes, in);
    case Op::squeeze:
        return squeeze_rule(in);
    case Op::unsqueeze:
        return unsqueeze_rule(in);
    case Op::transpose:
        return transpose_rule(attributes, in);
    case Op::slice:
        return slice_rule(in);
    case Op::expand:
        return expand_rule(in);
    case Op::concat:
        return concat_rule(attributes, in);
    case Op::pad:
        return pad_rule(in);
    case Op::resize:
        return resize_rule(attributes, in);
    case Op::gather:
        return selection_rule(attributes, in);
    case Op::scatter:
        return scatter_rule(attributes, in);
    case Op::elementwise:
        return elementwise_rule(attributes, in);
    case Op::reduce:
        return reduce_rule(in);
    case Op::scan:
        return scan_rule(in);
    case Op::softmax:
    case Op::normalize:
        return row_rule(attributes, in);
    case Op::top_k:
        return top_k_rule(attributes, in);
    case Op::matmul:
    case Op::convolution:
        return product_rule(op, attributes, in);
    case Op::pool:
        return pool_rule(attributes, in);
    case Op::attention:
        return attention_rule(in);
    case Op::rope:
        return rope_rule(in);
    case Op::pack_matrix:
        return pack_matrix_rule(attributes, in);
    case Op::pack_filter:
        check_image(in[0]);
        return in[0].shape;
    case Op::require:
        return require_rule(attributes, in);
    case Op::cast:
    case Op::dynamic_quantize:
        return in[0].shape;
    case Op::branch:
    case Op::loop:
    case Op::custom:
        break;
    }
    fail(VNPU_ERROR_INTERNAL, "{} has no shape rule", info(op).name);
}

}  // namespace

void infer(Op op, const Attributes& attributes, const Operands& operands,
           std::span<Facts> results) {
    results[0] = {attributes.type != VNPU_TYPE_NONE ? attributes.type : operands[0].type,
                  first_result_shape(op, attributes, operands)};
    element_count(results[0].shape);
    if (is_view(op) || op == Op::concat || op == Op::gather) {
        results[0].type = operands[0].type;
    } else if (op == Op::shape || op == Op::iota) {
        results[0].type = VNPU_TYPE_I64;
    } else if (op == Op::top_k) {
        results[1] = {VNPU_TYPE_I64, results[0].shape};
    } else if (op == Op::dynamic_quantize) {
        results[0].type = VNPU_TYPE_U8;
        results[1] = {VNPU_TYPE_F32};
        results[2] = {VNPU_TYPE_U8};
    }
}

Dims product_shape(Op op, const Attributes& attributes, const Operands& operands) {
    return op == Op::matmul ? matmul_rule(operands) : convolution_rule(attributes, operands);
}

}  // namespace vnpu::graph
