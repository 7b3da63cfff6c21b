# SPDX-License-Identifier: MIT

find_package(CLI11 REQUIRED)

add_executable(vnpu-objdump disassembly.cpp extraction.cpp listing.cpp main.cpp)
target_include_directories(vnpu-objdump PRIVATE ..)
target_link_libraries(vnpu-objdump PRIVATE vnpu_headers vnpu_jit vnpu_tools_text CLI11::CLI11)
add_dependencies(vnpu-objdump vnpu-compiler)
# Optimising CLI11 takes far longer than it ever runs.
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0)
