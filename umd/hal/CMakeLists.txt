# SPDX-License-Identifier: MIT

find_package(PkgConfig REQUIRED)
pkg_check_modules(LIBDRM REQUIRED IMPORTED_TARGET GLOBAL libdrm)

add_library(vnpu_hal STATIC
    backend.cpp drm/backend.cpp drm/context.cpp drm/file.cpp drm/queue.cpp drm/sync.cpp
    drm/sysfs.cpp)
target_include_directories(vnpu_hal PUBLIC ${PROJECT_SOURCE_DIR}/umd)
target_link_libraries(vnpu_hal PRIVATE vnpu_headers PkgConfig::LIBDRM fmt::fmt ${CMAKE_DL_LIBS})

include(sim/board.cmake)

# Loaded for VNPU_BACKEND=sim, and never installed.
add_library(vnpu_sim MODULE sim/context.cpp sim/module.cpp)
set_target_properties(vnpu_sim PROPERTIES OUTPUT_NAME vnpu-sim)
target_link_libraries(vnpu_sim PRIVATE vnpu_headers vnpu_sim_board fmt::fmt)
