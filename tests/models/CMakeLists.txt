# SPDX-License-Identifier: MIT

add_executable(vnpu-sample-probe probe.cpp)
target_link_libraries(vnpu-sample-probe PRIVATE vnpu_sample_images vnpu_sample_tokenizers)
set_target_properties(vnpu-sample-probe PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

# Those that download models are for `make test-models`.
vnpu_add_pytest(-m "not hub")
