# SPDX-License-Identifier: MIT
# A folder for each outside system. Its targets are declared with vnpu_add_frontend().

include(${PROJECT_SOURCE_DIR}/scripts/cmake/frontends.cmake)

set(known onnx onnxruntime python)
set(VNPU_FRONTENDS all CACHE STRING "The front ends to build: all, or a list of some of ${known}")

set(chosen ${VNPU_FRONTENDS})
if(chosen STREQUAL all)
    set(chosen ${known})
endif()
if((python IN_LIST chosen OR VNPU_BUILD_TESTS) AND NOT onnx IN_LIST chosen)
    message(FATAL_ERROR "VNPU_FRONTENDS: the Python package and the tests need onnx")
endif()
foreach(name IN LISTS chosen)
    if(NOT name IN_LIST known)
        list(JOIN known ", " known)
        message(FATAL_ERROR "VNPU_FRONTENDS: there is no front end \"${name}\"; these are: ${known}")
    endif()
    add_subdirectory(${name})
endforeach()
set(VNPU_CHOSEN_FRONTENDS ${chosen} CACHE INTERNAL "")
