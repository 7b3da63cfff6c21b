# SPDX-License-Identifier: MIT

set(ONNXRUNTIME_HEADERS "" CACHE PATH "The folder that holds onnxruntime_cxx_api.h, 1.24 or later")

if(NOT ONNXRUNTIME_HEADERS)
    message(STATUS "Without ONNXRUNTIME_HEADERS, libonnxruntime_vnpu.so is not built; "
                   "Documentation/onnxruntime.md says how to get them")
    return()
endif()

vnpu_add_frontend(onnxruntime_vnpu MODULE LIBRARIES vnpu_graph SOURCES
    boundary.cpp factory.cpp graph.cpp partition.cpp placement.cpp provider.cpp
    shared_context.cpp translation.cpp)
target_include_directories(onnxruntime_vnpu SYSTEM PRIVATE ${ONNXRUNTIME_HEADERS})
target_compile_definitions(onnxruntime_vnpu PRIVATE
    ORT_API_MANUAL_INIT VNPU_VERSION_TEXT="${PROJECT_VERSION}")
# Unregistering the provider must not unload the runtime, whose devices last as long as the process.
target_link_options(onnxruntime_vnpu PRIVATE LINKER:-z,nodelete)
vnpu_install_binary(onnxruntime_vnpu ${CMAKE_INSTALL_LIBDIR} COMPONENT libraries)
