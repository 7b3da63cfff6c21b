// SPDX-License-Identifier: MIT
// Seeded tensors in unified memory, and their comparison with a plain reference.
#pragma once

#include <deque>
#include <functional>
#include <random>
#include <span>
#include <string>
#include <vector>

#include <catch2/catch_test_macros.hpp>

#include <vnpu/ops.h>
#include <vnpu/ops/data_type.hpp>
#include <vnpu/vnpu.hpp>

namespace vnpu::ops_test {

using Shape = std::vector<int64_t>;
using Reference = std::function<double(const Shape& index)>;

int64_t element_count(const Shape& shape);

// Visits the indices in row-major order.
void for_each_index(const Shape& shape, const std::function<void(const Shape&)>& visit);

struct Tensor : vnpu_tensor {
    Shape extents() const { return {shape, shape + rank}; }

    // An index may have more axes than the tensor, which then broadcasts.
    std::byte* address(std::span<const int64_t> index) const;
    double at(std::span<const int64_t> index) const;
    double at(std::initializer_list<int64_t> index) const { return at(std::span(index)); }
    void set(const Shape& index, double value) const;

    std::span<std::byte> storage;  // with the gaps between and around the elements
};

enum class Layout : uint8_t {
    dense,
    random,  // often dense; otherwise permuted, with gaps, or reversed
};

class Fixture {
public:
    explicit Fixture(uint64_t seed);

    static vnpu_stream stream();
    static vnpu_context context();
    static bool is_generation_2();

    int64_t between(int64_t low, int64_t high);
    bool chance(int one_in) { return between(1, one_in) == 1; }

    template <typename T>
    T pick(std::initializer_list<T> choices) {
        return choices.begin()[between(0, std::ssize(choices) - 1)];
    }

    vnpu_data_type any_type();
    vnpu_data_type narrow_float();
    Shape any_shape(int64_t min_rank, int64_t max_rank, int64_t max_elements = 600);
    Shape broadcastable(Shape shape);  // with some extents 1 and some leading axes left out

    void* memory(size_t size);
    Tensor* output(vnpu_data_type type, const Shape& shape, Layout layout = Layout::random);

    // Random values in [low, high], as far as the type has them.
    Tensor* input(vnpu_data_type type, const Shape& shape, double low = -2, double high = 2,
                  Layout layout = Layout::random);
    Tensor* tensor(vnpu_data_type type, const Shape& shape, const Reference& value,
                   Layout layout = Layout::random);

    // Makes both calls of a packing operator.
    template <typename Desc, typename Pack>
    vnpu_packed_weights pack(Pack function, const Desc& desc) {
        vnpu_packed_weights packed{};
        check(function(stream(), &desc, &packed, nullptr));
        packed.data = memory(packed.size);
        check(function(stream(), &desc, &packed, nullptr));
        return packed;
    }

    // Waits for the stream. Checks that nothing around `out` was written, that all of it was (but
    // for F16 and small integers), and that `samples` elements (or all, if fewer) are within
    // `tolerance` * max(1, |reference|), plus the rounding of their type.
    void expect(const Tensor* out, const Reference& reference, double tolerance = 0,
                int64_t samples = 1000);

    // A hash of every output that this process has checked.
    static uint64_t digest();

private:
    std::mt19937_64 random_;
    size_t used_ = 0;
    std::deque<Tensor> tensors_;
};

// Runs `test` with a new fixture for each seed.
void for_seeds(int count, const std::function<void(Fixture&)>& test);

void expect_refusal(vnpu_status status, vnpu_status expected, const std::string& cause);

}  // namespace vnpu::ops_test
