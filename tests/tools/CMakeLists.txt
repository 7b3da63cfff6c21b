# SPDX-License-Identifier: MIT

vnpu_add_pytest()

# pytest's runs are preceded by a build of `all`, which leaves out this folder.
add_executable(vnpu-tools-workload workload.cpp)
target_link_libraries(vnpu-tools-workload PRIVATE vnpu vnpu_runtime_test_kernels)
set_target_properties(vnpu-tools-workload PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests EXCLUDE_FROM_ALL OFF)
