# SPDX-License-Identifier: MIT
# How vnpu-cc and the JIT reach the helper. Nothing here links LLVM.

list(JOIN VNPU_TILE_FLAGS "\", \"" tile_flags)
file(REAL_PATH ${VNPU_LLVM_LIBRARIES}/libLLVM.so llvm_library)
set(clang_resources ${VNPU_LLVM_LIBRARIES}/clang/${VNPU_LLVM_VERSION})
configure_file(config.h.in generated/compiler/toolchain/config.h @ONLY)

add_library(vnpu_toolchain_headers INTERFACE)
target_include_directories(vnpu_toolchain_headers
                           INTERFACE ${PROJECT_SOURCE_DIR}/umd ${CMAKE_CURRENT_BINARY_DIR}/generated)
target_link_libraries(vnpu_toolchain_headers INTERFACE vnpu_headers)

add_library(vnpu_toolchain STATIC channel.cpp helper.cpp process.cpp)
target_link_libraries(vnpu_toolchain PUBLIC vnpu_toolchain_headers vnpu_fatbin vnpu_posix fmt::fmt)

# Not in config.h, or choosing another folder for libraries would build the helper again.
vnpu_installed_path(from_programs ${CMAKE_INSTALL_BINDIR} ${CMAKE_INSTALL_LIBEXECDIR})
vnpu_installed_path(from_libraries ${CMAKE_INSTALL_LIBDIR} ${CMAKE_INSTALL_LIBEXECDIR})
target_compile_definitions(vnpu_toolchain
    PRIVATE VNPU_HELPER_FOLDERS="../libexec","${from_programs}","${from_libraries}")
