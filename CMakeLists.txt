# SPDX-License-Identifier: MIT
cmake_minimum_required(VERSION 3.25)
project(vnpu VERSION 0.1.0 LANGUAGES C CXX)

option(VNPU_BUILD_TESTS "Configure the tests, which need Catch2 3" ON)

include(scripts/cmake/settings.cmake)
include(scripts/cmake/layout.cmake)
include(scripts/cmake/kernels.cmake)
include(scripts/cmake/libraries.cmake)

# Bottom layer first.
add_subdirectory(qemu-device)
add_subdirectory(firmware)
add_subdirectory(umd)
add_subdirectory(samples)
add_subdirectory(scripts/guest)

include(scripts/cmake/install.cmake)

if(VNPU_BUILD_TESTS)
    enable_testing()
    add_subdirectory(tests EXCLUDE_FROM_ALL)
endif()

include(scripts/cmake/precompile.cmake)
vnpu_precompile_headers(${PROJECT_SOURCE_DIR})
