# SPDX-License-Identifier: MIT
# Builds vnpu/vnpu.bin, the file that a driver loads, and firmware.elf, the same code with symbols.

include(${PROJECT_SOURCE_DIR}/scripts/cmake/kernels.cmake)
find_package(ZLIB REQUIRED)

set(sources
    arbiter.cpp builtins.cpp command_stream.cpp log.cpp mailbox.cpp main.cpp queue.cpp scheduler.cpp
    throttle.cpp)
set(version "VNPU_FIRMWARE_VERSION=\"${PROJECT_VERSION}\"")
set(image ${CMAKE_CURRENT_BINARY_DIR}/vnpu/vnpu.bin)
set(script ${CMAKE_CURRENT_SOURCE_DIR}/firmware.ld)

# Every instruction is interpreted, so calls are inlined across files. The compiler calls the
# builtins after that step, which is why they stay out of it.
set(objects)
foreach(source IN LISTS sources)
    set(lto -flto)
    if(source STREQUAL builtins.cpp)
        set(lto)
    endif()
    add_custom_command(
        OUTPUT ${source}.o
        COMMAND ${VNPU_RISCV_COMPILER} ${VNPU_RISCV_FLAGS} ${VNPU_RISCV_PATH_FLAGS}
                ${lto} -O2 -g -mno-relax
                -Wall -Wextra -Wshadow -Wno-missing-field-initializers ${VNPU_WERROR}
                -D${version} -I${PROJECT_SOURCE_DIR}/include -MD -MF ${source}.d
                -c ${CMAKE_CURRENT_SOURCE_DIR}/${source} -o ${source}.o
        DEPENDS ${source}
        DEPFILE ${CMAKE_CURRENT_BINARY_DIR}/${source}.d
        COMMENT "Compiling firmware ${source}"
        VERBATIM)
    list(APPEND objects ${source}.o)
endforeach()
vnpu_lint_riscv_sources(vnpu_firmware SOURCES ${sources} DEFINITIONS ${version})

add_executable(vnpu_make_firmware_image image/make_image.cpp)
target_compile_definitions(vnpu_make_firmware_image PRIVATE ${version})
target_link_libraries(vnpu_make_firmware_image PRIVATE vnpu_headers ZLIB::ZLIB)
set_target_properties(vnpu_make_firmware_image PROPERTIES
                      RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

set(link ${VNPU_RISCV_LINKER} --gc-sections -T ${script} -mllvm -mattr=+m,+a,+f,+d ${objects})
add_custom_command(
    OUTPUT ${image}
    BYPRODUCTS firmware.elf payload.bin
    COMMAND ${link} -o firmware.elf
    COMMAND ${link} --oformat=binary -o payload.bin
    COMMAND vnpu_make_firmware_image payload.bin ${image}.partial
    COMMAND ${CMAKE_COMMAND} -E rename ${image}.partial ${image}
    DEPENDS ${objects} ${script} vnpu_make_firmware_image
    COMMENT "Linking firmware vnpu/vnpu.bin"
    VERBATIM)
add_custom_target(vnpu_firmware ALL DEPENDS ${image})
