// SPDX-License-Identifier: MIT
// Checking what the caller passed. `name` is the argument's name in messages.
#pragma once

#include <vnpu/runtime/sized.hpp>

#include "ops/call/errors.h"
#include "ops/call/plan.h"

namespace vnpu::ops {

template <Sized Struct>
Struct read_struct(const Struct* structure, const char* name = "desc") {
    if (structure == nullptr) {
        invalid("{} is null", name);
    }
    return read_sized(structure, name);
}

using vnpu::check_flags;

// Elements that are only moved, or converted on the way, may be of a storage-only type.
enum class Use : uint8_t { computed, moved };

void check_format(const Plan& plan, uint32_t format, const char* name, Use use = Use::computed);
void check_shape(const View& view, const Dims& shape, const char* name);
void check_same_format(const View& view, const char* name, const View& other,
                       const char* other_name);
void check_narrow_float(const View& view, const char* name);
void check_index_format(const View& view, const char* name);

View read_input(const Plan& plan, const vnpu_tensor* tensor, const char* name,
                Use use = Use::computed);
View read_output(const Plan& plan, const vnpu_tensor* tensor, const char* name = "out",
                 Use use = Use::computed);

// These give an absent view for a null tensor.
View read_broadcast(const Plan& plan, const vnpu_tensor* tensor, const Dims& shape,
                    const char* name, Use use = Use::computed);
View read_vector(const Plan& plan, const vnpu_tensor* tensor, int64_t length, const char* name,
                 Use use = Use::computed);

int read_axis(uint32_t axis, const View& view);
vnpu_tensor_activation read_activation(const vnpu_activation& activation);

}  // namespace vnpu::ops
