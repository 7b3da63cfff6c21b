// SPDX-License-Identifier: MIT
#include <fstream>

#include "graph/fixture.h"

using namespace vnpu;
using namespace vnpu::test;

namespace {

Model scaling_model(const HostTensor& factors) {
    const ModelBuilder builder(20);
    builder.add_input("x", VNPU_TYPE_F32, {});
    builder.add_constant("factors", factors);
    builder.add_node("Mul", {"x", "factors"}, {"y"});
    builder.add_output("y");
    return builder.build();
}

}  // namespace

TEST_CASE("a model describes its inputs and outputs", "[model]") {
    const Model model = swapping_model();
    REQUIRE(model.inputs().size() == 1);
    const vnpu_value_info output = model.outputs().at(model.find_output("y"));
    CHECK(std::string(output.name) == "y");
    CHECK(output.type == VNPU_TYPE_F32);
    CHECK(Shape(output.shape, output.shape + output.rank) == Shape{dynamic, 2});
    CHECK(failure_of([&] { model.find_input("z"); }) ==
          "VNPU_ERROR_NOT_FOUND: the model has no input \"z\"; it has \"x\"");
}

TEST_CASE_METHOD(OnDevice, "null, stale and foreign handles get a status", "[model]") {
    Model model = swapping_model();
    vnpu_model stale = model;
    const Executable executable(model, context);
    model.reset();
    uint32_t count = 0;
    for (vnpu_model handle : {vnpu_model{}, stale, reinterpret_cast<vnpu_model>(executable.get()),
                              reinterpret_cast<vnpu_model>(context.get())}) {
        CHECK(vnpu_model_get_input_count(handle, &count) == VNPU_ERROR_INVALID_HANDLE);
    }
    CHECK(vnpu_model_load(nullptr, nullptr, &stale) == VNPU_ERROR_INVALID_ARGUMENT);

    executable.set_input(0, Floats{1, 2}.data(), {1, 2});
    executable.run(stream);
    CHECK(executable.read_output<float>(0) == Floats{2, 1});
}

TEST_CASE("options may be older or newer, but unknown fields must be zero", "[model]") {
    const ModelBuilder builder(20);
    builder.add_input("x", VNPU_TYPE_F32, {});
    builder.add_output("x");
    struct {
        vnpu_model_options known;
        uint64_t newer;
    } options{};
    const auto build = [&](uint32_t size) {
        options.known.struct_size = size;
        vnpu_model model = nullptr;
        const vnpu_status status = vnpu_model_builder_build(builder, &options.known, &model);
        Model::adopt(model).reset();
        return status;
    };
    CHECK(build(0) == VNPU_ERROR_INVALID_ARGUMENT);
    CHECK(build(sizeof options) == VNPU_SUCCESS);
    options.newer = 1;
    CHECK(build(sizeof options) == VNPU_ERROR_UNSUPPORTED);
    options.known.reserved = 1;
    CHECK(build(sizeof options.known) == VNPU_ERROR_INVALID_ARGUMENT);
    CHECK(build(offsetof(vnpu_model_options, reserved)) == VNPU_SUCCESS);
}

TEST_CASE_METHOD(OnDevice, "a built model can hold bodies", "[model]") {
    const ModelBuilder negate(20), keep(20), builder(20);
    negate.add_node("Neg", {"x"}, {"negated"});
    negate.add_output("negated");
    keep.add_output("x");
    builder.add_input("x", VNPU_TYPE_F32, {});
    builder.add_input("flip", VNPU_TYPE_BOOL, {});
    builder.add_node("If", {"flip"}, {"y"},
                     {{"then_branch", negate.get()}, {"else_branch", keep.get()}});
    builder.add_output("y");
    const Executable executable(builder.build(), context);
    executable.set_input(0, Floats{5}.data(), {});
    for (const bool flip : {true, false, true}) {
        executable.set_input(1, &flip, {});
        executable.run(stream);
        CHECK(executable.read_output<float>(0) == Floats{flip ? -5.0F : 5.0F});
    }
    CHECK(executable.statistics().plans_made == 2);
}

TEST_CASE_METHOD(OnDevice, "a loaded model keeps its weights or says that they changed",
                 "[model]") {
    std::mt19937 generator(1);
    const HostTensor factors = noise({1000}, generator);
    const TemporaryFile file;
    scaling_model(factors).save(file.path);
    const Model loaded(file.path);

    scaling_model(noise({1000}, generator)).save(file.path);
    const Executable executable(loaded, context);
    executable.set_input(0, Floats{1}.data(), {});
    executable.run(stream);
    const std::span<float> expected = factors.elements<float>();
    CHECK(executable.read_output<float>(0) == Floats(expected.begin(), expected.end()));

    const Model doomed(file.path);
    std::ofstream(file.path, std::ios::app) << "more";
    CHECK(failure_of([&] {
              return Executable(doomed, context);
          }).ends_with("changed after the model was loaded; load it again"));
}
