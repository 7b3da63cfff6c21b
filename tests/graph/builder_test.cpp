// SPDX-License-Identifier: MIT
// The graph builder, with no ONNX.
#include <fstream>
#include <numeric>

#include "graph/fixture.h"

using namespace vnpu;
using namespace vnpu::test;

namespace {

Floats counting(size_t count) {
    Floats numbers(count);
    std::iota(numbers.begin(), numbers.end(), 0.0F);
    return numbers;
}

Floats run(const OnDevice& device, const Executable& executable, const Floats& x,
           const Shape& shape) {
    executable.set_input(0, x.data(), shape);
    executable.run(device.stream);
    return executable.read_output<float>(0);
}

// y = x + addend
Model adding(GraphBuilder& graph, Value* addend) {
    graph.output("y", graph.apply(VNPU_FN_ADD, graph.input("x", VNPU_TYPE_F32, {}), addend));
    return graph.finish();
}

vnpu_status add_by_name(const GraphBuilder& graph, const char* name,
                        const std::vector<vnpu_attribute>& attributes,
                        const GraphBuilder::Values& operands, vnpu_value* result) {
    const vnpu_operation_desc operation{sizeof operation, static_cast<uint32_t>(attributes.size()),
                                        name, attributes.data()};
    return vnpu_graph_builder_add_node(graph.get(), &operation,
                                       GraphBuilder::handles_of(operands).data(), operands.size(),
                                       nullptr, 0, result, nullptr);
}

}  // namespace

TEST_CASE("the sample decodes with a transformer block", "[builder]") {
    FILE* pipe = popen("'" PROGRAMS "'/vnpu-transformer-block", "r");
    REQUIRE(pipe != nullptr);
    std::string output(4096, '\0');
    output.resize(std::fread(output.data(), 1, output.size(), pipe));
    CHECK(pclose(pipe) == 0);
    CHECK(output == "768 of 768 outputs are right, with 2 plans\n");
}

TEST_CASE("a value has its type and shape at once, and small constants are computed", "[builder]") {
    GraphBuilder graph;
    Value* x = graph.input("x", VNPU_TYPE_F16, {dynamic, 6, 4});
    const GraphBuilder::Values best = graph.add_node(op::TopK{.axis = 1}, {x, graph.integer(2)});
    CHECK(shapes::describe(best[0]->type, best[0]->shape) == "float16[?,2,4]");
    CHECK(best[1]->type == VNPU_TYPE_I64);
    CHECK_FALSE(best[0]->is_constant());

    Value* area = graph.reduce(VNPU_ROW_PROD, graph.extents(x, 1, 3), {0});
    CHECK(area->number<int64_t>() == 24);
    CHECK_FALSE(graph.extent(x, 0)->is_known());
    CHECK_THAT(failure_of([&] { x->elements<float>(); }), ContainsSubstring("not known"));
}

TEST_CASE_METHOD(OnDevice, "attributes go by name, and a wrong one leaves the builder usable",
                 "[builder]") {
    GraphBuilder graph;
    Value* x = graph.input("x", VNPU_TYPE_F32, {4});
    const GraphBuilder::Values operands{x, graph.integer(2)};
    const int64_t one = 1, two = 2;
    const float half = 0.5F;
    const vnpu_attribute smallest{"smallest", &one, VNPU_ATTRIBUTE_INT, 1};
    vnpu_value result = 0;
    const auto refusal = [&](const char* name, const std::vector<vnpu_attribute>& attributes) {
        return failure_of([&] { check(add_by_name(graph, name, attributes, operands, &result)); });
    };
    CHECK(refusal("top", {}) == "VNPU_ERROR_UNSUPPORTED: the operation \"top\" is unknown");
    CHECK_THAT(refusal("top_k", {{"sorted", &one, VNPU_ATTRIBUTE_INT, 1}}),
               ContainsSubstring("\"sorted\" of top_k is unknown"));
    CHECK_THAT(refusal("top_k", {{"axis", &half, VNPU_ATTRIBUTE_FLOAT, 1}}),
               ContainsSubstring("\"axis\" must be an integer"));
    CHECK_THAT(refusal("top_k", {{"smallest", &two, VNPU_ATTRIBUTE_INT, 1}}),
               ContainsSubstring("holds 2, but must be 0 to 1"));
    CHECK_THAT(refusal("top_k", {{"axis", nullptr, VNPU_ATTRIBUTE_INT, 1}}),
               ContainsSubstring("is null"));
    CHECK_THAT(refusal("top_k", {smallest, smallest}), ContainsSubstring("given twice"));
    CHECK_THAT(refusal("softmax", {}), ContainsSubstring("too many: it takes x"));

    REQUIRE(add_by_name(graph, "top_k", {smallest}, operands, &result) == VNPU_SUCCESS);
    graph.output("y", graph.values({&result, 1})[0]);
    const Model model = graph.finish();
    CHECK_THAT(model.explain(), ContainsSubstring("top_k(%0, 2; smallest=1)"));
    CHECK(run(*this, Executable(model, context), {3, 1, 4, 2}, {4}) == Floats{1, 2});
}

