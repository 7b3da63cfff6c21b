# SPDX-License-Identifier: MIT
# Compiler settings and output folders for all host and guest programs.

set(VNPU_SANITIZE "" CACHE STRING "Value for -fsanitize=, such as address,undefined or thread")
option(VNPU_COVERAGE "Count the lines that run" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_C_STANDARD 11)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_C_FLAGS_RELEASE -O2)
set(CMAKE_CXX_FLAGS_RELEASE -O2)

add_compile_options(-Wall)
# GCC's versions of these object to a constructor's parameter that is named after its member, and to
# an enumerator beside an integer, which every use of a C interface has.
if(CMAKE_CXX_COMPILER_ID MATCHES "Clang")
    add_compile_options(-Wextra -Wshadow -Wno-missing-field-initializers)
else()
    # GCC 12 guesses wrong about std::optional.
    add_compile_options(-Wno-maybe-uninitialized)
endif()
# For the device's code, whose commands CMake does not write.
if(CMAKE_COMPILE_WARNING_AS_ERROR)
    set(VNPU_WERROR -Werror)
endif()
# No path of this checkout ends up in a binary. A coverage report needs the real paths.
if(NOT VNPU_COVERAGE)
    add_compile_options(-ffile-prefix-map=${PROJECT_SOURCE_DIR}/=
                        -ffile-prefix-map=${PROJECT_BINARY_DIR}/=build/)
endif()
if(VNPU_SANITIZE)
    add_compile_options(-fsanitize=${VNPU_SANITIZE} -fno-sanitize-recover=all -O1 -g1)
    add_link_options(-fsanitize=${VNPU_SANITIZE})
endif()
if(VNPU_COVERAGE)
    # Most counts are differences of others, so a lost update would pass for a line that ran.
    add_compile_options(-fprofile-instr-generate=/dev/null -fcoverage-mapping -fprofile-update=atomic
                        "SHELL:-mllvm -runtime-counter-relocation" -O1)
    add_link_options(-fprofile-instr-generate)
endif()

find_program(VNPU_SCRIPT_PYTHON python3 HINTS /usr/bin REQUIRED DOC "Runs the build's scripts")
set(VNPU_DEV ${CMAKE_COMMAND} -E env VNPU_BUILD_DIR=${PROJECT_BINARY_DIR}
             ${VNPU_SCRIPT_PYTHON} ${PROJECT_SOURCE_DIR}/scripts/dev.py)
find_package(Threads REQUIRED)
find_package(fmt REQUIRED)

function(vnpu_targets_below directory result)
    get_directory_property(targets DIRECTORY ${directory} BUILDSYSTEM_TARGETS)
    get_directory_property(children DIRECTORY ${directory} SUBDIRECTORIES)
    foreach(child IN LISTS children)
        vnpu_targets_below(${child} below)
        list(APPEND targets ${below})
    endforeach()
    set(${result} ${targets} PARENT_SCOPE)
endfunction()

# The headers that layers share.
add_library(vnpu_headers INTERFACE)
target_include_directories(vnpu_headers INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
