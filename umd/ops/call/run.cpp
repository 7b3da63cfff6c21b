// SPDX-License-Identifier: MIT
#include "ops/call/run.h"

#include <algorithm>
#include <cstring>

#include <vnpu/runtime/trace.hpp>
#include <vnpu/vnpu.h>

#include "ops/call/arguments.h"
#include "ops_kernels.vnpubin.h"

namespace vnpu::ops {
namespace {

#define VNPU_OPS_NAME(name) #name,
constexpr std::array kernel_names{VNPU_OPS_KERNELS(VNPU_OPS_NAME)};
#undef VNPU_OPS_NAME

// What a thread knows of the context that it last used. Handles are never reused, so this cannot
// go stale unnoticed.
class KnownContext {
public:
    static KnownContext& of(vnpu_stream stream) {
        thread_local KnownContext known;
        vnpu_context context = nullptr;
        check(vnpu_stream_get_context(stream, &context));
        if (context != known.context_) {
            vnpu_device device = nullptr;
            vnpu_device_properties properties{.struct_size = sizeof(properties)};
            check(vnpu_context_get_device(context, &device));
            check(vnpu_device_get_properties(device, &properties));
            known.context_ = context;
            known.target_ = {properties.generation, properties.tile_count};
            known.kernels_ = {};
        }
        return known;
    }

    const Target& target() const { return target_; }

    vnpu_kernel find(Kernel kernel) {
        const auto index = static_cast<size_t>(kernel);
        if (kernels_[index] == nullptr) {
            vnpu_module module = nullptr;
            check(vnpu_module_load_static(context_, ops_kernels, ops_kernels_size, &module));
            check(vnpu_module_get_kernel(module, kernel_names[index], &kernels_[index]));
        }
        return kernels_[index];
    }

private:
    vnpu_context context_ = nullptr;
    Target target_;
    std::array<vnpu_kernel, kernel_names.size()> kernels_{};
};

class BorrowedWorkspace {
public:
    BorrowedWorkspace(vnpu_stream stream, uint64_t size) : stream_(stream) {
        check(vnpu_memory_alloc_async(stream, size, &memory_));
    }
    BorrowedWorkspace(const BorrowedWorkspace&) = delete;
    BorrowedWorkspace& operator=(const BorrowedWorkspace&) = delete;
    // This fails only once the context has, and then the context reclaims the memory.
    ~BorrowedWorkspace() { vnpu_memory_free_async(stream_, memory_); }

    uint64_t address() const { return reinterpret_cast<uint64_t>(memory_); }

private:
    vnpu_stream stream_;
    void* memory_ = nullptr;
};

void queue(const Plan& plan, vnpu_stream stream, KnownContext& context) {
    for (const Plan::Step& step : plan.steps()) {
        if (!step.kernel) {
            check(vnpu_memory_write_async(stream, reinterpret_cast<void*>(step.destination),
                                          step.bytes.data(), step.bytes.size()));
            continue;
        }
        const vnpu_launch_config config{.struct_size = sizeof(config),
                                        .grid = {step.blocks, 1, 1},
                                        .shared_size = step.shared_size};
        const vnpu_argument argument{step.bytes.data(), step.bytes.size()};
        check(vnpu_launch(stream, context.find(*step.kernel), &config, &argument, 1));
    }
}

void report(const Plan& plan, vnpu_op_call& call) {
    std::optional<Kernel> main;
    call.launch_count = 0;
    for (const Plan::Step& step : plan.steps()) {
        main = std::max(main, step.kernel);
        call.launch_count += step.kernel ? 1 : 0;
    }
    call.workspace_needed = plan.workspace_needed();
    call.kernel = main ? kernel_names[static_cast<size_t>(*main)] : "none";
    call.is_scalar = main == Kernel::top_k;
}

void run(vnpu_stream stream, vnpu_op_call* call, const std::function<void(Plan&)>& describe) {
    vnpu_op_call options = call != nullptr ? read_struct(call, "call") : vnpu_op_call{};
    check_flags(options.flags, VNPU_OP_PLAN_ONLY, "call->flags");
    const bool plan_only = (options.flags & VNPU_OP_PLAN_ONLY) != 0;
    const auto workspace = reinterpret_cast<uint64_t>(options.workspace);
    if (workspace % workspace_alignment != 0) {
        invalid("the workspace at {:#x} is not aligned to {} bytes", workspace,
                workspace_alignment);
    }

    const ErrorSink errors{reinterpret_cast<uint64_t>(options.data_error), options.data_error_tag};
    if (errors.record % alignof(vnpu_data_error) != 0) {
        invalid("call->data_error at {:#x} is not aligned to {} bytes", errors.record,
                alignof(vnpu_data_error));
    }

    KnownContext& context = KnownContext::of(stream);
    Plan plan(context.target(), !plan_only, workspace, errors);
    describe(plan);

    if (plan.needs_data()) {
        std::optional<BorrowedWorkspace> borrowed;
        if (workspace == 0 && plan.workspace_needed() != 0) {
            borrowed.emplace(stream, plan.workspace_needed());
            plan = Plan(context.target(), true, borrowed->address(), errors);
            describe(plan);
        } else if (plan.workspace_needed() > options.workspace_size) {
            invalid("the workspace has {} bytes, but the call needs {}", options.workspace_size,
                    plan.workspace_needed());
        }
        queue(plan, stream, context);
    }
    if (call != nullptr) {
        report(plan, options);
        std::memcpy(call, &options, std::min<size_t>(options.struct_size, sizeof(options)));
    }
}

}  // namespace

vnpu_status run_operator(const char* name, vnpu_stream stream, vnpu_op_call* call,
                         const std::function<void(Plan&)>& describe) noexcept {
    return traced_guard(name, [&] {
        try {
            run(stream, call, describe);
        } catch (const Error& error) {
            throw Error(error.status(), fmt::format("{}: {}", name, error.what()));
        }
    });
}

}  // namespace vnpu::ops
