# SPDX-License-Identifier: MIT

set(LIBVFIO_USER_SOURCE "" CACHE PATH "libvfio-user's source; without it the server is left out")
if(NOT LIBVFIO_USER_SOURCE)
    return()
endif()

find_package(CLI11 REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(JSON_C REQUIRED IMPORTED_TARGET json-c)

# It has no releases and no stable ABI, so it is linked in. The pipe transport is for its own tests.
file(GLOB sources ${LIBVFIO_USER_SOURCE}/lib/*.c)
list(FILTER sources EXCLUDE REGEX "tran_pipe\\.c$")
add_library(libvfio_user STATIC ${sources})
target_include_directories(libvfio_user SYSTEM PUBLIC ${LIBVFIO_USER_SOURCE}/include)
target_compile_definitions(libvfio_user PRIVATE _GNU_SOURCE INTERFACE _Static_assert=static_assert)
target_compile_options(libvfio_user PRIVATE
                       -w -fno-sanitize=undefined -ffile-prefix-map=${LIBVFIO_USER_SOURCE}=libvfio-user)
target_link_libraries(libvfio_user PRIVATE PkgConfig::JSON_C)

add_library(vnpu_vfio_user STATIC
    config_space.cpp debugger.cpp dma_messages.cpp function.cpp guest_memory.cpp session.cpp
    socket_file.cpp vram.cpp)
target_include_directories(vnpu_vfio_user PUBLIC ${PROJECT_SOURCE_DIR}/umd)
target_link_libraries(vnpu_vfio_user PUBLIC vnpu_device libvfio_user fmt::fmt Threads::Threads)

add_executable(vnpu-vfio-user main.cpp)
target_compile_definitions(vnpu-vfio-user PRIVATE VNPU_VERSION_TEXT="${PROJECT_VERSION}")
target_link_libraries(vnpu-vfio-user PRIVATE vnpu_vfio_user CLI11::CLI11)
# Optimising CLI11 takes far longer than it ever runs.
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0)
# It is installed beside our QEMU, whose copy of the core it shares.
set_target_properties(vnpu-vfio-user PROPERTIES
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec)
vnpu_find_libraries_in($ORIGIN/../lib vnpu-vfio-user)
