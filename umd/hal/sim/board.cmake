# SPDX-License-Identifier: MIT
# The in-process device, for the sim back end and for the tests of the core and the firmware.

set(firmware_image ${PROJECT_BINARY_DIR}/firmware/vnpu/vnpu.bin)
set(board_driver ${CMAKE_CURRENT_LIST_DIR}/board_driver.cpp)

add_library(vnpu_sim_board STATIC ${CMAKE_CURRENT_LIST_DIR}/board.cpp ${board_driver})
add_dependencies(vnpu_sim_board vnpu_firmware)
set_source_files_properties(${board_driver} PROPERTIES OBJECT_DEPENDS ${firmware_image})
target_compile_definitions(vnpu_sim_board PRIVATE VNPU_FIRMWARE_IMAGE="${firmware_image}")
target_include_directories(vnpu_sim_board PUBLIC ${PROJECT_SOURCE_DIR}/umd)
target_link_libraries(vnpu_sim_board PUBLIC vnpu_device Threads::Threads)
