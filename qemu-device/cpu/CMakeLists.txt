# SPDX-License-Identifier: MIT

add_library(vnpu_cpu STATIC
    code_cache.cpp control.cpp floating.cpp integer.cpp interpreter.cpp load_store.cpp memory.cpp
    soft_float.cpp)
target_include_directories(vnpu_cpu PUBLIC ${PROJECT_SOURCE_DIR}/qemu-device)
target_link_libraries(vnpu_cpu PUBLIC vnpu_headers)
# host_float.h relies on every operation being rounded as it is written.
target_compile_options(vnpu_cpu PRIVATE -ffp-contract=off -fno-math-errno)
if(VNPU_SANITIZE MATCHES "fuzzer")
    # Tracing the comparisons of each emulated instruction would take half of a fuzzer's time.
    target_compile_options(vnpu_cpu PRIVATE -fno-sanitize-coverage=trace-cmp)
endif()
