# SPDX-License-Identifier: MIT
# What the public libraries have in common: versioned symbols, installation, pkg-config and
# find_package(vnpu).

include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/vnpu)
install(TARGETS vnpu_headers EXPORT vnpu COMPONENT libraries
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
set_target_properties(vnpu_headers PROPERTIES EXPORT_NAME headers)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/vnpu TYPE INCLUDE COMPONENT libraries)
install(EXPORT vnpu NAMESPACE vnpu:: FILE vnpu-targets.cmake DESTINATION ${package_folder}
        COMPONENT libraries)
write_basic_package_version_file(vnpu-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/vnpu-config-version.cmake
              ${CMAKE_CURRENT_LIST_DIR}/vnpu-config.cmake
              ${CMAKE_CURRENT_LIST_DIR}/add-kernels.cmake
              ${CMAKE_CURRENT_LIST_DIR}/embedded-kernels.c.in
              ${CMAKE_CURRENT_LIST_DIR}/embedded-kernels.h.in
        DESTINATION ${package_folder} COMPONENT libraries)

# vnpu_public_library(<target> DESCRIPTION <text> [REQUIRES <pkg-config name>...])
#
# The target vnpu_x becomes libvnpu-x.so.1, the pkg-config module vnpu-x and the imported target
# vnpu::x. It exports what exports.map in the current folder lists.
function(vnpu_public_library target)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "DESCRIPTION" "REQUIRES")
    string(REPLACE _ - name ${target})
    string(REPLACE vnpu_ "" export_name ${target})
    set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

    set_target_properties(${target} PROPERTIES
        OUTPUT_NAME ${name} EXPORT_NAME ${export_name} SOVERSION 1 LINK_DEPENDS ${exports})
    vnpu_find_libraries_in($ORIGIN ${target})
    # LINKER: would split the path at a comma.
    target_link_options(${target} PRIVATE "SHELL:-Xlinker \"--version-script=${exports}\"")
    target_link_options(${target} PRIVATE LINKER:--no-undefined-version)
    # A sanitizer's own symbols come from the program.
    if(NOT VNPU_SANITIZE)
        target_link_options(${target} PRIVATE LINKER:--no-undefined)
    endif()
    vnpu_install_binary(${target} ${CMAKE_INSTALL_LIBDIR} EXPORT vnpu COMPONENT libraries)

    vnpu_installed_path(to_prefix ${CMAKE_INSTALL_LIBDIR}/pkgconfig .)
    vnpu_installed_path(to_headers . ${CMAKE_INSTALL_INCLUDEDIR})
    list(JOIN arg_REQUIRES ", " requires)
    configure_file(${CMAKE_CURRENT_FUNCTION_LIST_DIR}/library.pc.in ${name}.pc @ONLY)
    install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${name}.pc
            DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig COMPONENT libraries)
endfunction()
