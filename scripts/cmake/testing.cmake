# SPDX-License-Identifier: MIT
# Declares test programs and their runs. A run is a test of ctest, named PLACE:PROGRAM[:LABEL], and
# leaves a JUnit report in test-reports/.

find_package(Catch2 3 QUIET GLOBAL)
if(NOT Catch2_FOUND)
    # Debian 12 has it only among its backports, from which it is unpacked into the cache.
    execute_process(COMMAND ${VNPU_DEV} catch2 OUTPUT_VARIABLE catch2
                    OUTPUT_STRIP_TRAILING_WHITESPACE)
    find_package(Catch2 3 REQUIRED GLOBAL HINTS ${catch2})
endif()

if(VNPU_SANITIZE MATCHES "address")
    set(VNPU_TEST_PLACES ASAN)
elseif(VNPU_SANITIZE MATCHES "thread")
    set(VNPU_TEST_PLACES TSAN)
else()
    set(VNPU_TEST_PLACES HOST GUEST PYTHON)
    # ctest takes the runs of the sanitizers' trees along, where those exist.
    file(CONFIGURE OUTPUT other-trees.cmake
         CONTENT "subdirs(\"${PROJECT_BINARY_DIR}/asan\" \"${PROJECT_BINARY_DIR}/tsan\")\n")
    set_property(DIRECTORY PROPERTY TEST_INCLUDE_FILES ${CMAKE_CURRENT_BINARY_DIR}/other-trees.cmake)
endif()

# The programs of this tree's runs.
add_custom_target(vnpu_tests)

# The remaining arguments are those of scripts/run-test. A run of higher cost starts sooner.
function(_vnpu_add_run name cost)
    add_test(NAME ${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
             COMMAND ${VNPU_SCRIPT_PYTHON} scripts/run-test ${name} ${ARGN})
    string(REGEX MATCH "^[a-z]+" place ${name})
    set_tests_properties(${name} PROPERTIES LABELS ${place} COST ${cost} TIMEOUT 1800
                                            ENVIRONMENT "VNPU_BUILD_DIR=${PROJECT_BINARY_DIR}")
endfunction()

# The first run that needs a machine boots it. A last test shuts it down, and fails if its kernel
# has reported anything.
function(_vnpu_add_guest_run name vm_options)
    list(JOIN vm_options " " options)
    string(STRIP "vnpu-vm ${options}" machine)
    _vnpu_add_run(${name} 20 "--vm-options=${options}" ${ARGN})
    set_tests_properties(${name} PROPERTIES FIXTURES_REQUIRED ${machine} RESOURCE_LOCK ${machine})

    get_property(machines GLOBAL PROPERTY VNPU_TEST_MACHINES)
    if(NOT machine IN_LIST machines)
        set_property(GLOBAL APPEND PROPERTY VNPU_TEST_MACHINES ${machine})
        _vnpu_add_run("shutdown:${machine}" 100 "--vm-options=${options}")
        set_tests_properties("shutdown:${machine}" PROPERTIES FIXTURES_CLEANUP ${machine})
    endif()
endfunction()

# vnpu_add_test_run(<program> [HOST] [GUEST] [ASAN] [TSAN] [LABEL <word>] [ARGUMENTS <word>...]
#                   [ENVIRONMENT <name=value>...] [VM_OPTIONS <option>...])
#
# Runs a Catch2 program from the top of the checkout: on the host, in the guest, or on the host
# under ASan with UBSan or under TSan. LABEL tells runs in the same place apart. Guest runs
# with the same options for vnpu-vm share a boot, so each must leave the driver loaded.
function(vnpu_add_test_run program)
    cmake_parse_arguments(PARSE_ARGV 1 arg "HOST;GUEST;ASAN;TSAN" "LABEL"
                          "ARGUMENTS;ENVIRONMENT;VM_OPTIONS")
    set(command -- env ${arg_ENVIRONMENT} $<TARGET_FILE:${program}> ${arg_ARGUMENTS})
    foreach(place IN LISTS VNPU_TEST_PLACES)
        if(NOT arg_${place})
            continue()
        endif()
        string(TOLOWER ${place} place)
        string(JOIN : name ${place} ${program} ${arg_LABEL})
        if(place STREQUAL guest)
            _vnpu_add_guest_run(${name} "${arg_VM_OPTIONS}" ${command})
        else()
            _vnpu_add_run(${name} 10 ${command})
        endif()
        add_dependencies(vnpu_tests ${program})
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
    if(PYTHON IN_LIST VNPU_TEST_PLACES)
        file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR})
        # The folders with most files are the longest of all runs.
        file(GLOB files test_*.py)
        list(LENGTH files count)
        math(EXPR cost "15 + ${count}")
        _vnpu_add_run(python:${folder} ${cost} -- ${folder} ${ARGN})
    endif()
endfunction()
