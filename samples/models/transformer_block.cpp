// SPDX-License-Identifier: MIT
// Builds a decoder's block with the graph builder, and no ONNX. It reads a prompt and then one
// token at a time, while its keys and values stay on the device, and checks the results on the CPU.
#include <cmath>
#include <cstdio>
#include <numeric>
#include <random>

#include <vnpu/graph.hpp>

#include "options.h"

namespace {

namespace op = vnpu::op;
using Value = vnpu::GraphBuilder::Value;
using Floats = std::vector<float>;

constexpr int64_t heads = 4, head_size = 16, width = heads * head_size, hidden = 96;
constexpr int64_t max_tokens = 12, prompt_tokens = 8, pairs = head_size / 2;
constexpr float epsilon = 1e-5F;

struct Matrix {
    Matrix(int64_t row_count, int64_t column_count, std::mt19937& generator)
        : rows(row_count), columns(column_count), elements(rows * columns) {
        std::normal_distribution<float> normal(0, 1 / std::sqrt(static_cast<float>(rows)));
        std::ranges::generate(elements, [&] { return normal(generator); });
    }

    int64_t rows, columns;
    Floats elements;
};

struct Weights {
    std::mt19937 generator{1};
    Matrix query{width, width, generator}, key{width, width, generator};
    Matrix value{width, width, generator}, out{width, width, generator};
    Matrix gate{width, hidden, generator}, up{width, hidden, generator};
    Matrix down{hidden, width, generator};
};

float frequency(int64_t pair) {
    return std::pow(10000.0F, -static_cast<float>(pair) / pairs);
}

vnpu::Model build_block(const Weights& weights, vnpu_device device) {
    vnpu::GraphBuilder graph({}, device);
    Value* x = graph.input("x", VNPU_TYPE_F32, {VNPU_DYNAMIC_DIM, width}, {"tokens"});
    Value* positions = graph.input("positions", VNPU_TYPE_I64, {VNPU_DYNAMIC_DIM}, {"tokens"});

    const auto project = [&](Value* rows, const Matrix& matrix) {
        return graph.matmul(rows, graph.borrowed(vnpu::dense_tensor(
                                      matrix.elements.data(), {matrix.rows, matrix.columns})));
    };
    const auto normalize = [&](Value* rows) {
        return graph.add(op::Normalize{.function = VNPU_ROW_RMS_NORM, .epsilon = epsilon}, {rows});
    };

    graph.set_label("rotation");
    Floats frequencies;
    for (int64_t pair = 0; pair < pairs; ++pair) {
        frequencies.push_back(frequency(pair));
    }
    Value* angles = graph.add(op::Elementwise{VNPU_FN_MUL, VNPU_TYPE_F32},
                              {graph.reshape(positions, {-1, 1, 1}), graph.floats(frequencies)});
    const auto rotate = [&](Value* by_head) {
        return graph.add(op::Rope{}, {by_head, graph.apply(VNPU_FN_COS, angles),
                                      graph.apply(VNPU_FN_SIN, angles)});
    };

    graph.set_label("attention");
    Value* normalized = normalize(x);
    const auto split = [&](const Matrix& matrix) {
        return graph.reshape(project(normalized, matrix), {-1, heads, head_size});
    };
    // Each run writes its tokens' rows into the cache, where they are for the next run.
    const auto cached = [&](const char* name, Value* rows) {
        Value* cache = graph.input(name, VNPU_TYPE_F32, {max_tokens, heads, head_size});
        Value* updated = graph.add(op::Scatter{.axis = 0}, {cache, positions, rows});
        graph.update_state(cache, updated);
        return updated;
    };
    const auto heads_first = [&](Value* rows) {
        return graph.unsqueeze(graph.swap_axes(rows, 0, 1), {0});
    };
    Value* visible = graph.apply(VNPU_FN_LESS_EQUAL, graph.iota(graph.integer(max_tokens)),
                                 graph.reshape(positions, {-1, 1}));
    Value* attended =
        graph.add(op::Attention{}, {heads_first(rotate(split(weights.query))),
                                    heads_first(cached("keys", rotate(split(weights.key)))),
                                    heads_first(cached("values", split(weights.value))), visible});
    Value* joined = graph.reshape(graph.swap_axes(attended, 1, 2), {-1, width});
    x = graph.apply(VNPU_FN_ADD, x, project(joined, weights.out));

    graph.set_label("feed-forward");
    normalized = normalize(x);
    Value* gated = graph.apply(VNPU_FN_SWIGLU, project(normalized, weights.gate),
                               project(normalized, weights.up));
    graph.output("y", graph.apply(VNPU_FN_ADD, x, project(gated, weights.down)), {"tokens"});
    return graph.finish();
}

// The same block, a token at a time.
class Reference {
public:
    explicit Reference(const Weights& weights) : weights_(weights) {}

