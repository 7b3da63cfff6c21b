# SPDX-License-Identifier: MIT
# Precompiles the standard headers, on which a typical source spends over half of its time.
# `make lint` reads the sources without them, so it finds a missing #include.

set(VNPU_COMMON_HEADERS
    algorithm array atomic bit chrono cmath condition_variable cstring deque filesystem functional
    map memory mutex numeric optional random set span sstream stdexcept string thread unordered_map
    variant vector fmt/core.h)

function(vnpu_precompile_for_target target)
    get_target_property(folder ${target} SOURCE_DIR)
    get_target_property(sources ${target} SOURCES)
    list(FILTER sources INCLUDE REGEX "\\.cpp$")
    set(count 0)
    foreach(source IN LISTS sources)
        cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY ${folder})
        get_source_file_property(own_options ${source} DIRECTORY ${folder} COMPILE_OPTIONS)
        if(own_options)
            set_source_files_properties(${source} DIRECTORY ${folder}
                                        PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
        else()
            math(EXPR count "${count} + 1")
        endif()
    endforeach()
    # With fewer sources, precompiling costs more than it saves.
    if(count LESS 3)
        return()
    endif()

    set(headers ${VNPU_COMMON_HEADERS})
    get_target_property(libraries ${target} LINK_LIBRARIES)
    if(Catch2::Catch2WithMain IN_LIST libraries)
        list(APPEND headers catch2/catch_test_macros.hpp)
    endif()
    list(TRANSFORM headers REPLACE ".+" "$<$<COMPILE_LANGUAGE:CXX>:<\\0$<ANGLE-R>>")
    target_precompile_headers(${target} PRIVATE ${headers})
endfunction()

# Covers the targets that exist in a directory and below it.
function(vnpu_precompile_headers directory)
    get_directory_property(targets DIRECTORY ${directory} BUILDSYSTEM_TARGETS)
    foreach(target IN LISTS targets)
        vnpu_precompile_for_target(${target})
    endforeach()
    get_directory_property(children DIRECTORY ${directory} SUBDIRECTORIES)
    foreach(child IN LISTS children)
        vnpu_precompile_headers(${child})
    endforeach()
endfunction()
