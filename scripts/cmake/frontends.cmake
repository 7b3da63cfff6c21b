# SPDX-License-Identifier: MIT
# Declares the targets of front ends, which see only the public headers and their own.

include_guard(GLOBAL)

# vnpu_add_frontend(<target> OBJECT|STATIC|SHARED|MODULE SOURCES <file>... [LIBRARIES <target>...])
#
# Adds a library of the front end in the current folder. A source of it fails to compile if it
# includes, by whatever path, a file of this tree that is neither in include/ nor in that folder.
function(vnpu_add_frontend target kind)
    cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "SOURCES;LIBRARIES")
    add_library(${target} ${kind} ${arg_SOURCES})
    target_link_libraries(${target} PRIVATE vnpu_headers ${arg_LIBRARIES})
    if(kind MATCHES "SHARED|MODULE")
        vnpu_find_libraries_in($ORIGIN ${target})
    endif()

    # Only the compiler knows what a source includes, so its own list is checked.
    foreach(language C CXX)
        set(launcher ${VNPU_SCRIPT_PYTHON} -IS ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/check-includes
                     ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR} ${CMAKE_CURRENT_SOURCE_DIR}
                     ${CMAKE_${language}_COMPILER_LAUNCHER})
        set_target_properties(${target} PROPERTIES ${language}_COMPILER_LAUNCHER "${launcher}")
    endforeach()
endfunction()

# vnpu_needs_frontend(<name> <program>...)
#
# Without that front end, these programs are neither built nor installed.
function(vnpu_needs_frontend name)
    if(NOT name IN_LIST VNPU_CHOSEN_FRONTENDS)
        set_target_properties(${ARGN} PROPERTIES EXCLUDE_FROM_ALL ON)
    endif()
endfunction()
