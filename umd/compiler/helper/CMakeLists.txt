# SPDX-License-Identifier: MIT
# Builds libexec/vnpu-compiler, the only program that links LLVM. Whatever may start it depends on
# the target vnpu-compiler.

set(VNPU_PREBUILT_COMPILER "" CACHE FILEPATH "Another tree's vnpu-compiler, to use as this one's")
if(VNPU_PREBUILT_COMPILER)
    file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/libexec)
    file(CREATE_LINK ${VNPU_PREBUILT_COMPILER} ${PROJECT_BINARY_DIR}/libexec/vnpu-compiler SYMBOLIC)
    add_executable(vnpu-compiler IMPORTED GLOBAL)
    set_target_properties(vnpu-compiler PROPERTIES IMPORTED_LOCATION ${VNPU_PREBUILT_COMPILER})
    return()
endif()

find_package(ZLIB REQUIRED)
find_library(VNPU_LIBZSTD zstd REQUIRED)
set(llvm_libraries)
foreach(name lldELF lldCommon clang-cpp LLVM)
    find_library(VNPU_LIB${name} ${name} PATHS ${VNPU_LLVM_LIBRARIES} NO_DEFAULT_PATH REQUIRED)
    list(APPEND llvm_libraries ${VNPU_LIB${name}})
endforeach()

# The library that every link has at hand. Fault reports pass over lines under vnpu/kernel.
set(tile_sources tile/builtins.cpp tile/print.cpp)
set(tile_objects)
foreach(source IN LISTS tile_sources)
    cmake_path(GET source STEM name)
    add_custom_command(
        OUTPUT ${name}.o
        COMMAND ${VNPU_RISCV_COMPILER} ${VNPU_TILE_FLAGS} ${VNPU_RISCV_PATH_FLAGS}
                -ffile-prefix-map=${CMAKE_CURRENT_SOURCE_DIR}/tile/=vnpu/kernel/
                ${VNPU_KERNEL_OPTIONS} -O2 -gline-tables-only -I${PROJECT_SOURCE_DIR}/include
                -MD -MF ${name}.d -c ${CMAKE_CURRENT_SOURCE_DIR}/${source} -o ${name}.o
        DEPENDS ${source}
        DEPFILE ${CMAKE_CURRENT_BINARY_DIR}/${name}.d
        COMMENT "Compiling tile code ${name}.o"
        VERBATIM)
    list(APPEND tile_objects ${name}.o)
endforeach()
add_custom_command(
    OUTPUT libtile.a
    COMMAND ${CMAKE_COMMAND} -E rm -f libtile.a
    COMMAND ${VNPU_LLVM_PROGRAMS}/llvm-ar qcD libtile.a ${tile_objects}
    DEPENDS ${tile_objects}
    VERBATIM)
vnpu_lint_riscv_sources(vnpu_tile_library SOURCES ${tile_sources})
configure_file(embedded.c.in embedded.c @ONLY)
set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/embedded.c PROPERTIES OBJECT_DEPENDS
    "${CMAKE_CURRENT_BINARY_DIR}/libtile.a;${CMAKE_CURRENT_SOURCE_DIR}/tile/kernel.ld")

# LLVM's headers take many seconds for each source that reads them, so those sources are few.
add_executable(vnpu-compiler
    backend.cpp frontend.cpp linker.cpp main.cpp passes.cpp shared_memory.cpp supervisor.cpp
    ../toolchain/channel.cpp ${CMAKE_CURRENT_BINARY_DIR}/embedded.c)
target_include_directories(vnpu-compiler SYSTEM PRIVATE ${VNPU_LLVM_HEADERS})
# The time goes in LLVM's libraries. A sanitizer would not fit the limit on memory.
target_compile_options(vnpu-compiler PRIVATE -O0 -fno-sanitize=all)
target_link_options(vnpu-compiler PRIVATE -fno-sanitize=all)
target_link_libraries(vnpu-compiler
    PRIVATE vnpu_toolchain_headers ${llvm_libraries} ${VNPU_LIBZSTD} ZLIB::ZLIB Threads::Threads)
set_target_properties(vnpu-compiler PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec DISABLE_PRECOMPILE_HEADERS ON
    INSTALL_RPATH ${VNPU_LLVM_LIBRARIES} BUILD_WITH_INSTALL_RPATH ON)
install(TARGETS vnpu-compiler DESTINATION ${CMAKE_INSTALL_LIBEXECDIR} COMPONENT libraries)
