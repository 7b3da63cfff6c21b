# SPDX-License-Identifier: MIT

find_library(XXHASH_LIBRARY xxhash REQUIRED)

# The JIT carries the kernel headers, so that it needs no SDK and always matches the runtime.
set(include ${PROJECT_SOURCE_DIR}/include)
file(GLOB headers CONFIGURE_DEPENDS RELATIVE ${include}
     ${include}/vnpu/hw/*.h* ${include}/vnpu/kernel/*.h*)
list(TRANSFORM headers REPLACE ".+" "        HEADER(\"\\0\")" OUTPUT_VARIABLE header_lines)
list(JOIN header_lines "\n" header_lines)
configure_file(kernel_headers.c.in kernel_headers.c @ONLY)
list(TRANSFORM headers PREPEND ${include}/)
set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/kernel_headers.c
                            PROPERTIES OBJECT_DEPENDS "${headers}")

add_library(vnpu_jit STATIC
    cache.cpp compilation.cpp constants.cpp digest.cpp helpers.cpp jit.cpp
    ${CMAKE_CURRENT_BINARY_DIR}/kernel_headers.c)
target_link_libraries(vnpu_jit PUBLIC vnpu_toolchain PRIVATE ${XXHASH_LIBRARY})
