# SPDX-License-Identifier: MIT

add_subdirectory(runtime)
add_subdirectory(kernels)
add_subdirectory(models)
vnpu_needs_frontend(onnx
    vnpu-classify vnpu-custom-operator vnpu-embed vnpu-fashion-mnist vnpu-generate)

# standalone/ is a project of its own. This target gives its sources to clang-tidy and editors.
add_executable(vnpu_standalone_sample EXCLUDE_FROM_ALL standalone/main.cpp)
target_link_libraries(vnpu_standalone_sample PRIVATE vnpu)
vnpu_add_kernels(vnpu_standalone_sample scale_kernels SOURCES standalone/kernels.cpp)
