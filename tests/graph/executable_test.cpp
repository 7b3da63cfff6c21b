// SPDX-License-Identifier: MIT
#include <fstream>
#include <numeric>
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

constexpr int64_t mebibyte_of_floats = 1 << 18;

// Each row of y is -x.
Model negating_model() {
    const ModelBuilder builder(20);
    builder.add_input("x", VNPU_TYPE_F32, {dynamic});
    builder.add_input("repeats", VNPU_TYPE_I64, {2});
    builder.add_node("Neg", {"x"}, {"negated"});
    builder.add_node("Expand", {"negated", "repeats"}, {"y"});
    builder.add_output("y");
    return builder.build();
}

bool negates(const Executable& executable, const Stream& stream, int64_t count,
             int64_t repeats = 1) {
    Floats x(count);
    x.front() = 3;
    x.back() = static_cast<float>(count);
    executable.set_input(0, x.data(), {count});
    executable.set_input(1, Shape{repeats, 1}.data(), {2});
    executable.run(stream);
    const HostTensor y = executable.read_output(0);
    return y.elements<float>().front() == -3 && y.elements<float>().back() == -x.back();
}

// Gives every iteration's sum of x so far. If its condition takes any steps, it stops at the
// 3000th.
Model summing_loop(int condition_steps) {
    const ModelBuilder body(20);
    body.add_input("i", VNPU_TYPE_I64, {});
    body.add_input("given", VNPU_TYPE_BOOL, {});
    body.add_input("sum", VNPU_TYPE_F32, {1});
    std::string counter = "i";
    for (int step = 1; step < condition_steps; ++step) {
        body.add_node("Max", {counter, "i"}, {counter + "'"});
        counter += "'";
    }
    if (condition_steps > 0) {
        body.add_node("Less", {counter, "last"}, {"goes_on"});
    } else {
        body.add_node("Identity", {"given"}, {"goes_on"});
    }
    body.add_node("Add", {"sum", "x"}, {"next"});
    body.add_node("Identity", {"next"}, {"each"});
    for (const char* name : {"goes_on", "next", "each"}) {
        body.add_output(name);
    }

    const ModelBuilder builder(20);
    const bool yes = true;
    const int64_t last = 2999;
    builder.add_input("x", VNPU_TYPE_F32, {1});
    builder.add_input("trips", VNPU_TYPE_I64, {});
    builder.add_constant("yes", dense_tensor(&yes, {}));
    builder.add_constant("last", dense_tensor(&last, {}));
    builder.add_node("Loop", {"trips", "yes", "x"}, {"total", "sums"}, {{"body", body.get()}});
    builder.add_output("sums");
    return builder.build();
}

