// SPDX-License-Identifier: MIT
// What is derived from the operations' definitions, and what they say of the device.
#include <fstream>

#include "graph/fixture.h"

using namespace vnpu;
using namespace vnpu::test;

namespace {

// A node whose data operands all have one type. Lists of numbers follow them.
template <typename Operation>
void compare_with_a_run(const OnDevice& device, const Operation& operation,
                        const std::vector<Shape>& data, const std::vector<Shape>& lists = {}) {
    size_t taken = 0;
    for (const vnpu_data_type type : data_types()) {
        INFO(Operation::signature.name << " of " << vnpu_data_type_name(type));
        std::vector<HostTensor> zeros;
        std::vector<vnpu_tensor> operands;
        operands.reserve(data.size() + lists.size());
        for (const Shape& shape : data) {
            operands.push_back(zeros.emplace_back(type, shape));
        }
        for (const Shape& list : lists) {
            operands.push_back(dense_tensor(list.data(), {std::ssize(list)}));
        }
        const std::optional<std::string> reason =
            why_unsupported(operation, operands, device.context.device());

        const std::string failure = failure_of([&] {
            GraphBuilder graph({}, device.context.device());
            GraphBuilder::Values values;
            for (const Shape& shape : data) {
                values.push_back(
                    graph.input(std::to_string(values.size()), type, std::span(shape)));
            }
            for (const Shape& list : lists) {
                values.push_back(graph.integers(list));
            }
            graph.output("y", graph.add(operation, values));
            const Executable executable(graph.finish(), device.context);
            for (size_t index = 0; index < zeros.size(); ++index) {
                executable.set_input(index, zeros[index]);
            }
            executable.prepare();
        });
        CHECK_THAT(failure, ContainsSubstring(reason.value_or("no failure")));
        taken += !reason;
    }
    CHECK(taken >= 3);
}

}  // namespace

TEST_CASE("the manual lists the operations as they are defined", "[operations]") {
    std::string table = "| Operation | Operands | Attributes | Meaning |\n|---|---|---|---|\n";
    for (uint32_t index = 0; index < detail::get<uint32_t>(vnpu_operation_get_count); ++index) {
        const auto info = detail::get<vnpu_operation_info>(vnpu_operation_get, index);
        const std::string attributes = info.attributes;
        table += std::string("| `") + info.name + "` | `" + info.operands + "` | " +
                 (attributes.empty() ? "" : "`" + attributes + "` ") + "| " + info.summary + " |\n";
    }
    std::ifstream page(MANUAL "/graph-builder.md");
    const std::string text(std::istreambuf_iterator<char>(page), {});
    // Catch2 would wrap the lines.
    if (!text.ends_with(table)) {
        std::printf("graph-builder.md must end with:\n%s", table.c_str());
    }
    CHECK(text.ends_with(table));
}

TEST_CASE_METHOD(OnDevice, "the operator library takes each node that the query calls supported",
                 "[operations]") {
    const Shape rows{2, 4}, image{1, 1, 4, 4};
    compare_with_a_run(*this, op::Transpose{{1, 0}}, {rows});
    compare_with_a_run(*this, op::Concat{}, {rows, rows});
    compare_with_a_run(*this, op::Pad{VNPU_PAD_REFLECT}, {rows}, {{0, 1, 0, 1}});
    compare_with_a_run(*this, op::Gather{}, {rows}, {{1, 0}});
    compare_with_a_run(*this, op::Cast{VNPU_TYPE_I32}, {rows});
    compare_with_a_run(*this, op::Elementwise{VNPU_FN_EXP}, {rows});
    compare_with_a_run(*this, op::Elementwise{VNPU_FN_BIT_OR}, {rows, rows});
    compare_with_a_run(*this, op::Elementwise{VNPU_FN_QUANTIZE, VNPU_TYPE_I8}, {rows, rows});
    compare_with_a_run(*this, op::Elementwise{.activation = {VNPU_FN_TANH}}, {rows});
    compare_with_a_run(*this, op::DynamicQuantize{}, {rows});
    compare_with_a_run(*this, op::Reduce{VNPU_ROW_L2}, {rows}, {{1}});
    compare_with_a_run(*this, op::Reduce{VNPU_ROW_ARGMAX}, {rows}, {{1}});
    compare_with_a_run(*this, op::Scan{}, {rows}, {{1}});
    compare_with_a_run(*this, op::Softmax{}, {rows});
    compare_with_a_run(*this, op::Normalize{}, {rows, rows});
    compare_with_a_run(*this, op::TopK{}, {rows}, {{1}});
    compare_with_a_run(*this, op::MatMul{}, {image, image});
    compare_with_a_run(*this, op::MatMul{}, {image, image, {4}});
    compare_with_a_run(*this, op::Convolution{}, {image, image});
    compare_with_a_run(*this, op::Pool{.taps = {2, 2}}, {image});
    compare_with_a_run(*this, op::Attention{}, {image, image, image, image});
    compare_with_a_run(*this, op::Rope{}, {rows, {2}, {2}});
}

