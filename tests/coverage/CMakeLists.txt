# SPDX-License-Identifier: MIT

add_library(vnpu_firmware_tracer OBJECT firmware_tracer.cpp)
target_link_libraries(vnpu_firmware_tracer PRIVATE vnpu_cpu vnpu_headers)

if(VNPU_COVERAGE)
    target_sources(vnpu_device PRIVATE $<TARGET_OBJECTS:vnpu_firmware_tracer>)
    target_link_options(vnpu_device PRIVATE LINKER:--wrap=_ZN4vnpu3cpu11Interpreter3runERNS0_4HartERl)
endif()
