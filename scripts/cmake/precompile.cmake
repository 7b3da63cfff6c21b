# SPDX-License-Identifier: MIT
# Precompiles the standard headers, on which a typical source spends over half of its time. Targets
# with the same options share the result. `make lint` reads the sources without it.

set(VNPU_COMMON_HEADERS
    algorithm array atomic bit chrono cmath condition_variable cstring deque filesystem fstream
    functional iostream map memory mutex numeric optional random set shared_mutex span sstream
    stdexcept string thread unordered_map unordered_set variant vector fmt/core.h)
set(VNPU_CATCH2_HEADERS
    catch2/catch_test_macros.hpp catch2/generators/catch_generators.hpp
    catch2/matchers/catch_matchers_string.hpp)
# A precompiled header serves only the targets that agree with it in all of these.
set(VNPU_PRECOMPILED_PROPERTIES COMPILE_OPTIONS CXX_VISIBILITY_PRESET VISIBILITY_INLINES_HIDDEN)

# Excludes the sources that have options of their own, and counts the others.
function(_vnpu_count_plain_sources target result)
    get_target_property(folder ${target} SOURCE_DIR)
    get_target_property(sources ${target} SOURCES)
    list(FILTER sources INCLUDE REGEX "\\.(c|cc|cpp)$")
    set(count 0)
    foreach(source IN LISTS sources)
        cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY ${folder})
        get_source_file_property(own_options ${source} DIRECTORY ${folder} COMPILE_OPTIONS)
        if(own_options OR source MATCHES "\\.c$")
            set_source_files_properties(${source} DIRECTORY ${folder} PROPERTIES
                                        SKIP_PRECOMPILE_HEADERS ON SKIP_UNITY_BUILD_INCLUSION ON)
        else()
            math(EXPR count "${count} + 1")
        endif()
    endforeach()
    set(${result} ${count} PARENT_SCOPE)
endfunction()

function(_vnpu_uses_catch2 target result)
    get_target_property(libraries ${target} LINK_LIBRARIES)
    string(REGEX MATCH "Catch2::" found "${libraries}")
    set(${result} "${found}" PARENT_SCOPE)
endfunction()

# Adds a target that only precompiles, in the way that `model` compiles.
function(_vnpu_add_precompiler name model)
    file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/empty.cpp CONTENT "")
    add_library(${name} OBJECT EXCLUDE_FROM_ALL ${PROJECT_BINARY_DIR}/empty.cpp)
    foreach(property IN LISTS VNPU_PRECOMPILED_PROPERTIES)
        get_property(value TARGET ${model} PROPERTY ${property})
        set_property(TARGET ${name} PROPERTY ${property} ${value})
    endforeach()
    get_target_property(type ${model} TYPE)
    if(type STREQUAL EXECUTABLE)
        set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE OFF)
        target_compile_options(${name} PRIVATE ${CMAKE_CXX_COMPILE_OPTIONS_PIE})
    endif()

    set(headers ${VNPU_COMMON_HEADERS})
    target_link_libraries(${name} PRIVATE fmt::fmt)
    _vnpu_uses_catch2(${model} uses_catch2)
    if(uses_catch2)
        list(APPEND headers ${VNPU_CATCH2_HEADERS})
        target_link_libraries(${name} PRIVATE Catch2::Catch2)
    endif()
    list(TRANSFORM headers REPLACE ".+" "<\\0>")
    target_precompile_headers(${name} PRIVATE ${headers})
endfunction()

# Covers the targets that exist in a directory and below it.
function(vnpu_precompile_headers directory)
    vnpu_targets_below(${directory} targets)
    set(groups)
    foreach(target IN LISTS targets)
        get_target_property(type ${target} TYPE)
        get_target_property(is_disabled ${target} DISABLE_PRECOMPILE_HEADERS)
        if(is_disabled OR type MATCHES "UTILITY|INTERFACE")
            continue()
        endif()
        _vnpu_count_plain_sources(${target} count)
        if(count EQUAL 0)
            continue()
        endif()

        _vnpu_uses_catch2(${target} traits)
        string(COMPARE EQUAL ${type} EXECUTABLE is_program)
        string(APPEND traits ${is_program})
        foreach(property IN LISTS VNPU_PRECOMPILED_PROPERTIES)
            get_property(value TARGET ${target} PROPERTY ${property})
            list(APPEND traits ${value})
        endforeach()
        string(MD5 group "${traits}")
        string(SUBSTRING ${group} 0 8 group)
        if(NOT group IN_LIST groups)
            list(APPEND groups ${group})
            set(count_${group} 0)
        endif()
        list(APPEND members_${group} ${target})
        math(EXPR count_${group} "${count_${group}} + ${count}")
    endforeach()

    foreach(group IN LISTS groups)
        # With fewer sources, precompiling costs more than it saves.
        if(count_${group} LESS 4)
            continue()
        endif()
        list(GET members_${group} 0 model)
        _vnpu_add_precompiler(vnpu_precompiled_${group} ${model})
        foreach(target IN LISTS members_${group})
            target_precompile_headers(${target} REUSE_FROM vnpu_precompiled_${group})
            target_compile_definitions(${target} PRIVATE
                                       $<TARGET_PROPERTY:fmt::fmt,INTERFACE_COMPILE_DEFINITIONS>)
        endforeach()
    endforeach()
endfunction()