// y = table[ids] / divisor
Model looking_up_model() {
    const ModelBuilder builder(20);
    std::vector<int32_t> table(100);
    std::iota(table.begin(), table.end(), 0);
    builder.add_input("ids", VNPU_TYPE_I64, {dynamic});
    builder.add_input("divisor", VNPU_TYPE_I32, {});
    builder.add_constant("table", dense_tensor(table.data(), {100}));
    builder.add_node("Gather", {"table", "ids"}, {"found"}, {}, "", "embed");
    builder.add_node("Div", {"found", "divisor"}, {"y"}, {}, "", "share");
    builder.add_output("y");
    return builder.build();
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

TEST_CASE_METHOD(OnDevice, "a cancelled run leaves the executable usable", "[executable]") {
    const Executable executable(swapping_model(), context);
    for (const bool waits : {true, false}) {
        const Semaphore never(context);
        const Stream cancelled(context);
        executable.set_input(0, Floats{1, 2}.data(), {1, 2});
        cancelled.wait(never, 1);
        executable.run(cancelled);
        never.fail(VNPU_ERROR_IO);
        if (waits) {
            CHECK_THAT(failure_of([&] { executable.synchronize(); }), ContainsSubstring("_IO"));
        } else {
            CHECK(vnpu_stream_synchronize(cancelled) == VNPU_ERROR_IO);
        }
        executable.run(stream);
        CHECK(executable.read_output<float>(0) == Floats{2, 1});
    }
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
    for (int node = 0; node < length; ++node) {
        builder.add_node("Add", {"v" + std::to_string(node), "step"},
                         {"v" + std::to_string(node + 1)});
    }
    builder.add_output("v" + std::to_string(length));
    const Executable executable(builder.build(), context);
    const int32_t step = 3;
    executable.set_input(0, HostTensor(VNPU_TYPE_I32, {1024}));
    executable.set_input(1, &step, {});
    executable.run(stream);
    CHECK(executable.read_output<int32_t>(0) == std::vector<int32_t>(1024, step * length));
    CHECK(executable.statistics().activation_bytes == 2 * sizeof(int32_t[1024]));
}

TEST_CASE("what fits alone runs, whatever the executable ran before", "[executable]") {
    const Context context(Device::at(0), {.memory_limit = 16 << 20});
    const Stream stream(context);
    const Executable executable(negating_model(), context);
    // The input, the activation and the output each get to take most of the memory.
    for (const auto& [quarters, repeats] :
         {std::pair(18, 1), {19, 1}, {1, 56}, {19, 1}, {4, 12}, {18, 1}}) {
        CHECK(negates(executable, stream, quarters * mebibyte_of_floats / 4, repeats));
    }

    CHECK(failure_of([&] {
              negates(executable, stream, 6 * mebibyte_of_floats);
          }).starts_with("VNPU_ERROR_LIMIT_EXCEEDED"));
    CHECK(negates(executable, stream, 4 * mebibyte_of_floats));
}

TEST_CASE("a small output does not keep the memory of an earlier large one", "[executable]") {
    const Context context(Device::at(0), {.memory_limit = 64 << 20});
    const Stream stream(context);
    const Executable executable(negating_model(), context);
    CHECK(negates(executable, stream, mebibyte_of_floats, 40));
    CHECK(negates(executable, stream, 2));
    CHECK_NOTHROW(Buffer<>(context, 56 << 20));
}

TEST_CASE("plans for many shapes need no more memory than the largest", "[executable]") {
    std::mt19937 generator(14);
    const ModelBuilder builder(20);
    builder.add_input("x", VNPU_TYPE_F32, {dynamic, 64});
    builder.add_input("w", VNPU_TYPE_F32, {64, dynamic});
    builder.add_node("MatMul", {"x", "w"}, {"product"});  // packs w in its workspace
    builder.add_output("product");
    const Context context(Device::at(0));
    const Stream stream(context);
    const Executable executable(builder.build(), context);
    executable.set_input(0, noise({1024, 64}, generator));
    uint64_t first = 0;
    for (int64_t columns = 256; columns > 240; --columns) {
        executable.set_input(1, HostTensor(VNPU_TYPE_F32, {64, columns}));
        executable.run(stream);
        first = first != 0 ? first : context.statistics().memory_used;
    }
    CHECK(executable.statistics().plans_cached == 16);
    CHECK(executable.statistics().activation_bytes >= sizeof(float) * 64 * 256);
    CHECK(context.statistics().memory_used == first);
}

TEST_CASE("an idle executable gives way to others, and keeps its inputs and outputs",
          "[executable]") {
    const Context context(Device::at(0), {.memory_limit = 16 << 20});
    const Stream stream(context);
    const Executable first(negating_model(), context), second(negating_model(), context);
    REQUIRE(negates(first, stream, 4 * mebibyte_of_floats));
    CHECK(negates(second, stream, 3 * mebibyte_of_floats));
    CHECK(first.read_output<float>(0).front() == -3);

    second.clear();
    CHECK(failure_of([&] { second.output(0); }).starts_with("VNPU_ERROR_INVALID_STATE"));
    CHECK(failure_of([&] { Buffer<>(context, 10 << 20); }) == "no failure");
    first.run(stream);
    CHECK(first.read_output<float>(0).back() == -4 * mebibyte_of_floats);
}

TEST_CASE_METHOD(OnDevice, "a run too long to record leaves shorter ones recorded",
                 "[executable][large]") {
    const Executable executable(summing_loop(100), context);
    const float one = 1;
    executable.set_input(0, &one, {1});
    for (const int64_t trips : {2050, 1030, 3}) {
        const uint64_t submissions = context.statistics().submissions;
        executable.set_input(1, &trips, {});
        executable.run(stream);
        Floats expected(trips);
        std::iota(expected.begin(), expected.end(), 2.0F);
        CHECK((executable.read_output<float>(0) == expected));
        CHECK((context.statistics().submissions == submissions + 1) == (trips < 2000));
    }
}

TEST_CASE_METHOD(OnDevice, "a loop past the limit is refused before it starts, unless it can stop",
                 "[executable]") {
    const float one = 1;
    const int64_t trips = 2'000'000;
    const Executable endless(summing_loop(0), context), stopping(summing_loop(1), context);
    for (const Executable* executable : {&endless, &stopping}) {
        executable->set_input(0, &one, {1});
        executable->set_input(1, &trips, {});
    }
    const uint64_t submissions = context.statistics().submissions;
    CHECK(failure_of([&] {
              endless.run(stream);
          }).ends_with("has 2000000 iterations, which is past the limit of 2^20 iterations"));
    CHECK(context.statistics().submissions == submissions);
    stopping.run(stream);
    CHECK(stopping.read_output<float>(0).back() == 3001);
}

TEST_CASE_METHOD(OnDevice, "bad data fails its run alone, and is named", "[executable]") {
    const Executable executable(looking_up_model(), context);
    const auto run = [&](const Shape& ids, int32_t divisor) {
        executable.set_input(0, ids.data(), {std::ssize(ids)});
        executable.set_input(1, &divisor, {});
        executable.run(stream);
    };
    const auto read = [&] { return executable.read_output<int32_t>(0); };
    run({4, 100}, 2);
    for (int time = 0; time < 2; ++time) {
        CHECK(failure_of(read) ==
              "VNPU_ERROR_INVALID_ARGUMENT: Gather \"embed\": the index 100 is out of range "
              "(-100 to 99)");
    }
    CHECK(failure_of([&] { stream.synchronize(); }) == "no failure");
    run({4, 8}, 0);
    CHECK(failure_of([&] { executable.synchronize(); }) ==
          "VNPU_ERROR_INVALID_ARGUMENT: Div \"share\": an integer is divided by zero");

    const uint64_t submissions = context.statistics().submissions;
    run({4, -2}, 2);
    CHECK(read() == std::vector{2, 49});
    CHECK(context.statistics().submissions == submissions + 1);

    // Nobody asks how the first ended until the second is over.
    run({4, -101}, 2);
    run({6, 8}, 2);
    CHECK(read() == std::vector{3, 4});
    CHECK(failure_of([&] { stream.synchronize(); }).find("index -101") != std::string::npos);
    CHECK(failure_of([&] { stream.synchronize(); }) == "no failure");
}

TEST_CASE_METHOD(OnDevice, "a caller that waits only for the stream hears of bad data",
                 "[executable]") {
    const Executable executable(looking_up_model(), context);
    const Buffer<int64_t> id(context, 1, VNPU_MEMORY_UNIFIED);
    const Buffer<int32_t> y(context, 1, VNPU_MEMORY_UNIFIED);
    const int32_t one = 1;
    executable.bind_input(0, dense_tensor(id.data(), {1}));
    executable.set_input(1, &one, {});
    executable.bind_output(0, y.data(), y.size_bytes());
    for (const int64_t value : {5, 500, 6, 600, 700, 7}) {
        id[0] = value;
        executable.run(stream);
        const std::string failure = failure_of([&] { stream.synchronize(); });
        if (value < 100) {
            CHECK((failure == "no failure" && y[0] == value));
        } else {
            CHECK(failure.find("index " + std::to_string(value)) != std::string::npos);
        }
    }
}

TEST_CASE_METHOD(OnDevice, "a run that takes a failed run's output fails too", "[executable]") {
    const ModelBuilder builder(20);
    builder.add_input("state", VNPU_TYPE_F32, {2});
    builder.add_input("order", VNPU_TYPE_I64, {2});
    builder.add_node("Gather", {"state", "order"}, {"next"});
    builder.add_output("next");
    const Executable executable(builder.build(), context);
    executable.set_input(0, values.data(), {2});
    for (const Shape& order : {Shape{1, 0}, {0, 9}, {1, 0}, {1, 0}}) {
        executable.set_input(1, order.data(), {2});
        executable.run(stream);
        executable.bind_input(0, executable.output(0));
    }
    CHECK(failure_of([&] { executable.synchronize(); }).find("index 9") != std::string::npos);
    executable.set_input(0, values.data(), {2});
    executable.run(stream);
    CHECK(executable.read_output<float>(0) == Floats{-2, 1});
}

TEST_CASE_METHOD(OnDevice, "bad data is named where it would give a shape or a weight",
                 "[executable]") {
    const Shape table(100, 2), bad(100, 250);
    for (const bool is_constant : {false, true}) {
        const ModelBuilder builder(20);
        builder.add_input("ids", VNPU_TYPE_I64, {100});
        builder.add_constant("stored", dense_tensor(bad.data(), {100}));
        builder.add_constant("table", dense_tensor(table.data(), {100}));
        builder.add_node("Gather", {"table", is_constant ? "stored" : "ids"}, {"found"});
        builder.add_node("ReduceMax", {"found"}, {"shape"});
        builder.add_node("ConstantOfShape", {"shape"}, {"y"});
        builder.add_output("y");
        const std::string failure = failure_of([&] {
            const Executable executable(builder.build(), context);
            executable.set_input(0, bad.data(), {100});
            executable.run(stream);
        });
        CHECK(failure.starts_with("VNPU_ERROR_INVALID_ARGUMENT: Gather"));
        CHECK(failure.find("index 250") != std::string::npos);
        CHECK(failure_of([&] { context.synchronize(); }) == "no failure");
    }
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
    for (const std::string action : {"unbind", "bind"}) {
        REQUIRE(std::ofstream("/sys/bus/pci/drivers/vnpu/" + action) << address << std::flush);
    }
    Floats output(values.size());
    CHECK(vnpu_executable_read_output(executable, 0, output.data(),
                                      output.size() * sizeof(float)) == VNPU_ERROR_DEVICE_LOST);
}
