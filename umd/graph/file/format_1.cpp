// SPDX-License-Identifier: MIT
// Migrates format 1 as it is read. There an operation is a number, all operations share one raw
// structure of attributes, a constant is defined where it is first named, and there are no states.
#include "graph/file/reader.h"

namespace vnpu::graph {
namespace {

enum class Number : uint32_t {
    shape,
    iota,
    reshape,
    squeeze,
    unsqueeze,
    transpose,
    slice,
    expand,
    concat,
    pad,
    resize,
    gather,
    scatter,
    cast,
    elementwise,
    reduce,
    scan,
    softmax,
    normalize,
    top_k,
    dynamic_quantize,
    matmul,
    convolution,
    pool,
    attention,
    rope,
    pack_matrix,
    pack_filter,
    branch,
    loop,
    custom,
};

// In the place of a value's number. Its facts follow, and then a text or the place of its weights.
constexpr uint32_t new_literal = UINT32_MAX - 1;
constexpr uint32_t new_weight = UINT32_MAX - 2;

// What a member means depends on the operation.
struct RawAttributes {
    uint32_t function, mode, flags, type;
    int64_t axis, count;
    int64_t axes[VNPU_MAX_RANK];
    uint64_t axis_count;
    float alpha, beta;
    op::Activation activation;
    op::PerAxis taps, steps, dilations, pads_before, pads_after, output_padding, output_shape;
    op::AutoPad auto_pad;
    int32_t ceil_mode;
    float out_scale;
    int32_t out_zero_point;
};
static_assert(sizeof(RawAttributes) == 224);

class Migration {
public:
    explicit Migration(const RawAttributes& raw) : raw_(raw), unread_flags_(raw.flags) {
        if (raw.axis_count > VNPU_MAX_RANK || (raw.function | raw.mode | raw.type) > INT32_MAX) {
            invalid("a node's attributes are out of range");
        }
    }

    OperationRef convert(Number number) {
        OperationRef operation = choose(number);
        if (unread_flags_ != 0) {
            throw UnknownName(fmt::format("a node's flags {:#x} are unknown", unread_flags_));
        }
        return operation;
    }

private:
    bool flag(uint32_t bit) {
        unread_flags_ &= ~bit;
        return raw_.flags & bit;
    }

    op::AspectRatio aspect_ratio() {
        const bool not_larger = flag(1U << 16), not_smaller = flag(1U << 17);
        return not_larger    ? op::AspectRatio::not_larger
               : not_smaller ? op::AspectRatio::not_smaller
                             : op::AspectRatio::stretch;
    }

