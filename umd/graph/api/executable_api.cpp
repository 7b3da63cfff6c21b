// SPDX-License-Identifier: MIT
#include "graph/api/boundary.h"
#include "graph/executable/executable.h"

using namespace vnpu;
using namespace vnpu::graph;

namespace {

constexpr uint32_t default_plan_limit = 16;

// An executable that threads take turns with, and whose idle memory any allocation may claim.
class SharedExecutable {
public:
    SharedExecutable(std::shared_ptr<const Model> model, vnpu_context context, uint32_t plan_limit)
        : executable_(std::move(model), context, plan_limit) {
        check(vnpu_memory_add_cache(context, &trim, this));
    }
    SharedExecutable(const SharedExecutable&) = delete;
    ~SharedExecutable() { vnpu_memory_remove_cache(&trim, this); }

    template <typename Body>
    vnpu_status use(Body body) {
        const std::lock_guard lock(mutex_);
        const DataWatch::InternalWaits internal;
        const bool was_in_use = std::exchange(in_use_, true);
        const vnpu_status status = guard([&] { return body(executable_); });
        in_use_ = was_in_use;
        return status;
    }

private:
    // One that is in use, on this thread too, makes room for itself.
    static void trim(void* user_data) {
        auto& self = *static_cast<SharedExecutable*>(user_data);
        const std::unique_lock lock(self.mutex_, std::try_to_lock);
        if (lock && !self.in_use_) {
            guard([&] { self.executable_.trim(); });
        }
    }

    std::recursive_mutex mutex_;
    bool in_use_ = false;
    graph::Executable executable_;
};

constexpr HandleKind<vnpu_executable, SharedExecutable> executables("executable");

template <typename Body>
vnpu_status with(vnpu_executable handle, Body body, const char* name = __builtin_FUNCTION()) {
    return vnpu::traced_guard(name, [&] { return executables.get(handle)->use(body); });
}

}  // namespace

vnpu_status vnpu_model_compile(vnpu_model model, vnpu_context context,
                               const vnpu_executable_desc* desc, vnpu_executable* executable) {
    return vnpu::traced_guard(__func__, [&] {
        required(executable, "executable");
        const uint32_t limit = read_sized_or_default(desc, "desc").plan_limit;
        *executable = executables.add(std::make_shared<SharedExecutable>(
            models.get(model), context, limit != 0 ? limit : default_plan_limit));
    });
}

vnpu_status vnpu_executable_destroy(vnpu_executable executable) {
    return vnpu::traced_guard(__func__, [&] { executables.take(executable); });
}

vnpu_status vnpu_executable_set_input(vnpu_executable executable, uint32_t index,
                                      const vnpu_tensor* tensor) {
    return with(executable,
                [&](Executable& it) { it.set_input(index, *required(tensor, "tensor")); });
}

vnpu_status vnpu_executable_bind_input(vnpu_executable executable, uint32_t index,
                                       const vnpu_tensor* tensor) {
    return with(executable,
                [&](Executable& it) { it.bind_input(index, *required(tensor, "tensor")); });
}

vnpu_status vnpu_executable_reset_input(vnpu_executable executable, uint32_t index) {
    return with(executable, [&](Executable& it) { it.reset_input(index); });
}

vnpu_status vnpu_executable_bind_output(vnpu_executable executable, uint32_t index, void* data,
                                        size_t size) {
    return with(executable, [&](Executable& it) { it.bind_output(index, data, size); });
}

vnpu_status vnpu_executable_clear(vnpu_executable executable) {
    return with(executable, [](Executable& it) { it.clear(); });
}

vnpu_status vnpu_executable_prepare(vnpu_executable executable) {
    return with(executable, [](Executable& it) { it.prepare(); });
}

vnpu_status vnpu_executable_run(vnpu_executable executable, vnpu_stream stream) {
    return with(executable, [&](Executable& it) { it.run(stream); });
}

vnpu_status vnpu_executable_synchronize_for(vnpu_executable executable, uint64_t timeout_ns) {
    return with(executable, [&](Executable& it) {
        return it.synchronize(timeout_ns) ? VNPU_SUCCESS : VNPU_NOT_READY;
    });
}

vnpu_status vnpu_executable_get_output(vnpu_executable executable, uint32_t index,
                                       vnpu_tensor* tensor) {
    return with(executable,
                [&](Executable& it) { *required(tensor, "tensor") = it.output(index); });
}

vnpu_status vnpu_executable_read_output(vnpu_executable executable, uint32_t index, void* data,
                                        size_t size) {
    return with(executable, [&](Executable& it) { it.read_output(index, data, size); });
}

vnpu_status vnpu_executable_get_statistics(vnpu_executable executable,
                                           vnpu_executable_statistics* statistics) {
    return with(executable,
                [&](Executable& it) { write_sized(it.statistics(), statistics, "statistics"); });
}

vnpu_status vnpu_executable_explain(vnpu_executable executable, vnpu_stream stream,
                                    const char** text) {
    return with(executable, [&](Executable& it) {
        required(text, "text");
        std::string plan;
        it.run(stream, &plan);
        const vnpu_executable_statistics totals = it.statistics();
        thread_local std::string latest;
        latest = fmt::format(
            "Plan ({} launches; {})\n{}Device memory\n  weights             {:>12} B\n"
            "  activations         {:>12} B\n  inputs and outputs  {:>12} B\n",
            totals.launches,
            it.latest_is_recorded() ? "one command list" : "not recorded: it depends on the data",
            plan, totals.weight_bytes, totals.activation_bytes, totals.input_output_bytes);
        *text = latest.c_str();
    });
}
