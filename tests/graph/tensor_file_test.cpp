// SPDX-License-Identifier: MIT
// .npy files of every element type.
#include <unistd.h>

#include <filesystem>

#include <catch2/catch_test_macros.hpp>

#include <vnpu/graph/host_tensor.hpp>

namespace vnpu {
namespace {

TEST_CASE("a saved tensor keeps its values, and its type if NumPy has it") {
    const std::filesystem::path path = std::filesystem::temp_directory_path() /
                                       ("vnpu-tensor-" + std::to_string(getpid()) + ".npy");
    for (const vnpu_data_type type : data_types()) {
        CAPTURE(vnpu_data_type_name(type));
        const std::vector<double> values = {0, 1, is_float(type) ? -0.375 : 1};
        const HostTensor saved(type, {3});
        check(vnpu_data_type_convert(saved.data(), type, values.data(), VNPU_TYPE_F64, 3));
        saved.save(path);
        const HostTensor loaded = HostTensor::load(path);
        std::filesystem::remove(path);

        CHECK(loaded.type() == (is_in_numpy(type) ? type : VNPU_TYPE_F32));
        REQUIRE(loaded.shape() == saved.shape());
        std::vector<double> found(3);
        check(vnpu_data_type_convert(found.data(), VNPU_TYPE_F64, loaded.data(), loaded.type(), 3));
        CHECK(found == values);
    }
}

}  // namespace
}  // namespace vnpu
