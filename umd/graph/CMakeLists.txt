# SPDX-License-Identifier: MIT

find_library(XXHASH_LIBRARY xxhash REQUIRED)

# umd/frontends/onnx adds the importer to this library.
add_library(vnpu_graph SHARED
    api/custom_operator_api.cpp api/executable_api.cpp api/model_api.cpp
    calibration.cpp data_watch.cpp executable.cpp input_storage.cpp model.cpp model_file.cpp npy.cpp
    weights.cpp
    ir/builder.cpp ir/evaluate.cpp ir/geometry.cpp ir/graph.cpp ir/literal.cpp ir/operations.cpp
    ir/custom.cpp ir/shape.cpp ir/shape_rules.cpp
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
