// SPDX-License-Identifier: MIT
#pragma once

#include <unistd.h>

#include <filesystem>
#include <random>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <vnpu/graph.hpp>

namespace vnpu::test {

using Shape = std::vector<int64_t>;
using Value = GraphBuilder::Value;
using Catch::Matchers::ContainsSubstring;
using Floats = std::vector<float>;

constexpr int64_t dynamic = VNPU_DYNAMIC_DIM;

struct OnDevice {
    Context context{Device::at(0)};
    Stream stream{context};
};

struct TemporaryFile {
    TemporaryFile() { close(mkstemp(path.data())); }
    ~TemporaryFile() { unlink(path.c_str()); }
    std::string path = std::filesystem::temp_directory_path() / "vnpu-model-XXXXXX";
};

inline HostTensor noise(const Shape& shape, std::mt19937& generator) {
    HostTensor tensor(VNPU_TYPE_F32, shape);
    for (float& element : tensor.elements<float>()) {
        element = static_cast<float>(generator() % 2001) / 1000 - 1;
    }
    return tensor;
}

// The status and the message that `action` throws, as in "VNPU_ERROR_IO: cannot ...".
template <typename Action>
std::string failure_of(Action action) {
    try {
        action();
    } catch (const Error& error) {
        return std::string(vnpu_status_name(error.status())) + ": " + error.what();
    }
    return "no failure";
}

// y = relu(x * w), where x is [rows, 2] and w swaps the columns.
inline Model swapping_model() {
    const ModelBuilder builder(20);
    const float swap[] = {0, 1, 1, 0};
    builder.add_input("x", VNPU_TYPE_F32, {dynamic, 2});
    builder.add_constant("w", dense_tensor(swap, {2, 2}));
    builder.add_node("MatMul", {"x", "w"}, {"product"});
    builder.add_node("Relu", {"product"}, {"y"});
    builder.add_output("y");
    return builder.build();
}

}  // namespace vnpu::test
