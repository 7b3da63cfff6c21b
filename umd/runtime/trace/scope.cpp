// SPDX-License-Identifier: MIT
#include "runtime/trace/scope.h"

#include <unistd.h>

#include <mutex>

#include "runtime/error.h"
#include "runtime/trace/file.h"
#include "runtime/trace/tracer.h"

namespace vnpu::runtime::trace {
namespace {

thread_local Scope* innermost = nullptr;

uint32_t thread_id() {
    thread_local const auto id = static_cast<uint32_t>(gettid());
    return id;
}

}  // namespace

bool is_active() {
    if (!may_be_active() || Tracer::is_delivering()) {
        return false;
    }
    if (wanted & not_started) {
        static std::once_flag once;
        std::call_once(once, [] {
            start_file_if_asked();
            wanted &= ~not_started;
        });
    }
    return may_be_active();
}

void Scope::open_call(const char* name) noexcept {
    if (is_active()) {
        open(VNPU_TRACE_CALL, name);
    }
}

void Scope::open(uint32_t kind, const char* name) noexcept {
    id_ = next_id();
    kind_ = kind;
    name_ = name;
    outer_ = std::exchange(innermost, this);
    start_ns_ = monotonic_ns();
}

void Scope::record(vnpu_status status) noexcept {
    const uint64_t end_ns = monotonic_ns();
    // Ranges that the caller's own code opened during this call, and left open.
    while (innermost != this) {
        delete std::exchange(innermost, innermost->outer_);
    }
    innermost = outer_;
    if (!may_be_active()) {
        return;
    }
    Tracer::get().add({.struct_size = sizeof(vnpu_trace_record),
                       .kind = static_cast<vnpu_trace_kind>(kind_),
                       .id = id_,
                       .parent_id = innermost_id(),
                       .name = name_,
                       .label = "",
                       .start_ns = start_ns_,
                       .end_ns = end_ns,
                       .thread = thread_id(),
                       .status = status},
                      std::move(text_));
}

uint64_t Scope::begin(uint32_t kind, const char* name) {
    if (!is_active()) {
        return 0;
    }
    Label text = std::make_shared<const std::string>(name);
    auto* scope = new Scope;
    scope->text_ = std::move(text);
    scope->open(kind, scope->text_->c_str());
    return scope->id_;
}

void Scope::end(uint64_t id, vnpu_status status) {
    if (!innermost || innermost->id_ != id || !innermost->text_) {
        fail(VNPU_ERROR_INVALID_STATE, "{} is not the innermost range of this thread", id);
    }
    const std::unique_ptr<Scope> scope(innermost);
    scope->record(status);
}

uint64_t Scope::innermost_id() {
    return innermost ? innermost->id_ : 0;
}

Label Scope::innermost_range() {
    for (const Scope* scope = innermost; scope; scope = scope->outer_) {
        if (scope->kind_ == VNPU_TRACE_RANGE) {
            return scope->text_;
        }
    }
    return nullptr;
}

}  // namespace vnpu::runtime::trace
