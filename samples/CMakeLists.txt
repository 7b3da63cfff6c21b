# SPDX-License-Identifier: MIT

add_subdirectory(runtime)
if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/models/CMakeLists.txt)
    add_subdirectory(models)
endif()
