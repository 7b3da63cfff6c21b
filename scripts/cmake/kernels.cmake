# SPDX-License-Identifier: MIT
# Building code for the device's RISC-V cores.

include_guard(GLOBAL)

find_program(VNPU_RISCV_COMPILER NAMES clang++-15 clang++-19 clang++ REQUIRED
             DOC "The clang that compiles firmware and tile kernels")
find_program(VNPU_RISCV_LINKER NAMES ld.lld-15 ld.lld-19 ld.lld REQUIRED
             DOC "The lld that links firmware and tile kernels")

# For the control core and the tiles alike. Nothing sets gp, so there is no small-data section.
set(VNPU_RISCV_FLAGS
    --target=riscv64-unknown-elf -march=rv64imafd_zfh -mabi=lp64d -mcmodel=medany
    -std=c++20 -ffreestanding -nostdlibinc -fno-exceptions -fno-rtti -fno-threadsafe-statics
    -fno-math-errno -fno-asynchronous-unwind-tables -ffunction-sections -fdata-sections
    CACHE INTERNAL "")
set(VNPU_RISCV_FEATURES +m,+a,+f,+d,+zfh CACHE INTERNAL "That -march, as LLVM's own tools take it")
set(VNPU_TILE_FLAGS ${VNPU_RISCV_FLAGS} -fPIE -fvisibility=hidden -ftls-model=local-exec
    CACHE INTERNAL "")

# vnpu_lint_riscv_sources(<name> SOURCES <file>... [INCLUDE_DIRECTORIES <dir>...]
#                         [DEFINITIONS <name[=value]>...])
#
# Lists device sources in compile_commands.json, for clang-tidy and editors, through a target that
# is never built.
function(vnpu_lint_riscv_sources name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;INCLUDE_DIRECTORIES;DEFINITIONS")
    list(FILTER arg_SOURCES EXCLUDE REGEX "\\.[cSs]$")
    add_library(${name}_lint OBJECT EXCLUDE_FROM_ALL ${arg_SOURCES})
    # With this flag, clang-tidy takes the constants of templates for run-time initialisers.
    set(flags ${VNPU_TILE_FLAGS} -Wall -Wextra)
    list(REMOVE_ITEM flags -fno-threadsafe-statics)
    set_target_properties(${name}_lint PROPERTIES COMPILE_OPTIONS "${flags}"
                                                  DISABLE_PRECOMPILE_HEADERS ON)
    target_include_directories(${name}_lint PRIVATE ${arg_INCLUDE_DIRECTORIES})
    target_compile_definitions(${name}_lint PRIVATE ${arg_DEFINITIONS})
    target_link_libraries(${name}_lint PRIVATE vnpu_headers)
endfunction()

set(VNPU_KERNEL_OPTIONS -Wall -Wextra -Wshadow -Wno-missing-field-initializers -Werror)
include(${CMAKE_CURRENT_LIST_DIR}/add-kernels.cmake)
