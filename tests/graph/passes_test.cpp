// SPDX-License-Identifier: MIT
// Random graphs give the same results with and without the passes. The pieces are the patterns that
// the passes look for, joined at random, so that values are shared and patterns overlap or break.
#include <cmath>
#include <functional>
#include <map>
#include <numbers>

#include "graph/fixture.h"

using namespace vnpu;
using namespace vnpu::test;

namespace {

using Name = std::string;

// Every value is [batch, 4, 4, 4], or broadcasts to that.
constexpr int64_t side = 4;

class RandomGraph {
public:
    explicit RandomGraph(uint32_t seed) : generator_(seed) {
        builder.add_input("x", VNPU_TYPE_F32, {seed % 2 ? dynamic : 2, side, side, side});
        builder.add_input("row", VNPU_TYPE_F32, {seed % 2 ? dynamic : 1, side, side, side});
        for (int piece = 0; piece < 14; ++piece) {
            values_.push_back(add_piece(pick()));
        }
        builder.add_output(values_.back());
        builder.add_output(values_[below(values_.size())]);
        builder.add_output(intermediates_[below(intermediates_.size())]);
    }

    const ModelBuilder builder{20};

private:
    size_t below(size_t limit) { return generator_() % limit; }
    int64_t axis() { return 1 + static_cast<int64_t>(below(3)); }
    Name pick() { return below(3) > 0 ? values_.back() : values_[below(values_.size())]; }
    Name fresh_name() { return "v" + std::to_string(names_++); }

    Name constant(const vnpu_tensor& tensor) {
        Name name = fresh_name();
        builder.add_constant(name, tensor);
        return name;
    }
    Name weights(const Shape& shape) { return constant(noise(shape, generator_)); }
    Name number(float value) { return constant(dense_tensor(&value, {})); }
    Name list(const Shape& values) {
        return constant(dense_tensor(values.data(), {std::ssize(values)}));
    }

    Name parameter() {
        const Shape shapes[] = {{},           {side},          {side, 1},
                                {side, 1, 1}, {1, side, 1, 1}, {side, side, side}};
        return weights(shapes[below(std::size(shapes))]);
    }

    Name node(const char* type, const ModelBuilder::Names& inputs,
              const std::vector<Attribute>& attributes = {}) {
        builder.add_node(type, inputs, {intermediates_.emplace_back(fresh_name())}, attributes);
        return intermediates_.back();
    }
    Name commuted(const char* type, const Name& a, const Name& b) {
        return below(2) ? node(type, {a, b}) : node(type, {b, a});
    }

    Name convolution(const Name& x) {
        const int64_t groups = int64_t{1} << below(3);
        const Name filter = weights({side, side / groups, 3, 3});
        const Name bias = below(2) ? weights({side}) : "";
        if (below(2)) {
            return node("Conv", {node("Pad", {x, list({0, 0, 2, 0, 0, 0, 0, 2})}), filter, bias},
                        {{"group", groups}});
        }
        return node(below(3) ? "Conv" : "ConvTranspose", {x, filter, bias},
                    {{"group", groups}, {"pads", {1, 1, 1, 1}}});
    }

    Name linear(const Name& x) {
        const Name matrix = weights({side, side});
        if (below(2)) {
            return node("MatMul", {x, matrix});
        }
        const Name flat = node("Reshape", {x, list({-1, side})});
        const Name product =
            node("Gemm", {flat, matrix, weights({side})}, {{"alpha", 0.5F}, {"transB", below(2)}});
        return node("Reshape", {product, node("Shape", {x})});
    }

    Name transposition(const Name& x) {
        if (below(2)) {
            const Name merged = node("Reshape", {x, list({-1, side, side})});
            const Name swapped = node("Transpose", {merged}, {{"perm", {0, 2, 1}}});
            return node("Reshape", {swapped, list({-1, side, side, side})});
        }
        Shape order{0, 1, 2, 3};
        std::swap(order[1], order[axis()]);
        std::swap(order[2], order[axis()]);
        return node("Transpose", {x}, {{"perm", order}});
    }

    Name normalization(const Name& x) {
        const Name axes = list({axis()});
        const Name centred =
            below(2) ? x : node("Sub", {x, node("ReduceMean", {x, below(3) ? axes : list({-1})})});
        const Name spread = node("ReduceMean", {node("Pow", {centred, number(2)}), axes});
        return node("Div", {centred, node("Sqrt", {commuted("Add", spread, number(0.1F))})});
    }

