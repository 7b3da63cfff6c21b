# SPDX-License-Identifier: MIT

find_library(XXHASH_LIBRARY xxhash REQUIRED)

list(JOIN VNPU_TILE_FLAGS "\", \"" tile_flags)
file(READ kernel.ld linker_script)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS kernel.ld)
file(REAL_PATH ${VNPU_RISCV_COMPILER} llvm_programs)
cmake_path(GET llvm_programs PARENT_PATH llvm_programs)
configure_file(config.h.in generated/compiler/jit/config.h @ONLY)

# How clang and lld are run, by vnpu-cc and by the JIT alike.
add_library(vnpu_toolchain STATIC process.cpp toolchain.cpp)
target_include_directories(vnpu_toolchain PUBLIC ${CMAKE_CURRENT_BINARY_DIR}/generated)
target_link_libraries(vnpu_toolchain PUBLIC vnpu_fatbin vnpu_posix fmt::fmt)

# The JIT carries the kernel headers, so that it needs no SDK and always matches the runtime.
set(include ${PROJECT_SOURCE_DIR}/include)
file(GLOB headers CONFIGURE_DEPENDS RELATIVE ${include}
     ${include}/vnpu/hw/*.h ${include}/vnpu/kernel/*.h)
list(TRANSFORM headers REPLACE ".+" "        HEADER(\"\\0\")" OUTPUT_VARIABLE header_lines)
list(JOIN header_lines "\n" header_lines)
configure_file(kernel_headers.c.in kernel_headers.c @ONLY)
list(TRANSFORM headers PREPEND ${include}/)
set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/kernel_headers.c
                            PROPERTIES OBJECT_DEPENDS "${headers}")

add_library(vnpu_jit STATIC
    cache.cpp compilation.cpp digest.cpp jit.cpp ${CMAKE_CURRENT_BINARY_DIR}/kernel_headers.c)
target_link_libraries(vnpu_jit PUBLIC vnpu_toolchain PRIVATE vnpu_headers ${XXHASH_LIBRARY})
