// SPDX-License-Identifier: MIT
#include <fstream>
#include <thread>

#include "graph/fixture.h"

using namespace vnpu;
using namespace vnpu::test;

namespace {

const Floats values{1, -2, 3, 4, -5, 6, 7, 8};
const Floats swapped{0, 1, 4, 3, 6, 0, 8, 7};

Floats first_rows(const Floats& all, int64_t rows) {
    return {all.begin(), all.begin() + 2 * rows};
}

}  // namespace

TEST_CASE_METHOD(OnDevice, "a warm run is one submission and makes no plan", "[executable]") {
    const Executable executable(swapping_model(), context);
    executable.set_input(0, values.data(), {4, 2});
    executable.run(stream);
    CHECK(executable.read_output<float>(0) == swapped);

    const uint64_t submissions = context.statistics().submissions;
    executable.set_input(0, swapped.data(), {4, 2});
    executable.run(stream);
    CHECK(executable.read_output<float>(0) == Floats{1, 0, 3, 4, 0, 6, 7, 8});
    CHECK(context.statistics().submissions == submissions + 1);
    CHECK(executable.statistics().plans_made == 1);
    CHECK(executable.statistics().launches == 1);
}

TEST_CASE_METHOD(OnDevice, "plans are bounded in number and share the weights", "[executable]") {
    const Executable executable(swapping_model(), context, {.plan_limit = 2});
    const uint64_t weights = executable.statistics().weight_bytes;
    for (const int64_t rows : {4, 3, 4, 2, 4, 3, 0}) {
        executable.set_input(0, values.data(), {rows, 2});
        executable.run(stream);
        CHECK(executable.read_output<float>(0) == first_rows(swapped, rows));
    }
    CHECK(executable.statistics().plans_cached == 2);
    CHECK(executable.statistics().plans_made == 5);
    CHECK(executable.statistics().weight_bytes == weights);
}

TEST_CASE_METHOD(OnDevice, "an input that sets a shape selects the plan", "[executable]") {
    const ModelBuilder builder(20);
    builder.add_input("x", VNPU_TYPE_F32, {8});
    builder.add_input("shape", VNPU_TYPE_I64, {2});
    builder.add_node("Reshape", {"x", "shape"}, {"matrix"});
    builder.add_node("ReduceMax", {"matrix", "axis"}, {"y"});
    builder.add_node("Constant", {}, {"axis"}, {{"value_ints", {1}}});
    builder.add_output("y");
    const Executable executable(builder.build(), context);
    executable.set_input(0, values.data(), {8});

    executable.set_input(1, Shape{2, 4}.data(), {2});
    executable.run(stream);
    CHECK(executable.read_output<float>(0) == Floats{4, 8});

    const Buffer<int64_t> on_device(context, 2);
    on_device.upload(Shape{4, 2});
    executable.bind_input(1, dense_tensor(on_device.data(), {2}));
    executable.run(stream);
    CHECK(executable.read_output<float>(0) == Floats{1, 4, 6, 8});
}

TEST_CASE_METHOD(OnDevice, "an output feeds the next run without leaving the device",
                 "[executable]") {
    const ModelBuilder builder(20);
    builder.add_input("past", VNPU_TYPE_F32, {2, dynamic});
    builder.add_input("fresh", VNPU_TYPE_F32, {2, 1});
    builder.add_node("Concat", {"past", "fresh"}, {"present"}, {{"axis", 1}});
    builder.add_output("present");
    const Executable executable(builder.build(), context);

    constexpr size_t steps = 200;
    Floats expected(2 * steps);
    executable.set_input(0, values.data(), {2, 0});
    for (size_t step = 0; step < steps; ++step) {
        const float fresh[] = {static_cast<float>(step), -static_cast<float>(step)};
        expected[step] = fresh[0];
        expected[steps + step] = fresh[1];
        executable.set_input(1, fresh, {2, 1});
        executable.run(stream);
        executable.bind_input(0, executable.output(0));
    }
    CHECK(executable.read_output<float>(0) == expected);
    CHECK(executable.statistics().input_output_bytes < 16384);
}

TEST_CASE_METHOD(OnDevice, "preparing makes the next run's plan and keeps the latest outputs",
                 "[executable]") {
    const Executable executable(swapping_model(), context);
    CHECK(failure_of([&] { executable.prepare(); }).ends_with("has not been given"));

    const Floats many(1 << 16, 1.0F);
    executable.set_input(0, many.data(), {4, 2});
    executable.prepare();
    CHECK(executable.statistics().plans_made == 1);
    executable.run(stream);
    CHECK(executable.statistics().plans_made == 1);

    // The first needs no more memory for its output, and the second does.
    for (const int64_t rows : {int64_t{3}, std::ssize(many) / 2}) {
        executable.set_input(0, many.data(), {rows, 2});
        executable.prepare();
        CHECK(executable.read_output<float>(0) == Floats(8, 1.0F));
    }
    CHECK(executable.statistics().plans_made == 2);
    executable.run(stream);
    CHECK(executable.read_output<float>(0) == many);
}

