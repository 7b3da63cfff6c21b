// SPDX-License-Identifier: MIT
// The launches and workspace of one call. Nothing is queued until the whole call is planned, so a
// refused call has no effect.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include <vnpu/ops/tensor.h>

#include "ops/call/view.h"
#include "ops/kernels/programs.h"

namespace vnpu::ops {

// A call reports the last of these that it launches as its main kernel.
#define VNPU_OPS_KERNELS(X)    \
    X(fill)                    \
    X(copy)                    \
    X(flatten_indices)         \
    X(quantization_parameters) \
    X(value_range)             \
    X(elementwise)             \
    X(integer_division)        \
    X(rows)                    \
    X(gather)                  \
    X(scatter)                 \
    X(pack)                    \
    X(pool)                    \
    X(matmul)                  \
    X(convolution)             \
    X(depthwise)               \
    X(winograd_input)          \
    X(winograd_output)         \
    X(winograd)                \
    X(rope)                    \
    X(attention)               \
    X(top_k)

#define VNPU_OPS_ENUMERATOR(name) name,
enum class Kernel : uint8_t { VNPU_OPS_KERNELS(VNPU_OPS_ENUMERATOR) };
#undef VNPU_OPS_ENUMERATOR

constexpr int64_t workspace_alignment = 64;

struct Target {
    uint32_t generation = 0;
    int64_t tiles = 0;
};

class Plan {
public:
    // A kernel's launch or, without a kernel, bytes to store at `destination`.
    struct Step {
        std::optional<Kernel> kernel;
        uint32_t blocks = 0;
        uint32_t shared_size = 0;
        uint64_t destination = 0;
        std::vector<std::byte> bytes;
    };

    // Returns the temporaries made during its life to the workspace.
    class Scope {
    public:
        explicit Scope(Plan& plan) : plan_(plan), used_(plan.workspace_used_) {}
        Scope(const Scope&) = delete;
        Scope& operator=(const Scope&) = delete;
        ~Scope() { plan_.workspace_used_ = used_; }

    private:
        Plan& plan_;
        uint64_t used_;
    };

    Plan(Target target, bool needs_data, uint64_t workspace, ErrorSink errors)
        : target_(target), needs_data_(needs_data), workspace_(workspace), errors_(errors) {}

    const Target& target() const { return target_; }
    const ErrorSink& errors() const { return errors_; }
    bool needs_data() const { return needs_data_; }
    void make_plan_only() { needs_data_ = false; }
    uint64_t workspace_needed() const { return workspace_peak_; }
    const std::vector<Step>& steps() const { return steps_; }

    View temporary(uint32_t format, const Dims& shape);

    // A temporary that holds `values`.
    template <typename T>
    View table(uint32_t format, const Dims& shape, const std::vector<T>& values) {
        return upload(format, shape, std::as_bytes(std::span(values)));
    }

    template <typename Arguments>
    void launch(Kernel kernel, int64_t blocks, const Arguments& arguments,
                int64_t shared_size = 0) {
        add_launch(kernel, blocks, std::as_bytes(std::span(&arguments, 1)), shared_size);
    }

private:
    View upload(uint32_t format, const Dims& shape, std::span<const std::byte> bytes);
    void add_launch(Kernel kernel, int64_t blocks, std::span<const std::byte> arguments,
                    int64_t shared_size);

    Target target_;
    bool needs_data_;
    uint64_t workspace_;
    ErrorSink errors_;
    uint64_t workspace_used_ = 0;
    uint64_t workspace_peak_ = 0;
    std::vector<Step> steps_;
};

}  // namespace vnpu::ops
