# SPDX-License-Identifier: MIT
# Where files are installed, and how programs find their libraries before and after that.

include(GNUInstallDirs)
# What belongs to vnpu alone. It keeps our QEMU's ROMs apart from those of the system's.
set(VNPU_INSTALL_PRIVATEDIR ${CMAKE_INSTALL_LIBDIR}/vnpu)

# The path from one installed folder to another, by which the installed tree can be moved.
function(vnpu_installed_path result from to)
    foreach(folder from to)
        cmake_path(ABSOLUTE_PATH ${folder} BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX} NORMALIZE)
    endforeach()
    cmake_path(RELATIVE_PATH to BASE_DIRECTORY ${from} OUTPUT_VARIABLE path)
    set(${result} ${path} PARENT_SCOPE)
endfunction()

# vnpu_find_libraries_in(<path> <target>...)
#
# Sets the search path for the build folder. Slashes keep room for the installed one: CMake would
# pad with empty entries, which make the loader search the current directory.
function(vnpu_find_libraries_in path)
    string(REPEAT / 96 room)
    set_target_properties(${ARGN} PROPERTIES INSTALL_RPATH ${path}${room}
                                             BUILD_WITH_INSTALL_RPATH ON)
endfunction()

# vnpu_install_binary(<target> <folder> [COMPONENT <name>] [EXPORT <name>])
#
# Installs a program or a library whose search path vnpu_find_libraries_in() has set, and points
# that path to the installed libraries.
function(vnpu_install_binary target folder)
    cmake_parse_arguments(PARSE_ARGV 2 arg "" "COMPONENT;EXPORT" "")
    if(arg_COMPONENT)
        set(component COMPONENT ${arg_COMPONENT})
    else()
        set(component)
    endif()
    if(arg_EXPORT)
        set(export EXPORT ${arg_EXPORT})
    else()
        set(export)
    endif()
    install(TARGETS ${target} ${export} DESTINATION ${folder} ${component})

    vnpu_installed_path(to_libraries ${folder} ${CMAKE_INSTALL_LIBDIR})
    string(REGEX REPLACE "/\\.$" "" path $ORIGIN/${to_libraries})
    cmake_path(ABSOLUTE_PATH folder BASE_DIRECTORY [[${CMAKE_INSTALL_PREFIX}]])
    set(file "\$ENV{DESTDIR}${folder}/$<TARGET_FILE_NAME:${target}>")
    install(CODE "file(RPATH_SET FILE \"${file}\" NEW_RPATH [[${path}]])" ${component})
endfunction()
