# SPDX-License-Identifier: MIT

find_package(CLI11 REQUIRED)

# Mnemonics come from the hardware's headers, so that a new instruction needs no change here.
function(list_operations header enumeration prefix result)
    set(header ${PROJECT_SOURCE_DIR}/include/vnpu/hw/${header})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${header})
    file(READ ${header} text)
    string(REGEX MATCH "enum ${enumeration} {[^}]*" text "${text}")
    string(REGEX MATCHALL "${prefix}[A-Z0-9_]+ =" names "${text}")
    list(TRANSFORM names REPLACE "${prefix}(.*) =" "{${prefix}\\1, \"\\1\"}")
    list(JOIN names ", " names)
    set(${result} "${names}" PARENT_SCOPE)
endfunction()
list_operations(isa.h vnpu_control_op VNPU_CONTROL_ control_operations)
list_operations(tensor.h vnpu_tensor_op VNPU_TENSOR_ tensor_operations)
configure_file(operations.h.in generated/objdump/operations.h @ONLY)

add_executable(vnpu-objdump disassembly.cpp extraction.cpp listing.cpp main.cpp)
target_include_directories(vnpu-objdump PRIVATE .. ${CMAKE_CURRENT_BINARY_DIR}/generated)
target_link_libraries(vnpu-objdump PRIVATE vnpu_headers vnpu_jit vnpu_tools_text CLI11::CLI11)
# Optimising CLI11 takes far longer than it ever runs.
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0)