TEST_CASE_METHOD(OnDevice, "bound buffers are used in place, with their strides", "[executable]") {
    const Executable executable(swapping_model(), context);
    const Buffer<float> in(context, 8), out(context, 4);
    in.upload(values);
    vnpu_tensor every_other_row = dense_tensor(in.data(), {2, 2});
    every_other_row.strides[0] = 4;
    executable.bind_input(0, every_other_row);
    executable.bind_output(0, out.data(), out.size_bytes());
    executable.run(stream);
    stream.synchronize();
    CHECK(out.download() == Floats{0, 1, 6, 0});
    CHECK(executable.read_output<float>(0) == Floats{0, 1, 6, 0});

    executable.bind_input(0, dense_tensor(in.data(), {4, 2}));
    CHECK(failure_of([&] {
              executable.run(stream);
          }).ends_with("output \"y\" needs 32 bytes, but the memory bound to it has 16"));
    executable.bind_output(0, in.data(), in.size_bytes());
    CHECK(failure_of([&] {
              executable.run(stream);
          }).ends_with("overlaps the memory that an output is bound to"));
    executable.bind_output(0, nullptr, 0);
    executable.run(stream);
    CHECK(executable.read_output<float>(0) == swapped);
}

TEST_CASE_METHOD(OnDevice, "misuse gets a status and leaves the executable usable",
                 "[executable]") {
    const Executable executable(swapping_model(), context);
    CHECK(failure_of([&] { executable.run(stream); }) ==
          "VNPU_ERROR_INVALID_STATE: input \"x\" has not been given");
    CHECK(failure_of([&] { executable.output(0); }).starts_with("VNPU_ERROR_INVALID_STATE"));
    CHECK(failure_of([&] {
              executable.set_input(0, values.data(), {2, 4});
          }) ==
          "VNPU_ERROR_INVALID_ARGUMENT: input \"x\" is float32[?,2], but the tensor holds "
          "float32[2,4]");
    CHECK(failure_of([&] {
              executable.set_input(1, values.data(), {4, 2});
          }).ends_with("the model has 1"));
    CHECK(failure_of([&] {
              executable.bind_input(0, dense_tensor(values.data(), {4, 2}));
          }).ends_with("is not memory of the executable's context"));
    const Buffer<float> small(context, 8);
    CHECK(failure_of([&] {
              executable.bind_input(0, dense_tensor(small.data(), {1 << 20, 2}));
          }).ends_with("runs past the end of its allocation"));

    executable.set_input(0, values.data(), {4, 2});
    const OnDevice other;
    CHECK(
        failure_of([&] { executable.run(other.stream); }).starts_with("VNPU_ERROR_INVALID_HANDLE"));
    executable.run(stream);
    float too_small[2];
    CHECK(failure_of([&] {
              executable.read_output(0, too_small, sizeof too_small);
          }).ends_with("needs 32 bytes, not 8"));
    CHECK(executable.read_output<float>(0) == swapped);
}

TEST_CASE_METHOD(OnDevice, "runs on different streams follow one another", "[executable]") {
    const Executable executable(swapping_model(), context);
    const Stream second(context);
    executable.set_input(0, values.data(), {4, 2});
    for (int run = 0; run < 41; ++run) {
        executable.run(run % 2 == 0 ? stream : second);
        executable.bind_input(0, executable.output(0));
    }
    CHECK(executable.read_output<float>(0) == swapped);
}

TEST_CASE_METHOD(OnDevice, "threads compile and run one model at once", "[executable]") {
    const Model model = swapping_model();
    std::vector<Floats> results(4);
    std::vector<std::thread> threads;
    threads.reserve(results.size());
    for (int rows = 0; rows < 4; ++rows) {
        threads.emplace_back([&, rows] {
            const Executable executable(model, context);
            executable.set_input(0, values.data(), {rows + 1, 2});
            executable.run(stream);
            results[rows] = executable.read_output<float>(0);
        });
    }
    for (int rows = 0; rows < 4; ++rows) {
        threads[rows].join();
        CHECK(results[rows] == first_rows(swapped, rows + 1));
    }
}

TEST_CASE_METHOD(OnDevice, "a long chain needs memory for two values", "[executable][large]") {
    constexpr int length = 20'000;
    const ModelBuilder builder(20);
    builder.add_input("v0", VNPU_TYPE_I32, {1024});
    builder.add_input("step", VNPU_TYPE_I32, {});
    for (int node = 0; node < length; ++node)
        builder.add_node("Add", {"v" + std::to_string(node), "step"},
                         {"v" + std::to_string(node + 1)});
    builder.add_output("v" + std::to_string(length));
    const Executable executable(builder.build(), context);
    const int32_t step = 3;
    executable.set_input(0, HostTensor(VNPU_TYPE_I32, {1024}));
    executable.set_input(1, &step, {});
    executable.run(stream);
    CHECK(executable.read_output<int32_t>(0) == std::vector<int32_t>(1024, step * length));
    CHECK(executable.statistics().activation_bytes == 2 * sizeof(int32_t[1024]));
}

TEST_CASE("an output that is lost with its device is an error, not zeros", "[.][unbind]") {
    const Device device = Device::at(1);
    const Context context(device);
    const Stream stream(context);
    const Executable executable(swapping_model(), context);
    executable.set_input(0, values.data(), {4, 2});
    executable.run(stream);
    REQUIRE(executable.read_output<float>(0) == swapped);

    const std::string address = device.properties().pci_address;
    for (const std::string action : {"unbind", "bind"})
        REQUIRE(std::ofstream("/sys/bus/pci/drivers/vnpu/" + action) << address << std::flush);
    Floats output(values.size());
    CHECK(vnpu_executable_read_output(executable, 0, output.data(),
                                      output.size() * sizeof(float)) == VNPU_ERROR_DEVICE_LOST);
}
