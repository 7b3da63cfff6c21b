# SPDX-License-Identifier: MIT

add_library(vnpu_ops SHARED
    arguments.cpp attention.cpp convolution.cpp cuts.cpp elementwise.cpp epilogue.cpp filter.cpp
    indexing.cpp matmul.cpp packing.cpp pad.cpp plan.cpp pool.cpp quantize.cpp reduction.cpp
    resize.cpp rope.cpp rows.cpp run.cpp tensor.cpp tiling.cpp view.cpp window.cpp winograd.cpp)
target_include_directories(vnpu_ops PRIVATE ${PROJECT_SOURCE_DIR}/umd)
target_link_libraries(vnpu_ops PUBLIC vnpu vnpu_headers PRIVATE fmt::fmt)
vnpu_public_library(vnpu_ops DESCRIPTION "Tensor operators for vnpu devices" REQUIRES vnpu)

vnpu_add_kernels(vnpu_ops ops_kernels
    SOURCES kernels/attention.cpp kernels/checked.cpp kernels/instructions.cpp kernels/scalar.cpp
            kernels/winograd.cpp
    INCLUDE_DIRECTORIES ${PROJECT_SOURCE_DIR}/umd)
