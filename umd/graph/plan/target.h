// SPDX-License-Identifier: MIT
// Where a tracer's commands go, and where its memory comes from.
#pragma once

#include "graph/plan/arena.h"
#include "graph/plan/tensor.h"

namespace vnpu::graph {

// Thrown when a recording cannot go on without a value that the device has yet to compute.
struct NotRecordable : std::exception {};

class Target {
public:
    explicit Target(vnpu_stream stream) : stream_(Stream::borrow(stream)) {}
    virtual ~Target() = default;

    const Stream& stream() const { return stream_; }

    virtual Memory allocate(uint64_t size) = 0;

    // False once an arena has overflowed: addresses are then only good for counting.
    virtual bool is_live() const { return true; }

    virtual void upload(const Blob& data, uintptr_t address) = 0;
    virtual void download(uintptr_t address, void* data, size_t size) = 0;

    // Gives an operator its workspace, or leaves it to borrow from the stream's pool.
    virtual void lend_workspace(vnpu_op_call& /*call*/) const {}
    virtual void note_workspace(uint64_t /*needed*/) {}

    // These let a target give up on a plan with too many steps.
    virtual void count_step() {}
    virtual void foresee_steps(uint64_t /*count*/) const {}

private:
    Stream stream_;
};

// Records a command list that can be replayed. It uses only the arenas, so it holds no memory.
class RecordingTarget final : public Target {
public:
    RecordingTarget(vnpu_stream recorder, Arena& activations, const Arena& outputs)
        : Target(recorder), activations_(activations), outputs_(outputs) {}

    Memory allocate(uint64_t size) override;
    bool is_live() const override { return !activations_.overflowed() && !outputs_.overflowed(); }
    void upload(const Blob& data, uintptr_t address) override;
    void download(uintptr_t address, void* data, size_t size) override;
    void lend_workspace(vnpu_op_call& call) const override;
    void note_workspace(uint64_t needed) override { activations_.note_use_of_spare(needed); }
    void count_step() override;
    void foresee_steps(uint64_t count) const override;

private:
    Arena& activations_;
    const Arena& outputs_;
    uint64_t steps_ = 0;
};

// Queues each command at once, with memory from the stream's pool. It serves the setup of weights,
// and graphs whose shapes or control flow depend on what the device computes.
class ImmediateTarget final : public Target {
public:
    using Target::Target;

    Memory allocate(uint64_t size) override;
    void upload(const Blob& data, uintptr_t address) override;
    void download(uintptr_t address, void* data, size_t size) override;

private:
    Buffer<> staging_;
    uint64_t staged_ = 0;
};

}  // namespace vnpu::graph