    Name gelu(const Name& x) {
        const Name curve = node("Erf", {node("Div", {x, number(std::numbers::sqrt2_v<float>)})});
        const Name product =
            commuted("Mul", below(4) ? x : pick(), commuted("Add", curve, number(1)));
        return commuted("Mul", product, number(0.5F));
    }

    Name attention(const Name& x) {
        const Name key = transposition(node("Tanh", {pick()}));
        Name scores = node("Div", {node("MatMul", {node("Tanh", {x}), key}), number(2)});
        for (size_t masks = below(3); masks > 0; --masks) {
            scores = commuted("Add", scores, below(2) ? parameter() : node("Tanh", {pick()}));
        }
        const Name shares = node("Softmax", {scores}, {{"axis", below(4) ? 3 : 2}});
        return node("MatMul", {shares, pick()});
    }

    Name add_piece(const Name& x) {
        const char* const activations[] = {"Relu",      "Tanh", "Sigmoid",
                                           "HardSwish", "Neg",  "LeakyRelu"};
        switch (below(13)) {
        case 0:
        case 1:
            return convolution(x);
        case 2:
            return linear(x);
        case 3:
            return node("BatchNormalization", {x, weights({side}), weights({side}), weights({side}),
                                               node("Exp", {weights({side})})});
        case 4:
            return node(activations[below(std::size(activations))], {x});
        case 5:
            return commuted("Add", x, pick());
        case 6:
            return commuted("Add", x, parameter());
        case 7:
            return commuted("Mul", x, parameter());
        case 8:
            return transposition(x);
        case 9:
            return normalization(x);
        case 10:
            return gelu(x);
        case 11:
            return attention(x);
        default:
            return commuted("Mul", x, node("Sigmoid", {below(3) ? x : pick()}));
        }
    }

    std::mt19937 generator_;
    std::vector<Name> values_{"row", "x"};
    std::vector<Name> intermediates_;
    int names_ = 0;
};

// As a share of the largest value.
double difference(const HostTensor& actual, const HostTensor& expected) {
    REQUIRE(actual.type() == expected.type());
    REQUIRE(actual.shape() == expected.shape());
    if (actual.type() == VNPU_TYPE_I64) {
        return !std::equal(actual.elements<int64_t>().begin(), actual.elements<int64_t>().end(),
                           expected.elements<int64_t>().begin());
    }
    const std::span<float> got = actual.elements<float>(), wanted = expected.elements<float>();
    float largest = 1e-3F, worst = 0;
    for (size_t index = 0; index < got.size(); ++index) {
        largest = std::max(largest, std::abs(wanted[index]));
        worst = std::isnan(got[index] - wanted[index])
                    ? INFINITY
                    : std::max(worst, std::abs(got[index] - wanted[index]));
    }
    return worst / largest;
}

void compare_graphs(const OnDevice& device, uint32_t first_seed, uint32_t count) {
    uint64_t plain_launches = 0, optimised_launches = 0;
    for (uint32_t seed = first_seed; seed < first_seed + count; ++seed) {
        const RandomGraph graph(seed);
        const Model model = graph.builder.build();
        const Executable optimised(model, device.context);
        const Executable plain(graph.builder.build({.flags = VNPU_MODEL_NO_PASSES}),
                               device.context);
        std::mt19937 generator(seed);
        const HostTensor x = noise({2, side, side, side}, generator);
        const HostTensor row = noise({1, side, side, side}, generator);
        for (const Executable* executable : {&plain, &optimised}) {
            executable->set_input(0, x);
            executable->set_input(1, row);
            executable->run(device.stream);
        }
        INFO("seed " << seed << "\n" << model.explain());
        for (uint32_t output = 0; output < 3; ++output) {
            REQUIRE(difference(optimised.read_output(output), plain.read_output(output)) < 1e-4);
        }
        plain_launches += plain.statistics().launches;
        optimised_launches += optimised.statistics().launches;
    }
    CHECK(optimised_launches < plain_launches * 3 / 4);
}

}  // namespace

TEST_CASE_METHOD(OnDevice, "the passes keep the results of random graphs", "[passes]") {
    compare_graphs(*this, 0, 16);
}

