# SPDX-License-Identifier: MIT

add_library(vnpu_sample_support STATIC options.c)
vnpu_add_kernels(vnpu_sample_support sample_kernels SOURCES kernels.cpp OPTIONS -g)
target_compile_definitions(vnpu_sample_support PRIVATE VNPU_VERSION_TEXT="${PROJECT_VERSION}")
target_include_directories(vnpu_sample_support INTERFACE
                           ${CMAKE_CURRENT_BINARY_DIR}/sample_kernels.embedded)

add_custom_target(vnpu_runtime_samples)
foreach(source device-query.cpp vector-add.c unified-memory.cpp overlap.cpp replay.cpp
               two-devices.cpp pipeline.cpp)
    cmake_path(GET source STEM name)
    add_executable(vnpu-${name} ${source})
    target_link_libraries(vnpu-${name} PRIVATE vnpu vnpu_sample_support)
    add_dependencies(vnpu_runtime_samples vnpu-${name})
endforeach()

if(VNPU_SANITIZE)
    # A sanitized libvnpu needs the sanitizers' C++ support, which only the program can bring.
    set_target_properties(vnpu-vector-add PROPERTIES LINKER_LANGUAGE CXX)
endif()
