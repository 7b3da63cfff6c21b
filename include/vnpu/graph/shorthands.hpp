// SPDX-License-Identifier: MIT
// The common ways to add nodes. The graph builder and the compiler's own passes share them.
#pragma once

#include <vnpu/graph/operations.hpp>
#include <vnpu/ops/data_type.hpp>

namespace vnpu {

// `Builder` has add_node(operation, operands) and constant(type, shape, elements).
template <typename Builder, typename Value>
class Shorthands {
public:
    using Dims = shapes::Dims;
    using Values = std::vector<Value*>;  // null where an optional one is omitted

    // Returns the first result.
    template <typename Operation>
    // NOLINTNEXTLINE(performance-unnecessary-value-param): some builders take them over
    Value* add(const Operation& operation, Values operands) {
        return self().add_node(operation, std::move(operands)).front();
    }

    Value* integer(int64_t value) { return self().constant(VNPU_TYPE_I64, {}, &value); }
    Value* integers(std::span<const int64_t> values) {
        return self().constant(VNPU_TYPE_I64, {std::ssize(values)}, values.data());
    }
    Value* integers(std::initializer_list<int64_t> values) { return integers(std::span(values)); }
    Value* floats(std::span<const float> values) {
        return self().constant(VNPU_TYPE_F32, {std::ssize(values)}, values.data());
    }

    Value* scalar(vnpu_data_type type, double value) {
        const vnpu_data_type stored = is_narrow_float(type) ? VNPU_TYPE_F32 : type;
        uint64_t element = 0;
        store_element(stored, &element, value);
        return cast(self().constant(stored, {}, &element), type);
    }

    Value* apply(uint32_t function, Value* a, Value* b = nullptr, Value* c = nullptr) {
        return add(op::Elementwise{function}, {a, b, c});
    }
    Value* affine(Value* x, float scale, float offset) {
        return add(op::Elementwise{.function = VNPU_FN_AFFINE, .alpha = scale, .beta = offset},
                   {x});
    }
    Value* cast(Value* x, vnpu_data_type type) {
        return x->type == type ? x : add(op::Cast{type}, {x});
    }

    // F16 and BF16 become F32, in which sums and other intermediate values are kept.
    Value* widen(Value* x) { return is_half(x->type) ? cast(x, VNPU_TYPE_F32) : x; }

    Value* reduce(uint32_t function, Value* x, const Dims& axes) {
        return add(op::Reduce{function}, {x, integers(axes)});
    }
    Value* matmul(Value* a, Value* b) { return add(op::MatMul{}, {a, b}); }

    Value* shape(Value* x) { return add(op::Shape{}, {x}); }
    Value* extents(Value* x, int64_t first, int64_t last) {
        return first == 0 && last >= x->rank() ? shape(x) : slice(shape(x), 0, first, last);
    }

    // A list of one.
    Value* extent(Value* x, int64_t axis) {
        const int64_t first = shapes::normalize_axis(axis, x->rank());
        return extents(x, first, first + 1);
    }

    Value* iota(Value* count) { return add(op::Iota{}, {count}); }
    Value* concat(Values parts, int64_t axis = 0) {
        return add(op::Concat{axis}, std::move(parts));
    }
    Value* gather(Value* table, Value* indices, int64_t axis,
                  vnpu_index_mode mode = VNPU_INDEX_SLICES) {
        return add(op::Gather{axis, mode}, {table, indices});
    }

    // In a fixed shape, 0 copies an extent; in a computed one it is just 0.
    Value* reshape(Value* x, const Dims& to) { return add(op::Reshape{}, {x, integers(to)}); }
    Value* reshape_to(Value* x, Value* to) { return add(op::Reshape{.allow_zero = true}, {x, to}); }

    Value* squeeze(Value* x, const Dims& axes) { return add(op::Squeeze{}, {x, integers(axes)}); }
    Value* unsqueeze(Value* x, const Dims& axes) {
        return add(op::Unsqueeze{}, {x, integers(axes)});
    }
    Value* expand(Value* x, Value* to) { return add(op::Expand{}, {x, to}); }
    Value* transpose(Value* x, const Dims& order) { return add(op::Transpose{order}, {x}); }

    Value* swap_axes(Value* x, int64_t a, int64_t b) {
        Dims order = Dims::range(0, x->rank());
        std::swap(order[shapes::normalize_axis(a, x->rank())],
                  order[shapes::normalize_axis(b, x->rank())]);
        return transpose(x, order);
    }

    Value* move_axis(Value* x, int64_t from, int64_t to) {
        from = shapes::normalize_axis(from, x->rank());
        to = shapes::normalize_axis(to, x->rank());
        const Dims others = Dims::range(0, from).append(Dims::range(from + 1, x->rank()));
        return transpose(
            x, others.part(0, to).append(Dims{from}).append(others.part(to, others.size())));
    }

    Value* slice(Value* x, int64_t axis, Value* start, Value* end) {
        return add(op::Slice{}, {x, start, end, integers({axis})});
    }
    Value* slice(Value* x, int64_t axis, int64_t start, int64_t end) {
        return slice(x, axis, integers({start}), integers({end}));
    }
    Value* reverse(Value* x, int64_t axis) {
        return add(op::Slice{},
                   {x, integers({-1}), integers({INT64_MIN}), integers({axis}), integers({-1})});
    }

    // Views a list so that it broadcasts along `axis` of a tensor of `rank` axes.
    Value* along_axis(Value* list, int64_t axis, int64_t rank) {
        Dims to = Dims::filled(rank - shapes::normalize_axis(axis, rank), 1);
        to[0] = -1;
        return reshape(list, to);
    }

private:
    Builder& self() { return static_cast<Builder&>(*this); }
};

}  // namespace vnpu
