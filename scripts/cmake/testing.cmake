# SPDX-License-Identifier: MIT

find_package(Catch2 3 REQUIRED)
enable_testing()

# vnpu_add_test(<name> [HOST] [GUEST] SOURCES <file>... [LIBRARIES <target>...])
#
# Builds the Catch2 program build/tests/<name>. `make test` runs it on the host, in the guest, or
# in both.
function(vnpu_add_test name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "HOST;GUEST" "" "SOURCES;LIBRARIES")
    add_executable(${name} ${arg_SOURCES})
    target_link_libraries(${name} PRIVATE vnpu_headers Catch2::Catch2WithMain ${arg_LIBRARIES})
    target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
    # Optimising Catch2's macros takes longer than the tests gain from it.
    target_compile_options(${name} PRIVATE -O0)
    set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
endfunction()
