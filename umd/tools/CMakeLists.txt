# SPDX-License-Identifier: MIT

find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

add_library(vnpu_tools_common STATIC common/elements.cpp common/inputs.cpp common/model_options.cpp)
target_include_directories(vnpu_tools_common PUBLIC .)
target_link_libraries(vnpu_tools_common PUBLIC vnpu_graph vnpu_tools_text CLI11::CLI11)

add_executable(vnpu-run
    run/check_cases.cpp  run/main.cpp run/options.cpp run/random_inputs.cpp run/run_model.cpp)
target_link_libraries(vnpu-run PRIVATE vnpu_tools_common nlohmann_json::nlohmann_json)

add_executable(vnpu-compile compile/main.cpp)
target_link_libraries(vnpu-compile PRIVATE vnpu_tools_common)

add_library(vnpu_tools_text STATIC common/text.cpp)
target_include_directories(vnpu_tools_text PUBLIC . ..)
target_compile_definitions(vnpu_tools_text PUBLIC VNPU_VERSION_TEXT="${PROJECT_VERSION}")
target_link_libraries(vnpu_tools_text
    PUBLIC fmt::fmt vnpu_posix PRIVATE nlohmann_json::nlohmann_json)

find_package(ZLIB REQUIRED)
add_executable(vnpu-smi smi/doctor.cpp smi/main.cpp smi/readings.cpp smi/status.cpp)
target_link_libraries(vnpu-smi PRIVATE vnpu_tools_text vnpu vnpu_hal PkgConfig::LIBDRM ZLIB::ZLIB)

# The report's page is built into the program.
file(READ prof/page/report.html markup)
set(script)
foreach(part tables roofline timeline)
    file(READ prof/page/${part}.js text)
    string(APPEND script "${text}")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS prof/page/${part}.js)
endforeach()
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS prof/page/report.html)
configure_file(prof/page.h.in generated/prof/page.h @ONLY)

add_executable(vnpu-prof
    prof/command.cpp prof/main.cpp prof/profile.cpp prof/report.cpp prof/roofs.cpp prof/summary.cpp
    prof/timeline.cpp prof/trace_json.cpp)
target_include_directories(vnpu-prof PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
target_link_libraries(vnpu-prof PRIVATE vnpu_tools_text vnpu_posix vnpu vnpu_ops)

# Optimising CLI11 and the JSON library takes far longer than they ever run.
set_source_files_properties(
    common/model_options.cpp common/text.cpp compile/main.cpp run/options.cpp run/run_model.cpp
    PROPERTIES COMPILE_OPTIONS -O0)
