// SPDX-License-Identifier: MIT
// What all operators share: reports, workspace, recording and refusals.
#include "ops/fixture.h"

namespace vnpu::ops_test {
namespace {

constexpr vnpu_status invalid = VNPU_ERROR_INVALID_ARGUMENT;

// A sum over two axes that are not adjacent, which needs workspace.
struct OuterSum {
    explicit OuterSum(Fixture& f)
        : in(f.input(VNPU_TYPE_I32, {2, 5, 2}, -99, 99, Layout::dense)),
          out(f.output(VNPU_TYPE_I32, {1, 5, 1})) {}

    vnpu_status run(vnpu_stream stream, vnpu_op_call* call) const {
        const vnpu_reduce_desc desc{sizeof(desc), VNPU_ROW_SUM, out, in, 0b101};
        return vnpu_op_reduce(stream, &desc, call);
    }

    void expect(Fixture& f) const {
        f.expect(out, [&](const Shape& i) {
            return in->at({0, i[1], 0}) + in->at({0, i[1], 1}) + in->at({1, i[1], 0}) +
                   in->at({1, i[1], 1});
        });
    }

    Tensor* in;
    Tensor* out;
};

TEST_CASE("a plan-only call reports the workspace that a real call then uses") {
    Fixture f(0);
    const OuterSum sum(f);
    vnpu_op_call call{sizeof(call), VNPU_OP_PLAN_ONLY};
    void* const data = std::exchange(sum.in->data, nullptr);
    check(sum.run(f.stream(), &call));
    sum.in->data = data;
    CHECK(std::string(call.kernel) == "rows");
    CHECK(call.launch_count == 2);
    CHECK(call.is_scalar == 0);
    REQUIRE(call.workspace_needed == 128);

    auto* workspace = static_cast<int32_t*>(f.memory(call.workspace_needed));
    call = {sizeof(call), 0, workspace, 127};
    expect_refusal(sum.run(f.stream(), &call), invalid, "has 127 bytes, but the call needs 128");
    call.workspace_size = 128;
    check(sum.run(f.stream(), &call));
    sum.expect(f);
    CHECK(workspace[0] == sum.in->at({0, 0, 0}));
}

TEST_CASE("the report says when scalar code does the work") {
    Fixture f(0);
    const vnpu_top_k_desc desc{sizeof(desc), 0, f.output(VNPU_TYPE_F32, {2}),
                               f.output(VNPU_TYPE_I64, {2}), f.input(VNPU_TYPE_F32, {9})};
    vnpu_op_call call{sizeof(call), VNPU_OP_PLAN_ONLY};
    check(vnpu_op_top_k(f.stream(), &desc, &call));
    CHECK(std::string(call.kernel) == "top_k");
    CHECK(call.is_scalar == 1);
}

TEST_CASE("a recorded operator runs at each replay, on the data of that time") {
    Fixture f(0);
    const OuterSum sum(f);
    const CommandList list(f.context());
    check(sum.run(list.begin(), nullptr));
    list.end();
    for (int replay = 0; replay < 3; ++replay) {
        sum.in->set({1, 3, 0}, 1000 * replay);
        check(vnpu_command_list_submit(list, f.stream()));
        sum.expect(f);
    }
}

TEST_CASE("an output without elements launches nothing, and needs no data") {
    vnpu_tensor empty, weights;
    check(vnpu_tensor_init(&empty, nullptr, VNPU_TYPE_F32, 2, Shape{0, 3}.data()));
    Fixture f(0);
    weights = *f.input(VNPU_TYPE_F32, {3, 3});
    vnpu_op_call call{sizeof(call)};
    const auto expect_nothing = [&](vnpu_status status) {
        check(status);
        CHECK(call.launch_count == 0);
        CHECK(std::string(call.kernel) == "none");
    };
    expect_nothing(vnpu_op_copy(f.stream(), &empty, &empty, &call));
    const vnpu_matmul_desc matmul{sizeof(matmul), 0, &empty, &empty, &weights};
    expect_nothing(vnpu_op_matmul(f.stream(), &matmul, &call));
    const vnpu_softmax_desc softmax{
        .struct_size = sizeof(softmax), .out = &empty, .in = &empty, .axes = 1};
    expect_nothing(vnpu_op_softmax(f.stream(), &softmax, &call));
}

TEST_CASE("a malformed tensor is refused with the cause") {
    Fixture f(0);
    const Tensor* good = f.input(VNPU_TYPE_F32, {2, 3});
    const auto copy_into = [&](const std::function<void(vnpu_tensor&)>& change) {
        vnpu_tensor out = *f.output(VNPU_TYPE_F32, {2, 3}, Layout::dense);
        change(out);
        return vnpu_op_copy(f.stream(), &out, good, nullptr);
    };
    expect_refusal(copy_into([](auto& t) { t.data = nullptr; }), invalid,
                   "vnpu_op_copy: out is float32[2,3], but its data is null");
    expect_refusal(copy_into([](auto& t) { t.data = static_cast<char*>(t.data) + 2; }), invalid,
                   "misaligned");
    expect_refusal(copy_into([](auto& t) { t.type = static_cast<vnpu_data_type>(32); }), invalid,
                   "unknown type 32");
    expect_refusal(copy_into([](auto& t) { t.rank = 9; }), invalid, "rank 9");
    expect_refusal(copy_into([](auto& t) { t.shape[0] = -1; }), invalid, "negative extent");
    expect_refusal(copy_into([](auto& t) { t.shape[0] = t.shape[1] = int64_t{1} << 32; }),
                   VNPU_ERROR_LIMIT_EXCEEDED, "2^40 elements");
    expect_refusal(copy_into([](auto& t) { t.strides[0] = INT64_MIN; }), invalid, "spans");
    expect_refusal(copy_into([](auto& t) { t.strides[1] = 0; }), invalid, "stride 0");
    expect_refusal(copy_into([](auto& t) { t.shape[1] = 2; }), invalid,
                   "in is float32[2,3], which does not broadcast to [2,2]");
    expect_refusal(vnpu_op_copy(f.stream(), good, nullptr, nullptr), invalid, "in is null");
    expect_refusal(vnpu_op_copy(nullptr, good, good, nullptr), VNPU_ERROR_INVALID_HANDLE, "stream");
    if (!f.is_generation_2()) {
        expect_refusal(copy_into([](auto& t) { t.type = VNPU_TYPE_BF16; }), VNPU_ERROR_UNSUPPORTED,
                       "generation 2");
    }
}

TEST_CASE("a description may be newer, but not with unknown contents") {
    Fixture f(0);
    const Tensor* x = f.input(VNPU_TYPE_F32, {4});
    struct {
        vnpu_softmax_desc desc;
        uint64_t newer;
    } grown{{.struct_size = sizeof(grown), .out = x, .in = x, .axes = 1}, 0};
    const auto run = [&] { return vnpu_op_softmax(f.stream(), &grown.desc, nullptr); };
    CHECK(run() == VNPU_SUCCESS);
    grown.newer = 1;
    expect_refusal(run(), VNPU_ERROR_UNSUPPORTED, "fields that this version");
    grown.desc.struct_size = 0;
    expect_refusal(run(), invalid, "struct_size is 0");
    grown.desc.struct_size = 12;
    expect_refusal(run(), invalid, "struct_size is 12");
    grown.desc.struct_size = sizeof(grown.desc);
    grown.desc.flags = 4;
    expect_refusal(run(), invalid, "unknown bits 0x4");
    grown.desc.reserved = 1;
    expect_refusal(run(), invalid, "reserved");
    expect_refusal(vnpu_op_softmax(f.stream(), nullptr, nullptr), invalid, "desc is null");
}

TEST_CASE("what follows an older, shorter structure is neither read nor written") {
    Fixture f(0);
    const Tensor* x = f.input(VNPU_TYPE_F32, {4});
    const Tensor* wrong_bias = f.input(VNPU_TYPE_F32, {3});
    vnpu_softmax_desc desc{.struct_size = sizeof(desc), .out = x, .in = x, .bias = wrong_bias};
    vnpu_op_call call{.struct_size = offsetof(vnpu_op_call, launch_count), .launch_count = 999};
    expect_refusal(vnpu_op_softmax(f.stream(), &desc, &call), invalid, "bias");

    desc.struct_size = offsetof(vnpu_softmax_desc, bias);
    CHECK(vnpu_op_softmax(f.stream(), &desc, &call) == VNPU_SUCCESS);
    CHECK(call.kernel != nullptr);
    CHECK(call.launch_count == 999);
}

template <typename Desc>
vnpu_status try_op(vnpu_status (*function)(vnpu_stream, const Desc*, vnpu_op_call*), Desc desc) {
    desc.struct_size = sizeof(desc);
    return function(Fixture::stream(), &desc, nullptr);
}

TEST_CASE("operands that do not go together are refused with both sides") {
    Fixture f(0);
    const auto f32 = [&](const Shape& shape) { return f.input(VNPU_TYPE_F32, shape); };
    const Tensor* x = f32({2, 3});
    const Tensor* bytes = f.input(VNPU_TYPE_I8, {3, 3});
    const Tensor* image = f32({1, 4, 4, 3});

    expect_refusal(try_op(vnpu_op_elementwise, {.function = 63, .out = x, .a = x}), invalid,
                   "63 is not");
    expect_refusal(try_op(vnpu_op_elementwise, {.function = VNPU_FN_ADD, .out = x, .a = x}),
                   invalid, "a and b");
    expect_refusal(try_op(vnpu_op_elementwise, {.function = VNPU_FN_BIT_NOT, .out = x, .a = x}),
                   VNPU_ERROR_UNSUPPORTED, "bitwise");
    expect_refusal(try_op(vnpu_op_elementwise, {.out = x, .a = x, .activation = {VNPU_FN_LOG}}),
                   invalid, "activation");
    expect_refusal(try_op(vnpu_op_reduce, {.out = x, .in = x, .axes = 2}), invalid,
                   "must be [2,1]");
    expect_refusal(try_op(vnpu_op_reduce, {.out = x, .in = x, .axes = 4}), invalid,
                   "axes is 0b100");
    expect_refusal(
        try_op(vnpu_op_scan, {.function = VNPU_ROW_CUMSUM, .out = x, .in = x, .axis = 2}), invalid,
        "no axis 2");
    expect_refusal(
        try_op(vnpu_op_top_k,
               {.values = f32({3, 3}), .indices = f.output(VNPU_TYPE_I64, {3, 3}), .in = x}),
        invalid, "k is 3");
    expect_refusal(try_op(vnpu_op_gather, {.out = x, .table = x, .indices = x}),
                   VNPU_ERROR_UNSUPPORTED, "int32 or int64");
    expect_refusal(try_op(vnpu_op_matmul, {.out = x, .a = x, .b = x}), invalid,
                   "float32[2,3] times float32[2,3] does not give float32[2,3]");
    expect_refusal(try_op(vnpu_op_matmul, {.out = x, .a = x, .b = bytes}), VNPU_ERROR_UNSUPPORTED,
                   "float32 and int8");
    const vnpu_epilogue epilogue{.struct_size = sizeof(epilogue), .bias = f32({2})};
    expect_refusal(
        try_op(vnpu_op_matmul, {.out = x, .a = x, .b = f32({3, 3}), .epilogue = &epilogue}),
        invalid, "bias is float32[2], but must have 1 or 3 elements");
    expect_refusal(try_op(vnpu_op_pool, {.out = image, .in = image}), invalid, "at least one tap");
    expect_refusal(
        try_op(
            vnpu_op_attention,
            {.out = image, .query = image, .key = f32({1, 3, 4, 3}), .value = f32({1, 3, 4, 3})}),
        invalid, "4 heads");
    expect_refusal(try_op(vnpu_op_rope, {.out = x, .in = x, .cos = f32({2}), .sin = f32({2})}),
                   invalid, "pairs");
    expect_refusal(try_op(vnpu_op_pad, {.mode = VNPU_PAD_EDGE, .out = x, .in = f32({2, 0})}),
                   invalid, "no element");
    expect_refusal(try_op(vnpu_op_resize, {.out = x, .in = x, .scales = {-1}}), invalid,
                   "positive scale");
}

TEST_CASE("a call past a documented limit is refused with the limit") {
    Fixture f(0);
    void* data = f.memory(64);
    const auto repeated = [&](int64_t extent) {
        return vnpu_tensor{data, VNPU_TYPE_F32, 4, {1, 1, extent, 1}};
    };
    const vnpu_tensor one = repeated(1), keys = repeated(196'609), wide = repeated((1 << 24) + 1);
    constexpr vnpu_status exceeded = VNPU_ERROR_LIMIT_EXCEEDED;
    expect_refusal(
        try_op(vnpu_op_attention, {.out = &one, .query = &one, .key = &keys, .value = &keys}),
        exceeded, "the limit is 196608");
    expect_refusal(try_op(vnpu_op_pool, {.out = &one, .in = &wide, .taps = {1, 1}}), exceeded,
                   "the limit is 16777216");
    expect_refusal(
        try_op(vnpu_op_pool,
               {.function = VNPU_POOLING_ARGMAX, .out = &one, .in = &keys, .taps = {1, 32'769}}),
        exceeded, "the limit is 32768");
}

TEST_CASE("packed weights serve only what they were packed for") {
    Fixture f(0);
    const Tensor* image = f.input(VNPU_TYPE_F32, {1, 4, 4, 3});
    const vnpu_pack_filter_desc pack{.struct_size = sizeof(pack),
                                     .filter = f.input(VNPU_TYPE_F32, {3, 1, 1, 3})};
    vnpu_packed_weights filter = f.pack(vnpu_op_pack_filter, pack);
    const Tensor* wide = f.output(VNPU_TYPE_F32, {1, 4, 4, 5});

    expect_refusal(try_op(vnpu_op_matmul, {.out = image, .a = image, .packed_b = &filter}), invalid,
                   "not made by vnpu_op_pack_matrix");
    expect_refusal(try_op(vnpu_op_convolution, {.out = wide, .in = image, .filter = &filter}),
                   invalid, "maps 3 channels to 3");
    expect_refusal(try_op(vnpu_op_convolution,
                          {.out = image, .in = image, .filter = &filter, .window = {.steps = {2}}}),
                   invalid, "other steps");
    filter.size -= 1;
    expect_refusal(vnpu_op_pack_filter(f.stream(), &pack, &filter, nullptr), invalid, "but need");
}

}  // namespace
}  // namespace vnpu::ops_test
