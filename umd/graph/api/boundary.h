// SPDX-License-Identifier: MIT
// What the C entry points share.
#pragma once

#include <mutex>

#include <vnpu/runtime/handle_table.hpp>
#include <vnpu/runtime/sized.hpp>

#include "graph/model.h"
#include "graph/support/error.h"

namespace vnpu::graph {

// An object that threads take turns with.
template <typename Object>
struct Locked {
    template <typename... Arguments>
    explicit Locked(Arguments&&... arguments) : object(std::forward<Arguments>(arguments)...) {}

    std::mutex mutex;
    Object object;
};

inline constexpr HandleKind<vnpu_model, const Model> models("model");

ModelOptions read_options(const vnpu_model_options* given);

}  // namespace vnpu::graph
