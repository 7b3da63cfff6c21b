# SPDX-License-Identifier: MIT

include(${PROJECT_SOURCE_DIR}/scripts/cmake/kernels.cmake)
find_package(CLI11 REQUIRED)

list(JOIN VNPU_TILE_FLAGS "\", \"" tile_flags)
file(READ kernel.ld linker_script)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS kernel.ld)
configure_file(config.h.in generated/cc/config.h @ONLY)

add_library(vnpu_cc_system STATIC system.cpp)
target_include_directories(vnpu_cc_system PUBLIC ..)

add_executable(vnpu-cc main.cpp options.cpp)
target_include_directories(vnpu-cc PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
target_link_libraries(vnpu-cc PRIVATE vnpu_cc_system vnpu_fatbin CLI11::CLI11 fmt::fmt)
# Every kernel waits for this program, and optimising CLI11 triples its build time.
set_source_files_properties(options.cpp PROPERTIES COMPILE_OPTIONS -O0)

# vnpu-cc looks for the kernel headers in ../include, as it does once installed.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/include)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/include/vnpu ${PROJECT_BINARY_DIR}/include/vnpu SYMBOLIC)
