# SPDX-License-Identifier: MIT

find_package(Protobuf REQUIRED)
find_file(ONNX_SCHEMA onnx/onnx.proto REQUIRED)
get_filename_component(schema_folder ${ONNX_SCHEMA} DIRECTORY)

# Only the schema comes from ONNX: its own library would bring the full protobuf runtime.
add_custom_command(
    OUTPUT onnx.pb.cc onnx.pb.h
    COMMAND protobuf::protoc --proto_path=${schema_folder} --cpp_out=lite:. ${ONNX_SCHEMA}
    DEPENDS ${ONNX_SCHEMA})
add_library(vnpu_onnx_schema STATIC onnx.pb.cc)
target_include_directories(vnpu_onnx_schema SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(vnpu_onnx_schema PUBLIC protobuf::libprotobuf-lite)
target_compile_options(vnpu_onnx_schema PRIVATE -w)

# vnpu_model_load reads ONNX, so this front end is part of libvnpu-graph.so.
vnpu_add_frontend(vnpu_onnx OBJECT
    SOURCES builder_api.cpp call.cpp custom.cpp forks.cpp importer.cpp load_api.cpp node_order.cpp
            operators.cpp reader.cpp types.cpp
            operators/attention.cpp operators/control.cpp operators/convolution.cpp
            operators/elementwise.cpp operators/indexing.cpp operators/matrix.cpp
            operators/normalization.cpp operators/quantization.cpp operators/recurrent.cpp
            operators/reduction.cpp operators/shape.cpp
    LIBRARIES vnpu_onnx_schema fmt::fmt)
target_include_directories(vnpu_onnx PRIVATE .)
target_link_libraries(vnpu_graph PRIVATE vnpu_onnx vnpu_onnx_schema)
