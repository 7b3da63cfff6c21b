# SPDX-License-Identifier: MIT

add_library(vnpu_runtime_test_kernels STATIC)
vnpu_add_kernels(vnpu_runtime_test_kernels runtime_test_kernels SOURCES kernels.cpp)
target_include_directories(vnpu_runtime_test_kernels INTERFACE
                           ${CMAKE_CURRENT_BINARY_DIR}/runtime_test_kernels.embedded)

# One suite for both back ends. [driver] marks what sim lacks: sharing, power and recovery.
vnpu_add_test(vnpu-runtime-tests ASAN TSAN
    ARGUMENTS "~[driver]" ENVIRONMENT VNPU_BACKEND=sim VNPU_SIM_OPTIONS=devices=2,vram=256M
    SOURCES command_lists.cpp copies.cpp dependency_graphs.cpp devices.cpp diagnostics.cpp driver.cpp
            faults.cpp launches.cpp memory.cpp samples.cpp semaphores.cpp streams.cpp support.cpp
            tracing.cpp
    LIBRARIES vnpu vnpu_runtime_test_kernels Threads::Threads)
vnpu_add_kernels(vnpu-runtime-tests diagnostics_optimised SOURCES diagnostic_kernels.cpp)
vnpu_add_kernels(vnpu-runtime-tests diagnostics_debug SOURCES diagnostic_kernels.cpp OPTIONS -O0 -g)
add_dependencies(vnpu-runtime-tests vnpu_sim vnpu_runtime_samples)
target_compile_definitions(vnpu-runtime-tests PRIVATE PROGRAMS="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
foreach(generation 1 2)
    vnpu_add_test_run(vnpu-runtime-tests GUEST LABEL gen${generation}
                      VM_OPTIONS --devices 2 --device-opts gen=${generation},vram=256M)
endforeach()

vnpu_add_pytest()

# Rows of `make bench`.
add_executable(vnpu-runtime-bench bench.cpp)
target_link_libraries(vnpu-runtime-bench PRIVATE vnpu vnpu_runtime_test_kernels)
