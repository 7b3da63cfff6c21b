# SPDX-License-Identifier: MIT
# Building tile kernels with vnpu-cc, in this tree and after find_package(vnpu).
#
# Both functions take:
#   SOURCES <file>...              C++, C and assembly
#   INCLUDE_DIRECTORIES <dir>...
#   DEFINITIONS <name[=value]>...
#   OPTIONS <flag>...              for vnpu-cc, after those in the list VNPU_KERNEL_OPTIONS

include_guard(GLOBAL)

# Reads the arg_ variables of its caller.
function(_vnpu_compile name output)
    if(arg_UNPARSED_ARGUMENTS)
        message(FATAL_ERROR "${name}: unknown arguments: ${arg_UNPARSED_ARGUMENTS}")
    elseif(NOT arg_SOURCES)
        message(FATAL_ERROR "${name}: SOURCES is required")
    endif()
    if(TARGET vnpu::cc)
        set(compiler vnpu::cc)
    else()
        find_program(VNPU_CC vnpu-cc REQUIRED)
        set(compiler ${VNPU_CC})
    endif()

    set(helper)
    if(TARGET vnpu-compiler)
        set(helper $<TARGET_FILE:vnpu-compiler>)
    endif()

    list(TRANSFORM arg_DEFINITIONS PREPEND -D OUTPUT_VARIABLE flags)
    # The last that matches counts, and the build folder is often inside the other.
    list(APPEND flags -ffile-prefix-map=${CMAKE_SOURCE_DIR}/= -ffile-prefix-map=${CMAKE_BINARY_DIR}/=)
    foreach(directory IN LISTS arg_INCLUDE_DIRECTORIES)
        cmake_path(ABSOLUTE_PATH directory)
        list(APPEND flags -I${directory})
    endforeach()
    set(inputs)
    foreach(source IN LISTS arg_SOURCES)
        cmake_path(ABSOLUTE_PATH source)
        list(APPEND inputs ${source})
    endforeach()
    set(library_targets)
    foreach(library IN LISTS arg_LIBRARIES)
        if(TARGET ${library})
            list(APPEND library_targets ${library})
            get_target_property(file ${library} VNPU_DEVICE_LIBRARY)
            if(NOT file)
                message(FATAL_ERROR "${name}: ${library} is not from vnpu_add_device_library")
            endif()
        else()
            cmake_path(ABSOLUTE_PATH library OUTPUT_VARIABLE file)
        endif()
        list(APPEND inputs ${file})
    endforeach()

    cmake_path(GET output FILENAME shown)
    add_custom_command(
        OUTPUT ${output}
        COMMAND ${compiler} ${ARGN} ${VNPU_KERNEL_OPTIONS} ${flags} ${arg_OPTIONS}
                -MF ${output}.d -o ${output} ${inputs}
        DEPENDS ${compiler} ${helper} ${inputs} ${library_targets}
        DEPFILE ${output}.d
        COMMENT "Compiling tile code ${shown}"
        VERBATIM)

    if(COMMAND vnpu_lint_riscv_sources)
        vnpu_lint_riscv_sources(${name} SOURCES ${arg_SOURCES} DEFINITIONS ${arg_DEFINITIONS}
                                INCLUDE_DIRECTORIES ${arg_INCLUDE_DIRECTORIES})
    endif()
endfunction()

# vnpu_add_device_library(<name> SOURCES <file>... ...)
#
# Adds the target <name>, which builds lib<name>.a in the current binary directory.
function(vnpu_add_device_library name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;INCLUDE_DIRECTORIES;DEFINITIONS;OPTIONS")
    set(arg_LIBRARIES "")
    set(library ${CMAKE_CURRENT_BINARY_DIR}/lib${name}.a)
    _vnpu_compile(${name} ${library} --lib)
    add_custom_target(${name} ALL DEPENDS ${library})
    set_target_properties(${name} PROPERTIES VNPU_DEVICE_LIBRARY ${library})
endfunction()

# vnpu_add_kernels(<target> <name> SOURCES <file>... ... [LIBRARIES <target or file>...]
#                  [GENERATIONS <n>...] [IR | IR_ONLY])
#
# Builds <name>.vnpubin in the current binary directory and embeds it in <target>, whose C or C++
# sources include "<name>.vnpubin.h" for the array <name> and its <name>_size.
function(vnpu_add_kernels target name)
    cmake_parse_arguments(PARSE_ARGV 2 arg "IR;IR_ONLY" ""
                          "SOURCES;INCLUDE_DIRECTORIES;DEFINITIONS;OPTIONS;LIBRARIES;GENERATIONS")
    if(NOT name MATCHES "^[A-Za-z_][A-Za-z0-9_]*$")
        message(FATAL_ERROR "\"${name}\" names an array, so it must be a C identifier")
    endif()
    set(fatbin ${CMAKE_CURRENT_BINARY_DIR}/${name}.vnpubin)
    set(generated ${CMAKE_CURRENT_BINARY_DIR}/${name}.embedded)

    list(TRANSFORM arg_GENERATIONS PREPEND --gen= OUTPUT_VARIABLE contents)
    if(arg_IR_ONLY)
        list(APPEND contents --ir-only)
    elseif(arg_IR)
        list(APPEND contents --ir)
    endif()
    _vnpu_compile(${name} ${fatbin} ${contents})
    # A custom command is seen only by targets of its own directory.
    get_target_property(home ${target} BINARY_DIR)
    if(NOT home STREQUAL CMAKE_CURRENT_BINARY_DIR)
        add_custom_target(${target}_${name} DEPENDS ${fatbin})
        add_dependencies(${target} ${target}_${name})
    endif()

    # CMake ignores a C source in a project that has only C++.
    if(CMAKE_C_COMPILER_LOADED)
        set(source ${generated}/${name}.c)
    else()
        set(source ${generated}/${name}.cpp)
    endif()
    set(templates ${CMAKE_CURRENT_FUNCTION_LIST_DIR})
    configure_file(${templates}/embedded-kernels.h.in ${generated}/${name}.vnpubin.h @ONLY)
    configure_file(${templates}/embedded-kernels.c.in ${source} @ONLY)
    set_source_files_properties(${source} TARGET_DIRECTORY ${target}
                                PROPERTIES OBJECT_DEPENDS ${fatbin})
    target_sources(${target} PRIVATE ${source} ${fatbin})
    target_include_directories(${target} PRIVATE ${generated})
endfunction()
