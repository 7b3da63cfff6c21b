// SPDX-License-Identifier: MIT
#pragma once

#include "datapath/formats.h"
#include "datapath/simd/kernels.h"

namespace vnpu::datapath {

// Elements of one format in host memory.
struct HostPlane : Strided {
    HostPlane(Strided place, uint32_t element_format) : Strided(place), format(element_format) {}
    HostPlane(Rows rows, uint32_t element_format)
        : Strided{rows.data, rows.stride, size_of(element_format)}, format(element_format) {}
    // A single row.
    HostPlane(void* row, uint32_t element_format)
        : HostPlane(Rows{static_cast<std::byte*>(row), 0}, element_format) {}

    HostPlane from(int64_t row, int64_t column) const {
        return {
            Strided{data + row * row_stride + column * column_stride, row_stride, column_stride},
            format};
    }

    uint32_t format;
};

// Copies rows x columns elements, converting them if the formats differ.
void transfer(const Kernels& kernels, const HostPlane& out, const HostPlane& in, int64_t rows,
              int64_t columns);

}  // namespace vnpu::datapath