    OperationRef choose(Number number) {
        const auto of = [](const auto& attributes) { return Operation::of(attributes); };
        const auto type = static_cast<DataType>(raw_.type);
        const auto index_mode = static_cast<vnpu_index_mode>(raw_.mode);
        const Dims axes = std::span(raw_.axes, raw_.axis_count);
        const op::Epilogue epilogue{type, raw_.activation, raw_.out_scale, raw_.out_zero_point};
        const op::Window window{raw_.steps,      raw_.dilations, raw_.pads_before,
                                raw_.pads_after, raw_.auto_pad,  raw_.ceil_mode != 0};
        switch (number) {
        case Number::shape:
            return of(op::Shape{});
        case Number::iota:
            return of(op::Iota{});
        case Number::reshape:
            return of(op::Reshape{.allow_zero = flag(1)});
        case Number::squeeze:
            return of(op::Squeeze{});
        case Number::unsqueeze:
            return of(op::Unsqueeze{});
        case Number::transpose:
            return of(op::Transpose{axes});
        case Number::slice:
            return of(op::Slice{});
        case Number::expand:
            return of(op::Expand{});
        case Number::concat:
            return of(op::Concat{raw_.axis});
        case Number::pad:
            return of(op::Pad{static_cast<vnpu_pad_mode>(raw_.function)});
        case Number::resize:
            return of(op::Resize{axes, static_cast<vnpu_resize_mode>(raw_.function),
                                 static_cast<vnpu_resize_coordinates>(raw_.mode), aspect_ratio(),
                                 flag(VNPU_RESIZE_ANTIALIAS), flag(VNPU_RESIZE_EXCLUDE_OUTSIDE),
                                 raw_.alpha, raw_.beta});
        case Number::gather:
            return of(op::Gather{raw_.axis, index_mode});
        case Number::scatter:
            return of(op::Scatter{raw_.axis, index_mode, raw_.function});
        case Number::cast:
            return of(op::Cast{type});
        case Number::elementwise:
            return of(op::Elementwise{raw_.function, type, raw_.alpha, raw_.beta, raw_.activation});
        case Number::reduce:
            return of(op::Reduce{raw_.function, type, flag(VNPU_REDUCE_LAST_INDEX)});
        case Number::scan:
            return of(op::Scan{raw_.function, flag(VNPU_SCAN_EXCLUSIVE), flag(VNPU_SCAN_REVERSE)});
        case Number::softmax:
            return of(op::Softmax{axes, type, raw_.alpha, flag(VNPU_SOFTMAX_LOG),
                                  flag(VNPU_SOFTMAX_ZERO_MASKED)});
        case Number::normalize:
            return of(op::Normalize{raw_.function, axes, type, raw_.alpha});
        case Number::top_k:
            return of(op::TopK{raw_.axis, flag(VNPU_TOP_K_SMALLEST)});
        case Number::dynamic_quantize:
            return of(op::DynamicQuantize{});
        case Number::matmul:
            return of(op::MatMul{epilogue});
        case Number::convolution:
            return of(op::Convolution{raw_.count, window, flag(VNPU_FILTER_TRANSPOSED),
                                      raw_.output_padding, raw_.output_shape, epilogue});
        case Number::pool:
            return of(op::Pool{static_cast<vnpu_pooling>(raw_.function), type, raw_.taps, window});
        case Number::attention:
            return of(op::Attention{.scale = raw_.alpha,
                                    .soft_cap = raw_.beta,
                                    .causal = flag(VNPU_ATTENTION_CAUSAL),
                                    .zero_masked = flag(VNPU_ATTENTION_ZERO_MASKED)});
        case Number::rope:
            return of(op::Rope{flag(VNPU_ROPE_INTERLEAVED)});
        case Number::pack_matrix:
            return raw_.mode == 0 ? of(op::PackMatrix{type})
                                  : of(op::PackBlocks{type, raw_.count, raw_.mode});
        case Number::pack_filter:
            return of(op::PackFilter{type, raw_.count, raw_.steps, raw_.dilations,
                                     flag(VNPU_FILTER_TRANSPOSED)});
        case Number::branch:
            return of(op::Branch{});
        case Number::loop:
            return of(op::Loop{});
        default:
            throw UnknownName(
                fmt::format("the operation {} is unknown", static_cast<uint32_t>(number)));
        }
    }

    const RawAttributes& raw_;
    uint32_t unread_flags_;
};

class Format1Reader final : public Reader {
public:
    using Reader::Reader;

private:
    void get_graph() override {
        get_block(graph_.main);
        for (const Value* input : graph_.main.parameters) {
            graph_.inputs.push_back(get_port(*input));
        }
        for (const Value* output : graph_.main.results) {
            graph_.outputs.push_back(get_port(*output));
        }
    }

    Values get_node() override {
        const auto number = get<Number>();
        const auto raw = get<RawAttributes>();
        std::string origin = get_text();
        Values operands = get_values();
        std::vector<Block> bodies = get_bodies();
        OperationRef operation =
            number == Number::custom
                ? Operation::of(op::Custom{get_text(), get_text(), get<int64_t>(), get_count(),
                                           get_attributes()})
                : Migration(raw).convert(number);
        builder_.set_origin(std::move(origin));
        return builder_.add_node(std::move(operation), std::move(operands), std::move(bodies));
    }

    Value* value_numbered(uint32_t number) override {
        if (number != new_literal && number != new_weight) {
            return Reader::value_numbered(number);
        }
        const Facts facts = get_facts();
        Blob data = number == new_literal ? Blob(get_text()) : get_weights();
        return values_.emplace_back(builder_.constant(facts.type, facts.shape, std::move(data)));
    }
};

}  // namespace

void read_format_1(std::shared_ptr<const InputFile> file, std::string_view bytes, Graph& graph) {
    Format1Reader(std::move(file), bytes, graph).read();
}

}  // namespace vnpu::graph
