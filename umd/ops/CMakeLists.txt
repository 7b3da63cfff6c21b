# SPDX-License-Identifier: MIT

add_library(vnpu_ops SHARED
    call/arguments.cpp call/cuts.cpp call/data_type.cpp call/plan.cpp call/run.cpp call/tensor.cpp
    call/tiling.cpp call/view.cpp
    products/attention.cpp products/convolution.cpp products/epilogue.cpp products/filter.cpp
    products/matmul.cpp products/packing.cpp products/winograd.cpp
    spatial/pad.cpp spatial/pool.cpp spatial/resize.cpp spatial/window.cpp
    vector/elementwise.cpp vector/indexing.cpp vector/quantize.cpp vector/reduction.cpp
    vector/rope.cpp vector/rows.cpp)
target_include_directories(vnpu_ops PRIVATE ${PROJECT_SOURCE_DIR}/umd)
target_link_libraries(vnpu_ops PUBLIC vnpu vnpu_headers PRIVATE fmt::fmt)
vnpu_public_library(vnpu_ops DESCRIPTION "Tensor operators for vnpu devices" REQUIRES vnpu)

vnpu_add_kernels(vnpu_ops ops_kernels
    SOURCES kernels/attention.cpp kernels/checked.cpp kernels/instructions.cpp kernels/scalar.cpp
            kernels/winograd.cpp
    INCLUDE_DIRECTORIES ${PROJECT_SOURCE_DIR}/umd)
