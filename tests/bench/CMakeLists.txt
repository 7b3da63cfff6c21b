# SPDX-License-Identifier: MIT

add_executable(vnpu-bench-worker worker.cpp)
target_link_libraries(vnpu-bench-worker PRIVATE vnpu_sample_language_model Threads::Threads)

add_executable(vnpu-bench-peak peak.cpp)
target_link_libraries(vnpu-bench-peak PRIVATE vnpu_sample_basics Threads::Threads)

add_executable(vnpu-bench-kernels kernel_worker.cpp)
set(tutorial ${PROJECT_SOURCE_DIR}/samples/kernels)
vnpu_add_kernels(vnpu-bench-kernels bench_kernels SOURCES scalar_kernel.cpp ${tutorial}/dense.cpp)
target_include_directories(vnpu-bench-kernels PRIVATE ${tutorial})
target_link_libraries(vnpu-bench-kernels PRIVATE vnpu vnpu_ops)

set(peer ${PROJECT_BINARY_DIR}/tests/vnpu-bench-scalar-peer)
add_custom_command(
    OUTPUT ${peer}
    COMMAND ${VNPU_RISCV_COMPILER} ${VNPU_TILE_FLAGS} -O2 -Wall -Wextra ${VNPU_WERROR}
            -c ${CMAKE_CURRENT_SOURCE_DIR}/scalar_peer.cpp -o scalar_peer.o
    COMMAND ${VNPU_RISCV_LINKER} -static scalar_peer.o -o ${peer}
    DEPENDS scalar_peer.cpp scalar_workloads.h
    VERBATIM)
target_sources(vnpu-bench-kernels PRIVATE ${peer})
vnpu_lint_riscv_sources(vnpu_bench_scalar_peer SOURCES scalar_peer.cpp)

set_target_properties(vnpu-bench-worker vnpu-bench-peak vnpu-bench-kernels PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
