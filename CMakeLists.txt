# SPDX-License-Identifier: MIT
cmake_minimum_required(VERSION 3.25)
project(vnpu VERSION 0.1.0 LANGUAGES C CXX)

include(scripts/cmake/settings.cmake)
include(scripts/cmake/testing.cmake)

# Bottom layer first.
foreach(directory
        qemu-device/cpu qemu-device/datapath qemu-device/core firmware
        umd/fatbin umd/tools/cc umd/hal umd/runtime umd/ops umd/graph umd/onnx umd/tools samples
        tests/support tests/device/cpu tests/device/datapath tests/device/core tests/device/pci
        tests/firmware tests/toolchain tests/ioctl tests/runtime tests/ops tests/graph tests/system
        tests/bench)
    if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${directory}/CMakeLists.txt)
        add_subdirectory(${directory})
    endif()
endforeach()
