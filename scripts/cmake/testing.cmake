# SPDX-License-Identifier: MIT
# Declares test programs, and the runs of them that `make test` makes.

find_package(Catch2 3 REQUIRED)

# One run a line, for scripts/devkit/suite.py.
set(VNPU_TEST_RUNS ${PROJECT_BINARY_DIR}/test-runs.tsv)
file(WRITE ${VNPU_TEST_RUNS} "")

# vnpu_add_test_run(<program> [HOST] [GUEST] [ASAN] [TSAN] [LABEL <word>] [ARGUMENTS <word>...]
#                   [ENVIRONMENT <name=value>...] [VM_OPTIONS <option>...])
#
# Runs a Catch2 program from the top of the checkout: on the host, in the guest, or on the host
# under ASan with UBSan or under TSan. LABEL tells runs in the same place apart. Guest runs
# with the same options for vnpu-vm share a boot, so each must leave the driver loaded.
function(vnpu_add_test_run program)
    cmake_parse_arguments(PARSE_ARGV 1 arg "HOST;GUEST;ASAN;TSAN" "LABEL"
                          "ARGUMENTS;ENVIRONMENT;VM_OPTIONS")
    foreach(flag HOST GUEST ASAN TSAN)
        if(arg_${flag})
            string(TOLOWER ${flag} place)
            file(APPEND ${VNPU_TEST_RUNS} "${place}\t${program}\t${arg_LABEL}\t${arg_ARGUMENTS}\t"
                                          "${arg_ENVIRONMENT}\t${arg_VM_OPTIONS}\n")
        endif()
    endforeach()
endfunction()

# vnpu_add_test(<name> [<what vnpu_add_test_run takes>] SOURCES <file>... [LIBRARIES <target>...])
#
# Builds the Catch2 program build/tests/<name>, and adds its first runs.
function(vnpu_add_test name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "HOST;GUEST;ASAN;TSAN" "LABEL"
                          "ARGUMENTS;ENVIRONMENT;VM_OPTIONS;SOURCES;LIBRARIES")
    add_executable(${name} ${arg_SOURCES})
    target_link_libraries(${name} PRIVATE vnpu_headers Catch2::Catch2WithMain ${arg_LIBRARIES})
    target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
    # Optimising Catch2's macros takes longer than the tests gain from it.
    target_compile_options(${name} PRIVATE -O0)
    set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

    set(places)
    foreach(place HOST GUEST ASAN TSAN)
        if(arg_${place})
            list(APPEND places ${place})
        endif()
    endforeach()
    vnpu_add_test_run(${name} ${places} LABEL ${arg_LABEL} ARGUMENTS ${arg_ARGUMENTS}
                      ENVIRONMENT ${arg_ENVIRONMENT} VM_OPTIONS ${arg_VM_OPTIONS})
endfunction()

# vnpu_add_pytest([<argument>...])
#
# Runs pytest on the current folder, on the host, once everything but the tests is built.
function(vnpu_add_pytest)
    file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR})
    file(APPEND ${VNPU_TEST_RUNS} "python\t${folder}\t\t${ARGN}\t\t\n")
endfunction()