TEST_CASE("a value is refused in another graph, and outside its block", "[builder]") {
    GraphBuilder graph, other;
    Value* x = graph.input("x", VNPU_TYPE_BOOL, {});
    other.input("x", VNPU_TYPE_BOOL, {});
    CHECK_THAT(failure_of([&] { other.apply(VNPU_FN_NOT, x); }),
               ContainsSubstring("INVALID_HANDLE"));

    GraphBuilder::Block body, sibling;
    graph.within(body, [&] { body.results = {graph.apply(VNPU_FN_NOT, x)}; });
    Value* inner = body.results[0];
    const auto outside = ContainsSubstring("used outside it");
    CHECK_THAT(failure_of([&] { graph.apply(VNPU_FN_NOT, inner); }), outside);
    CHECK_THAT(failure_of([&] { graph.output("y", inner); }), outside);
    CHECK_THAT(failure_of([&] { graph.add_node(op::Branch{}, {x}, {body, {{inner}}}); }), outside);
    CHECK_THAT(failure_of([&] {
                   graph.add_node(op::Branch{}, {x}, {body, body});
               }),
               ContainsSubstring("the body of one node"));
    graph.within(sibling, [&] {
        CHECK_THAT(failure_of([&] {
                       graph.add_node(op::Branch{}, {x}, {body, {{x}}});
                   }),
                   ContainsSubstring("that it began in"));
        CHECK_THAT(failure_of([&] { graph.finish(); }), ContainsSubstring("has not ended"));
    });

    graph.output("y", graph.add_node(op::Branch{}, {x}, {body, {{x}}})[0]);
    CHECK_THAT(failure_of([&] {
                   graph.add_node(op::Branch{}, {x}, {body, {{x}}});
               }),
               ContainsSubstring("body already"));
    CHECK(graph.finish().outputs().size() == 1);
    CHECK_THAT(failure_of([&] { graph.output("y", x); }), ContainsSubstring("INVALID_HANDLE"));
    CHECK_THAT(failure_of([&] { graph.finish(); }), ContainsSubstring("no outputs"));
}

TEST_CASE_METHOD(OnDevice, "a loop carries values, and holds them to its body's inputs",
                 "[builder]") {
    const auto doubling = [](const shapes::Dims& promised) {
        GraphBuilder graph;
        Value* x = graph.input("x", VNPU_TYPE_F32, {1});
        GraphBuilder::Block body;
        graph.within(body, [&] {
            graph.parameter(VNPU_TYPE_I64, {});
            Value* condition = graph.parameter(VNPU_TYPE_BOOL, {});
            Value* list = graph.parameter(VNPU_TYPE_F32, promised);
            body.results = {condition, graph.concat({list, graph.affine(list, 2, 0)})};
        });
        graph.output("y", graph.add_node(op::Loop{}, {graph.integer(2), nullptr, x}, {body})[0]);
        return graph.finish();
    };
    CHECK(run(*this, Executable(doubling({dynamic}), context), {3}, {1}) == Floats{3, 6, 6, 12});
    CHECK_THAT(failure_of([&] { run(*this, Executable(doubling({1}), context), {3}, {1}); }),
               ContainsSubstring("is float32[1], but gets float32[2]"));
    CHECK_THAT(failure_of([&] { doubling({5}); }), ContainsSubstring("but gets float32[1]"));
}

TEST_CASE_METHOD(OnDevice, "a requirement in a body refuses only the runs that reach it",
                 "[builder]") {
    GraphBuilder graph;
    Value* x = graph.input("x", VNPU_TYPE_F32, {});
    GraphBuilder::Block refusing{{x}};
    graph.within(refusing, [&] { graph.add(op::Require{"x is zero"}, {graph.integer(0)}); });
    graph.output("y", graph.add_node(op::Branch{}, {x}, {{{x}}, refusing})[0]);
    const Executable executable(graph.finish(), context);
    CHECK(run(*this, executable, {2}, {}) == Floats{2});
    CHECK_THAT(failure_of([&] { run(*this, executable, {0}, {}); }),
               ContainsSubstring("x is zero"));
}

