# SPDX-License-Identifier: MIT

# Random instructions with their reference results. Unlike the tests, these are worth optimising.
add_library(vnpu_datapath_cases STATIC
    case.cpp elementwise_cases.cpp movement_cases.cpp numbers.cpp product_cases.cpp
    random_cases.cpp row_cases.cpp window_cases.cpp winograd_cases.cpp)
target_link_libraries(vnpu_datapath_cases PUBLIC vnpu_datapath PRIVATE fmt::fmt)
target_include_directories(vnpu_datapath_cases PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_compile_options(vnpu_datapath_cases PRIVATE -O1)

vnpu_add_test(vnpu-datapath-tests HOST
    SOURCES denormal_test.cpp fault_test.cpp manual_test.cpp reference_test.cpp
    LIBRARIES vnpu_datapath_cases fmt::fmt)

add_executable(vnpu-datapath-bench bench.cpp)
target_link_libraries(vnpu-datapath-bench PRIVATE vnpu_datapath fmt::fmt)
set_target_properties(vnpu-datapath-bench PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
