// SPDX-License-Identifier: MIT
// Inputs that a run updates in place.
#include <catch2/generators/catch_generators.hpp>

#include "graph/fixture.h"

using namespace vnpu;
using namespace vnpu::test;

namespace {

struct Stateful : OnDevice {
    Value* state(const char* name) { return graph.input(name, VNPU_TYPE_F32, {3}); }

    // state[1] += 10
    Value* bumped(Value* table) {
        return graph.add(op::Scatter{.combine = VNPU_FN_ADD},
                         {table, graph.integers({1}), graph.scalar(VNPU_TYPE_F32, 10)});
    }

    // Makes the plan depend on a value that the device computes, so that nothing is recorded.
    void prevent_recording(Value* x) {
        Value* count = graph.cast(graph.affine(graph.slice(x, 0, 0, 1), 0, 1), VNPU_TYPE_I64);
        graph.output("unrecorded", graph.iota(count));
    }

    // Binds the states to {1, 2, 3} and {4, 5, 6}.
    Executable compile(const Model& model) {
        Executable executable(model, context);
        const Floats start{1, 2, 3, 4, 5, 6};
        std::ranges::copy(start, memory.data());
        for (size_t index = 0; index < model.inputs().size(); ++index) {
            executable.bind_input(index, dense_tensor(memory.data() + 3 * index, {3}));
        }
        return executable;
    }

    Floats states() const {
        stream.synchronize();
        return {memory.data(), memory.data() + 6};
    }

    GraphBuilder graph;
    Buffer<float> memory{context, 6, VNPU_MEMORY_UNIFIED};
};

}  // namespace

TEST_CASE_METHOD(Stateful, "a scatter into a state copies nothing", "[state]") {
    Value* cache = state("cache");
    graph.update_state(cache, bumped(bumped(cache)));
    const Executable executable = compile(graph.finish());
    CHECK_THAT(executable.explain(stream), !ContainsSubstring("copy"));
    executable.run(stream);
    CHECK(states() == Floats{1, 42, 3, 4, 5, 6});
    CHECK(executable.statistics().activation_bytes == 0);
    CHECK(executable.statistics().plans_made == 1);
}

TEST_CASE_METHOD(Stateful, "every reader of a state sees its value from before the run",
                 "[state]") {
    const int reader = GENERATE(0, 1, 2);
    const bool is_recorded = GENERATE(true, false);
    Value* cache = state("cache");
    Value* view = graph.reverse(graph.reverse(cache, 0), 0);
    graph.update_state(cache, bumped(cache));
    graph.output("before", reader == 0 ? cache : reader == 1 ? view : graph.affine(view, 1, 0));
    if (!is_recorded) {
        prevent_recording(cache);
    }
    const Executable executable = compile(graph.finish());
    executable.run(stream);
    executable.run(stream);
    CHECK(executable.read_output<float>(0) == Floats{1, 12, 3});
    CHECK(states() == Floats{1, 22, 3, 4, 5, 6});
}

TEST_CASE_METHOD(Stateful, "states may take each other's values, and views of their own",
                 "[state]") {
    const bool is_recorded = GENERATE(true, false);
    const bool swaps = GENERATE(true, false);
    Value *a = state("a"), *b = state("b");
    if (!is_recorded) {
        prevent_recording(a);
    }
    graph.update_state(a, swaps ? bumped(b) : graph.reverse(a, 0));
    graph.update_state(b, swaps ? a : graph.floats(Floats{7, 8, 9}));
    compile(graph.finish()).run(stream);
    CHECK(states() == (swaps ? Floats{4, 15, 6, 1, 2, 3} : Floats{3, 2, 1, 7, 8, 9}));
}

TEST_CASE_METHOD(Stateful, "a state that was set lasts, steers plans, and is saved", "[state]") {
    Value* count = graph.input("count", VNPU_TYPE_I64, {});
    graph.update_state(count, graph.apply(VNPU_FN_ADD, count, graph.integer(1)));
    graph.output("numbers", graph.iota(count));
    const TemporaryFile file;
    graph.finish().save(file.path);
    const Model model(file.path);
    CHECK(model.inputs()[0].is_state);
    CHECK(model.outputs().size() == 1);

    const Executable executable(model, context);
    const int64_t one = 1;
    executable.set_input(0, &one, {});
    for (size_t expected = 1; expected <= 3; ++expected) {
        executable.run(stream);
        CHECK(executable.read_output<int64_t>(0).size() == expected);
    }
}

TEST_CASE_METHOD(Stateful, "a state that cannot be updated is refused", "[state]") {
    Value* list = graph.input("list", VNPU_TYPE_F32, {dynamic});
    Value* other = state("other");
    Value* longer = graph.concat({list, other});
    CHECK_THAT(failure_of([&] { graph.update_state(longer, longer); }),
               ContainsSubstring("must be an input"));
    CHECK_THAT(failure_of([&] { graph.update_state(other, graph.cast(other, VNPU_TYPE_I8)); }),
               ContainsSubstring("its next value is int8[3]"));
    graph.update_state(list, longer);
    CHECK_THAT(failure_of([&] { graph.update_state(list, list); }), ContainsSubstring("already"));

    const Executable executable = compile(graph.finish());
    CHECK_THAT(failure_of([&] { executable.run(stream); }),
               ContainsSubstring("is float32[3], but its next value is float32[6]"));
    executable.bind_input(1, dense_tensor(memory.data() + 2, {3}));
    CHECK_THAT(failure_of([&] { executable.run(stream); }),
               ContainsSubstring("\"list\" overlaps the input \"other\""));
    CHECK(states() == Floats{1, 2, 3, 4, 5, 6});
}
