# SPDX-License-Identifier: MIT

vnpu_add_device_library(test_device_library SOURCES kernels/library.cpp)

add_library(vnpu_toolchain_test_support STATIC workspace.cpp)
target_link_libraries(vnpu_toolchain_test_support PUBLIC vnpu_toolchain PRIVATE Catch2::Catch2)
target_compile_definitions(vnpu_toolchain_test_support
                           PUBLIC PROGRAMS="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
vnpu_add_kernels(vnpu_toolchain_test_support ir_kernels IR_ONLY
    SOURCES kernels/portable.cpp LIBRARIES test_device_library)
vnpu_add_kernels(vnpu_toolchain_test_support gen2_kernels GENERATIONS 2
    SOURCES kernels/portable.cpp LIBRARIES test_device_library)
target_include_directories(vnpu_toolchain_test_support INTERFACE
    ${CMAKE_CURRENT_BINARY_DIR}/ir_kernels.embedded ${CMAKE_CURRENT_BINARY_DIR}/gen2_kernels.embedded)

vnpu_add_test(vnpu-toolchain-tests HOST
    SOURCES compiler_test.cpp fatbin_test.cpp helper_test.cpp jit_test.cpp objdump_test.cpp
    LIBRARIES vnpu_jit vnpu_toolchain_test_support)
vnpu_add_kernels(vnpu-toolchain-tests language_kernels SOURCES kernels/language.cpp)
add_dependencies(vnpu-toolchain-tests vnpu-objdump)
target_compile_definitions(vnpu-toolchain-tests PRIVATE
                           ADD_KERNELS="${PROJECT_SOURCE_DIR}/scripts/cmake/add-kernels.cmake")

vnpu_add_test(vnpu-jit-tests HOST ENVIRONMENT VNPU_BACKEND=sim
    SOURCES module_test.cpp pipeline_test.cpp stored_test.cpp
    LIBRARIES vnpu vnpu_toolchain_test_support)
add_dependencies(vnpu-jit-tests vnpu_sim)
vnpu_add_kernels(vnpu-jit-tests rebuilt_kernels SOURCES ../stored/1/kernels.cpp)
vnpu_add_kernels(vnpu-jit-tests shared_kernels SOURCES kernels/shared.cpp)
vnpu_add_kernels(vnpu-jit-tests shared_debug_kernels SOURCES kernels/shared.cpp OPTIONS -O0 -g)
target_compile_definitions(vnpu-jit-tests PRIVATE STORED_FILES="${PROJECT_SOURCE_DIR}/tests/stored")
# In the boots of the runtime's suite.
foreach(generation 1 2)
    vnpu_add_test_run(vnpu-jit-tests GUEST LABEL gen${generation} ARGUMENTS "~[slow]"
                      VM_OPTIONS --devices 2 --device-opts gen=${generation},vram=256M)
endforeach()

vnpu_add_test(vnpu-kernel-language-tests GUEST
    SOURCES language_test.cpp samples_test.cpp tile_view_test.cpp
    LIBRARIES vnpu)
add_dependencies(vnpu-kernel-language-tests vnpu_kernel_samples)
target_compile_definitions(vnpu-kernel-language-tests PRIVATE
                           PROGRAMS="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
vnpu_add_kernels(vnpu-kernel-language-tests tile_kernels SOURCES kernels/tiles.cpp)
vnpu_add_kernels(vnpu-kernel-language-tests optimised_kernels SOURCES kernels/language.cpp)
vnpu_add_kernels(vnpu-kernel-language-tests debug_kernels SOURCES kernels/language.cpp
    OPTIONS -O0 -g)

vnpu_add_pytest()
