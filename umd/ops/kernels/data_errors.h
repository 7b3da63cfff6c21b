// SPDX-License-Identifier: MIT
// Reporting bad data.
#pragma once

#include <vnpu/kernel/kernel.h>
#include <vnpu/ops/data_error.h>

#include "ops/kernels/programs.h"

namespace vnpu::ops {

// The record, if this block is the first to meet bad data and so has the numbers to fill in.
inline vnpu_data_error* claim_record(const ErrorSink& errors, vnpu_data_error_kind kind) {
    auto* record = reinterpret_cast<vnpu_data_error*>(errors.record);
    if (kernel::atomic_compare_exchange(&record->kind, VNPU_DATA_ERROR_NONE, kind) !=
        VNPU_DATA_ERROR_NONE) {
        return nullptr;
    }
    record->tag = errors.tag;
    record->value = record->minimum = record->maximum = 0;
    return record;
}

inline void describe_index(vnpu_data_error& record, int64_t index, int64_t extent) {
    record.value = index;
    record.minimum = -extent;
    record.maximum = extent - 1;
}

}  // namespace vnpu::ops