TEST_CASE("the query says why, and needs neither a device nor extents", "[operations]") {
    const vnpu_tensor doubles{.type = VNPU_TYPE_F64, .rank = 3, .shape = {dynamic, 1, dynamic}};
    CHECK(why_unsupported(op::Softmax{}, {doubles}) == std::nullopt);
    CHECK(why_unsupported(op::Pool{.taps = {2}}, {doubles}) ==
          "pooling of float64 is not supported");
    CHECK(why_unsupported(op::Softmax{{3}}, {doubles}) ==
          "axis 3 is out of range for a tensor of 3 axes");
    CHECK(why_unsupported(op::Normalize{}, {doubles, {}, doubles}) == std::nullopt);
    CHECK(why_unsupported(op::Elementwise{63}, {doubles}) == "the function 63 is unknown");
}

TEST_CASE("what the operator library would refuse of a node's shapes is refused at once",
          "[operations]") {
    GraphBuilder graph;
    size_t count = 0;
    const auto tensor = [&](vnpu_data_type type, const shapes::Dims& shape) {
        return graph.input(std::to_string(count++), type, shape);
    };
    const auto floats = [&](const shapes::Dims& shape) { return tensor(VNPU_TYPE_F32, shape); };
    const auto refusal = [&](const auto& operation, const GraphBuilder::Values& operands) {
        return failure_of([&] { graph.add(operation, operands); });
    };
    Value *x = floats({2, 4}), *bytes = tensor(VNPU_TYPE_U8, {3, 3}),
          *wide = floats({1, 1, 1, 20000});
    const auto scaled_by = [&](Value* scales) {
        return GraphBuilder::Values{bytes, bytes, nullptr, nullptr, nullptr, nullptr, scales};
    };
    CHECK_THAT(refusal(op::Rope{}, {x, x, x}), ContainsSubstring("fewer pairs"));
    CHECK_THAT(refusal(op::MatMul{{VNPU_TYPE_I32}}, scaled_by(floats({3}))),
               ContainsSubstring("no epilogue"));
    CHECK_THAT(refusal(op::MatMul{{VNPU_TYPE_F32}}, scaled_by(floats({7}))),
               ContainsSubstring("columns is [7]"));
    CHECK_THAT(refusal(op::PackBlocks{.rows = 6}, {bytes, floats({9})}),
               ContainsSubstring("need [1,3]"));
    CHECK_THAT(refusal(op::Attention{.causal = true}, {wide, wide, wide}),
               ContainsSubstring("head size"));

    Value *image = floats({1, 2, 8}), *filter = graph.add(op::PackFilter{}, {floats({2, 2, 3})});
    CHECK(refusal(op::Convolution{}, {image, filter}) == "no failure");
    CHECK_THAT(refusal(op::Convolution{.transposed = true}, {image, filter}),
               ContainsSubstring("not packed for"));
    CHECK_THAT(refusal(op::MatMul{}, {floats({1, 2}), filter}), ContainsSubstring("packed filter"));
    CHECK_THAT(refusal(op::Softmax{}, {filter}), ContainsSubstring("ordinary tensor"));
    CHECK_THAT(failure_of([&] { graph.output("y", filter); }),
               ContainsSubstring("ordinary tensor"));
}

TEST_CASE("the query knows the device's generation", "[operations][generations]") {
    const Device device = Device::at(0);
    const vnpu_tensor halves{.type = VNPU_TYPE_BF16, .rank = 1, .shape = {4}};
    CHECK(why_unsupported(op::Softmax{}, {halves}, device).value_or("") ==
          (device.has_extension(VNPU_EXTENSION_BF16) ? ""
                                                     : "bfloat16 needs a device of generation 2"));
}

TEST_CASE_METHOD(OnDevice, "a bit cast keeps the bits of a view, and moves nothing",
                 "[operations]") {
    GraphBuilder graph;
    Value* x = graph.input("x", VNPU_TYPE_F32, {2});
    Value* bits = graph.add(op::BitCast{VNPU_TYPE_U32}, {graph.reverse(x, 0)});
    graph.output("y", graph.apply(VNPU_FN_SHIFT_RIGHT, bits, graph.scalar(VNPU_TYPE_U32, 23)));
    CHECK_THAT(failure_of([&] { graph.add(op::BitCast{VNPU_TYPE_F16}, {x}); }),
               ContainsSubstring("differ in size"));

    const Executable executable(graph.finish(), context);
    executable.set_input(0, Floats{1, -2}.data(), {2});
    executable.run(stream);
    CHECK(executable.read_output<uint32_t>(0) == std::vector<uint32_t>{256 + 128, 127});
    CHECK(executable.statistics().launches == 1);
}
