# SPDX-License-Identifier: MIT

find_library(XXHASH_LIBRARY xxhash REQUIRED)

# umd/frontends/onnx adds the importer to this library.
add_library(vnpu_graph SHARED
    calibration.cpp custom_operator.cpp model.cpp npy.cpp open_graph.cpp
    api/custom_operator_api.cpp api/executable_api.cpp api/file_api.cpp api/graph_builder_api.cpp
    api/model_api.cpp api/partition_api.cpp
    executable/data_watch.cpp executable/executable.cpp executable/input_storage.cpp
    executable/plans.cpp executable/ports.cpp executable/weights.cpp
    file/format_1.cpp file/precision.cpp file/reader.cpp file/writer.cpp
    ir/builder.cpp ir/graph.cpp ir/literal.cpp ir/operation.cpp ir/shape.cpp
    operations/arithmetic.cpp operations/attention.cpp operations/attributes.cpp
    operations/checks.cpp operations/control.cpp operations/copies.cpp operations/custom.cpp
    operations/elementwise.cpp operations/indexing.cpp operations/packing.cpp operations/pooling.cpp
    operations/products.cpp operations/registry.cpp operations/resize.cpp operations/rows.cpp
    operations/views.cpp operations/window.cpp
    passes/activations.cpp passes/attention.cpp passes/bounds.cpp passes/epilogues.cpp
    passes/extents.cpp passes/intermediates.cpp
    passes/normalizations.cpp passes/pack_weights.cpp passes/passes.cpp passes/quantization.cpp
    passes/redundancy.cpp passes/rewriter.cpp passes/rotary.cpp passes/simplify.cpp
    plan/arena.cpp plan/emitter.cpp plan/lowering.cpp plan/schedule.cpp plan/target.cpp
    plan/layer_stack.cpp plan/tensor.cpp plan/tracer.cpp
    support/blob.cpp support/file.cpp)
target_include_directories(vnpu_graph PRIVATE ${PROJECT_SOURCE_DIR}/umd)
target_link_libraries(vnpu_graph PUBLIC vnpu_headers vnpu vnpu_ops
                                 PRIVATE vnpu_posix fmt::fmt ${XXHASH_LIBRARY})
vnpu_public_library(vnpu_graph DESCRIPTION "ONNX and graph compiler for the vnpu NPU"
                    REQUIRES vnpu vnpu-ops)