TEST_CASE_METHOD(OnDevice, "the passes keep the results of many random graphs", "[passes][large]") {
    compare_graphs(*this, 16, 600);
}

TEST_CASE_METHOD(OnDevice, "the passes keep what a builder can say and ONNX cannot", "[passes]") {
    using Graph = GraphBuilder;
    const auto attend = [](Graph& g, Value* x, Value* mask, float scale) {
        Value* scores = g.apply(VNPU_FN_ADD, g.matmul(x, x), mask);
        return g.matmul(g.add(op::Softmax{.scale = scale}, {scores}), x);
    };
    const auto integers = [](Graph& g, Value* x, vnpu_data_type type) {
        return g.cast(g.affine(x, 50, 0), type);
    };
    const std::map<std::string, std::function<Value*(Graph&, Value*)>> cases{
        {"a scaled mask", [&](Graph& g, Value* x) { return attend(g, x, x, 0.125F); }},
        {"an added bool",
         [&](Graph& g, Value* x) {
             return attend(g, x, g.apply(VNPU_FN_LESS, x, g.integer(0)), 1);
         }},
        {"an added integer",
         [&](Graph& g, Value* x) {
             Value* bytes = integers(g, x, VNPU_TYPE_I8);
             Value* product =
                 g.add(op::MatMul{{VNPU_TYPE_F32}},
                       {bytes, bytes, nullptr, nullptr, nullptr, nullptr, g.floats(Floats{0.01F})});
             return g.apply(VNPU_FN_ADD, product, g.cast(g.integers({1, 2, 3, 4}), VNPU_TYPE_I32));
         }},
        {"a test that gives float16",
         [&](Graph& g, Value* x) {
             Value* half = g.cast(x, VNPU_TYPE_F16);
             Value* rounded = g.cast(g.affine(g.widen(half), 1.3F, 0), VNPU_TYPE_F16);
             return g.add(op::Elementwise{VNPU_FN_EQUAL, VNPU_TYPE_F16},
                          {g.affine(half, 1.3F, 0), rounded});
         }},
        {"a mean that is an integer",
         [&](Graph& g, Value* x) {
             Value* large = g.affine(x, 3, 0);
             Value* mean =
                 g.add(op::Reduce{VNPU_ROW_MEAN, VNPU_TYPE_I32}, {large, g.integers({-1})});
             Value* centred = g.apply(VNPU_FN_SUB, large, mean);
             Value* spread = g.reduce(VNPU_ROW_MEAN, g.apply(VNPU_FN_MUL, centred, centred), {-1});
             return g.apply(
                 VNPU_FN_DIV, centred,
                 g.apply(VNPU_FN_SQRT, g.apply(VNPU_FN_ADD, spread, g.scalar(VNPU_TYPE_F32, 0.1))));
         }},
        {"integers that a float selects",
         [&](Graph& g, Value* x) {
             Value* choice = integers(g, x, VNPU_TYPE_I32);
             return g.affine(
                 g.add(op::Elementwise{VNPU_FN_SELECT, VNPU_TYPE_F32}, {x, choice, choice}), 2, 1);
         }},
        {"a rotation of float16 into float32",
         [&](Graph& g, Value* x) {
             Value *half = g.cast(x, VNPU_TYPE_F16), *angles = g.slice(x, -1, 0, 2);
             Value* table = g.concat({angles, angles}, -1);
             Value* turned = g.concat(
                 {g.apply(VNPU_FN_NEG, g.slice(half, -1, 2, 4)), g.slice(half, -1, 0, 2)}, -1);
             return g.apply(VNPU_FN_ADD, g.apply(VNPU_FN_MUL, table, half),
                            g.apply(VNPU_FN_MUL, table, turned));
         }},
    };
    std::mt19937 generator(1);
    const HostTensor x = noise({1, 1, side, side}, generator);
    for (const auto& [name, build] : cases) {
        const auto result = [&, &build = build](uint32_t flags) {
            Graph graph({.flags = flags});
            Value* input = graph.input("x", VNPU_TYPE_F32, {1, 1, side, side});
            graph.output("y", graph.widen(build(graph, input)));
            const Executable executable(graph.finish(), context);
            executable.set_input(0, x);
            executable.run(stream);
            return executable.read_output(0);
        };
        INFO(name);
        CHECK(difference(result(0), result(VNPU_MODEL_NO_PASSES)) < 1e-5);
    }
}
