# SPDX-License-Identifier: MIT

add_library(vnpu_datapath STATIC
    conv.cpp copy.cpp datapath.cpp depthwise.cpp elementwise.cpp epilogue.cpp gemm.cpp indexed.cpp
    instruction.cpp loop.cpp matmul.cpp operand.cpp pack.cpp packed.cpp pool.cpp random.cpp
    row.cpp row_table.cpp scalar_functions.cpp scalar_rows.cpp scratch.cpp transfer.cpp
    weights.cpp window.cpp winograd.cpp zero_points.cpp)
target_include_directories(vnpu_datapath PUBLIC ${PROJECT_SOURCE_DIR}/qemu-device)
target_link_libraries(vnpu_datapath PUBLIC vnpu_headers)

# Device memory has no types, and a result must not depend on where the compiler fuses operations.
set(datapath_options -fno-strict-aliasing -ffp-contract=off -fno-math-errno)
target_compile_options(vnpu_datapath PRIVATE ${datapath_options})
if(VNPU_SANITIZE MATCHES "address")
    target_compile_definitions(vnpu_datapath PRIVATE VNPU_ADDRESS_SANITIZER)
endif()

# Compiles simd/ in the namespace <path>, with the remaining arguments as compiler flags.
function(vnpu_add_simd_path path)
    add_library(vnpu_simd_${path} OBJECT
        simd/elementwise.cpp simd/epilogue.cpp simd/gemm.cpp simd/move.cpp simd/panels.cpp
        simd/path.cpp simd/row.cpp simd/widened_gemm.cpp simd/window.cpp simd/winograd.cpp)
    target_include_directories(vnpu_simd_${path} PRIVATE ${PROJECT_SOURCE_DIR}/qemu-device)
    target_link_libraries(vnpu_simd_${path} PRIVATE vnpu_headers)
    target_compile_definitions(vnpu_simd_${path} PRIVATE VNPU_SIMD_PATH=${path})
    target_compile_options(vnpu_simd_${path} PRIVATE ${datapath_options} ${ARGN})
    if(VNPU_SANITIZE OR VNPU_COVERAGE)
        target_compile_definitions(vnpu_simd_${path} PRIVATE VNPU_INSTRUMENTED)
    endif()
    # In these loops, atomic counters and traced comparisons cost too much for what they tell.
    if(VNPU_COVERAGE)
        target_compile_options(vnpu_simd_${path} PRIVATE -fprofile-update=single)
    elseif(VNPU_SANITIZE MATCHES "fuzzer")
        target_compile_options(vnpu_simd_${path} PRIVATE -fno-sanitize-coverage=trace-cmp)
    endif()
    target_sources(vnpu_datapath PRIVATE $<TARGET_OBJECTS:vnpu_simd_${path}>)
endfunction()

vnpu_add_simd_path(portable)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
    vnpu_add_simd_path(avx2 -mavx2 -mfma -mf16c)
    # A sanitizer's tree runs only where it is built, and this path takes it a minute to compile.
    file(STRINGS /proc/cpuinfo host_has_avx512 REGEX avx512f LIMIT_COUNT 1)
    if(VNPU_SANITIZE AND NOT host_has_avx512)
        target_compile_definitions(vnpu_datapath PRIVATE VNPU_WITHOUT_AVX512)
        return()
    endif()
    vnpu_add_simd_path(avx512 -mavx512f -mavx512bw -mavx512dq -mavx512vl -mprefer-vector-width=512)
    # GCC 12 warns of the vectors that its own intrinsics leave undefined on purpose.
    target_compile_options(vnpu_simd_avx512 PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-uninitialized>)
endif()
