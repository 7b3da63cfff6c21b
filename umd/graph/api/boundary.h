// SPDX-License-Identifier: MIT
// What the C entry points share.
#pragma once

#include <mutex>

#include <vnpu/runtime/handle_table.hpp>
#include <vnpu/runtime/sized.hpp>

#include "graph/model.h"
#include "graph/support/error.h"

namespace vnpu::graph {

inline constexpr HandleKind<vnpu_model, const Model> models("model");
inline constexpr HandleKind<vnpu_model_file, const InputFile> model_files("model file");

ModelOptions read_options(const vnpu_model_options* given);

}  // namespace vnpu::graph
