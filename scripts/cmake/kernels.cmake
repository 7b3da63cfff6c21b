# SPDX-License-Identifier: MIT
# Building code for the device's RISC-V cores.

include_guard(GLOBAL)

# One LLVM compiles all of it, whatever compiles the host's code.
set(VNPU_LLVM_VERSION 19)
find_program(VNPU_LLVM_CONFIG NAMES llvm-config-${VNPU_LLVM_VERSION} llvm-config REQUIRED
             DOC "The llvm-config of the LLVM that compiles firmware and tile kernels")
execute_process(COMMAND ${VNPU_LLVM_CONFIG} --version --bindir --libdir --includedir
                OUTPUT_VARIABLE answers OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
string(REPLACE "\n" ";" answers "${answers}")
list(POP_FRONT answers version VNPU_LLVM_PROGRAMS VNPU_LLVM_LIBRARIES VNPU_LLVM_HEADERS)
if(NOT version MATCHES "^${VNPU_LLVM_VERSION}\\.")
    message(FATAL_ERROR "${VNPU_LLVM_CONFIG} is of LLVM ${version}: install LLVM "
                        "${VNPU_LLVM_VERSION}, and name its llvm-config in VNPU_LLVM_CONFIG")
endif()
set(VNPU_RISCV_COMPILER ${VNPU_LLVM_PROGRAMS}/clang++)
set(VNPU_RISCV_LINKER ${VNPU_LLVM_PROGRAMS}/ld.lld)

# For the control core and the tiles alike. There is no small-data section.
set(VNPU_RISCV_ISA rv64imafd_zfh)
set(VNPU_RISCV_FLAGS
    --target=riscv64-unknown-elf -march=${VNPU_RISCV_ISA} -mabi=lp64d -mcmodel=medany
    -msmall-data-limit=0
    -std=c++20 -ffreestanding -nostdlibinc -fno-exceptions -fno-rtti -fno-threadsafe-statics
    -fno-math-errno -fno-asynchronous-unwind-tables -ffunction-sections -fdata-sections
    CACHE INTERNAL "")
set(VNPU_RISCV_FEATURES +m,+a,+f,+d,+zfh CACHE INTERNAL "That -march, as LLVM's own tools take it")
set(VNPU_TILE_FLAGS ${VNPU_RISCV_FLAGS} -fPIE -fvisibility=hidden -ftls-model=local-exec
    CACHE INTERNAL "")
# Debugging information names files from the top of the checkout, wherever that is.
set(VNPU_RISCV_PATH_FLAGS -ffile-prefix-map=${PROJECT_SOURCE_DIR}/= -fdebug-compilation-dir=.)

# vnpu_lint_riscv_sources(<name> SOURCES <file>... [INCLUDE_DIRECTORIES <dir>...]
#                         [DEFINITIONS <name[=value]>...])
#
# Lists device sources in compile_commands.json, for clang-tidy and editors, through a target that
# is never built.
function(vnpu_lint_riscv_sources name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;INCLUDE_DIRECTORIES;DEFINITIONS")
    list(FILTER arg_SOURCES EXCLUDE REGEX "\\.[cSs]$")
    add_library(${name}_lint OBJECT EXCLUDE_FROM_ALL ${arg_SOURCES})
    # With the first, clang-tidy takes the constants of templates for run-time initialisers. The
    # second clashes with the host's -fPIC.
    set(flags ${VNPU_TILE_FLAGS} -Wall -Wextra -Wno-missing-field-initializers)
    list(REMOVE_ITEM flags -fno-threadsafe-statics -msmall-data-limit=0)
    set_target_properties(${name}_lint PROPERTIES COMPILE_OPTIONS "${flags}"
                                                  DISABLE_PRECOMPILE_HEADERS ON)
    target_include_directories(${name}_lint PRIVATE ${arg_INCLUDE_DIRECTORIES})
    target_compile_definitions(${name}_lint PRIVATE ${arg_DEFINITIONS})
    target_link_libraries(${name}_lint PRIVATE vnpu_headers)
endfunction()

set(VNPU_KERNEL_OPTIONS -Wall -Wextra -Wshadow -Wno-missing-field-initializers ${VNPU_WERROR})
include(${CMAKE_CURRENT_LIST_DIR}/add-kernels.cmake)