    Floats next(Floats x) {
        Floats normalized = normalize(x);
        const Floats query = rotate(project(normalized, weights_.query));
        keys_.push_back(rotate(project(normalized, weights_.key)));
        values_.push_back(project(normalized, weights_.value));
        x = project(attend(query), weights_.out, x);

        normalized = normalize(x);
        Floats gated = project(normalized, weights_.gate);
        std::ranges::transform(
            gated, project(normalized, weights_.up), gated.begin(),
            [](float gate, float up) { return gate / (1 + std::exp(-gate)) * up; });
        return project(gated, weights_.down, x);
    }

private:
    static Floats project(const Floats& row, const Matrix& matrix, Floats sums = {}) {
        sums.resize(matrix.columns);
        for (size_t index = 0; index < matrix.elements.size(); ++index) {
            sums[index % matrix.columns] += row[index / matrix.columns] * matrix.elements[index];
        }
        return sums;
    }

    static Floats normalize(Floats row) {
        const float squares = std::inner_product(row.begin(), row.end(), row.begin(), 0.0F);
        for (float& element : row) {
            element /= std::sqrt(squares / width + epsilon);
        }
        return row;
    }

    Floats rotate(Floats row) const {
        for (int64_t index = 0; index < heads * pairs; ++index) {
            float* first = &row[index / pairs * head_size + index % pairs];
            const float angle = static_cast<float>(values_.size()) * frequency(index % pairs);
            const float a = first[0], b = first[pairs];
            first[0] = a * std::cos(angle) - b * std::sin(angle);
            first[pairs] = a * std::sin(angle) + b * std::cos(angle);
        }
        return row;
    }

    Floats attend(const Floats& query) const {
        Floats result(width);
        for (int64_t start = 0; start < width; start += head_size) {
            Floats shares;
            for (const Floats& key : keys_) {
                const float score =
                    std::inner_product(&key[start], &key[start] + head_size, &query[start], 0.0F);
                shares.push_back(std::exp(score / std::sqrt(float{head_size})));
            }
            const float total = std::accumulate(shares.begin(), shares.end(), 0.0F);
            for (size_t token = 0; token < shares.size(); ++token) {
                for (int64_t index = start; index < start + head_size; ++index) {
                    result[index] += shares[token] / total * values_[token][index];
                }
            }
        }
        return result;
    }

    const Weights& weights_;
    std::vector<Floats> keys_, values_;
};

}  // namespace

int main(int argc, char** argv) try {
    handle_options(argc, argv, "Builds a transformer block without ONNX, and decodes with it.");
    Weights weights;
    const Matrix tokens(max_tokens, width, weights.generator);

    const vnpu::Device device = vnpu::Device::at(0);
    const vnpu::Context context(device);
    const vnpu::Stream stream(context);
    const vnpu::Model model = build_block(weights, device);
    const vnpu::Executable block(model, context);
    const vnpu::HostTensor empty_cache(VNPU_TYPE_F32, {max_tokens, heads, head_size});
    block.set_input(model.find_input("keys"), empty_cache);
    block.set_input(model.find_input("values"), empty_cache);

    Floats outputs;
    for (int64_t first = 0, count = prompt_tokens; first < max_tokens; first += count, count = 1) {
        std::vector<int64_t> positions(count);
        std::iota(positions.begin(), positions.end(), first);
        block.set_input(model.find_input("x"), &tokens.elements[first * width], {count, width});
        block.set_input(model.find_input("positions"), positions.data(), {count});
        block.run(stream);
        std::ranges::copy(block.read_output<float>(0), std::back_inserter(outputs));
    }

    Reference reference(weights);
    size_t right = 0;
    for (int64_t token = 0; token < max_tokens; ++token) {
        const float* row = &tokens.elements[token * width];
        const Floats expected = reference.next({row, row + width});
        for (int64_t index = 0; index < width; ++index) {
            right += std::abs(outputs[token * width + index] - expected[index]) < 1e-4F;
        }
    }
    std::printf("%zu of %zu outputs are right, with %lu plans\n", right, outputs.size(),
                block.statistics().plans_made);
    return right == outputs.size() ? 0 : 1;
} catch (const std::exception& error) {
    std::fprintf(stderr, "vnpu-transformer-block: %s\n", error.what());
    return 1;
}
