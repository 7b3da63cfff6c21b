# SPDX-License-Identifier: MIT

add_executable(vnpu-bench-worker worker.cpp)
target_link_libraries(vnpu-bench-worker PRIVATE vnpu_sample_language_model Threads::Threads)

add_executable(vnpu-bench-peak peak.cpp)
target_link_libraries(vnpu-bench-peak PRIVATE vnpu_sample_basics Threads::Threads)

set_target_properties(vnpu-bench-worker vnpu-bench-peak PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
