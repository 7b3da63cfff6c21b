# SPDX-License-Identifier: MIT
cmake_minimum_required(VERSION 3.25)
project(vnpu VERSION 0.1.0 LANGUAGES C CXX)

option(VNPU_BUILD_TESTS "Configure the tests, which need Catch2 3" ON)

include(scripts/cmake/settings.cmake)
include(scripts/cmake/kernels.cmake)
include(scripts/cmake/libraries.cmake)

# Bottom layer first.
foreach(directory
        qemu-device/cpu qemu-device/datapath qemu-device/core firmware
        umd/support/posix umd/compiler/fatbin umd/compiler/jit umd/tools/cc umd/tools/objdump
        umd/hal umd/runtime umd/ops umd/graph umd/frontends/onnx umd/tools
        umd/frontends/python umd/frontends/onnxruntime samples scripts/guest)
    add_subdirectory(${directory})
endforeach()

include(scripts/cmake/install.cmake)

if(VNPU_BUILD_TESTS)
    include(scripts/cmake/testing.cmake)
    foreach(directory
            qemu-device/cpu qemu-device/datapath qemu-device/core qemu-device/pci firmware compiler
            ioctl runtime ops graph frontends/onnx frontends/onnxruntime frontends/python
            system tools models bench fuzz soak coverage)
        add_subdirectory(tests/${directory} EXCLUDE_FROM_ALL)
    endforeach()
endif()

include(scripts/cmake/precompile.cmake)
vnpu_precompile_headers(${PROJECT_SOURCE_DIR})
