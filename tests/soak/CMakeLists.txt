# SPDX-License-Identifier: MIT

vnpu_add_pytest()

# pytest's runs are preceded by a build of `all`, which leaves out this folder.
add_executable(vnpu-soak-client client.cpp)
target_link_libraries(vnpu-soak-client PRIVATE vnpu_graph vnpu_runtime_test_kernels fmt::fmt)
set_target_properties(vnpu-soak-client PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests EXCLUDE_FROM_ALL OFF)