TEST_CASE_METHOD(OnDevice, "a borrowed constant is not copied, and a copied one is", "[builder]") {
    Floats numbers = counting(100);
    GraphBuilder graph;
    const Model copied = adding(graph, graph.constant(dense_tensor(numbers.data(), {100})));
    const Model borrowed = adding(graph, graph.borrowed(dense_tensor(numbers.data(), {100})));
    numbers[7] = -1;
    CHECK(run(*this, Executable(copied, context), {0}, {}) == counting(100));
    CHECK(run(*this, Executable(borrowed, context), {0}, {}) == numbers);
}

TEST_CASE_METHOD(OnDevice, "a constant on the device is read in place, saved, and taken elsewhere",
                 "[builder]") {
    const Floats numbers = counting(100);
    const Buffer<float> resident(context, numbers.size());
    check(vnpu_memory_copy(context, resident.data(), numbers.data(), 400));
    GraphBuilder graph;
    const Model model =
        adding(graph, graph.on_device(context, dense_tensor(resident.data(), {100})));

    const Executable in_place(model, context);
    CHECK(in_place.statistics().weight_bytes == 0);
    CHECK(run(*this, in_place, {0}, {}) == numbers);

    const OnDevice elsewhere;
    CHECK(run(elsewhere, Executable(model, elsewhere.context), {0}, {}) == numbers);
    const TemporaryFile file;
    model.save(file.path);
    CHECK(run(*this, Executable(Model(file.path), context), {0}, {}) == numbers);

    Value* square = graph.on_device(context, dense_tensor(resident.data(), {10, 10}));
    graph.output("y", graph.matmul(graph.input("x", VNPU_TYPE_F32, {1, 10}), square));
    CHECK(run(*this, Executable(graph.finish(), context), {1, 0, 0, 0, 0, 0, 0, 0, 0, 0},
              {1, 10}) == counting(10));

    CHECK_THAT(failure_of([&] { graph.on_device(context, dense_tensor(numbers.data(), {100})); }),
               ContainsSubstring("not in memory of its context"));
    CHECK_THAT(
        failure_of([&] { graph.on_device(context, dense_tensor(resident.data(), {1 << 24})); }),
        ContainsSubstring("past the end"));
}

TEST_CASE_METHOD(OnDevice, "a constant stays in its file, which saving does not overwrite",
                 "[builder]") {
    const Floats numbers = counting(101);
    const TemporaryFile weights;
    std::ofstream(weights.path).write(reinterpret_cast<const char*>(numbers.data()), 404);
    GraphBuilder graph;
    const auto in_file = [&](uint64_t offset) {
        return graph.in_file(ModelFile(weights.path), offset, VNPU_TYPE_F32, {100});
    };
    CHECK_THAT(failure_of([&] { in_file(8); }), ContainsSubstring("truncated"));
    const Model model = adding(graph, in_file(4));
    CHECK(run(*this, Executable(model, context), {-1}, {}) == counting(100));
    CHECK(model.files() == std::vector{weights.path});
    CHECK_THAT(failure_of([&] { model.save(weights.path); }), ContainsSubstring("VNPU_ERROR_IO"));
}

TEST_CASE_METHOD(OnDevice, "a saved model holds its weights in their precision", "[builder]") {
    std::mt19937 generator(5);
    const HostTensor weights = noise({256, 256}, generator), x = noise({1, 256}, generator);
    const auto linear = [&](vnpu_data_type precision, bool is_also_output = false) {
        GraphBuilder graph({.precision = precision});
        Value* stored = graph.borrowed(weights);
        graph.output("y", graph.matmul(graph.input("x", VNPU_TYPE_F32, {1, 256}),
                                       graph.transpose(stored, {1, 0})));
        if (is_also_output) {
            graph.output("weights", stored);
        }
        return graph.finish();
    };
    const Floats row(x.elements<float>().begin(), x.elements<float>().end());
    const auto bytes_a_weight = [&](const Model& model) {
        const TemporaryFile file;
        model.save(file.path);
        CHECK(run(*this, Executable(Model(file.path), context), row, {1, 256}) ==
              run(*this, Executable(model, context), row, {1, 256}));
        return std::filesystem::file_size(file.path) / weights.size();
    };
    CHECK(bytes_a_weight(linear(VNPU_TYPE_NONE)) == 4);
    CHECK(bytes_a_weight(linear(VNPU_TYPE_F16)) == 2);
    CHECK(bytes_a_weight(linear(VNPU_TYPE_BF16)) == 2);
    CHECK(bytes_a_weight(linear(VNPU_TYPE_NONE).quantize(context, {x})) == 1);
    CHECK(bytes_a_weight(linear(VNPU_TYPE_F16, true)) == 4);
    weights.elements<float>()[9] = 1e5;
    CHECK(bytes_a_weight(linear(VNPU_TYPE_F16)) == 4);
}
