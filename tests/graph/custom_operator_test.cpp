// SPDX-License-Identifier: MIT
#include <unistd.h>

#include <filesystem>

#include <catch2/matchers/catch_matchers_string.hpp>

#include "custom_kernels.vnpubin.h"
#include "fixture.h"

namespace vnpu::test {
namespace {

using Catch::Matchers::ContainsSubstring;

constexpr char domain[] = "test.custom";

// x[rows, columns] -> x * factor, and the position of each row's largest element.
void infer_rows(const CustomCall& call) {
    const vnpu_tensor& x = call.input(0, VNPU_TYPE_F32);
    call.get_float("factor");
    call.output(1) = {.type = VNPU_TYPE_I64, .rank = 1, .shape = {x.shape[0]}};
}

void launch_rows(const CustomCall& call, const Stream& stream) {
    const vnpu_tensor& x = call.input(0);
    const auto module = Module::load_static(stream.context(), custom_kernels, custom_kernels_size);
    stream.launch(module.kernel("scale_rows"), {.grid = {1}}, call.output(0).data,
                  call.output(1).data, x.data, static_cast<uint32_t>(x.shape[0]),
                  static_cast<uint32_t>(x.shape[1]), call.get_float("factor"));
}

void launch_nothing(const CustomCall& /*call*/, const Stream& /*stream*/) {}

// The operator reads a view, and its results go to a built-in operator and to an output.
Model rows_model(const std::vector<Attribute>& attributes = {{"factor", 3.0F}},
                 vnpu_data_type type = VNPU_TYPE_F32) {
    const ModelBuilder builder(20);
    builder.add_input("x", type, {2, dynamic});
    builder.add_node("Transpose", {"x"}, {"t"});
    builder.add_node("Rows", {"t"}, {"scaled", "largest"}, attributes, domain);
    builder.add_node("Neg", {"scaled"}, {"y"});
    builder.add_output("y");
    builder.add_output("largest");
    return builder.build();
}

struct Custom : OnDevice {
    Floats run(const Executable& executable, const Floats& x) const {
        executable.set_input(0, x.data(), {2, std::ssize(x) / 2});
        executable.run(stream);
        return executable.read_output<float>(0);
    }
};

}  // namespace

TEST_CASE_METHOD(Custom, "a custom operator runs inside a plan, for each shape") {
    int launches = 0;
    CustomOperator rows(domain, "Rows", infer_rows, [&](const CustomCall& call, const Stream& on) {
        ++launches;
        launch_rows(call, on);
    });
    const Executable executable(rows_model(), context);
    rows.reset();

    CHECK(run(executable, {1, 5, 3, 4, 2, 6}) == Floats{-3, -12, -15, -6, -9, -18});
    CHECK(executable.read_output<int64_t>(1) == Shape{1, 0, 1});
    CHECK(run(executable, {2, 1}) == Floats{-6, -3});
    CHECK(run(executable, {}).empty());
    CHECK(run(executable, {1, 2}) == Floats{-3, -6});
    const int planned = launches;
    CHECK(run(executable, {3, 4}) == Floats{-9, -12});
    CHECK(launches == planned);
    CHECK_THAT(executable.explain(stream), ContainsSubstring("B  Rows  <-"));
}

TEST_CASE_METHOD(Custom,
                 "custom nodes that differ in an attribute stay apart, and constants fold") {
    const CustomOperator rows(domain, "Rows", infer_rows, launch_rows);
    const ModelBuilder builder(20);
    const float weights[] = {1, 2};
    builder.add_input("x", VNPU_TYPE_F32, {2, 1});
    builder.add_constant("w", dense_tensor(weights, {2, 1}));
    builder.add_node("Rows", {"w"}, {"a", ""}, {{"factor", 10.0F}}, domain);
    builder.add_node("Rows", {"w"}, {"b", ""}, {{"factor", 100.0F}}, domain);
    builder.add_node("Add", {"a", "b"}, {"c"});
    builder.add_node("Add", {"c", "x"}, {"y"});
    builder.add_output("y");
    const Executable executable(builder.build(), context);
    CHECK(run(executable, {3, 4}) == Floats{113, 224});
    CHECK(executable.statistics().launches == 1);
}

TEST_CASE_METHOD(Custom, "a saved model keeps a custom node, and needs the operator to load") {
    const std::string path =
        std::filesystem::temp_directory_path() / ("custom-" + std::to_string(getpid()) + ".vnpu");
    std::string seen;
    const auto infer = [&](const CustomCall& call) {
        infer_rows(call);
        seen = std::string(call.get_string("text")) + std::to_string(call.get_int("number")) +
               std::to_string(call.get_ints("list").back()) +
               std::to_string(call.get_floats("reals").size());
    };
    CustomOperator rows(domain, "Rows", infer, launch_rows);
    rows_model({{"factor", 2.0F},
                {"text", "größe"},
                {"number", -7},
                {"list", {8, 9}},
                {"reals", Floats{1, 2, 3}}})
        .save(path);
    for (const std::string& file : {path, std::string(STORED_FILES "/1/custom.vnpu")}) {
        seen.clear();
        CHECK(run(Executable(Model(file), context), {1, 2}) == Floats{-2, -4});
        CHECK(seen == "größe-793");
    }

    rows.reset();
    CHECK_THAT(failure_of([&] { Model{path}; }),
               ContainsSubstring("UNSUPPORTED") &&
                   ContainsSubstring("the custom operator test.custom.Rows is not registered"));
    CHECK_THAT(failure_of([] { rows_model(); }),
               ContainsSubstring("the operator test.custom.Rows is not supported"));
    std::filesystem::remove(path);
}

TEST_CASE_METHOD(Custom, "a custom operator replaces a built-in one, and may omit inputs") {
    const CustomOperator relu("", "Relu", {}, [](const CustomCall& call, const Stream& on) {
        CHECK(call.opset() == 20);
        CHECK(call.inputs()[1].type == VNPU_TYPE_NONE);
        on.copy(call.output(0).data, call.input(2).data, 2 * sizeof(float));
    });
    const ModelBuilder builder(20);
    builder.add_input("x", VNPU_TYPE_F32, {2, 1});
    builder.add_node("Relu", {"x", "", "x"}, {"y"});
    builder.add_output("y");
    CHECK(run(Executable(builder.build(), context), {-1, 2}) == Floats{-1, 2});
}

TEST_CASE("a node that its custom operator refuses is named, with the reason") {
    const CustomOperator rows(domain, "Rows", infer_rows, launch_rows);
    CHECK_THAT(failure_of([] { rows_model({}); }),
               ContainsSubstring("Rows") && ContainsSubstring("attribute \"factor\" is missing"));
    CHECK_THAT(failure_of([] {
                   rows_model({{"factor", 1}});
               }),
               ContainsSubstring("\"factor\" is of the wrong type"));
    CHECK_THAT(failure_of([] { rows_model({}, VNPU_TYPE_I32); }),
               ContainsSubstring("input 0 holds int32, not float32"));
    const float one = 1;
    CHECK_THAT(failure_of([&] {
                   rows_model({{"table", dense_tensor(&one, {})}});
               }),
               ContainsSubstring("attribute \"table\" cannot be of type TENSOR"));
}

TEST_CASE_METHOD(Custom, "a custom operator's own mistakes are errors") {
    const auto failure = [&](const CustomOperator::Infer& infer,
                             const CustomOperator::Launch& launch) {
        return failure_of([&] {
            const CustomOperator rows(domain, "Rows", infer, launch);
            run(Executable(rows_model(), context), {1, 2});
        });
    };
    CHECK_THAT(failure([](const CustomCall& call) { call.output(1).rank = 99; }, launch_nothing),
               ContainsSubstring("gave output 1 no valid type and shape"));
    CHECK_THAT(
        failure([](const CustomCall& call) { call.output(0).shape[0] = dynamic; }, launch_nothing),
        ContainsSubstring("gave output 0 as float32[?,2] at load time, and now as float32[?,2]"));
    CHECK_THAT(failure({}, [](auto&&...) { throw std::runtime_error("out of luck"); }),
               ContainsSubstring("Rows") && ContainsSubstring("out of luck"));
    CHECK_THAT(failure({}, {}), ContainsSubstring("launch is null"));
}

TEST_CASE("a custom operator's name is its own, and it is released after its last model") {
    auto token = std::make_shared<int>();
    const std::weak_ptr<int> watcher = token;
    CustomOperator rows(domain, "Rows", infer_rows, [held = std::move(token)](auto&&...) {});
    CHECK(failure_of([] { CustomOperator(domain, "Rows", {}, launch_nothing); }) ==
          "VNPU_ERROR_INVALID_STATE: the operator test.custom.Rows is already registered");

    Model model = rows_model();
    const vnpu_custom_operator handle = rows.get();
    rows.reset();
    CHECK(vnpu_custom_operator_unregister(handle) == VNPU_ERROR_INVALID_HANDLE);
    CHECK(!watcher.expired());
    model.reset();
    CHECK(watcher.expired());
}

}  // namespace vnpu::test
